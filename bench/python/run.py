"""What the Python package adds to the library's own time and memory.

Usage: python bench/python/run.py [ROWS], with the package installed.
"""

import sys
import time
from collections.abc import Callable
from ctypes import byref, c_size_t
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from adanet import AdaNetClassifier
from adanet._library import Table, _call, _Memory
from adanet._tables import features_of, table_of

NAMES = [f"x{i}" for i in range(50)]


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def megabytes(field: str) -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1000


def hand_over(X: Any) -> Table:
    features = features_of(X)
    return table_of(features.shape[0], features.parts, NAMES)


def measure(kind: str, X: Any, model: AdaNetClassifier) -> None:
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")  # forgets the peak so far
    before = megabytes("VmRSS")
    handing = cpu_seconds(lambda: hand_over(X))
    added = megabytes("VmHWM") - before

    table = hand_over(X)

    def predict_in_library() -> None:
        arguments = (model._model, table, b'{"threads": 1}', None)
        outputs = _Memory()
        _call("adanet_model_predict_table", *arguments, outputs.out, byref(c_size_t()))

    library = cpu_seconds(predict_in_library)
    python = cpu_seconds(lambda: model.predict_proba(X))
    print(
        f"| {kind} | {handing:.3f} s | {added:.0f} MB | {library:.2f} s | {python / library:.2f} |"
    )


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    matrix = np.random.default_rng(0).normal(size=(rows, len(NAMES)))
    # The smallest model makes the package's share the largest.
    linear = {"name": "pool", "candidates": [{"name": "linear", "hidden_units": []}]}
    model = AdaNetClassifier(max_iterations=1, folds=1, n_jobs=1, config={"generator": linear})
    model.fit(matrix[:2000], matrix[:2000, :3].sum(axis=1) > 0)

    columns = np.asfortranarray(matrix)
    print("| X | Handing over | Added memory | The library predicts in | `predict_proba` / that |")
    print("|---|---|---|---|---|")
    measure("NumPy", matrix, model)
    measure("pandas", pd.DataFrame(columns, columns=NAMES, copy=False), model)
    measure("Polars", pl.DataFrame(dict(zip(NAMES, columns.T, strict=True))), model)
    measure("Arrow", pa.table(list(columns.T), names=NAMES), model)


if __name__ == "__main__":
    main()
