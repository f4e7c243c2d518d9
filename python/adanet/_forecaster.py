"""The forecaster, which takes long tables where the other estimators take X and y."""

import os
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ._display import Progress
from ._estimators import Columns, _AdaNet, _given, _listed
from ._library import AnyPath, Json, Model, Results, Table, search
from ._tables import features_of, table_of


def _table(frame: Any) -> Table:
    if isinstance(frame, pd.DataFrame):  # Arrow would hold a period as a bare count
        periods = [name for name, kind in frame.dtypes.items() if isinstance(kind, pd.PeriodDtype)]
        frame = frame.copy(deep=False)
        for name in periods:
            frame[name] = frame[name].dt.start_time
    features = features_of(frame)
    if features.names is None:
        raise ValueError("series need a table with named columns, such as a pandas DataFrame")
    return table_of(features.shape[0], features.parts, features.names)


def _dtypes(frame: Any) -> Json:
    if not isinstance(frame, pd.DataFrame):
        frame = pa.table(frame).slice(0, 0).to_pandas(date_as_object=False)
    return {str(name): dtype for name, dtype in frame.dtypes.items()}


def _typed(values: Any, dtype: Any) -> Any:
    """The library gives names and dates as text. Here they get the type that they came in."""
    if isinstance(dtype, pd.CategoricalDtype):
        return _typed(values, dtype.categories.dtype).astype("category")
    if pd.api.types.is_datetime64_any_dtype(dtype):
        has_zone = isinstance(dtype, pd.DatetimeTZDtype)
        return pd.to_datetime(values, format="ISO8601", utc=has_zone).astype(dtype)
    if pd.api.types.is_numeric_dtype(dtype) and not pd.api.types.is_bool_dtype(dtype):
        return pd.to_numeric(values).astype(dtype)
    return values


def _typed_times(values: Any, dtype: Any, frequency: str) -> Any:
    if frequency.startswith("in steps"):
        is_duration = pd.api.types.is_timedelta64_dtype(dtype)
        return pd.to_timedelta(values, "s").astype(dtype) if is_duration else _typed(values, dtype)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.to_datetime(values, format="ISO8601").dt.to_period(dtype.freq)
    if pd.api.types.is_numeric_dtype(dtype):  # such as 201803
        return pd.to_datetime(values, format="ISO8601")
    if isinstance(dtype, pd.DatetimeTZDtype) and re.search("day|week|month|year", frequency):
        # Midnight stays midnight when the clocks change, which only the zone's name foretells.
        clock = pd.to_datetime(
            values.str.replace(r" (\S+)[+-]\S+$", r" \1", regex=True), format="ISO8601"
        )
        return clock.dt.tz_localize(dtype.tz, [True] * len(clock), "shift_forward").astype(dtype)
    return _typed(values, dtype)


class AdaNetForecaster(_AdaNet):
    """Forecasts series with an ensemble that it searches for.

    Every table is a pandas, Polars or Arrow table with a row for each series and time.

    Parameters
    ----------
    horizon : int
        How many steps ahead to forecast.
    target, time : column name
        The values, and their dates or numbered times.
    series : column name or list of them, optional
        What tells the series apart. Without it the table is one series.
    season : int, optional
        The steps in a season, in place of the inferred number.
    known : list of column names, optional
        Columns whose future will be given to `predict`, such as prices.
    quantiles : list of float, optional
        The levels to give beside the median; 0.1, 0.5 and 0.9 by default.

    The others are as for AdaNetRegressor.

    Attributes
    ----------
    state_ : str
        Each series' last window, as `adanet forecast --save-state` writes it. A pickle holds it,
        and the file from `save` does not.
    summary_ : dict
        Why the search ended and, under "backtest", the errors on the held-out ends of the series.
    columns_, notes_
        As for AdaNetRegressor.
    """

    def __init__(
        self,
        horizon: int = 1,
        *,
        target: str = "y",
        time: str = "ds",
        series: Columns = None,
        season: int | None = None,
        known: Columns = None,
        quantiles: Sequence[float] | None = None,
        preset: str = "default",
        time_limit: float | None = None,
        max_iterations: int | None = None,
        folds: int | None = None,
        categorical: Columns = None,
        numeric: Columns = None,
        ignore: Columns = None,
        missing: Sequence[str | float] | None = None,
        config: Json | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        device: str | None = None,
        run: AnyPath | None = None,
        overwrite: bool = False,
        mpi: bool = False,
        verbose: bool | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name != "self"}
        _AdaNet.__init__(self)
        for name, value in arguments.items():
            setattr(self, name, value)

    def _adopt_targets(self, columns: list[NDArray[Any]] | None) -> None:
        if "series" not in self._description:
            raise ValueError("the model predicts rows, so AdaNetForecaster cannot hold it")
        self._dtypes: Json = {}

    def _options(self) -> Json:
        return _given({"threads": self._threads()})

    def fit(self, table: Any) -> "AdaNetForecaster":  # type: ignore[override]
        """Searches for an ensemble, and keeps each series' last window. Ctrl-C stops it."""
        self._forget()
        rows = _table(table)
        own = vars(self)
        roles = {key: own[key] for key in ("horizon", "target", "season")}
        roles |= {key: _listed(own[key]) for key in ("series", "known") if own[key] is not None}
        config = self._config(list(_dtypes(table)), roles)
        progress = Progress(self.verbose)
        outcome = search(
            rows, config, progress, run=self.run, overwrite=self.overwrite, mpi=self.mpi
        )
        if outcome:
            progress.show(1)
            self._adopt(outcome[0], outcome[1], None)
            self.notes_ = progress.notes
            self.update(table)
        return self

    def update(self, table: Any) -> "AdaNetForecaster":
        """Advances the kept windows by the points that came since. Nothing is trained."""
        check_is_fitted(self)
        state = getattr(self, "state_", None)
        self.state_: str = self._model.advance(state, _table(table), self._options())
        self._dtypes |= _dtypes(table)
        return self

    def predict(self, history: Any = None, future: Any = None) -> pd.DataFrame:
        """A row for each series and step: the series, the time, `prediction` and the quantiles.

        Without `history`, it goes on from the series that `fit` and `update` were given. `future`
        holds the known columns at the times to be forecast.
        """
        check_is_fitted(self)
        state = getattr(self, "state_", None) if history is None else None
        if history is None and state is None:
            raise ValueError("a model's file holds no history; give some to predict or update")
        tables = [None if frame is None else _table(frame) for frame in (history, future)]
        frame = pd.DataFrame(self._model.forecast(state, tables[0], tables[1], self._options()))
        layout, dtypes = self._description["series"], self._dtypes if state else _dtypes(history)
        for name in layout["keys"]:
            frame[name] = _typed(frame[name], dtypes.get(name))
        time = layout["time"]
        frame[time] = _typed_times(frame[time], dtypes.get(time), layout["frequency"])
        return frame.astype(dict.fromkeys(self._description["outputs"], float))

    def evaluate(self, table: Any) -> Any:  # type: ignore[override]
        """Forecasts each series' last horizon from the points before, and gives the errors."""
        check_is_fitted(self)
        return self._model.evaluate(_table(table), self._options())

    @classmethod
    def load(cls, path: AnyPath) -> "AdaNetForecaster":
        """Reads a model's file or a run's directory, whether Python or the command wrote it."""
        self = cls()
        record = Results.open(path).read() if os.path.isdir(path) else None
        self._adopt(Model.load(path), record, None)
        layout = self._description["series"]
        self.set_params(**{key: layout[key] for key in ("horizon", "target", "time", "season")})
        self.set_params(series=layout["keys"] or None, known=layout["known"] or None)
        return self
