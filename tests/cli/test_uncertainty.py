"""Intervals, quantiles and counts, on tables whose noise and rates are known."""

import json
import math
import random
import unittest
from pathlib import Path
from statistics import fmean

from harness import ROOT, TINY, CommandCase, rows_of

POISSON = ("--exposure", "years", "--set", "loss=poisson", "--ignore", "amount")
LEARNERS = {
    "network": {"hidden_units": [8]},
    "boosted": {"forest": {"trees": 60, "depth": 2, "learning_rate": 0.2}},
}


def poisson(draw, mean):
    count, left = 0, mean - draw.expovariate(1)
    while left > 0:
        count, left = count + 1, left - draw.expovariate(1)
    return count


def rate_at(x):
    return 0.3 * math.exp(2 * x)


def write_table(path, rows, seed):
    """The mean amount follows x. Its noise follows `wild` and `kind`, which the mean does not."""
    draw = random.Random(seed)
    lines = ["x,wild,kind,years,amount,claims"]
    for _ in range(rows):
        x, wild, years = draw.random(), draw.random(), draw.uniform(0.2, 3)
        kind = draw.choice(["calm", "still", "rough"])
        noise = (0.2 + wild) * (2 if kind == "rough" else 1)
        amount = max(1 + 9 * x + draw.gauss(0, noise), 0)
        claims = poisson(draw, years * rate_at(x))
        lines.append(f"{x:.3f},{wild:.3f},{kind},{years:.2f},{amount:.3f},{claims}")
    Path(path).write_text("\n".join(lines) + "\n")


class Case(CommandCase):
    def setUp(self):
        super().setUp()
        write_table("train.csv", 2000, 1)
        write_table("test.csv", 2000, 2)

    def fit(self, target, *words, learner="network", run="run"):
        pool = {"name": "pool", "candidates": [LEARNERS[learner]]}
        settings = {"generator": pool, "max_iteration_steps": 400, "max_iterations": 1}
        Path("tiny.json").write_text(json.dumps(TINY | settings))
        return self.search(*words, data="train.csv", target=target, run=run)

    def predict(self, *words, run="run"):
        kept = ("--keep", "x,wild,kind,years,amount,claims")
        rows = rows_of(self.adanet("predict", run, "test.csv", *kept, *words).stdout)
        return [{k: v if k == "kind" else float(v) for k, v in row.items()} for row in rows]


def coverage(rows, target="amount"):
    return fmean(row["lower"] <= row[target] <= row["upper"] for row in rows)


def width(rows):
    return fmean(row["upper"] - row["lower"] for row in rows)


class Intervals(Case):
    def test_they_cover_each_sort_of_row_and_evaluate_agrees(self):
        # The mean of several folds errs less than each did, which would blur what is tested.
        self.fit("amount", "--ignore", "claims", "--folds", "1", "--set", "holdout=0.6")
        rows = self.predict("--interval", "0.9")
        self.assertEqual(list(rows[0])[-3:], ["prediction", "lower", "upper"])
        self.assertAlmostEqual(coverage(rows), 0.9, delta=0.025)
        self.assertAlmostEqual(coverage(self.predict("--interval", "0.55")), 0.55, delta=0.04)
        self.assertEqual(min(row["lower"] for row in rows), 0)
        wild = [row for row in rows if row["wild"] > 0.6 and row["kind"] == "rough"]
        tame = [row for row in rows if row["wild"] < 0.4 and row["kind"] != "rough"]
        self.assertGreater(min(coverage(wild), coverage(tame)), 0.83)
        self.assertGreater(width(wild), 3 * width(tame))
        scores = self.json("evaluate", "run", "test.csv", "--interval", "0.9")
        self.assertAlmostEqual(scores["coverage"], coverage(rows), delta=1e-3)
        self.assertAlmostEqual(scores["width"], width(rows), delta=1e-4)

    def test_they_cover_errors_that_many_rows_share(self):
        draw = random.Random(2)
        stars = [draw.choice([1, 2, 3, 3, 3, 3, 4, 5]) for _ in range(400)]
        for step in 1, 7, 13:
            lines = [f"{row % 2},{step * count}\n" for row, count in enumerate(stars)]
            Path("train.csv").write_text("x,y\n" + "".join(lines))
            words = "--task", "regression", "--set", "loss=absolute", "--overwrite"
            self.fit("y", *words, learner="boosted")
            for level in 0.7, 0.9:
                scores = self.json("evaluate", "run", "train.csv", "--interval", str(level))
                self.assertGreaterEqual(scores["coverage"], level)

    def test_they_follow_the_exposure(self):
        self.fit("claims", *POISSON)
        self.assert_refused(["explain", "run", "test.csv", "--effect", "years"], 2, "an exposure")
        rows = self.predict("--interval", "0.9")
        for part in [r for r in rows if r["years"] < 1], [r for r in rows if r["years"] > 2]:
            self.assertAlmostEqual(coverage(part, "claims"), 0.9, delta=0.05)

    def test_threads_and_a_pause_change_no_byte(self):
        self.fit("amount", "--iterations", "2", "--threads", "1", "--quantiles", "0.2", run="whole")
        self.fit("amount", "--threads", "3", "--quantiles", "0.2")
        self.fit("amount", "--iterations", "2", "--threads", "3", "--quantiles", "0.2")
        whole, paused = (Path(run, "model.safetensors").read_bytes() for run in ("whole", "run"))
        self.assertEqual(whole, paused)

    def test_refusals(self):
        def refuse(run, data, level, phrase, *words):
            self.assert_refused(["predict", run, data, "--interval", level, *words], 2, phrase)

        member = self.search()["member_list"][0]["name"]
        self.search(target="sold", run="classes")
        self.search("--folds", "1", "--set", "holdout=0", run="whole")
        old = ROOT / "tests/fixtures/v1"
        refuse("run", "shop.csv", "90", "interval must be")
        refuse("run", "shop.csv", "0.999", "ask for 0.98 at most")
        refuse("run", "shop.csv", "0.9", "one member's", "--member", member)
        refuse("classes", "shop.csv", "0.9", "predicts classes")
        refuse("whole", "shop.csv", "0.9", "held out too few rows or none")
        refuse(old / "links.adanet", old / "table.csv", "0.9", "format 1")


class Heads(Case):
    def test_quantiles_hold_their_share_and_never_cross(self):
        for learner in LEARNERS:
            with self.subTest(learner):
                self.fit("amount", "--quantiles", "0.9,0.2", learner=learner, run=learner)
                rows = self.predict(run=learner)
                levels = {"q0.2": 0.2, "prediction": 0.5, "q0.9": 0.9}
                self.assertEqual(list(rows[0])[-3:], ["prediction", "q0.2", "q0.9"])
                for name, level in levels.items():
                    below = fmean(row["amount"] <= row[name] for row in rows)
                    self.assertAlmostEqual(below, level, delta=0.05)
                self.assertTrue(all(0 <= r["q0.2"] <= r["prediction"] <= r["q0.9"] for r in rows))
                scores = self.json("evaluate", learner, "test.csv")
                self.assertLess(scores["pinball"], 0.5 * scores["constant"]["pinball"])

    def test_counts_find_the_rate_and_are_proportional_to_exposure(self):
        for learner, loss in ("network", "poisson"), ("boosted", "poisson"), ("boosted", "tweedie"):
            with self.subTest(learner=learner, loss=loss):
                run = learner + loss
                summary = self.fit(
                    "claims", *POISSON, "--set", f"loss={loss}", learner=learner, run=run
                )
                self.assertEqual(summary["metric"], f"{loss}_deviance")
                rows = self.predict(run=run)
                shares = [row["prediction"] / row["years"] / rate_at(row["x"]) for row in rows]
                self.assertLess(fmean(abs(share - 1) for share in shares), 0.12)
                Path("new.csv").write_text(
                    "x,wild,kind,years\n" + "".join(f".5,.5,calm,{y}\n" for y in (0, 1, 40))
                )
                none, one, forty = rows_of(self.adanet("predict", run, "new.csv").stdout)
                self.assertEqual(none["prediction"], "0")
                self.assertAlmostEqual(float(forty["prediction"]) / float(one["prediction"]), 40, 4)
        Path("new.csv").write_text("x,wild,kind\n.5,.5,calm\n")
        self.assert_refused(["predict", run, "new.csv"], 1, "no column 'years'")

    def test_bad_combinations_are_refused_before_training(self):
        Path("odd.csv").write_text("x,y,years,n\n1,-2,1,1\n2,3,0,0\n3,1,1,2\n4,0,2,1\n")
        count = ("--set", "loss=poisson")
        for table, target, words, status, phrase in [
            ("train", "kind", ("--quantiles", "0.5"), 2, "quantiles are for regression"),
            ("train", "amount", ("--quantiles", "0.5,1"), 2, "between 0 and 1"),
            ("train", "amount", ("--quantiles", "0.5,.5"), 2, "given twice"),
            ("train", "amount", ("--quantiles", "half"), 2, "quantiles"),
            ("train", "amount", ("--quantiles", "0.5", *count), 2, "pinball"),
            ("train", "amount", ("--metric", "pinball"), 2, "does not apply"),
            ("train", "amount", ("--set", "heads.amount.loss=poisson"), 2, "all regression"),
            ("train", "claims", ("--exposure", "years"), 2, "loss=poisson"),
            ("train", "claims", ("--exposure", "claims", *count), 2, "again to --exposure"),
            ("train", "claims", ("--set", "data.offset=x", *count), 2, "data.offset"),
            ("train", "claims", ("--set", "tweedie_power=1.2", *count), 2, "tweedie_power"),
            ("train", "kind", ("--exposure", "years", *count), 2, "has classes"),
            ("train", "kind", count, 2, "is for regression"),
            ("odd", "y", count, 1, "0 or more"),
            ("odd", "n", ("--exposure", "years", *count), 1, "exposure must be a number above 0"),
        ]:
            with self.subTest(words):
                search = ["search", f"{table}.csv", "-t", target, "-o", "run", *words]
                self.assert_refused(search, status, phrase)
                self.assertFalse(Path("run/model.safetensors").exists())


if __name__ == "__main__":
    unittest.main()
