"""Costs, thresholds and segments."""

import unittest
from pathlib import Path

from harness import CommandCase, rows_of, shop_csv


def mean_cost(predictions, truth, alarm, miss):
    pairs = [(p["prediction"], t["sold"]) for p, t in zip(predictions, truth, strict=True)]
    return (alarm * pairs.count(("yes", "no")) + miss * pairs.count(("no", "yes"))) / len(pairs)


class Costs(CommandCase):
    def test_the_model_keeps_the_threshold_and_is_scored_by_cost(self):
        summary = self.search("--cost", "1,9", target="sold")
        self.assertEqual(summary["thresholds"], {"sold": 0.1})
        truth = rows_of(shop_csv())
        held_out = self.json("predict", "run", "shop.csv", "--out-of-fold")
        self.assertAlmostEqual(summary["scores"]["cost"], mean_cost(held_out, truth, 1, 9))

        Path("model").write_bytes(Path("run/model.safetensors").read_bytes())
        self.assertEqual(self.json("show", "model")["cost"], [1, 9])
        for words, alarm, miss in ([], 1, 9), (["--cost", "3,1"], 3, 1):
            rows = self.json("predict", "model", "shop.csv", *words)
            wanted = [row["prob_yes"] > alarm / (alarm + miss) for row in rows]
            self.assertEqual([row["prediction"] == "yes" for row in rows], wanted)
            self.assertNotEqual(wanted, [row["prob_yes"] > 0.5 for row in rows])
            scores = self.json("evaluate", "model", "shop.csv", *words)
            self.assertAlmostEqual(scores["cost"], mean_cost(rows, truth, alarm, miss))
            constants = [[{"prediction": label}] * len(truth) for label in ("yes", "no")]
            least = min(mean_cost(constant, truth, alarm, miss) for constant in constants)
            self.assertAlmostEqual(scores["constant"]["cost"], least)

    def test_bad_costs_are_refused_before_training(self):
        search = ["search", "shop.csv", "-o", "run", "-t"]
        for words, phrase in [
            (["price", "--cost", "1,5"], "two labels"),
            (["city", "--cost", "1,5"], "two labels"),
            (["sold", "--cost", "5"], "two numbers"),
            (["sold", "--cost", "0,5"], "above 0"),
            (["sold", "--cost", "1,5", "--metric", "f1"], "f1"),
        ]:
            self.assert_refused([*search, *words], 2, phrase)
            self.assertFalse(Path("run/model.safetensors").exists())


class Segments(CommandCase):
    def test_each_is_scored_as_its_rows_alone_would_be(self):
        header, *lines = shop_csv().splitlines()
        lines = [f"{line},{i % 4}" for i, line in enumerate(lines)]
        Path("shop.csv").write_text("\n".join([header + ",w", *lines]) + "\n")
        self.search("--weight", "w", "--cost", "1,2", target="sold")
        result = self.json("evaluate", "run", "shop.csv", "--by", "city")
        self.assertEqual([s["value"] for s in result["segments"]], ["east", "north", "south"])
        for segment in result["segments"]:
            own = [line for line in lines if segment["value"] in line]
            Path("own.csv").write_text("\n".join([header + ",w", *own]) + "\n")
            alone = self.json("evaluate", "run", "own.csv")
            for key in "rows", "loss", "accuracy", "auc", "cost":
                self.assertAlmostEqual(segment[key], alone[key], 5)
            self.assertAlmostEqual(segment["constant"]["cost"], alone["constant"]["cost"], 5)
        text = self.adanet("evaluate", "run", "shop.csv", "--by", "city").stdout
        self.assertRegex(text, r"city +rows .*\n +east +\d+ ")
        self.assert_fits(text, 80)

    def test_numbers_rise_and_too_many_are_refused(self):
        self.search()
        rows = rows_of(shop_csv(1200))
        lines = [
            f"{r['id']},{r['size']},{r['city']},{r['price']},no,{i % 12 or ''}"
            for i, r in enumerate(rows)
        ]
        Path("big.csv").write_text("\n".join(["id,size,city,price,sold,month", *lines]) + "\n")
        words = ["evaluate", "run", "big.csv", "--by"]
        values = [segment["value"] for segment in self.json(*words, "month")["segments"]]
        self.assertEqual(values, [*map(str, range(1, 12)), ""])
        self.assert_refused([*words, "id"], 2, "more than 1000")
        self.assert_refused([*words, "mnth"], 2, "month")


if __name__ == "__main__":
    unittest.main()
