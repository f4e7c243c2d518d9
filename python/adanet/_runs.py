"""What is asked of runs' directories."""

import os
from typing import Any

import pandas as pd

from ._library import AnyPath, Results, compare_runs, report_runs


def _opened(runs: tuple[Any, ...]) -> list[Results]:
    paths = [run if isinstance(run, str | os.PathLike) else run.run for run in runs]
    if not paths or None in paths:
        raise ValueError("give runs' directories, or estimators that were fitted with run=...")
    return [Results.open(path) for path in paths]


def compare(*runs: Any, metric: str | None = None) -> pd.DataFrame:
    """A row for each run, the best first, and whether it is `distinct` from the best.

    Each is a run's directory, or an estimator that was fitted with `run`.
    """
    return pd.DataFrame(compare_runs(_opened(runs), {"metric": metric}))


def report(*runs: Any, path: AnyPath = "report.html") -> None:
    """Writes one HTML page on the runs, which are given as for `compare`."""
    report_runs(_opened(runs), path)
