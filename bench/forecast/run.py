"""Forecast errors of the default search, beside seasonal naive and the best published figure.

SUITE is a directory with suite.json, a list of {"name", "horizon", "season"} that may also have
"known_covariates" and "published". Each name is a directory with train.csv.gz and test.csv.gz,
whose columns are series, time and value. The test file holds each series' next horizon.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from launcher import launch, new_parser

PRETRAINED = ("tirex", "chronos")


def best_published(entry: dict[str, Any]) -> float | None:
    """The lowest MASE of a method that was trained on the set."""
    figures = [
        scores["mase"]
        for method, scores in entry.get("published", {}).items()
        if "mase" in scores and not any(word in method for word in PRETRAINED)
    ]
    return min(figures, default=None)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--sets", nargs="+", help="only these")
    arguments, flags = parser.parse_known_args()  # any other flag goes to the search

    print(f"{'set':16}   MASE  naive   best  ratio    wql  covered  seconds")
    ratios = []
    for entry in json.loads((arguments.suite / "suite.json").read_text()):
        if arguments.sets and entry["name"] not in arguments.sets:
            continue
        train, test = (arguments.suite / entry["name"] / f"{n}.csv.gz" for n in ("train", "test"))
        columns = ["-t", "value", "--time", "time", "--series", "series"]
        columns += ["--horizon", str(entry["horizon"]), "--season", str(entry["season"])]
        columns += [
            word for name in entry.get("known_covariates", []) for word in ("--known", name)
        ]
        with tempfile.TemporaryDirectory() as run:
            search = launch(arguments.adanet, "search", train, *columns, *flags, "-o", run)
            scores = launch(arguments.adanet, "evaluate", run, train, test, "--json").result
        best = best_published(entry)
        ratios += [scores["mase"] / best] if best else []
        beside = f"{best:6.3f} {ratios[-1]:6.3f}" if best else " " * 13
        print(
            f"{entry['name']:16} {scores['mase']:6.3f} {scores['seasonal_naive']['mase']:6.3f} "
            f"{beside} {scores['wql']:6.3f} {scores['coverage']:8.0%} {search.seconds:8.1f}",
            flush=True,
        )
    if ratios:
        print(f"geometric mean of the ratios: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
