#!/usr/bin/env python3
"""Chooses the auto generator's portfolio: orders designs by what they add to those before them.

Each design is trained once on each table, and its logits are kept in --records. Mixtures are then
fitted out of fold and scored on the test rows, which costs no more training.

A suite directory holds suite.json, a list of {"name", "target", "task"}, and for each table either
NAME/train.csv and NAME/test.csv, or NAME.csv.gz with each row's fold in NAME.folds.csv.gz. A design
has "hparams", as auto records them, and "factors" on the table's usual values.
"""

import argparse
import csv
import gzip
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import ROOT, existing_program, launch, new_parser

Array = NDArray[np.float64]

RIDGE_ROWS = 2  # as in the search
# A gain of this share on one table counts as nearly all that the table can give.
LARGE_GAIN = 0.1


@dataclass
class Table:
    name: str
    target: str
    task: str
    folder: Path  # of train.csv and test.csv


@dataclass
class Record:
    held_out: Array
    held_out_targets: Array
    test: Array
    test_targets: Array
    seconds: float


def read_rows(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.reader(file))


def write_split(suite: Path, name: str, fold: int, folder: Path) -> None:
    header, *rows = read_rows(suite / f"{name}.csv.gz")
    is_held = [int(row[0]) == fold for row in read_rows(suite / f"{name}.folds.csv.gz")[1:]]
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, side in (("train.csv", False), ("test.csv", True)):
        picked = [row for row, held in zip(rows, is_held, strict=True) if held == side]
        with (folder / file_name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *picked])


def list_tables(options: argparse.Namespace) -> Iterator[Table]:
    for suite in options.suites:
        for entry in json.loads((suite / "suite.json").read_text()):
            name, target, task = entry["name"], entry["target"], entry["task"]
            if options.tables and name not in options.tables.split(","):
                continue
            if (suite / name).is_dir():
                yield Table(name, target, task, suite / name)
                continue
            for fold in options.folds:
                folder = options.records / f"{name}.{fold}"
                write_split(suite, name, fold, folder)
                yield Table(folder.name, target, task, folder)


def config_for(table: Table, hparams: dict[str, float]) -> dict[str, Any]:
    return {
        "data": {"target": table.target, "task": table.task},
        "generator": {"name": "auto", "portfolio": [hparams]},
        "max_iterations": 1,
        "max_flops": 1e15,  # so that no design is cut short
        "force_grow": True,
        "threads": 1,
    }


def complete(options: argparse.Namespace, table: Table, design: dict[str, Any]) -> dict[str, float]:
    """A search of one step tells the values that auto would fill in."""
    config, run = options.records / "config.json", options.records / "run.adanet"
    brief = {**config_for(table, design["hparams"]), "max_iteration_steps": 1}
    config.write_text(json.dumps(brief))
    train = table.folder / "train.csv"
    launch(options.adanet, "search", train, "--config", config, "--out", run, "--overwrite")
    hparams = launch(options.adanet, "show", run, "--json").result["members"][0]["spec"]["hparams"]
    scaled = {key: hparams[key] * factor for key, factor in design.get("factors", {}).items()}
    return {**design["hparams"], **scaled}


def record(options: argparse.Namespace, table: Table, name: str, design: dict[str, Any]) -> Record:
    logits = options.records / table.name / f"{name}.logits"
    facts_path = logits.with_suffix(".json")
    if not facts_path.exists():
        logits.parent.mkdir(parents=True, exist_ok=True)
        config = json.dumps(config_for(table, complete(options, table, design)))
        files = [table.folder / "train.csv", table.folder / "test.csv"]
        command = [options.recorder, config, *files, options.records / "run.adanet", logits]
        facts_path.write_bytes(subprocess.check_output(command))
    facts = json.loads(facts_path.read_text())
    rows, test_rows, width = facts["rows"], facts["test_rows"], facts["logits"]
    ends = np.cumsum([rows * width, rows, test_rows * width])
    parts = np.split(np.fromfile(logits, np.float32).astype(np.float64), ends)
    return Record(
        parts[0].reshape(rows, width),
        parts[1],
        parts[2].reshape(test_rows, width),
        parts[3],
        facts["seconds"],
    )


def derivatives(task: str, logits: Array, targets: Array) -> tuple[float, Array, Array]:
    """The mean loss, and each logit's gradient and curvature."""
    if task == "regression":
        errors = logits - targets[:, None]
        return float(np.mean(errors**2)), 2 * errors, np.full_like(errors, 2)
    width = logits.shape[1]
    if task == "binary":
        logits = np.hstack([np.zeros_like(logits), logits])
    logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    truth, chances = np.eye(logits.shape[1])[targets.astype(int)], np.exp(logs)
    loss = float(-np.sum(truth * logs) / len(targets))
    return loss, (chances - truth)[:, -width:], (chances * (1 - chances))[:, -width:]


def solve_non_negative(matrix: Array, right: Array, bounded: int) -> Array:
    """Minimizes a quadratic whose first unknowns may not be negative, by an active set."""
    free = np.ones(len(right), bool)
    for _ in range(4 * len(right)):
        point = np.zeros(len(right))
        point[free] = np.linalg.solve(matrix[np.ix_(free, free)], right[free])
        pull = np.where(free, 0, right - matrix @ point)
        if point[:bounded].min() < 0:
            free[point[:bounded].argmin()] = False
        elif pull.max() > 1e-9:
            free[pull.argmax()] = True
        else:
            break
    return point


def with_biases(logits: list[Array]) -> Array:
    """Rows by logits by unknowns: the members' weights, and then a bias for each logit."""
    rows, width = logits[0].shape
    centered = [each - (width > 1) * each.mean(axis=1, keepdims=True) for each in logits]
    return np.dstack([*centered, np.broadcast_to(np.eye(width), (rows, width, width))])


def mixture_error(task: str, records: list[Record]) -> float:
    """The test log loss, or RMSE, of the mixture that is best out of fold."""
    inputs, targets = with_biases([each.held_out for each in records]), records[0].held_out_targets
    flat = inputs.reshape(-1, inputs.shape[2])
    ridge = np.where(np.arange(flat.shape[1]) < len(records), RIDGE_ROWS, 1e-3)
    weights = np.zeros(flat.shape[1])
    for _ in range(30):
        _, gradient, curvature = derivatives(task, inputs @ weights, targets)
        matrix = flat.T @ (flat * curvature.reshape(-1, 1)) + np.diag(ridge)
        slope = gradient.ravel() @ flat + ridge * weights
        step = solve_non_negative(matrix, matrix @ weights - slope, len(records)) - weights
        weights += step / 2  # a whole step can overshoot, as the curvature is only a diagonal
        if np.abs(step).max() < 1e-3:
            break
    logits = with_biases([each.test for each in records]) @ weights
    loss = derivatives(task, logits, records[0].test_targets)[0]
    return float(np.sqrt(loss)) if task == "regression" else loss


def print_order(tables: list[Table], records: list[dict[str, Record]], count: int) -> None:
    """Greedy selection. The first design is the yardstick, and is chosen first."""

    def errors_of(names: list[str]) -> Array:
        pairs = zip(tables, records, strict=True)
        return np.array([mixture_error(t.task, [r[name] for name in names]) for t, r in pairs])

    left = list(records[0])
    chosen: list[str] = []
    yardstick = errors_of(left[:1])
    print(f"{'design':20}{'error over ' + left[0]:>24}{'median CPU s so far':>22}")
    while left and len(chosen) < count:
        tried = left if chosen else left[:1]
        logs = {name: np.log(errors_of([*chosen, name]) / yardstick) for name in tried}
        best = min((float(np.tanh(logs[name] / LARGE_GAIN).mean()), name) for name in tried)[1]
        chosen.append(best)
        left.remove(best)
        seconds = statistics.median(sum(r[name].seconds for name in chosen) for r in records)
        print(f"{best:20}{np.exp(logs[best].mean()):24.4f}{seconds:22.1f}", flush=True)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--records", type=Path, required=True, help="where the logits go")
    parser.add_argument("--designs", type=Path, default=Path(__file__).with_name("designs.json"))
    parser.add_argument("--tables", help="names joined by commas; all by default")
    parser.add_argument("--folds", type=int, nargs="+", default=[1, 2], help="to test on, in turn")
    parser.add_argument("--count", type=int, default=20, help="how many designs to choose")
    recorder = str(ROOT / "build/bench/portfolio/bench_logits")
    parser.add_argument("--recorder", type=existing_program, default=recorder)
    options = parser.parse_args()
    options.records.mkdir(parents=True, exist_ok=True)

    designs = json.loads(options.designs.read_text())
    tables = list(list_tables(options))
    if not tables:
        sys.exit("no such table in the suites")
    records = [
        {name: record(options, table, name, design) for name, design in designs.items()}
        for table in tables
    ]
    print_order(tables, records, options.count)


if __name__ == "__main__":
    main()
