#!/usr/bin/env python3
"""Whether a search of a large table keeps its time limit, and leaves a model worth having.

The clock runs from starting the command until it has exited. The benchmark fails if any search
overruns by more than a tenth, or if on new rows its model's log loss is nearer to a constant's than
to that of the rule that made the labels.
"""

import json
import math
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import launch, new_parser

NUMBERS, CATEGORY_LEVELS = 16, (3, 12, 50, 1000)
TEST_ROWS = 50_000
OVERRUN = 1.1
WIDE = {"name": "pool", "candidates": [{"hidden_units": [1024, 1024]}]}
CASES = {
    **{preset: ["--preset", preset] for preset in ("default", "fast", "best", "classic")},
    # These two have the most to do after training.
    "tested": ["--test", "large_test.csv"],
    "wide": ["--set", f"generator={json.dumps(WIDE)}"],
}


def write_table(path: Path, rows: int, seed: int) -> float:
    """The label depends on products and curves of the numbers, and on two of the categories.

    Returns the log loss of the true probabilities.
    """
    loss = 0.0
    draw = random.Random(seed)
    names = [f"x{i}" for i in range(NUMBERS)] + [f"c{i}" for i in range(len(CATEGORY_LEVELS))]
    with path.open("w") as table:
        table.write(",".join([*names, "y"]) + "\n")
        for _ in range(rows):
            x = [4 * draw.random() - 2 for _ in range(NUMBERS)]
            c = [draw.randrange(levels) for levels in CATEGORY_LEVELS]
            logit = x[0] * x[1] + 2 * math.sin(2 * x[2]) + x[3] * (c[0] - 1) + math.sin(c[2])
            label = "yes" if draw.random() < 1 / (1 + math.exp(-logit)) else "no"
            loss += math.log1p(math.exp(-logit if label == "yes" else logit))
            cells = [f"{value:.4f}" for value in x] + [f"k{level}" for level in c]
            table.write(",".join([*cells, label]) + "\n")
    return loss / rows


def measure(adanet: Path, folder: Path, case: str, limit: float, ideal: float) -> bool:
    search = ["search", "train.csv", "--target", "y", "--out", case, *CASES[case]]
    done = launch(adanet, *search, "--time-limit", str(limit), "--json", folder=folder)
    summary, seconds = done.result, done.seconds
    scores = launch(adanet, "evaluate", case, "test.csv", "--json", folder=folder).result
    loss, constant = scores["log_loss"], scores["constant"]["log_loss"]
    faults = ["late"] * (seconds > OVERRUN * limit) + ["weak"] * (loss > (constant + ideal) / 2)
    print(
        f"{case:8} {seconds:7.2f} {summary['iterations']:10} {loss:8.4f} {constant:8.4f}"
        f" {ideal:6.4f}  {summary['stop_reason']:12}{', '.join(faults) or 'ok'}",
        flush=True,
    )
    return not faults


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--time-limit", type=float, default=5)
    options = parser.parse_args()
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"there is no case {unknown[0]}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_table(folder / "train.csv", options.rows, seed=1)
        if "tested" in options.cases:
            write_table(folder / "large_test.csv", options.rows, seed=3)
        ideal = write_table(folder / "test.csv", TEST_ROWS, seed=2)
        print("case     seconds iterations log loss constant  ideal  stopped by  verdict")
        kept = [
            measure(options.adanet, folder, case, options.time_limit, ideal)
            for case in options.cases
        ]
    return 0 if all(kept) else 1


if __name__ == "__main__":
    sys.exit(main())
