#!/usr/bin/env python3
"""How long Shapley values take, and how far they are from those of many more walks.

It explains the first rows of a table with a model that a search has made. The error of a row is its
greatest difference, as a share of its largest value.
"""

import csv
import itertools
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import launch, new_parser

CHECKED_ROWS, MANY_WALKS = 10, 4096


def copy_rows(source: Path, count: int, target: Path) -> Path:
    with source.open(newline="") as table, target.open("w", newline="") as copy:
        csv.writer(copy).writerows(itertools.islice(csv.reader(table), count + 1))
    return target


def error_of(row: dict[str, float], reference: dict[str, float]) -> float:
    inputs = list(reference)[1:]
    largest = max(abs(reference[name]) for name in inputs)
    return max(abs(row[name] - reference[name]) for name in inputs) / (largest or 1)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("table", type=Path, help="a CSV file with a header")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--threads", default="2")
    given = parser.parse_args()
    flags = "--json", "--threads", given.threads
    with tempfile.TemporaryDirectory() as folder:
        rows = copy_rows(given.table, given.rows, Path(folder, "rows.csv"))
        few = copy_rows(given.table, CHECKED_ROWS, Path(folder, "few.csv"))
        predicted = launch(given.adanet, "predict", given.model, rows, *flags)
        explained = launch(given.adanet, "explain", given.model, rows, *flags)
        many = launch(given.adanet, "explain", given.model, few, *flags, f"--walks={MANY_WALKS}")
    errors = list(map(error_of, explained.result, many.result))
    print(
        f"{len(explained.result)} rows in {explained.seconds:.2f} s and "
        f"{explained.peak_megabytes:.0f} MB, {explained.seconds / predicted.seconds:.0f} times "
        f"as long as predict\nerror against {MANY_WALKS} walks: median "
        f"{statistics.median(errors):.1%}, worst {max(errors):.1%}"
    )


if __name__ == "__main__":
    main()
