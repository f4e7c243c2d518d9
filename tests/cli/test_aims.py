"""The search aims at what was asked: the metric, every target, and targets as they are meant."""

import json
import math
import random
import statistics
import unittest
from pathlib import Path

from harness import CommandCase, rows_of


def write(name, header, rows):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def rare_classes(count, seed):
    draw = random.Random(seed)
    labels = draw.choices(range(3), [90, 5, 5], k=count)
    return [(draw.gauss(k == 1, 0.8), draw.gauss(k == 2, 0.8), "abc"[k]) for k in labels]


class AimsCase(CommandCase):
    def fit(self, *words, run="run"):
        return self.search(*words, data="a.csv", target="y", run=run)

    def predict(self, table, *words):
        return rows_of(self.adanet("predict", "run", table, *words).stdout)


class Metrics(AimsCase):
    def test_mae_aims_at_the_median(self):
        draw = random.Random(1)
        rows = [(x / 300, x / 30 + 200 * (draw.random() < 0.2)) for x in range(300)]
        write("a.csv", "x,y", rows)
        values = [y for _, y in rows]
        median = statistics.median(values)
        of_median = statistics.mean(abs(y - median) for y in values)

        aimed = self.fit("--metric", "mae")
        self.assertLess(aimed["scores"]["mae"], 1.03 * of_median)
        overruled = self.fit("--metric", "mae", "--set", "loss=squared", run="mean")
        self.assertGreater(overruled["scores"]["mae"], 1.3 * of_median)
        for summary in aimed, overruled:
            self.assertAlmostEqual(summary["constant"]["mae"], of_median, delta=0.01)

    def test_decisions_among_many_classes_follow_the_metric(self):
        write("a.csv", "u,v,y", rare_classes(800, 1))
        fresh = rare_classes(3000, 2)
        write("b.csv", "u,v,y", fresh)
        self.fit("--metric", "balanced_accuracy")
        named = [row["prediction"] for row in self.predict("b.csv")]
        recalls = [
            statistics.mean(n == y for n, (*_, y) in zip(named, fresh, strict=True) if y == label)
            for label in "abc"
        ]
        self.assertGreater(statistics.mean(recalls), 0.55)
        scores = self.json("evaluate", "run", "b.csv")
        self.assertAlmostEqual(scores["balanced_accuracy"], statistics.mean(recalls))
        self.fit("--metric", "recall", run="recall")
        self.assertGreater(self.json("evaluate", "recall", "b.csv")["recall"], 0.55)

    def test_a_counted_day_carries_its_trend(self):
        write("a.csv", "day,x,y", [(i, i * 37 % 11, 50 + 3 * i + i % 2) for i in range(1, 101)])
        columns = self.json("inspect", "a.csv", "-t", "y")["columns"]
        self.assertEqual(columns[0]["role"], "input")

    def test_a_target_may_count_from_minus_one(self):
        write("a.csv", "x,y", [(i / 7, i % 26 - 1) for i in range(260)])
        self.assertEqual(self.json("inspect", "a.csv", "-t", "y")["task"], "regression")
        write("b.csv", "x,y", [(i / 7, i % 26 if i % 3 else -1) for i in range(260)])
        self.assert_refused(["inspect", "b.csv", "-t", "y"], 1, "--missing=-1")

    def test_under_f1_the_constant_answers_yes(self):
        write("a.csv", "x,y", [(i % 7, "no" if i % 4 else "yes") for i in range(100)])
        summary = self.fit("--metric", "f1")
        self.assertAlmostEqual(summary["constant"]["f1"], 0.4)
        self.assertAlmostEqual(self.json("evaluate", "run", "a.csv")["constant"]["f1"], 0.4)

    def test_unseen_labels_are_wrong_in_every_scored_table(self):
        for labels in "ab", "abc":
            rows = [(i % len(labels) + i / 1000, labels[i % len(labels)]) for i in range(120)]
            write("a.csv", "x,y", rows)
            write("b.csv", "x,y", rows + [(x, "pq"[i % 2]) for i, (x, _) in enumerate(rows)])
            summary = self.fit("--valid", "b.csv", "--test", "b.csv", run=labels)
            for scores in (
                summary["scores"],
                summary["test"],
                self.json("evaluate", labels, "b.csv"),
            ):
                self.assertAlmostEqual(scores["accuracy"], 0.5)
                self.assertAlmostEqual(scores["balanced_accuracy"], len(labels) / (len(labels) + 2))
                self.assertLess(scores["log_loss"], 0.5)

    def test_validation_rows_need_a_known_label(self):
        write("a.csv", "x,y", [(i % 9, "ab"[i % 2]) for i in range(40)])
        write("b.csv", "x,y", [(i, "c") for i in range(10)])
        done = self.adanet("search", "a.csv", "-t", "y", "--valid", "b.csv", status=1)
        self.assertIn("a target that the model knows", done.stderr)


class Targets(AimsCase):
    def test_a_row_trains_each_target_that_it_has(self):
        cells = {
            "amount": lambda x: 10 * x,
            "word": lambda x: "yes" if x > 0.5 else "no",
            "truth": lambda x: "TRUE" if x > 0.5 else "FALSE",
            "digit": lambda x: int(x > 0.5),
            "class": lambda x: "abc"[int(3 * x)],
        }
        for case, (names, words) in enumerate(
            [
                (list(cells), []),
                (["amount", "class"], ["--metric", "mae"]),
                (["word", "truth", "digit"], ["--task", "multilabel", "--metric", "f1"]),
            ]
        ):
            with self.subTest(names):
                draw = random.Random(case)
                rows = [[draw.random()] for _ in range(400)]
                for i, row in enumerate(rows):  # no row has two targets
                    for k, name in enumerate(names):
                        blank = "NA" if name in ("truth", "digit") else ""
                        row.append(cells[name](row[0]) if i % len(names) == k else blank)
                write("a.csv", ",".join(["x", *names]), rows)
                more = [word for name in names[1:] for word in ("-t", name)]
                summary = self.search(*more, *words, data="a.csv", target=names[0], run=f"r{case}")
                evaluation = self.json("evaluate", f"r{case}", "a.csv")
                self.assertEqual(evaluation["rows"], 400)
                for scores in summary["scores"], evaluation:
                    for name, own in scores["targets"].items():
                        self.assertGreater(own["r2" if name == "amount" else "accuracy"], 0.85)

    def test_a_blank_stays_blank_under_a_log_transform(self):
        rows = [
            (i / 100, math.exp(i / 100), math.exp(-i / 100) if i % 3 else "") for i in range(200)
        ]
        write("a.csv", "x,y,z", rows)
        summary = self.fit("-t", "z", "--set", "target_transform=log")
        self.assertGreater(summary["scores"]["targets"]["z"]["r2"], 0.95)

    def test_amounts_that_are_never_negative_stay_so(self):
        rows = [(x, max(0, x - 60) ** 1.5) for x in range(100)]
        write("a.csv", "x,y", rows)
        linear = json.dumps([{"name": "linear", "hidden_units": []}])
        self.fit("--set", f"generator.candidates={linear}")
        predictions = [float(row["prediction"]) for row in self.predict("a.csv")]
        self.assertEqual(min(predictions), 0)
        squares = statistics.mean((p - y) ** 2 for p, (_, y) in zip(predictions, rows, strict=True))
        self.assertAlmostEqual(self.json("evaluate", "run", "a.csv")["rmse"], math.sqrt(squares), 3)

    def test_the_positive_class_is_the_one_that_says_yes(self):
        for yes, no in [
            ("positive", "negative"),
            ("Present", "Absent"),
            ("tested_positive", "tested_negative"),
            ("Detected", "Not Detected"),
            ("spam", "nonspam"),
            ("+", "-"),
            ("1", "-1"),
        ]:
            write("a.csv", "x,y", [(i % 7, yes if i % 10 < 7 else no) for i in range(30)])
            self.assertEqual(
                self.json("inspect", "a.csv", "-t", "y")["targets"][0]["positive"], yes
            )
        write("a.csv", "x,y", [(i % 7, "normal" if i % 10 < 7 else "sick") for i in range(30)])
        self.assertEqual(self.json("inspect", "a.csv", "-t", "y")["targets"][0]["positive"], "sick")


class DoubtfulCells(AimsCase):
    def inspect(self, values, *words, name="y", status=0):
        write("a.csv", f"x,{name}", [(i % 11, value) for i, value in enumerate(values)])
        done = self.adanet("inspect", "a.csv", "-t", name, "--json", *words, status=status)
        return done.stderr, None if status else json.loads(done.stdout)["task"]

    def amounts(self, changes):
        return [changes.get(i, round(3 + math.sin(i), 3)) for i in range(200)]

    def test_huge_and_infinite_values_are_named_by_line(self):
        self.assertNotIn("warning", self.inspect(self.amounts({}))[0])
        for value in "1e9", "-5000", "inf":
            warnings, _ = self.inspect(self.amounts({7: value, 90: value.replace("5000", "4321")}))
            self.assertRegex(warnings, f"warning: target 'y'.*'{value}'\\s+on\\s+line\\s+9")

    def test_a_sentinel_is_refused_until_a_flag_settles_it(self):
        for values, flag, task in [
            (self.amounts({3: -999, 50: -999}), "--numeric", "regression"),
            ([0, 1, 0, -999] * 10, "--categorical", "multiclass"),
        ]:
            error, _ = self.inspect(values, status=1)
            for phrase in "line 5", "--missing=-999", flag:
                self.assertIn(phrase, error)
            self.assertEqual(self.inspect(values, flag, "y")[1], task)
            self.inspect(values, "--missing=-999")

    def test_measurements_with_limits_are_refused(self):
        for limits in ["<0.5"], ["<1", "<2", "<5", ">9", "> 90"]:
            values = self.amounts({i: limits[i // 5 % len(limits)] for i in range(0, 200, 5)})
            self.assertIn("--numeric", self.inspect(values, status=1)[0])
            self.assertEqual(self.inspect(values, "--numeric", "y")[1], "regression")
        self.assertEqual(self.inspect(["<=50K", ">50K"] * 20)[1], "binary")

    def test_numbered_classes(self):
        codes = list(range(15)) * 10
        self.assertEqual(self.inspect(codes, name="Class")[1], "multiclass")
        warnings, task = self.inspect(codes)
        self.assertEqual(task, "regression")
        self.assertRegex(warnings, "warning: .*--task")
        self.assertNotIn("warning", self.inspect(codes, "--task", "regression")[0])


if __name__ == "__main__":
    unittest.main()
