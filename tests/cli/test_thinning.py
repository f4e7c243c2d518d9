"""A finished search leaves out the folds and members that its model hardly misses."""

import importlib.util
import json
import math
import random
import re
import sys
import unittest
from pathlib import Path

from harness import TINY, CommandCase

FOLDS = 6
CANDIDATES = [
    {"name": "dnn", "hidden_units": [8]},
    {"name": "boosted", "forest": {"trees": 30, "depth": 3, "learning_rate": 0.3}},
]
# The target, its flags, and the name of its loss among the scores.
AIMS = [
    ("amount", [], "rmse"),
    ("amount", ["--metric", "mae"], "mae"),
    ("rare", [], "log_loss"),
    ("grade", [], "log_loss"),
]


def write_table(path, rows, seed):
    draw = random.Random(seed)
    lines = ["day,x,y,amount,rare,grade"]
    for day in range(rows):
        x, y = draw.uniform(-2, 2), draw.uniform(-2, 2)
        signal = x + math.sin(2 * y) + (x * y > 1)
        amount, rare, grade = (signal + draw.gauss(0, 0.7) for _ in range(3))
        grade = "low" if grade < -1 else "high" if grade > 1 else "middle"
        lines.append(f"{day},{x:.3f},{y:.3f},{amount:.3f},{rare > 3},{grade}")
    Path(path).write_text("\n".join(lines) + "\n")


class Thinning(CommandCase):
    def setUp(self):
        super().setUp()
        write_table("train.csv", 2500, 1)
        write_table("test.csv", 6000, 2)
        pool = {"name": "pool", "candidates": CANDIDATES}
        settings = {"generator": pool, "folds": FOLDS, "strategies": ["all"], "max_iterations": 1}
        Path("tiny.json").write_text(json.dumps(TINY | settings | {"max_iteration_steps": 300}))

    def fit(self, thinning, *words, target="amount", run="run"):
        others = {"day", "amount", "rare", "grade"} - {target, *words}
        words += ("--set", f"thinning={thinning}", "--ignore", ",".join(sorted(others)))
        return self.search(*words, data="train.csv", target=target, run=run)

    def kept(self, run="run"):
        members = self.json("show", f"{run}/model.safetensors")["members"]
        return [member["folds"] for member in members]

    def test_new_rows_lose_about_what_was_allowed(self):
        for number, (target, words, loss) in enumerate(AIMS):
            with self.subTest(target=target, loss=loss):
                run, losses, counts = f"run{number}", {}, []
                for thinning in 0, 0.0005, 0.01:
                    summary = self.fit(
                        thinning, "--test", "test.csv", *words, target=target, run=run
                    )
                    losses[thinning] = self.json("evaluate", run, "test.csv")[loss]
                    self.assertEqual(summary["test"][loss], losses[thinning])
                    self.assertLess(losses[thinning] / losses[0], 1.01 + 2 * thinning)
                    counts.append(sum(self.kept(run)))
                self.assertEqual(counts[0], FOLDS * len(CANDIDATES))
                self.assertLess(counts[1], counts[0])
                self.assertLess(counts[2], counts[1])

    def test_a_mistyped_target_buys_no_more_thinning(self):
        with Path("train.csv").open("a") as table:
            table.write("2500,0.5,0.5,300,False,middle\n")
        whole, thinned = (self.fit(t, "--test", "test.csv")["test"]["rmse"] for t in (0, 0.002))
        self.assertGreater(sum(self.kept()), len(self.kept()) + 2)
        self.assertAlmostEqual(thinned / whole, 1, delta=0.01)

    def test_it_stops_within_the_budget_or_at_the_loss_allowed(self):
        counts = []
        for thinning, budget in (0.5, 1000), (0.5, 0.1), (0.5, 0.05), (0.5, 0.001), (1e-4, 0.001):
            self.fit(thinning, "--set", f"predict_microseconds={budget}")
            counts.append(sum(self.kept()))
        self.assertEqual((counts[0], counts[3]), (FOLDS * len(CANDIDATES), 1))
        self.assertEqual(counts[:4], sorted(set(counts[:4]), reverse=True))
        self.assertGreater(counts[4], counts[2])

    def test_auto_has_a_budget_unless_rows_are_few_and_says_what_it_cost(self):
        for rows in 499, 500:
            lines = (
                f"{i / 97 % 1:.4f},{i % 3},{'ab'[i % 2]},{i * i % 89},{math.sin(i):.4f}"
                for i in range(rows)
            )
            Path("t.csv").write_text("\n".join(["x,small,word,code,y", *lines, ""]))
            words = "--set", "max_iteration_steps=5", "--iterations", "1", "--folds", "2"
            self.adanet("search", "t.csv", "-t", "y", "-o", "auto", "--overwrite", *words)
            self.adanet("report", "auto", "-o", "auto.html")
            budget = re.search(r'"predict_microseconds":\s*([\d.]+)', Path("auto.html").read_text())
            self.assertAlmostEqual(float(budget[1]), 0 if rows < 500 else 1.455)
        words = "train.csv", "-t", "amount", "--config", "tiny.json", "--ignore", "day,grade,rare"
        for budget in 0, 0.001:
            said = self.adanet(
                "search", *words, "-o", "run", "--set", f"predict_microseconds={budget}"
            )
            self.assertEqual("adds about" in said.stderr, budget > 0)

    def test_a_member_that_goes_leaves_its_weight_to_the_others(self):
        whole = self.fit(0, "--test", "test.csv")
        thinned = self.fit(0.5, "--test", "test.csv")
        self.assertEqual((thinned["members"], self.kept()), (2, [1]))
        weights = [member["weight"] for member in whole["member_list"]]
        self.assertLess(max(weights), sum(weights) - 0.1)
        self.assertAlmostEqual(thinned["member_list"][0]["weight"], sum(weights), delta=0.05)
        self.assertLess(thinned["test"]["rmse"] / whole["test"]["rmse"], 1.1)

    def test_the_summary_tells_of_it(self):
        summary = self.fit(0.01)
        members = self.json("show", "run/model.safetensors")["members"]
        for key in "name", "weight", "folds":
            self.assertEqual([m[key] for m in summary["member_list"]], [m[key] for m in members])
        words = "train.csv", "-t", "amount", "--config", "tiny.json", "--ignore", "day,grade,rare"
        said = self.adanet("search", *words, "-o", "run").stdout
        self.assertIn(f"thinned to {sum(self.kept())} of the winner's 12 folds", said)

    def test_a_run_gives_its_folds_back_and_searches_on_as_if_whole(self):
        model = Path("run/model.safetensors")
        self.fit(0, run="whole")
        self.fit(0.01, "--threads", "1")
        thin = model.read_bytes()
        self.fit(0)
        self.assertEqual(model.read_bytes(), Path("whole/model.safetensors").read_bytes())
        self.assertLess(len(thin), model.stat().st_size)
        self.fit(0.01, "--threads", "3")
        self.assertEqual(model.read_bytes(), thin)
        for run in "run", "whole":
            self.fit(0.01, "--iterations", "2", run=run)
        self.assertEqual(model.read_bytes(), Path("whole/model.safetensors").read_bytes())

    def test_folds_stay_where_unalike_or_scored_together_or_weighted_by_the_user(self):
        residual = "--set", "fit=residual", "--iterations", "2"
        mean = "--set", 'ensemblers=[{"name": "mean"}]'
        cases = [("--time", "day"), ("--valid", "test.csv"), residual, mean]
        for number, words in enumerate(cases):
            self.fit(0.5, *words, run=f"run{number}")
            folds = self.json("show", f"run{number}/model.safetensors")["folds"]
            self.assertGreaterEqual(folds, FOLDS)
            self.assertEqual(set(self.kept(f"run{number}")), {folds}, words)

    def verify(self, kind, **env):
        self.fit(0.0005, target="grade")
        self.assertEqual(len(set(self.kept())), 2)
        words = "export", "run", "--format", kind, "-o", "m.c", "--verify", "test.csv"
        self.assertGreater(self.json(*words, env=env)["verified"]["rows"], 0)

    def test_c_has_each_members_own_folds(self):
        self.verify("c")

    @unittest.skipUnless(importlib.util.find_spec("onnxruntime"), "onnxruntime is not installed")
    def test_onnx_has_each_members_own_folds(self):
        self.verify("onnx", PYTHON=sys.executable)


if __name__ == "__main__":
    unittest.main()
