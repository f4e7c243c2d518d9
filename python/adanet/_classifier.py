"""The estimator for classes."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from ._estimators import _PARAMETERS, _AdaNet, _given, _one_or_all, _side_by_side
from ._library import AdaNetWarning, Numbers
from ._tables import Part, column


def _spelled(classes: NDArray[Any]) -> list[str]:
    return [str(label).strip() for label in classes]


def _classes_of(labels: list[str]) -> NDArray[Any]:
    """A file keeps labels as text. Those that Python would spell so are numbers or truths again."""
    if set(labels) == {"False", "True"}:
        return np.array([False, True])
    for kind in (int, float):
        try:
            classes = np.unique([kind(label) for label in labels])
        except ValueError:
            continue
        if set(_spelled(classes)) == set(labels):
            return classes
    return np.unique(np.array(labels, dtype=object))


class AdaNetClassifier(ClassifierMixin, _AdaNet):  # type: ignore[misc]
    __doc__ = (
        "Predicts classes with an ensemble that it searches for.\n"
        + _PARAMETERS.format(method="predict_proba")
        + "    classes_ : ndarray\n        The labels, in the order of the probabilities.\n"
        + "    positive_class_\n        The positive one of two classes; None among more.\n"
    )

    def _encode_targets(self, columns: list[NDArray[Any]]) -> list[Part]:
        parts = []
        for values in columns:
            check_classification_targets(values)
            classes, codes = np.unique(values, return_inverse=True)
            labels = _spelled(classes)
            if len(set(labels) - {""}) < len(labels):
                raise ValueError("y has a blank label, or two that differ only in spaces")
            parts.append(column(pa.DictionaryArray.from_arrays(codes, labels)))
        return parts

    def _adopt_targets(self, columns: list[NDArray[Any]] | None) -> None:
        targets = self._description["targets"]
        if not all("labels" in target for target in targets):
            raise ValueError("the model predicts a number, so AdaNetClassifier cannot hold it")
        self._classes = [
            np.unique(columns[i]) if columns else _classes_of(target["labels"])
            for i, target in enumerate(targets)
        ]
        self.classes_ = _one_or_all(self._classes)
        positives = [
            classes[_spelled(classes).index(target["labels"][1])] if "threshold" in target else None
            for target, classes in zip(targets, self._classes, strict=True)
        ]
        self.positive_class_ = _one_or_all(positives)
        settings = (self.config or {}) | _given(self.get_params(deep=False))
        matters = {"cost", "increasing", "decreasing"} & set(settings)
        is_guessed = "positive" not in settings | settings.get("data", {})
        for positive, classes in zip(positives, self._classes, strict=True):
            if matters and is_guessed and positive == classes[0]:
                warnings.warn(
                    f"the positive class for {' and '.join(sorted(matters))} is '{positive}', not "
                    f"'{classes[-1]}', the last of classes_; positive=... settles it",
                    AdaNetWarning,
                    stacklevel=5,
                )

    def _per_target(self, outputs: Numbers) -> Iterator[tuple[NDArray[Any], list[int], Numbers]]:
        """Its classes, the place of each of the model's labels among those, and its outputs."""
        for target, classes in zip(self._description["targets"], self._classes, strict=True):
            places = {label: i for i, label in enumerate(_spelled(classes))}
            own, outputs = np.hsplit(outputs, [1 + len(target["labels"])])
            yield classes, [places[label] for label in target["labels"]], own

    def _numbers(self, outputs: Numbers) -> Any:
        arrays = []
        for classes, places, own in self._per_target(outputs):
            # A class that had no weight gets 0, or NaN in a row that has no outputs.
            arrays.append(np.repeat(0 * own[:, :1], len(classes), axis=1))
            arrays[-1][:, places] = own[:, 1:]
        return _one_or_all(arrays)

    def predict(self, X: Any) -> NDArray[Any]:
        """A label for each row, by the model's own thresholds if `metric` called for any."""
        targets = self._per_target(self._outputs(X))
        return _side_by_side([classes[at][own[:, 0].astype(int)] for classes, at, own in targets])

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each of `classes_`; with several targets, a list of those."""
        return self._numbers(self._outputs(X))
