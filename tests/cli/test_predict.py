"""predict and evaluate."""

import math
import unittest
from pathlib import Path

from harness import IRIS, CommandCase, rows_of, shop_csv


class Predict(CommandCase):
    def predict(self, *words, **options):
        return rows_of(self.adanet("predict", *words, **options).stdout)

    def test_evaluate_scores_what_predict_gives(self):
        self.search()
        rows = self.predict("run", "shop.csv", "--keep", "id,price")
        self.assertEqual([row["id"] for row in rows], [f"{i:04}" for i in range(120)])
        errors = [(float(row["prediction"]) - float(row["price"])) ** 2 for row in rows]
        scores = self.json("evaluate", "run", "shop.csv")
        self.assertAlmostEqual(scores["rmse"], math.sqrt(sum(errors) / 120), places=3)
        self.assertLess(scores["rmse"], scores["constant"]["rmse"] / 3)
        text = self.adanet("evaluate", "run", "shop.csv").stdout
        self.assertRegex(text, f"Scores on 120 rows\n(.*\n)* +rmse +{scores['rmse']:.4g}")

    def test_files_and_standard_streams_agree(self):
        self.search()
        printed = self.adanet("predict", "run", "shop.csv").stdout
        self.assertEqual(self.adanet("predict", "run", "shop.csv", "-o", "out.csv").stdout, "")
        self.assertEqual(Path("out.csv").read_text(), printed)
        self.assertEqual(self.adanet("predict", "run", "-", input=shop_csv()).stdout, printed)
        self.assertEqual(self.on_terminal("predict", "run", "shop.csv"), printed)
        with open("run/model.safetensors", "rb") as model:
            self.assertEqual(self.adanet("predict", "-", "shop.csv", stdin=model).stdout, printed)
        self.assertEqual(
            [row["prediction"] for row in self.json("predict", "run", "shop.csv")],
            [float(row["prediction"]) for row in rows_of(printed)],
        )

    def test_threads_change_neither_the_rows_nor_what_is_said_of_them(self):
        self.search()
        lines = shop_csv(30000).splitlines()
        for row in range(13001, 30000, 997):
            lines[row] = "1,5000,west,1,no" if row % 2 else "1,big,north,1,no"
        Path("odd.csv").write_text("\n".join(lines) + "\n")
        one, many = (self.adanet("predict", "run", "odd.csv", "--threads", n) for n in "15")
        self.assertEqual((many.stdout, many.stderr), (one.stdout, one.stderr))
        self.assertRegex(many.stderr, "9 cells hold categories.*'west'.*line 13002")
        self.assertRegex(many.stderr, "9 unreadable cells.*'big'.*line 13999")
        self.assertIn("far outside its training range in 9 of the rows", many.stderr)

    def test_a_mark_that_semicolons_put_in_doubt_is_told(self):
        self.search("--ignore", "sold")
        for cells, words, is_told in (
            ("1.200;north", [], True),
            ("1,200;north", [], True),
            ("1.200;north", ["--decimal", "point"], False),
            ("1.200;north\n2.5;east", [], False),
            ("1200;north", [], False),
        ):
            said = self.adanet("predict", "run", "-", *words, input=f"size;city\n{cells}\n").stderr
            self.assertEqual("'size' does not settle the decimal mark" in said, is_told, cells)

    def test_classes_logits_top_k_and_one_member(self):
        member = self.search(data=IRIS, target="species")["member_list"][0]["name"]
        plain = self.predict("run", IRIS)[0]
        self.assertEqual(
            list(plain), ["prediction", "prob_setosa", "prob_versicolor", "prob_virginica"]
        )
        self.assertIn("logit_setosa", self.predict("run", IRIS, "--logits")[0])
        top = self.predict("run", IRIS, "--top-k", "2")[0]
        self.assertEqual((top["top1_label"], top["top1_prob"]), ("setosa", plain["prob_setosa"]))
        self.assertNotEqual(self.predict("run", IRIS, "--member", member)[0], plain)
        self.assert_refused(["predict", "run", IRIS, "--member", "nobody"], 2, "nobody")

    def test_threshold_and_strict(self):
        self.search(target="sold")
        labels = {row["prediction"] for row in self.predict("run", "shop.csv", "--threshold", "1")}
        self.assertEqual(labels, {"no"})
        self.assert_refused(["predict", "run", "shop.csv", "--threshold", "2"], 2, "threshold")

        Path("new.csv").write_text(shop_csv(9).replace("north", "west"))
        self.assertIn("warning", self.adanet("predict", "run", "new.csv", "--quiet").stderr)
        self.assert_refused(["predict", "run", "new.csv", "--strict", "-o", "out.csv"], 1, "west")
        self.assertEqual(list(Path().glob("*out.csv*")), [])

    def test_bad_models_and_tables(self):
        self.search()
        Path("cut").write_bytes(Path("run/model.safetensors").read_bytes()[:-9])
        self.assert_refused(["predict", "cut", "shop.csv"], 1, "cut")
        self.assert_refused(["predict", "shop.csv", "run"], 1, "shop.csv")
        self.assert_refused(["evaluate", "absent", "shop.csv"], 1, "absent")
        self.assert_refused(["predict", "run", IRIS], 1, "size")
        self.assert_refused(["predict", "run", "shop.csv", "-o", "no/where.csv"], 1, "no/where.csv")


if __name__ == "__main__":
    unittest.main()
