#!/usr/bin/env python3
"""How much faster one-thread MPI ranks search than one thread does, on this machine.

The clock runs from starting the command, or Open MPI's mpirun, until it has exited. Threads in one
process are timed too, to show what the machine and the search allow. The benchmark fails if any
model differs, or if the ranks search the pool at less than 0.9 of their number times one's rate.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import ROOT, launch, new_parser

TABLE = [str(ROOT / "examples/data/ames.csv"), "--target", "Sale_Price"]
EFFICIENCY = 0.9
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

SHAPES = [[256, 256, 256], [256, 256], [128, 128, 128], [128]]
CANDIDATES = [{"name": f"n{i}", "hidden_units": shape} for i, shape in enumerate(SHAPES)]
SEARCHES: dict[str, dict[str, object]] = {
    "pool": {
        "generator": {"name": "pool", "candidates": CANDIDATES},
        "folds": 5,
        "steps": 1000,
        "max_iterations": 2,
        "abandon": False,
    },
    "default": {},
}


def time_search(
    launcher: list[str], adanet: Path, config: Path, threads: int
) -> tuple[float, bytes]:
    run = config.with_suffix(".adanet")
    flags = ("--config", str(config), "--out", str(run), "--overwrite", "--threads", str(threads))
    done = launch(adanet, "search", *TABLE, *flags, under=launcher)
    return done.seconds, (run / "model.safetensors").read_bytes()


def measure(name: str, folder: Path, adanet: Path, ranks: int, repeats: int) -> bool:
    config = folder / f"{name}.json"
    config.write_text(json.dumps(SEARCHES[name]))
    mpirun = ["mpirun", "-n", str(ranks), "--oversubscribe", "--bind-to", "none"]
    mpirun += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    ways: list[tuple[list[str], int]] = [([], 1), (mpirun, 1), ([], ranks)]
    turns = [[time_search(way, adanet, config, n) for way, n in ways] for _ in range(repeats)]

    one, on_ranks, on_threads = (statistics.median(t[i][0] for t in turns) for i in range(3))
    same = len({model for turn in turns for _, model in turn}) == 1
    ratios = [turn[0][0] / turn[1][0] for turn in turns]
    print(
        f"{name:8} {one:10.2f} {on_ranks:7.2f} {one / on_ranks:6.2f}"
        f"  {min(ratios):.2f} to {max(ratios):.2f}"
        f" {on_threads:9.2f} {one / on_threads:6.2f}  {'the same' if same else 'DIFFERENT'}",
        flush=True,
    )
    return same and (name != "pool" or one / on_ranks >= EFFICIENCY * ranks)


def main() -> int:
    parser = new_parser(__doc__)
    parser.add_argument("searches", nargs="*", default=list(SEARCHES), help="pool or default")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=15, help="the median is shown")
    args = parser.parse_args()
    if not set(args.searches) <= set(SEARCHES):
        parser.error(f"the searches are {' and '.join(SEARCHES)}")
    os.environ.update(AS_ROOT)
    n = args.ranks
    print(f"search   1 thread, s {n} ranks  ratio  in each turn {n} threads  ratio  models")
    with tempfile.TemporaryDirectory() as folder:
        met = [
            measure(s, Path(folder), args.adanet, args.ranks, args.repeats) for s in args.searches
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
