"""compare, the leaderboard's marks, and out-of-fold predictions."""

import itertools
import math
import random
import statistics
import unittest
from pathlib import Path

from harness import CommandCase, rows_of, shop_csv


class Compare(CommandCase):
    def test_two_seeds_are_seldom_called_different(self):
        Path("shop.csv").write_text(shop_csv(3000))
        runs = [str(seed) for seed in range(7)]
        for run in runs:
            self.search("--seed", run, "--folds", "5", run=run)
        verdicts = [
            self.json("compare", *pair)[1]["distinct"] for pair in itertools.combinations(runs, 2)
        ]
        self.assertGreaterEqual(verdicts.count(False), 18)

    def test_a_lost_column_is_a_real_difference_whatever_the_folds(self):
        Path("shop.csv").write_text(shop_csv(600))
        Path("test.csv").write_text(shop_csv(seed=2))
        whole = self.search("--test", "test.csv", run="whole")
        less = self.search("--ignore", "size", "--folds", "3", run="less")
        best, worse = self.json("compare", "less", "whole")
        self.assertEqual((best["run"], best["best"], worse["distinct"]), ("whole", True, True))
        self.assertEqual(best["held_out"], whole["scores"]["rmse"])
        self.assertEqual((best["test"], worse["test"]), (whole["test"]["rmse"], None))
        self.assertEqual(worse["difference"], less["scores"]["rmse"] - whole["scores"]["rmse"])
        self.assertEqual(best["model_bytes"], Path("whole/model.safetensors").stat().st_size)
        self.assertGreater(best["predict_seconds"], 0)
        self.assertEqual(self.json("compare", "less", "whole", "--metric", "r2")[0]["run"], "whole")
        text = self.adanet("compare", "less", "whole").stdout
        self.assertRegex(text, r"whole .* best .*\nless .* ± .* worse ")
        self.assert_fits(text, 80)
        self.assert_refused(["compare", "less", "whole", "--metric", "auc"], 2, "auc")

    def test_the_standard_error_is_that_of_the_rows_differences(self):
        Path("shop.csv").write_text(shop_csv(2000))
        truth = [float(row["price"]) for row in rows_of(shop_csv(2000))]
        errors = []
        for run, ignored in ("a", "id"), ("b", "id,city"):
            self.search(
                "--ignore", ignored, "--iterations=1", "--set=max_iteration_steps=600", run=run
            )
            rows = self.json("predict", run, "shop.csv", "--out-of-fold")
            errors.append([abs(row["prediction"] - y) for row, y in zip(rows, truth, strict=True)])
        differences = [b - a for a, b in zip(*errors, strict=True)]
        row = self.json("compare", "a", "b", "--metric", "mae")[1]
        self.assertAlmostEqual(row["difference"], statistics.mean(differences), 3)
        ratio = row["standard_error"] * math.sqrt(2000) / statistics.stdev(differences)
        self.assertTrue(0.75 < ratio < 2, ratio)

    def test_other_rows_are_ranked_apart(self):
        Path("other.csv").write_text(shop_csv(seed=2))
        self.search()
        self.search(data="other.csv", run="other")
        self.search(target="sold", run="sold")
        rows = self.json("compare", "run", "other", "sold")
        self.assertEqual([row["comparable"] for row in rows], [True, False, False])
        self.assertEqual([row["metric"] for row in rows], ["rmse", "rmse", "log_loss"])
        self.assertIn("ranked apart", self.adanet("compare", "run", "other").stdout)

    def test_losses_for_counts_compare_with_the_squared_one(self):
        rows = rows_of(shop_csv())
        for name, factor in ("a.csv", 1), ("doubled.csv", 2):
            lines = [f"{row['size']},{factor * abs(float(row['price']))}\n" for row in rows]
            Path(name).write_text("size,price\n" + "".join(lines))
        losses = ["poisson", "tweedie", "squared"]
        rmse = {
            loss: self.search("--set", f"loss={loss}", data="a.csv", run=loss)["scores"]["rmse"]
            for loss in losses
        }
        self.search(data="doubled.csv", run="doubled")
        for runs in losses, losses[1:], losses[::-1]:
            *alike, other = self.json("compare", *runs, "doubled")
            self.assertEqual({r["run"]: r["held_out"] for r in alike}, {r: rmse[r] for r in runs})
            self.assertTrue(all(row["comparable"] for row in alike))
            self.assertGreater(alike[1]["standard_error"], 0)
            self.assertFalse(other["comparable"])
        self.search("--set", "data.scale_targets=false", data="a.csv", run="raw")
        for metric, compares in ("rmse", True), ("loss", False):
            rows = self.json("compare", "squared", "raw", "--metric", metric)
            self.assertEqual(rows[1]["comparable"], compares)

    def test_the_leaderboard_marks_what_is_level_with_the_model(self):
        self.search()
        rows = self.json("leaderboard", "run")
        self.assertEqual([rows[i]["distinct"] for i in (1, -1)], [False, True])
        self.assertEqual(rows[-1]["difference"], rows[-1]["adanet_loss"] - rows[0]["adanet_loss"])
        self.assertRegex(self.adanet("leaderboard", "run").stdout, r"(?s)\n 1 .*\n=2 .*\n 6 ")


class OutOfFold(CommandCase):
    def predict(self, *data):
        return rows_of(self.adanet("predict", "run", *data, "--out-of-fold", "--keep=price").stdout)

    def test_they_give_the_searchs_score_and_skip_rows_that_it_did(self):
        draw = random.Random(3)
        for name in "a.csv", "b.csv":
            lines = ["size,w,price"]
            for _ in range(80):
                size = draw.randrange(40)
                price = draw.choice([f"{3 * size + draw.gauss(0, 9):.3f}"] * 9 + [""])
                lines.append(f"{size},{draw.choice([0, 1, 1, 1, 1])},{price}")
            Path(name).write_text("\n".join(lines) + "\n")
        summary = self.search("b.csv", "--weight", "w", data="a.csv")
        given = rows_of(Path("a.csv").read_text()) + rows_of(Path("b.csv").read_text())
        rows = self.predict("a.csv", "b.csv")
        self.assertEqual(list(rows[0]), ["price", "prediction", "fold"])
        self.assertEqual(
            [bool(row["prediction"]) for row in rows],
            [row["w"] == "1" and row["price"] != "" for row in given],
        )
        self.assertEqual({row["fold"] for row in rows}, {"", "0", "1"})
        misses = [abs(float(r["prediction"]) - float(r["price"])) for r in rows if r["fold"]]
        self.assertAlmostEqual(statistics.mean(misses), summary["scores"]["mae"], 3)

    def test_other_tables_are_refused(self):
        self.search()
        lines = shop_csv().splitlines(keepends=True)
        for changed in lines[:1] + lines[:0:-1], [*lines, lines[5]], lines[:-1]:
            Path("other.csv").write_text("".join(changed))
            words = ["predict", "run", "other.csv", "--out-of-fold", "-o", "out.csv"]
            self.assert_refused(words, 1, "the table that the run trained on")
            self.assertFalse(Path("out.csv").exists())
        words = ["shop.csv", "--out-of-fold"]
        self.assert_refused(["predict", "run", *words, "--member", "t0_dnn"], 2, "one member")
        Path("copy").write_bytes(Path("run/model.safetensors").read_bytes())
        self.assert_refused(["predict", "copy", *words], 2, "lie in a run")


if __name__ == "__main__":
    unittest.main()
