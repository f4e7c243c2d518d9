#!/usr/bin/env python3
"""The default search beside LightGBM on made-up tables of 50 columns: error, time and memory."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.boosters.common import Bench, Table, common_parser

COLUMNS = 50
CHUNK = 50_000
TEST_ROWS = 200_000


def write_rows(path: Path, count: int, seed: int) -> None:
    """Two classes, from steps that suit trees and from curves that suit networks, in equal parts.
    Twenty columns are noise."""
    draw = np.random.default_rng(seed)
    with path.open("w") as file:
        print(*(f"x{i}" for i in range(COLUMNS)), "y", sep=",", file=file)
        for first in range(0, count, CHUNK):
            x = draw.standard_normal((COLUMNS, min(CHUNK, count - first)))
            steps = sum((-1) ** i * ((x[i] > 0.4) & (x[i + 5] < i / 5 - 1)) for i in range(10))
            curves = x[15] * x[16] + np.sin(2 * x[17]) + np.tanh(x[18:30].sum(axis=0) / 2)
            y = 1.5 * steps + curves + draw.logistic(size=len(curves)) > 0
            np.savetxt(file, np.vstack([x, y]).T, ["%.3f"] * COLUMNS + ["%d"], delimiter=",")


def main() -> None:
    parser = common_parser(__doc__, with_suite=False)
    parser.add_argument("rows", type=int, nargs="*", default=[100_000, 1_000_000])
    bench = Bench(parser.parse_args())
    print(f"{'rows':>10}{'error':>8}{'its':>8}{'seconds':>8}{'its':>8}{'MB':>6}{'of floats':>10}")
    # A child's peak memory starts at its parent's, so the arrays stay out of this process.
    with ProcessPoolExecutor(1) as apart, tempfile.TemporaryDirectory() as scratch:
        table = Table(Path(scratch), "y", "binary")
        apart.submit(write_rows, table.folder / "test.csv", TEST_ROWS, 0).result()
        for rows in bench.options.rows:
            apart.submit(write_rows, table.folder / "train.csv", rows, 1).result()
            peer = apart.submit(bench.fit_lightgbm, table).result()
            run = table.folder / str(rows)
            ours = bench.search(table, run)
            print(
                f"{rows:10}{bench.error(table, run):8.4f}{peer.error:8.4f}"
                f"{bench.seconds(ours):8.1f}{peer.seconds:8.1f}"
                f"{ours.peak_megabytes:6.0f}{4 * COLUMNS * rows / 1e6:10.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
