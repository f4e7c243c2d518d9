"""Search a table for an ensemble of networks and trees, with scikit-learn's interface."""

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "AdaNetClassifier",
    "AdaNetForecaster",
    "AdaNetRegressor",
    "AdaNetWarning",
    "__version__",
    "compare",
    "report",
]

if TYPE_CHECKING:
    from ._classifier import AdaNetClassifier
    from ._forecaster import AdaNetForecaster
    from ._library import AdaNetWarning, __version__
    from ._regressor import AdaNetRegressor
    from ._runs import compare, report
else:
    # The command starts through this package, and must not wait for scikit-learn to load.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'adanet' has no attribute {name!r}")
        homes = {
            "AdaNetClassifier": "._classifier",
            "AdaNetForecaster": "._forecaster",
            "AdaNetRegressor": "._regressor",
            "compare": "._runs",
            "report": "._runs",
        }
        return getattr(importlib.import_module(homes.get(name, "._library"), __name__), name)

    def __dir__() -> list[str]:
        return __all__
