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
    from ._estimators import AdaNetClassifier, AdaNetRegressor
    from ._forecaster import AdaNetForecaster
    from ._library import AdaNetWarning, __version__
    from ._runs import compare, report
else:
    # The command starts through this package, and must not wait for scikit-learn to load.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'adanet' has no attribute {name!r}")
        homes = {"AdaNetWarning": "._library", "__version__": "._library"}
        homes |= {"AdaNetForecaster": "._forecaster", "compare": "._runs", "report": "._runs"}
        module = homes.get(name, "._estimators")
        return getattr(importlib.import_module(module, __name__), name)

    def __dir__() -> list[str]:
        return __all__
