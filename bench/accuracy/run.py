#!/usr/bin/env python3
"""Searches each table of a suite directory, and prints test error and time beside the peers'.

The directory holds suite.json, a list of {"name", "target", "task"}; NAME/train.csv and
NAME/test.csv; and perhaps peers.json, {table: {peer: {"error", "fit_s"}}}. Error is log loss, or
RMSE. Arguments after -- go to `adanet search`.
"""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import launch, new_parser

TREES = ("lightgbm", "xgboost", "catboost")
SHOWN_PEERS = ("trees", "catboost", "autogluon_60s")


@dataclass
class Result:
    error: float
    seconds: float
    teraflops: float
    members: int


Peers = dict[str, dict[str, float]]


def search(options: argparse.Namespace, table: dict[str, str], seed: int, runs: Path) -> Result:
    folder = options.suite / table["name"]
    run = runs / f"{table['name']}-{seed}.adanet"
    done = launch(
        options.adanet,
        "search",
        folder / "train.csv",
        *("--target", table["target"], "--seed", str(seed), "--out", run, "--overwrite"),
        "--json",
        *options.search_arguments,
    )
    scores = launch(options.adanet, "evaluate", run, folder / "test.csv", "--json").result
    error = scores["rmse" if table["task"] == "regression" else "log_loss"]
    return Result(error, done.seconds, done.result["train_flops"] / 1e12, done.result["members"])


def read_peers(suite: Path, name: str) -> Peers:
    path = suite / "peers.json"
    peers: Peers = json.loads(path.read_text()).get(name, {}) if path.exists() else {}
    trees = [peers[tree] for tree in TREES if tree in peers]
    if trees:
        peers["trees"] = min(trees, key=lambda peer: peer["error"])
    return peers


def print_table(name: str, results: list[Result], peers: Peers) -> None:
    errors = [result.error for result in results]
    error = statistics.mean(errors)
    spread = f"{(max(errors) - min(errors)) / error:.1%}" if len(errors) > 1 else "-"
    line = (
        f"{name:20}{error:10.5g}{spread:>8}"
        f"{statistics.mean(result.seconds for result in results):8.1f}"
        f"{statistics.mean(result.teraflops for result in results):7.2f}"
        f"{statistics.mean(result.members for result in results):8.1f}"
    )
    for peer in filter(peers.__contains__, SHOWN_PEERS):
        line += f"{error / peers[peer]['error']:10.3f}{peers[peer]['fit_s']:6.0f} s"
    print(line, flush=True)


def print_means(results: dict[str, list[Result]], peers: dict[str, Peers]) -> None:
    print("\nerror over each peer's: geometric mean, its range over the seeds, tables won, worst")
    seeds = range(len(next(iter(results.values()))))
    for peer in sorted(set.intersection(*(set(of_table) for of_table in peers.values()))):
        ratios = {
            name: [result.error / peers[name][peer]["error"] for result in of_table]
            for name, of_table in results.items()
        }
        means = {name: statistics.mean(of_table) for name, of_table in ratios.items()}
        by_seed = [statistics.geometric_mean(r[seed] for r in ratios.values()) for seed in seeds]
        best, worst = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
        others = [ratio for name, ratio in means.items() if name != best] or [means[best]]
        print(
            f"{peer:14}{statistics.geometric_mean(means.values()):7.3f}"
            f"  {min(by_seed):.3f} to {max(by_seed):.3f}"
            f"{sum(ratio < 1 for ratio in means.values()):4} of {len(means)}"
            f"  {means[worst]:.3f} on {worst};"
            f" {statistics.geometric_mean(others):.3f} without {best}"
        )
    seconds = [statistics.mean(r.seconds for r in of_table) for of_table in results.values()]
    longest = max(result.seconds for of_table in results.values() for result in of_table)
    print(f"seconds: median {statistics.median(seconds):.1f}, longest {longest:.1f}")


def parse_options() -> argparse.Namespace:
    parser = new_parser(__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="how many, counted from 0")
    parser.add_argument("--tables", help="names joined by commas; all by default")
    parser.add_argument("--keep", type=Path, help="a directory in which to keep the runs")
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:own])
    options.search_arguments = sys.argv[own + 1 :]
    return options


def main() -> None:
    options = parse_options()
    tables = json.loads((options.suite / "suite.json").read_text())
    if options.tables:
        tables = [table for table in tables if table["name"] in options.tables.split(",")]
    if not tables:
        sys.exit("no such table in the suite")
    peers = {table["name"]: read_peers(options.suite, table["name"]) for table in tables}
    shown = [peer for peer in SHOWN_PEERS if any(peer in known for known in peers.values())]
    print(
        f"{'table':20}{'error':>10}{'spread':>8}{'seconds':>8}{'TFLOP':>7}{'members':>8}"
        + "".join(f"{'/ ' + peer:>18}" for peer in shown)
    )
    results: dict[str, list[Result]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for table in tables:
            name, runs = table["name"], options.keep or Path(scratch)
            results[name] = [search(options, table, seed, runs) for seed in range(options.seeds)]
            print_table(name, results[name], peers[name])
    print_means(results, peers)


if __name__ == "__main__":
    main()
