"""Frames and arrays as Arrow data, which the library reads where it lies."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from ._library import Table


class Part(NamedTuple):
    """Some columns: Arrow data, or the texts of one column whose cells are of several types."""

    data: Any
    width: int = 1


class Features(NamedTuple):
    parts: list[Part]
    shape: tuple[int, int]
    labels: list[Any] | None  # of a frame's columns

    @property
    def names(self) -> list[str] | None:
        return None if self.labels is None else [str(label) for label in self.labels]


def column(values: Any) -> Part:
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(dtype.categories, pd.IntervalIndex):
        values = pd.Categorical(values).rename_categories(str)
    try:
        if isinstance(dtype, np.dtype) and dtype.kind == "f":  # the library takes NaN for missing
            values = pa.array(np.asarray(values))
        elif not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return Part([None if pd.isna(cell) is True else str(cell) for cell in values])
    return Part(pa.table([values], names=[""]))


def _matrix(array: Any) -> list[Part]:
    if not array.dtype.isnative or array.dtype == np.longdouble:
        array = array.astype(float if array.dtype.kind == "f" else array.dtype.newbyteorder("="))
    if array.dtype.kind not in "fiu" or array[:, 0].flags.contiguous:
        return [column(values) for values in array.T]
    rows = pa.FixedSizeListArray.from_arrays(pa.array(array.ravel()), array.shape[1])
    return [Part(pa.chunked_array([rows]), array.shape[1])]


def _frame(frame: pd.DataFrame) -> list[Part]:
    dtypes = set(frame.dtypes)
    # A frame that wraps a matrix lies row by row, so each column alone would be a copy.
    is_plain = len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)
    if is_plain and not frame.iloc[:, 0].to_numpy().flags.contiguous:
        return _matrix(frame.to_numpy())
    return [column(values) for _, values in frame.items()]


def features_of(X: Any) -> Features:
    if isinstance(X, pd.DataFrame):
        features = Features(_frame(X), X.shape, list(X.columns))
    elif hasattr(X, "__arrow_c_stream__") and len(getattr(X, "shape", "2D")) == 2:
        table = pa.table(X)
        features = Features([Part(table, table.num_columns)], table.shape, table.column_names)
    else:
        if isinstance(X, list | tuple):  # NumPy would spell out numbers that stand beside text
            X = np.array(X, dtype=object if np.asarray(X).dtype.kind == "U" else None)
        array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        return Features(_matrix(array), array.shape, None)
    repeated = [name for name, count in Counter(features.names).items() if count > 1]
    if repeated:
        raise ValueError(f"X has several columns named {repeated[0]!r}; rename or drop some")
    if not features.labels:
        raise ValueError("X has no columns")
    return features


def table_of(rows: int, parts: list[Part], names: list[str]) -> Table:
    table, first = Table(rows), 0
    for data, width in parts:
        if isinstance(data, list):
            table.add_texts(data, names[first])
        else:
            table.add_arrow(data, names[first : first + width])
        first += width
    return table
