"""The estimator for numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ._estimators import _PARAMETERS, _AdaNet, _one_or_all, _side_by_side
from ._library import Numbers
from ._tables import Part, column


class AdaNetRegressor(RegressorMixin, _AdaNet):  # type: ignore[misc]
    __doc__ = "Predicts numbers with an ensemble that it searches for.\n" + _PARAMETERS.format(
        method="predict"
    )

    def _encode_targets(self, columns: list[NDArray[Any]]) -> list[Part]:
        return [column(values.astype(float)) for values in columns]

    def _adopt_targets(self, columns: list[NDArray[Any]] | None) -> None:
        if "series" in self._description:
            raise ValueError("the model forecasts series, so only AdaNetForecaster can hold it")
        if self._description["task"] != "regression":
            raise ValueError("the model predicts classes, so AdaNetRegressor cannot hold it")

    def _per_target(self, outputs: Numbers) -> list[Numbers]:
        """Each has the prediction, then any bounds, then any quantiles."""
        return np.hsplit(outputs, len(self._description["targets"]))

    def _numbers(self, outputs: Numbers) -> Numbers:
        return _side_by_side([own[:, 0] for own in self._per_target(outputs)])

    def predict(self, X: Any) -> Numbers:
        """A value for each row, or a row of them with several targets."""
        return self._numbers(self._outputs(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """Each row's lower and upper bound; with several targets, a list of those."""
        return _one_or_all(
            [own[:, 1:3] for own in self._per_target(self._outputs(X, float(coverage)))]
        )

    def predict_quantiles(self, X: Any) -> Any:
        """Each row's `quantiles`, the lowest first; with several targets, a list of those."""
        check_is_fitted(self)
        if "quantiles" not in self._description["targets"][0]:
            raise ValueError("the model has no quantiles; fit it with quantiles=[0.1, 0.5, 0.9]")
        return _one_or_all([own[:, 1:] for own in self._per_target(self._outputs(X))])
