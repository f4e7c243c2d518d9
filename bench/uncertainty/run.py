"""Measures intervals, quantiles and counts on test rows, the last two beside LightGBM.

The suite directory is as for bench/accuracy, and its regression tables are used. LightGBM stops
early on a fifth of the training rows, and is then fitted on them all. Other words go to the search.
"""

import io
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from bench.launcher import launch, new_parser

COVERAGE, LEVELS, CLAIM_ROWS = 0.9, (0.1, 0.5, 0.9), 20_000
Floats = NDArray[np.float64]
Tables = list[tuple[Path, str]]
# Searches a folder's train.csv with the first words, and predicts its test.csv with the second.
Search = Callable[[Path, list[str], list[str]], pd.DataFrame]


def read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    train, test = (pd.read_csv(folder / name) for name in ("train.csv", "test.csv"))
    both = pd.concat([train, test])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    return both[: len(train)], both[len(train) :]


def boost(x: pd.DataFrame, y: Floats, weights: Floats, new: pd.DataFrame, **aim: Any) -> Floats:
    import lightgbm

    settings = {"learning_rate": 0.05, "num_threads": 1, "verbose": -1} | aim
    held = np.random.default_rng(0).random(len(x)) < 0.2
    kept, out = (lightgbm.Dataset(x[rows], y[rows], weight=weights[rows]) for rows in (~held, held))
    stop = lightgbm.early_stopping(50, verbose=False)
    rounds = lightgbm.train(settings, kept, 2000, [out], callbacks=[stop]).best_iteration
    whole = lightgbm.train(settings, lightgbm.Dataset(x, y, weight=weights), rounds)
    return np.asarray(whole.predict(new))


def intervals(search: Search, tables: Tables) -> None:
    parts = []
    for folder, target in tables:
        rows = search(folder, ["-t", target], ["--interval", str(COVERAGE)])
        rows["covered"] = pd.read_csv(folder / "test.csv")[target].between(rows.lower, rows.upper)
        rows["quarter"] = pd.qcut(rows.prediction.rank(method="first"), 4, labels=False)
        parts.append(rows)
        describe(folder.name, rows)
    describe("all", pd.concat(parts))


def describe(name: str, rows: pd.DataFrame) -> None:
    quarters = " ".join(f"{share:.1%}" for share in rows.groupby("quarter").covered.mean())
    print(f"{name}: covers {rows.covered.mean():.1%}, by quarter {quarters}", end="; ")
    print(f"least bound {rows.lower.min():g}", flush=True)


def pinball(y: Floats, guesses: list[Floats]) -> float:
    errors = y - np.array(guesses)
    return float((errors * (np.array(LEVELS)[:, None] - (errors < 0))).mean())


def quantiles(search: Search, tables: Tables) -> None:
    ratios = []
    for folder, target in tables:
        rows = search(folder, ["-t", target, "--quantiles", ",".join(map(str, LEVELS))], [])
        x, new = read(folder)
        y, truth = x.pop(target).to_numpy(), new.pop(target).to_numpy()
        ours = pinball(truth, [rows[f"q{level}"].to_numpy() for level in LEVELS])
        peer = [boost(x, y, np.ones(len(y)), new, objective="quantile", alpha=q) for q in LEVELS]
        ratios.append(ours / pinball(truth, peer))
        print(f"{folder.name}: pinball {ours:.5g}, {ratios[-1]:.3f} of LightGBM's", flush=True)
    print(f"geometric mean: {np.exp(np.log(ratios).mean()):.3f}")


def make_claims(folder: Path) -> Floats:
    """Writes policies with about one claim in ten years, and gives the test rows' true means."""
    draw, count = np.random.default_rng(1), 2 * CLAIM_ROWS
    age, power = draw.integers(18, 85, count), draw.gamma(9, 10, count).round()
    region = draw.integers(12, size=count)
    years = np.minimum(draw.uniform(0.05, 1.4, count), 1).round(2)
    risk = 1.2 * np.exp((18 - age) / 8) + power / 200 + draw.normal(0, 0.3, 12)[region]
    means = 0.05 * years * np.exp(risk + 0.6 * (age < 30) * (power > 110))
    rows = pd.DataFrame({"age": age, "power": power, "region": [f"r{i}" for i in region]})
    rows = rows.assign(noise=draw.random(count).round(3), years=years, claims=draw.poisson(means))
    rows[:CLAIM_ROWS].to_csv(folder / "train.csv", index=False)
    rows[CLAIM_ROWS:].to_csv(folder / "test.csv", index=False)
    return np.asarray(means[CLAIM_ROWS:])


def counts(search: Search, folder: Path) -> None:
    means = {"the true rates": make_claims(folder)}
    words = ["-t", "claims", "--exposure", "years", "--set", "loss=poisson"]
    means["adanet"] = search(folder, words, []).prediction.to_numpy()
    x, new = read(folder)
    y, years, truth = x.pop("claims").to_numpy(), x.pop("years").to_numpy(), new.pop("claims")
    rates = boost(x, y / years, years, new[x.columns], objective="poisson")
    means["LightGBM"] = rates * new.years.to_numpy()
    for name, mean in means.items():
        deviance = 2 * (truth * np.log(truth.clip(lower=1) / mean) - truth + mean).mean()
        print(f"claims: deviance {deviance:.5f} by {name}")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("part", choices=["intervals", "quantiles", "counts"])
    parser.add_argument("suite", type=Path)
    options, more = parser.parse_known_args()
    tables = [
        (options.suite / table["name"], table["target"])
        for table in json.loads((options.suite / "suite.json").read_text())
        if table["task"] == "regression"
    ]
    with tempfile.TemporaryDirectory() as scratch:

        def search(folder: Path, words: list[str], predicting: list[str]) -> pd.DataFrame:
            run = Path(scratch) / f"{folder.name}.adanet"
            launch(options.adanet, "search", folder / "train.csv", "-o", run, *words, *more)
            done = launch(options.adanet, "predict", run, folder / "test.csv", *predicting)
            return pd.read_csv(io.BytesIO(done.output))

        if options.part == "counts":
            counts(search, Path(scratch))
        else:
            (intervals if options.part == "intervals" else quantiles)(search, tables)


if __name__ == "__main__":
    main()
