#!/usr/bin/env python3
"""Gives a search twice LightGBM's time, and at least a second, and compares their test errors."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.boosters.common import Bench, common_parser


def main() -> None:
    bench = Bench(common_parser(__doc__, with_suite=True).parse_args())
    print(f"{'table':20}{'LightGBM s':>11}{'our s':>7}{'its error':>11}{'ours / its':>11}")
    ratios = []
    for table in bench.suite():
        peer = bench.fit_lightgbm(table)
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch) / "run"
            ours = bench.search(table, run, "--time-limit", str(max(2 * peer.seconds, 1)))
            ratios.append(bench.error(table, run) / peer.error)
        print(
            f"{table.folder.name:20}{peer.seconds:11.2f}{bench.seconds(ours):7.2f}"
            f"{peer.error:11.5g}{ratios[-1]:11.3f}",
            flush=True,
        )
    print(f"matched on {sum(ratio <= 1 for ratio in ratios)} of {len(ratios)}")


if __name__ == "__main__":
    main()
