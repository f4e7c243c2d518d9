"""Frames and arrays as Arrow data, which the library reads where it lies."""

from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.utils import check_array

from ._library import Table

# A wider sparse matrix is one column, of this name. A narrower one is columns that trees can read.
MOST_DENSE_COLUMNS = 1000
SPARSE_COLUMN = "features"


class Part(NamedTuple):
    """Some columns: Arrow data, a sparse matrix, images, or the texts of a mixed column."""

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


def is_sparse(X: Any) -> bool:
    return bool(sparse.issparse(X) and X.shape[-1] > MOST_DENSE_COLUMNS)


def _checked_sparse(X: Any) -> Any:
    matrix = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    matrix = sparse.csr_matrix(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def texts_of(cells: Any) -> list[str | None]:
    """A column of text, or the rows of a sparse matrix, as the library spells them."""
    if not sparse.issparse(cells):
        return [None if pd.isna(cell) else str(cell) for cell in cells]
    matrix = _checked_sparse(cells)
    pairs = [
        f"{index}:{value:.9g}" for index, value in zip(matrix.indices, matrix.data, strict=True)
    ]
    return [" ".join(pairs[first:end]) for first, end in pairwise(matrix.indptr)]


def features_of(X: Any, as_sparse: bool = False) -> Features:
    if as_sparse:
        matrix = _checked_sparse(X)
        return Features([Part(matrix)], matrix.shape, None)
    if sparse.issparse(X):
        X = X.toarray()
    if isinstance(X, pd.DataFrame):
        features = Features(_frame(X), X.shape, list(X.columns))
    elif hasattr(X, "__arrow_c_stream__") and len(getattr(X, "shape", "2D")) == 2:
        table = pa.table(X)
        features = Features([Part(table, table.num_columns)], table.shape, table.column_names)
    else:
        if isinstance(X, list | tuple):  # NumPy would spell out numbers that stand beside text
            X = np.array(X, dtype=object if np.asarray(X).dtype.kind == "U" else None)
        if np.asarray(X).ndim in (3, 4):
            images = check_array(X, allow_nd=True, input_name="X")
            return Features([Part(images)], (len(images), 1), ["image"])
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
        elif sparse.issparse(data):
            table.add_sparse(data, names[first])
        elif isinstance(data, np.ndarray):
            table.add_images(data, names[first])
        else:
            table.add_arrow(data, names[first : first + width])
        first += width
    return table
