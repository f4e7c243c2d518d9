#!/usr/bin/env python3
"""Whether a search of sparse rows costs what their values do, however wide they are.

Both LibSVM files have 100,000 rows that are 1,000,000 wide, one with 50 values a row and one with
500. The benchmark fails if under `fast` the first takes over 1 GB, if the second takes over twelve
times as long, or if on new rows either model is no better than a constant.
"""

import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import launch, new_parser

ROWS, TEST_ROWS, WIDTH = 100_000, 5_000, 1_000_000
TELLING_FEATURES, TELLING_PER_ROW = 2000, 11
MOST_MEGABYTES, MOST_RATIO = 1000, 12


def write_rows(path: Path, rows: int, values: int, seed: int) -> None:
    """The label is whether most of a row's telling features are odd. The others are noise."""
    draw = random.Random(seed)
    with path.open("w") as file:
        for _ in range(rows):
            telling = draw.sample(range(1, TELLING_FEATURES), TELLING_PER_ROW)
            noise = draw.sample(range(TELLING_FEATURES, WIDTH + 1), values - TELLING_PER_ROW)
            label = 2 * sum(index % 2 for index in telling) > TELLING_PER_ROW
            file.write(f"{label:d} {':1 '.join(map(str, sorted(telling + noise)))}:1\n")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--threads", default="2")
    options = parser.parse_args()
    outcomes, learns = [], True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for values in (50, 500):
            write_rows(folder / "train.svm", ROWS, values, 0)
            write_rows(folder / "test.svm", TEST_ROWS, values, 1)
            words = ["train.svm", "-o", "run", "--overwrite", "--preset", "fast"]
            words += ["--threads", options.threads]
            outcome = launch(options.adanet, "search", *words, folder=folder)
            scores = launch(options.adanet, "evaluate", "run", "test.svm", "--json", folder=folder)
            loss, constant = scores.result["loss"], scores.result["constant"]["loss"]
            print(
                f"{values} values a row: {outcome.seconds:.1f} s, {outcome.peak_megabytes:.0f} MB, "
                f"log loss {loss:.3f} where a constant has {constant:.3f}",
                flush=True,
            )
            outcomes.append(outcome)
            learns &= loss < constant
    ratio = outcomes[1].seconds / outcomes[0].seconds
    print(f"ten times the values take {ratio:.1f} times as long")
    sys.exit(not learns or outcomes[0].peak_megabytes > MOST_MEGABYTES or ratio > MOST_RATIO)


if __name__ == "__main__":
    main()
