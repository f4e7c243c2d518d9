"""What the comparisons with boosting libraries share: tables, clocks, and LightGBM's fit."""

import argparse
import json
import time
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from bench.launcher import Outcome, launch, new_parser

MOST_TREES = 2000
MISSING = ["?", " "]  # or pandas would take a column of numbers for text


@dataclass
class Table:
    folder: Path  # with train.csv and test.csv
    target: str
    task: str


@dataclass
class Fit:
    error: float  # test log loss, or RMSE
    seconds: float


@dataclass
class Bench:
    options: argparse.Namespace

    def now(self) -> float:
        return time.process_time() if self.options.cpu_time else time.perf_counter()

    def seconds(self, outcome: Outcome) -> float:
        return outcome.cpu_seconds if self.options.cpu_time else outcome.seconds

    def adanet(self, *arguments: str | Path) -> Outcome:
        return launch(self.options.adanet, *arguments, "--threads", str(self.options.threads))

    def search(self, table: Table, run: Path, *flags: str) -> Outcome:
        data = table.folder / "train.csv"
        return self.adanet("search", data, "--target", table.target, "--out", run, *flags)

    def error(self, table: Table, run: Path) -> float:
        scores = self.adanet("evaluate", run, table.folder / "test.csv", "--json").result
        return float(scores["rmse" if table.task == "regression" else "log_loss"])

    def suite(self) -> list[Table]:
        """The folder is laid out as for bench/accuracy."""
        return [
            Table(self.options.suite / table["name"], table["target"], table["task"])
            for table in json.loads((self.options.suite / "suite.json").read_text())
            if not self.options.tables or table["name"] in self.options.tables
        ]

    def fit_lightgbm(self, table: Table) -> Fit:
        """At a rate of 0.05, stopping early on a fifth of the rows. Reading them is timed too."""
        started = self.now()
        rows = pd.read_csv(table.folder / "train.csv", na_values=MISSING)
        targets = rows.pop(table.target)
        for name in rows.select_dtypes(exclude="number"):
            rows[name] = rows[name].astype("category")
        settings = {"objective": table.task, "learning_rate": 0.05, "verbose": -1}
        labels = pd.Index(targets.unique())
        if table.task != "regression":
            targets = pd.Series(labels.get_indexer(targets))
        if table.task == "multiclass":
            settings["num_class"] = len(labels)
        held = np.random.default_rng(0).random(len(rows)) < 0.2
        training = lightgbm.Dataset(rows[~held], targets[~held])
        model = lightgbm.train(
            settings | {"num_threads": self.options.threads},
            training,
            num_boost_round=MOST_TREES,
            valid_sets=[training.create_valid(rows[held], targets[held])],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        seconds = self.now() - started

        test = pd.read_csv(table.folder / "test.csv", na_values=MISSING)
        truth = test.pop(table.target)
        for name in rows.select_dtypes("category"):
            test[name] = test[name].astype(str).astype("category")
        given = np.asarray(model.predict(test, num_threads=self.options.threads))
        if table.task == "regression":
            return Fit(float(np.sqrt(np.mean((given - truth) ** 2))), seconds)
        given = np.stack([1 - given, given], axis=1) if table.task == "binary" else given
        chances = given[np.arange(len(test)), labels.get_indexer(truth)]
        return Fit(float(-np.log(chances.clip(1e-15)).mean()), seconds)


def common_parser(description: str | None, *, with_suite: bool) -> argparse.ArgumentParser:
    parser = new_parser(description)
    if with_suite:
        parser.add_argument("suite", type=Path)
        parser.add_argument("tables", nargs="*", help="all by default")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread of a busy machine")
    return parser
