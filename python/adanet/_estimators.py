"""What the estimators share: scikit-learn's conventions, over the library."""

import numbers
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from ._display import Progress, ensemble_html
from ._library import AnyPath, Json, Model, Numbers, Record, Results, Table, search
from ._messages import in_python_terms
from ._tables import (
    SPARSE_COLUMN,
    Features,
    Part,
    column,
    features_of,
    is_sparse,
    table_of,
    texts_of,
)

Estimator = TypeVar("Estimator", bound="_AdaNet")
Columns = Sequence[str | int] | str | None

_PARAMETERS = """
    X is a pandas, Polars or Arrow table, a two-dimensional array or a SciPy matrix. Its columns
    may hold numbers, text, categories and dates, with missing values. y has one column, or one for
    each target. An array of three or four dimensions is images.

    Parameters
    ----------
    preset : "fast", "default", "best" or "classic"
        Trades time for accuracy. "best" searches while it gains, up to `time_limit` or an hour.
    time_limit : float, optional
        The most seconds that `fit` may take.
    max_iterations : int, optional
        Ends the search after this many iterations, in place of the preset's own rule.
    metric : str, optional
        What the search aims at, such as "auc" or "mae". By default it is the loss.
    loss : "squared", "absolute", "huber", "poisson" or "tweedie", optional
        What a regression minimizes. The last two are for counts and amounts.
    exposure : column name or position, optional
        The time or size that a row's count is proportional to.
    quantiles : list of float, optional
        The levels for `predict_quantiles`. `predict` then gives the median.
    cost : two floats, optional
        What a false positive and a false negative cost. They set the threshold of `predict`.
    positive : label, optional
        Which of two classes `cost`, `metric`, `increasing` and `explain` speak of. By default it
        is the one that reads as yes, such as 1 beside 0, or else the rarer.
    folds : int, optional
        How many times each subnetwork is trained, holding out other rows each time.
    categorical, numeric, text, ignore : list of column names or positions, optional
        Columns to read as categories, as numbers, as free text, and to leave out.
    increasing, decreasing : list of column names or positions, optional
        Numbers whose rise must never lower, or never raise, the prediction.
    time : column name or position, optional
        A column of dates or numbers. Only rows later than those trained on are held out.
    missing : list, optional
        More values that stand for a missing one, such as -999.
    config : dict, optional
        Any other setting, as in docs/config.md. The arguments above override it.
    random_state : int, RandomState or None
        The seed. With one seed, the same data gives the same model, unless time runs out.
    n_jobs : int, optional
        The threads to use; all cores by default. It changes no result.
    device : str, optional
        Where to train, such as "cuda". Predictions are made on the CPU.
    run : path, optional
        A directory that keeps the search, to be resumed or read by the `adanet` command.
    overwrite : bool
        Starts afresh where `run` holds another search.
    mpi : bool
        Trains together with the other ranks under mpirun. Only rank 0 ends up fitted.
    verbose : bool, optional
        Whether to show notes and progress. By default only a notebook does.

    Attributes
    ----------
    out_of_fold_ : ndarray
        For each training row, what `{method}` gives with the folds that did not train on it.
        NaN for a row that was never held out.
    summary_ : dict
        The winner's scores, and why the search ended.
    columns_ : DataFrame
        How each column was read, and why any was left out.
    notes_ : list of str
        What the search decided about the data.
    n_features_in_, feature_names_in_
        The number of X's columns, and their names if they had any.
"""


def _listed(value: Any) -> list[Any]:
    return [value] if np.isscalar(value) else list(value)


def _given(settings: Json) -> Json:
    return {key: value for key, value in settings.items() if value is not None}


def _unused_name(name: str, names: list[str]) -> str:
    return _unused_name(name + "_", names) if name in names else name


def _target_columns(y: Any) -> list[tuple[str, NDArray[Any]]]:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    names = getattr(y, "column_names", getattr(y, "columns", [getattr(y, "name", None)]))
    if np.any(pd.isna(np.asarray(y))):
        raise ValueError("y contains NaN or other missing values; drop those rows")
    array = check_array(np.asarray(y), ensure_2d=False, dtype=None, input_name="y")
    if array.size > len(array):  # each column of a frame gets its own type back
        columns = [values.to_numpy() for _, values in pd.DataFrame(array).infer_objects().items()]
    else:
        columns = [column_or_1d(array, warn=True)]
    if len(names) != len(columns) or not all(name and isinstance(name, str) for name in names):
        names = ["y"] if len(columns) == 1 else [f"y{i}" for i in range(len(columns))]
    return list(zip(names, columns, strict=True))


def _name_at(key: str | int, names: list[str], what: str) -> str:
    """A name as it is, or the one at a position."""
    if isinstance(key, str) or str(key) in names:
        return str(key)
    if not -len(names) <= key < len(names):
        raise ValueError(f"there is no {what} at position {key}, as the model has {len(names)}")
    return names[key]


def _one_or_all(arrays: list[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else arrays


def _side_by_side(columns: list[NDArray[Any]]) -> NDArray[Any]:
    if len(columns) == 1:
        return columns[0]
    are_alike = len({values.dtype.kind for values in columns}) == 1
    return np.stack(columns, axis=1, dtype=None if are_alike else object)


class _AdaNet(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        preset: str = "default",
        *,
        time_limit: float | None = None,
        max_iterations: int | None = None,
        metric: str | None = None,
        loss: str | None = None,
        exposure: str | int | None = None,
        quantiles: Sequence[float] | None = None,
        cost: Sequence[float] | None = None,
        positive: Any = None,
        folds: int | None = None,
        categorical: Columns = None,
        numeric: Columns = None,
        text: Columns = None,
        ignore: Columns = None,
        increasing: Columns = None,
        decreasing: Columns = None,
        time: str | int | None = None,
        missing: Sequence[str | float] | None = None,
        config: Json | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        device: str | None = None,
        run: AnyPath | None = None,
        overwrite: bool = False,
        mpi: bool = False,
        verbose: bool | None = None,
    ) -> None:
        self.preset = preset
        self.time_limit = time_limit
        self.max_iterations = max_iterations
        self.metric = metric
        self.loss = loss
        self.exposure = exposure
        self.quantiles = quantiles
        self.cost = cost
        self.positive = positive
        self.folds = folds
        self.categorical = categorical
        self.numeric = numeric
        self.text = text
        self.ignore = ignore
        self.increasing = increasing
        self.decreasing = decreasing
        self.time = time
        self.missing = missing
        self.config = config
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.run = run
        self.overwrite = overwrite
        self.mpi = mpi
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    # ---- What differs between the two ----

    def _encode_targets(self, columns: list[NDArray[Any]]) -> list[Part]:
        raise NotImplementedError

    def _adopt_targets(self, columns: list[NDArray[Any]] | None) -> None:
        """Takes note of the model's targets, and of y's columns unless the model was loaded."""
        raise NotImplementedError

    def _numbers(self, outputs: Numbers) -> Any:
        """The values or probabilities among the library's outputs."""
        raise NotImplementedError

    # ---- Fitting ----

    def _threads(self) -> int | None:
        if isinstance(self.n_jobs, numbers.Integral) and self.n_jobs < 0:
            return max(len(os.sched_getaffinity(0)) + 1 + self.n_jobs, 1)
        return self.n_jobs

    def _config(self, names: list[str], roles: Json) -> Json:
        def named(argument: str) -> list[str] | None:
            if (columns := getattr(self, argument)) is None:
                return None
            by_position = dict(enumerate(names))
            return [
                str(column) if str(column) in names else by_position.get(column, str(column))
                for column in _listed(columns)
            ]

        data = {key: named(key) for key in ("categorical", "numeric", "text", "ignore")}
        positive = None if self.positive is None else str(self.positive).strip()
        single = {role: found[0] for role in ("time", "exposure") if (found := named(role))}
        levels = None if self.quantiles is None else [float(q) for q in _listed(self.quantiles)]
        missing = None if self.missing is None else [str(value) for value in _listed(self.missing)]
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31 - 1)
        same = (
            "preset",
            "time_limit",
            "max_iterations",
            "metric",
            "loss",
            "cost",
            "folds",
            "device",
        )
        config = self.config or {}
        return {
            **config,
            **_given({key: getattr(self, key) for key in same}),
            **_given({key: named(key) for key in ("increasing", "decreasing")}),
            **_given({"seed": seed, "threads": self._threads(), "quantiles": levels}),
            "data": config.get("data", {})
            | _given(data | roles | single | {"missing": missing, "positive": positive}),
        }

    def _forget(self) -> None:
        for attribute in [key for key in vars(self) if key == "_model" or key.endswith("_")]:
            delattr(self, attribute)

    def _search(self, X: Any, y: Any, extras: dict[str, tuple[str, Any]]) -> None:
        self._forget()
        features, targets = features_of(X, is_sparse(X)), _target_columns(y)
        rows, width = features.shape
        if rows == 1:
            raise ValueError("X has only 1 sample, and a search needs more")
        given = [SPARSE_COLUMN] if is_sparse(X) else features.names
        inputs = given or [f"x{i}" for i in range(width)]
        names, roles = list(inputs), dict[str, Any](target=[])
        columns = [values for _, values in targets]
        parts = features.parts + self._encode_targets(columns)
        for name, values in targets:
            if len(values) != rows:
                raise ValueError(f"y has {len(values)} rows, but X has {rows}")
            names.append(_unused_name(name, names))
            roles["target"].append(names[-1])
        for role, (name, values) in extras.items():
            if values is None:
                continue
            if np.shape(values) != (rows,):
                raise ValueError(f"{name} has the shape {np.shape(values)}, but X has {rows} rows")
            names.append(_unused_name(name, names))
            parts.append(column(values))
            roles[role] = names[-1]

        progress = Progress(self.verbose)
        outcome = search(
            table_of(rows, parts, names),
            self._config(inputs, roles),
            progress,
            run=self.run,
            overwrite=self.overwrite,
            mpi=self.mpi,
        )
        if outcome is None:
            return
        progress.show(1)
        model, record, out_of_fold = outcome
        self._adopt(model, record, columns)
        self._name_features(inputs, features.labels)
        self.n_features_in_ = width
        self.out_of_fold_ = self._numbers(out_of_fold)
        self.notes_ = progress.notes

    def _adopt(self, model: Model, record: Record | None, y: list[NDArray[Any]] | None) -> None:
        self._description = model.describe()
        self._adopt_targets(y)
        self._model, self._record = model, record
        if record:
            self.summary_: Json = record.description["summary"]
            self.columns_ = pd.DataFrame(record.description["data"]["columns"])
            self.columns_["reason"] = self.columns_["reason"].map(in_python_terms)

    def _name_features(self, names: list[str], labels: list[Any] | None) -> None:
        self._names, self._has_labels = names, labels is not None
        self.n_features_in_ = len(names)
        if labels and all(isinstance(label, str) for label in labels):
            self.feature_names_in_ = np.array(labels, dtype=object)

    def fit(
        self: Estimator,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Estimator:
        """Searches for an ensemble. Ctrl-C stops it.

        Only the ratios of `sample_weight` count, and a row of weight 0 is left out. Rows with the
        same value in `groups` stay on one side of every split.
        """
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if weights is not None and not weights.any():
            raise ValueError("every sample_weight is zero")
        self._search(X, y, {"weight": ("sample_weight", weights), "group": ("groups", groups)})
        return self

    # ---- Predicting ----

    def _features(self, X: Any) -> Features:
        return features_of(X, self._has_sparse_input())

    def _has_sparse_input(self) -> bool:
        return [column["type"] for column in self._description["inputs"]] == ["sparse"]

    def _names_for(self, features: Features) -> list[str]:
        """The library finds a frame's columns by name. Others get the model's names in order."""
        if features.names and self._has_labels:
            return features.names
        if self.n_features_in_ == 1 and self._has_sparse_input():
            return self._names  # a model's file does not say how wide its sparse column was
        if features.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {features.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if hasattr(self, "feature_names_in_"):
            warnings.warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names; its columns are taken to be in the same order",
                stacklevel=5,
            )
        return self._names

    def _table(self, X: Any) -> Table:
        features = self._features(X)
        return table_of(features.shape[0], features.parts, self._names_for(features))

    def _outputs(self, X: Any, interval: float | None = None) -> Numbers:
        check_is_fitted(self)
        table = self._table(X)
        options = _given({"threads": self._threads(), "interval": interval})
        bounds = 0 if interval is None else 2 * len(self._description["targets"])
        return self._model.predict(table, options, bounds)

    # ---- Explaining ----

    def _target_names(self) -> list[str]:
        return [target["name"] for target in self._description["targets"]]

    def _ask(self, method: Callable[..., Any], X: Any, subject: int | str, **options: Any) -> Any:
        table = self._table(X)
        return method(table, subject, _given({"threads": self._threads(), **options}))

    def explain(
        self, X: Any, target: str | int | None = None, walks: int | None = None
    ) -> pd.DataFrame:
        """Shapley values: for each row a `base`, and what each column adds to it.

        A row sums to the prediction, or to the logit of the positive or the predicted class.
        `target` chooses among several. More `walks` are slower and more exact.
        """
        check_is_fitted(self)
        if target is not None:
            target = _name_at(target, self._target_names(), "target")
        columns = self._description["columns"]
        names = [column["name"] for column in columns if column["role"] == "input"]
        return pd.DataFrame(
            self._ask(self._model.explain, X, len(names), target=target, walks=walks),
            columns=["(base)" if "base" in names else "base", *names],
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def effect(self, X: Any, column: str | int) -> pd.DataFrame:
        """The mean prediction for X's rows at each of some values of one column."""
        check_is_fitted(self)
        name = _name_at(column, self._names, "column")
        return pd.DataFrame(self._ask(self._model.effect, X, name))

    def importance(self) -> pd.DataFrame:
        """How much the held-out loss rises when each column is shuffled, the greatest first."""
        check_is_fitted(self)
        diagnostics = self._record and self._record.description["diagnostics"]
        if not diagnostics or "importance" not in diagnostics:
            raise ValueError("only a run whose search ended with time to spare holds importance")
        columns = pd.DataFrame(diagnostics["importance"]["columns"])[["name", "increase", "error"]]
        return columns.set_axis(["name", "importance", "standard_error"], axis=1)

    def evaluate(
        self,
        X: Any,
        y: Any,
        by: str | ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Any:
        """Every metric by name. With `by`, a column's name or a value for each row, a frame of
        those for each segment. `sample_weight` counts if the model was fitted with weights."""
        check_is_fitted(self)
        features = self._features(X)
        names = list(self._names_for(features))
        columns, targets = [values for _, values in _target_columns(y)], self._target_names()
        if len(columns) != len(targets):
            raise ValueError(f"y has {len(columns)} columns, but the model has {len(targets)}")
        parts = features.parts + self._encode_targets(columns)

        def add_name(name: str) -> None:
            """X may be the whole frame, whose own column of this name gives way."""
            if name in names:
                names[names.index(name)] = _unused_name(name, names + targets)
            names.append(name)

        for target in targets:
            add_name(target)
        if sample_weight is not None:
            weights = [c["name"] for c in self._description["columns"] if c["role"] == "weight"]
            if not weights:
                raise ValueError("sample_weight needs a model that was fitted with weights")
            add_name(weights[0])
            parts.append(column(np.asarray(sample_weight, dtype=float)))
        if by is not None and not isinstance(by, str):
            parts.append(column(by))
            names.append(by := _unused_name("segment", names))
        table = table_of(features.shape[0], parts, names)
        scores = self._model.evaluate(table, _given({"threads": self._threads(), "by": by}))
        if by is None:
            return scores
        return (
            pd.DataFrame(scores["segments"])
            .drop(columns="constant")
            .set_index("value")
            .rename_axis(by)
        )

    # ---- Results ----

    def leaderboard(self, subnetworks: bool = False) -> pd.DataFrame:
        """Every ensemble that competed, the best first; or else every subnetwork."""
        check_is_fitted(self)
        if not self._record:
            raise ValueError("a model's file has no leaderboard; load its run's directory instead")
        return pd.DataFrame(self._record.subnetworks if subnetworks else self._record.ensembles)

    def members(self) -> pd.DataFrame:
        """The members that the model kept, with their weights."""
        check_is_fitted(self)
        shown = ["name", "weight", "architecture", "parameters"]
        return pd.DataFrame(self._description["members"], columns=shown)

    def _repr_html_inner(self) -> str:
        if not self.__sklearn_is_fitted__():
            return str(super()._repr_html_inner())
        return ensemble_html(repr(self), getattr(self, "summary_", None), self.members())

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}

    def save(self, path: AnyPath) -> None:
        """Writes the model's file, which `load` and the `adanet` command read."""
        check_is_fitted(self)
        self._model.save(path)

    def export(
        self,
        path: AnyPath,
        format: str = "onnx",
        *,
        threshold: float | None = None,
        verify: Any = None,
    ) -> Json:
        """Writes the model as "onnx" or "c", and tells what those files leave to their caller.

        With a table as `verify`, it writes only if the export predicts that as the model does.
        """
        check_is_fitted(self)
        table = None if verify is None else self._table(verify)
        options = {"threshold": threshold, "runner": sys.executable if format == "onnx" else None}
        report: Json = self._model.export(path, format, _given(options), table)
        return report

    def hash(self, column: str, cells: Any) -> dict[str, NDArray[Any]]:
        """The two inputs that an ONNX export takes for a column of text, or for a sparse matrix."""
        check_is_fitted(self)
        return self._model.hash(column, texts_of(cells))

    @classmethod
    def load(cls: type[Estimator], path: AnyPath) -> Estimator:
        """Reads a model's file or a run's directory, whether Python or the command wrote it."""
        self = cls()
        self._adopt(
            Model.load(path), Results.open(path).read() if os.path.isdir(path) else None, None
        )
        columns = self._description["columns"]
        given = ("input", "none", "exposure", "offset", "scale")
        names = [column["name"] for column in columns if column["role"] in given]
        # Such names stand for columns that had none, in an array or in a file.
        is_numbered = all(column["name"] == str(i) for i, column in enumerate(columns))
        is_numbered |= names == [f"x{i}" for i in range(len(names))]
        self._name_features(names, None if is_numbered else names)
        return self
