#!/usr/bin/env python3
"""Whether a search of a large table keeps its time limit, and leaves a model worth having.

The clock runs from starting the command until it has exited. The benchmark fails if any search
overruns by more than a tenth, or its model does no better than a constant on new rows.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NUMBERS, CATEGORY_LEVELS = 16, (3, 12, 50, 1000)
TEST_ROWS = 50_000
OVERRUN = 1.1


def write_table(path: Path, rows: int, seed: int) -> None:
    """The label depends on products and curves of the numbers, and on two of the categories."""
    draw = random.Random(seed)
    names = [f"x{i}" for i in range(NUMBERS)] + [f"c{i}" for i in range(len(CATEGORY_LEVELS))]
    with path.open("w") as table:
        table.write(",".join([*names, "y"]) + "\n")
        for _ in range(rows):
            x = [4 * draw.random() - 2 for _ in range(NUMBERS)]
            c = [draw.randrange(levels) for levels in CATEGORY_LEVELS]
            logit = x[0] * x[1] + 2 * math.sin(2 * x[2]) + x[3] * (c[0] - 1) + math.sin(c[2])
            label = "yes" if draw.random() < 1 / (1 + math.exp(-logit)) else "no"
            cells = [f"{value:.4f}" for value in x] + [f"k{level}" for level in c]
            table.write(",".join([*cells, label]) + "\n")


def measure(adanet: str, folder: Path, preset: str, limit: float) -> bool:
    run = folder / preset
    search = [adanet, "search", folder / "train.csv", "--target", "y", "--out", run]
    search += ["--preset", preset, "--time-limit", str(limit), "--json", "--quiet"]
    started = time.monotonic()
    summary = json.loads(subprocess.check_output(search))
    seconds = time.monotonic() - started

    evaluate = [adanet, "evaluate", run, folder / "test.csv", "--json", "--quiet"]
    scores = json.loads(subprocess.check_output(evaluate))
    loss, constant = scores["log_loss"], scores["constant"]["log_loss"]
    print(
        f"{preset:8} {seconds:7.2f} {summary['iterations']:10} {loss:8.4f} {constant:8.4f}"
        f" {scores['auc']:6.4f}  {summary['stop_reason']}",
        flush=True,
    )
    return bool(seconds <= OVERRUN * limit and loss < constant)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=["default", "fast", "best", "classic"])
    parser.add_argument("--adanet", default=str(ROOT / "build/cli/adanet"))
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--time-limit", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_table(folder / "train.csv", options.rows, seed=1)
        write_table(folder / "test.csv", TEST_ROWS, seed=2)
        print("preset   seconds iterations log loss constant    AUC  stopped by")
        kept = [measure(options.adanet, folder, p, options.time_limit) for p in options.presets]
    return 0 if all(kept) else 1


if __name__ == "__main__":
    sys.exit(main())
