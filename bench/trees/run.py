"""Times eight folds of boosted trees beside CatBoost and LightGBM, with equal settings.

Our time is the whole command's, from reading the file to writing the model. A peer's is that of
its eight fits, on a table already in memory. The loss is that of the folds' mean logits
on new rows.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import launch, new_parser

FOLDS, RATE, L2, BINS, ROW_SHARE, DEPTH, LEAVES, MIN_ROWS = 8, 0.1, 3, 128, 0.8, 6, 31, 20
Floats = NDArray[np.float64]


@dataclass
class Table:
    name: str
    is_binary: bool
    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def categories(self) -> list[str]:
        return list(self.train.select_dtypes("category"))

    def loss(self, logits: Floats) -> float:
        y = self.test["y"].to_numpy()
        losses = np.logaddexp(0, logits) - y * logits if self.is_binary else (logits - y) ** 2
        return float(losses.mean())


def make_table(name: str, rows: int, numbers: int, levels: list[int], is_binary: bool) -> Table:
    """Steps, curves and products of a few columns, with noise and some missing values."""
    draw = np.random.default_rng(1)
    x = draw.normal(size=(2 * rows, numbers))
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] / 2 + (x[:, 3] > 0.5) * np.abs(x[:, 4])
    signal += x[:, 5:10].sum(axis=1) / 4 + draw.logistic(size=2 * rows)
    x[draw.random(2 * rows) < 0.1, 5] = np.nan
    frame = pd.DataFrame(x.round(4), columns=[f"x{i}" for i in range(numbers)])
    for i, count in enumerate(levels):
        codes = (count * draw.random(2 * rows) ** 2).astype(int)
        signal += draw.normal(size=count)[codes] / 2
        frame[f"c{i}"] = pd.Categorical([f"level{code}" for code in codes])
    frame["y"] = (signal > 0).astype(int) if is_binary else signal / signal.std()
    return Table(name, is_binary, frame[:rows], frame[rows:])


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Stopwatch:
    def __init__(self) -> None:
        self.cpu = self.wall = 0.0

    def __enter__(self) -> None:
        self.cpu -= cpu_seconds()
        self.wall -= time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.cpu += cpu_seconds()
        self.wall += time.perf_counter()


def ours(table: Table, growth: str, options: argparse.Namespace, watch: Stopwatch) -> float:
    forest = {
        "growth": growth,
        "trees": options.trees,
        "leaves": LEAVES,
        "min_rows": MIN_ROWS,
        "bins": BINS,
        "learning_rate": RATE,
        "l2": L2 if table.is_binary else 2 * L2,  # the peers halve the squared error
        "row_share": ROW_SHARE,
        "column_share": 1,
        "score_noise": int(growth == "symmetric"),
    }
    config = {
        "generator": {"name": "pool", "candidates": [{"forest": forest, "early_stopping": False}]},
        "ensemblers": [{"name": "mean"}],
        "folds": FOLDS,
        "max_iterations": 1,
        "thinning": 0,
        "threads": options.threads,
    }
    with tempfile.TemporaryDirectory() as folder:
        table.train.to_csv(Path(folder, "train.csv"), index=False)
        table.test.to_csv(Path(folder, "test.csv"), index=False)
        Path(folder, "config.json").write_text(json.dumps(config))
        with watch:
            words = ("search", "train.csv", "-t", "y", "--config", "config.json", "-o", "run")
            launch(options.adanet, *words, folder=Path(folder))
        launch(
            options.adanet,
            "predict",
            "run",
            "test.csv",
            "-o",
            "predictions.csv",
            folder=Path(folder),
        )
        predictions = pd.read_csv(Path(folder, "predictions.csv"))
    if table.is_binary:
        return table.loss(np.log(predictions["prob_1"] / predictions["prob_0"]).to_numpy())
    return table.loss(predictions["prediction"].to_numpy())


def fit_catboost(
    table: Table, rows: pd.DataFrame, options: argparse.Namespace, watch: Stopwatch
) -> Floats:
    model = catboost.CatBoost(
        {
            "loss_function": "Logloss" if table.is_binary else "RMSE",
            "iterations": options.trees,
            "depth": DEPTH,
            "border_count": BINS - 1,
            "learning_rate": RATE,
            "l2_leaf_reg": L2,
            "bootstrap_type": "Bernoulli",
            "subsample": ROW_SHARE,
            "boosting_type": "Plain",
            "boost_from_average": True,
            "leaf_estimation_iterations": 1,
            "one_hot_max_size": 10,
            "max_ctr_complexity": 1,
            "thread_count": options.threads,
            "verbose": False,
            "allow_writing_files": False,
        }
    )
    with watch:
        model.fit(rows.drop(columns="y"), rows["y"], cat_features=table.categories)
    return np.asarray(model.predict(table.test.drop(columns="y"), "RawFormulaVal"))


def fit_lightgbm(
    table: Table, rows: pd.DataFrame, options: argparse.Namespace, watch: Stopwatch
) -> Floats:
    settings = {
        "objective": "binary" if table.is_binary else "regression",
        "num_leaves": LEAVES,
        "min_data_in_leaf": MIN_ROWS,
        "max_bin": BINS,
        "learning_rate": RATE,
        "lambda_l2": L2,
        "bagging_fraction": ROW_SHARE,
        "bagging_freq": 1,
        "num_threads": options.threads,
        "verbose": -1,
    }
    with watch:
        data = lightgbm.Dataset(rows.drop(columns="y"), rows["y"])
        model = lightgbm.train(settings, data, options.trees)
    inputs = table.test.drop(columns="y")
    return np.asarray(model.predict(inputs, raw_score=True, num_threads=options.threads))


Fit = Callable[[Table, pd.DataFrame, argparse.Namespace, Stopwatch], Floats]
PEERS: list[tuple[str, str, Fit]] = [
    ("symmetric", f"CatBoost {catboost.__version__}", fit_catboost),
    ("leafwise", f"LightGBM {lightgbm.__version__}", fit_lightgbm),
]


def compare(table: Table, options: argparse.Namespace) -> None:
    folds = np.arange(len(table.train)) % FOLDS
    for growth, peer, fit in PEERS:
        own, other = Stopwatch(), Stopwatch()
        loss = ours(table, growth, options, own)
        logits = [fit(table, table.train[folds != k], options, other) for k in range(FOLDS)]
        print(
            f"| {table.name} | `{growth}` | {peer} | {own.cpu:.2f} | {other.cpu:.2f} "
            f"| {other.cpu / own.cpu:.2f} | {other.wall / own.wall:.2f} "
            f"| {loss / table.loss(np.mean(logits, axis=0)):.3f} |",
            flush=True,
        )


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rows", type=int, default=20000)
    parser.add_argument("--trees", type=int, default=200)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print(
        "| Table | Growth | Peer | Our CPU s | Its CPU s | Speed-up, CPU | Speed-up, wall "
        "| Our loss over its |\n" + "|---" * 8 + "|"
    )
    compare(make_table("Binary, 30 numbers", options.rows, 30, [], is_binary=True), options)
    name = "Regression, 12 numbers, 4 categories"
    compare(make_table(name, options.rows, 12, [3, 8, 40, 300], is_binary=False), options)


if __name__ == "__main__":
    main()
