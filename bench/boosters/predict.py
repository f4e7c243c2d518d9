#!/usr/bin/env python3
"""Rows a second from CSV to CSV, for our default model and for CatBoost's.

Our time is the whole command's. CatBoost's covers loading its model, reading with pandas,
predicting and writing, but not starting Python.
"""

import sys
import tempfile
from pathlib import Path

import catboost
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.boosters.common import MISSING, Bench, Table, common_parser

ROWS = 200_000
REPEATS = 2


def read_rows(path: Path, texts: list[str]) -> pd.DataFrame:
    rows = pd.read_csv(path, dtype=dict.fromkeys(texts, str), na_values=MISSING)
    return rows.fillna(dict.fromkeys(texts, ""))


def catboost_seconds(bench: Bench, table: Table, model: Path, data: Path) -> tuple[float, float]:
    """Until it has predicted, and until it has written."""
    is_regression, threads = table.task == "regression", bench.options.threads
    booster = catboost.CatBoostRegressor if is_regression else catboost.CatBoostClassifier
    training = table.folder / "train.csv"
    inputs = pd.read_csv(training, na_values=MISSING).drop(columns=table.target)
    texts = list(inputs.select_dtypes(exclude="number"))
    if not model.exists():
        rows = read_rows(training, texts)
        targets = rows.pop(table.target)
        fitted = booster(thread_count=threads, verbose=0, allow_writing_files=False)
        fitted.fit(rows, targets, cat_features=texts).save_model(str(model))
    started = bench.now()
    loaded = booster().load_model(str(model))
    predict = loaded.predict if is_regression else loaded.predict_proba
    predictions = predict(read_rows(data, texts).drop(columns=table.target), thread_count=threads)
    predicted = bench.now()
    pd.DataFrame(predictions).to_csv(data.with_name("theirs.csv"), index=False)
    return predicted - started, bench.now() - started


def compare(bench: Bench, table: Table, models: Path, scratch: Path) -> None:
    name, data = table.folder.name, scratch / "rows.csv"
    header, *lines = (table.folder / "test.csv").read_text().splitlines()
    data.write_text("\n".join([header, *(lines[i % len(lines)] for i in range(ROWS)), ""]))
    if not (models / name).exists():
        bench.search(table, models / name)
    times = []
    for _ in range(REPEATS):
        ours = bench.seconds(bench.adanet("predict", models / name, data))
        times.append((ours, *catboost_seconds(bench, table, models / f"{name}.cbm", data)))
    ours, unwritten, written = (ROWS / min(column) for column in zip(*times, strict=True))
    print(
        f"{name:20}{ours:10,.0f}{written:10,.0f}{ours / written:7.2f}"
        f"{unwritten:18,.0f}{ours / unwritten:7.2f}",
        flush=True,
    )


def main() -> None:
    parser = common_parser(__doc__, with_suite=True)
    parser.add_argument("--models", type=Path, help="a directory that keeps them between runs")
    bench = Bench(parser.parse_args())
    print(
        f"{'table':20}{'ours':>10}{'CatBoost':>10}{'ratio':>7}{'without writing':>18}{'ratio':>7}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for table in bench.suite():
            compare(bench, table, bench.options.models or Path(scratch), Path(scratch))


if __name__ == "__main__":
    main()
