#!/usr/bin/env python3
"""Times whole searches: share of the FMA peak, thread scaling, cost by iteration, and table size.

Run it on an idle machine. The suite directory, laid out as for bench/accuracy, needs adult and
letter.
"""

import gzip
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import ROOT, Outcome, launch, new_parser

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist

NETWORK = {"hidden_units": [128, 128, 128], "activation": "silu", "dropout": 0.1}
CATEGORIES = [{"type": "indicator", "max_levels": 16}, {"type": "embedding", "min_levels": 17}]
NUMBERS = {
    "bins": {"type": "piecewise", "bins": 32},
    "fine_bins": {"type": "piecewise", "bins": 128},
    "periodic": {"type": "periodic"},
    "rough_periodic": {"type": "periodic", "spread": 1},
}


@dataclass
class Bench:
    adanet: Path
    suite: Path
    scratch: Path

    @property
    def run(self) -> Path:
        return self.scratch / "run.adanet"

    def search(self, data: Path, target: str, config: dict[str, Any], *flags: str) -> Outcome:
        path = self.scratch / "config.json"
        path.write_text(json.dumps(config))
        fixed = ("--config", path, "--out", self.run, "--overwrite", "--json")
        return launch(self.adanet, "search", data, "--target", target, *fixed, *flags)

    def search_suite(self, name: str, config: dict[str, Any]) -> Outcome:
        tables = json.loads((self.suite / "suite.json").read_text())
        target = next(table["target"] for table in tables if table["name"] == name)
        return self.search(self.suite / name / "train.csv", target, config)

    def query(self, sql: str) -> list[float]:
        return [row[0] for row in sqlite3.connect(self.run / "results.db").execute(sql)]

    def write(self, name: str, header: list[str], rows: Iterable[Iterable[object]]) -> Path:
        path = self.scratch / name
        with path.open("w") as file:
            print(*header, sep=",", file=file)
            file.writelines(",".join(map(str, row)) + "\n" for row in rows)
        return path


def pool_of(*candidates: dict[str, Any], **settings: Any) -> dict[str, Any]:
    generator = {"name": "pool", "candidates": candidates}
    usual = {"max_iterations": 1, "batch_size": 256, "abandon": False, "threads": 2}
    return {"generator": generator} | usual | settings


def core_peak() -> float:
    speed = subprocess.run(
        [ROOT / "build/bench/speed/speed", "peak"], stdout=subprocess.PIPE, check=True
    )
    return float(speed.stdout)


def fixed_pool(bench: Bench) -> None:
    candidates = [
        NETWORK | {"name": name, "inputs": [{"type": "numeric"}, *CATEGORIES, numbers]}
        for name, numbers in NUMBERS.items()
    ]
    config = pool_of(*candidates, steps=600, folds=5, strategies=["all"], force_grow=True)
    config |= {"thinning": 0}
    for name in ("adult", "letter"):
        peak = 2 * core_peak()
        outcome = bench.search_suite(name, config)
        rate = outcome.result["train_flops"] / outcome.seconds / 1e9
        print(f"pool on {name}: {rate:.0f} GFLOP/s, {rate / peak:.0%} of two cores' peak")

        one_row = bench.scratch / "row.csv"
        one_row.write_text("".join((bench.suite / name / "test.csv").open().readlines()[:2]))
        times = [launch(bench.adanet, "predict", bench.run, one_row).seconds for _ in range(21)]
        print(f"  predict of one row, start to exit: {statistics.median(times) * 1e3:.1f} ms")


def threads(bench: Bench) -> None:
    one, two = (bench.search_suite("adult", {"threads": count}).seconds for count in (1, 2))
    print(f"default search of adult: {one:.1f} s, and {one / two:.2f} times as fast on two threads")


def iterations(bench: Bench) -> None:
    config = pool_of(NETWORK | {"name": "dnn"}, epochs=4, max_iterations=20, force_grow=True)
    members = bench.search_suite("adult", config | {"strategies": ["grow"]}).result["members"]
    ended = bench.query("SELECT ended_at FROM iterations ORDER BY iteration")
    second, last = ended[1] - ended[0], ended[-1] - ended[-2]
    print(f"iteration 20, of {members} members: {last / second:.2f} times iteration 2")


def numeric_rows(count: int, columns: int) -> Iterable[list[str]]:
    draw = random.Random(1)
    cells = [f"{draw.gauss(0, 1):.4f}" for _ in range(50_000)]
    for _ in range(count):
        row = draw.choices(cells, k=columns)
        yield [*row, str(int(float(row[0]) * float(row[1]) + draw.gauss(0, 0.3) > 0))]


def sizes(bench: Bench) -> None:
    config = pool_of(NETWORK | {"name": "dnn"}, epochs=2, folds=1, holdout=0.1, threads=1)
    measured = []
    for rows in (100_000, 1_000_000):
        header = [*(f"x{i}" for i in range(50)), "y"]
        data = bench.write("tall.csv", header, numeric_rows(rows, 50))
        memory = bench.search(data, "y", config).peak_megabytes
        measured.append((bench.query("SELECT seconds FROM subnetworks")[0] / 2, memory))
    (small_epoch, small_memory), (epoch, memory) = measured
    print(f"100,000 to 1,000,000 rows of 50 columns: an epoch {epoch / small_epoch:.1f} times,")
    print(f"  memory {memory / small_memory:.1f} times ({memory:.0f} MB for 200 MB of floats)")
    timed = bench.search(data, "y", {}, "--time-limit", "10")
    print(f"  the default search of the larger, for 10 s: {timed.peak_megabytes:.0f} MB")

    draw = random.Random(2)
    codes = (draw.randrange(100_000) for _ in range(500_000))
    many = ([f"c{code}", draw.random(), int(code % 7 + draw.gauss(0, 1) > 3)] for code in codes)
    wide_header = [*(f"x{i}" for i in range(5000)), "y"]
    for name, data in {
        "100,000 categories": bench.write("many.csv", ["code", "x", "y"], many),
        "5,000 columns": bench.write("wide.csv", wide_header, numeric_rows(2000, 5000)),
    }.items():
        outcome = bench.search(data, "y", {"preset": "fast"})
        print(f"{name}, fast preset: {outcome.seconds:.1f} s, {outcome.peak_megabytes:.0f} MB")


def fashion_table(bench: Bench, part: str) -> Path:
    images = gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((FASHION / f"{part}-labels-idx1-ubyte.gz").read_bytes())[8:]
    rows = ([*images[784 * i : 784 * (i + 1)], label] for i, label in enumerate(labels))
    return bench.write(f"{part}.csv", [*(f"pixel{i}" for i in range(784)), "label"], rows)


def fashion(bench: Bench) -> None:
    if not FASHION.exists():
        print("Fashion-MNIST: skipped, as dataset-fashion-mnist is not installed")
        return
    outcome = bench.search(fashion_table(bench, "train"), "label", {}, "--time-limit", "120")
    scores = launch(
        bench.adanet, "evaluate", bench.run, fashion_table(bench, "t10k"), "--json"
    ).result
    print(f"Fashion-MNIST: {scores['accuracy']:.2%} test accuracy after {outcome.seconds:.0f} s")


PARTS: dict[str, Callable[[Bench], None]] = {
    "pool": fixed_pool,
    "threads": threads,
    "iterations": iterations,
    "sizes": sizes,
    "fashion": fashion,
}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.only or PARTS:
            PARTS[part](Bench(options.adanet, options.suite, Path(scratch)))


if __name__ == "__main__":
    main()
