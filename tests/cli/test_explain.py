"""adanet explain, and the columns that --increasing and --decreasing bind."""

import itertools
import json
import math
import random
import sqlite3
import statistics
import unittest
from contextlib import closing
from pathlib import Path

from harness import IRIS, ROOT, CommandCase, rows_of

FOREST = {"trees": 30, "learning_rate": 0.3, "min_rows": 3}
NETWORK = {"name": "dnn", "hidden_units": [16], "activation": "tanh"}


def write(path, rows):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    Path(path).write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def pool(*candidates):
    return "--set", "generator.candidates=" + json.dumps(candidates)


def values_of(row):
    return {key: float(value) for key, value in row.items()}


class Explaining(CommandCase):
    def table(self, *words):
        return rows_of(self.adanet(*words).stdout)

    def predict(self, rows, column="prediction", run="run"):
        write("probe.csv", rows)
        return [float(row[column]) for row in self.table("predict", run, "probe.csv")]


class Shapley(Explaining):
    def test_rows_sum_to_the_prediction_or_the_logit(self):
        for data, target in ("shop.csv", "price"), ("shop.csv", "sold"), (IRIS, "species"):
            self.search("--overwrite", data=data, target=target)
            outputs = self.table("predict", "run", data, "--logits")
            for row, output in zip(self.table("explain", "run", data), outputs, strict=True):
                key = {"price": "prediction", "sold": "logit"}.get(target)
                wanted = float(output[key or "logit_" + output["prediction"]])
                self.assertAlmostEqual(sum(values_of(row).values()), wanted, delta=1e-4)

    def test_values_are_near_exact_ones_and_zero_for_an_unused_column(self):
        """Each column has two values, so the background can be summed over whole."""
        draw, names = random.Random(1), "abcdef"
        grid = list(itertools.product((0, 1), repeat=6))
        rows = [dict(zip(names, cell, strict=True)) for cell in grid]
        write(
            "six.csv",
            [
                r | {"y": 3 * a + 2 * b * c - 3 * (a and d and e) + draw.gauss(0, 0.1) - 1}
                for r, (a, b, c, d, e, _) in zip(rows * 4, grid * 4, strict=True)
            ],
        )
        network = NETWORK | {"inputs": [{"type": "numeric", "without": ["f"]}]}
        trees = {"name": "trees", "forest": FOREST | {"without": ["f"]}}
        self.search(*pool(network, trees), "--numeric", ",".join(names), data="six.csv", target="y")
        output = dict(zip(grid, self.predict(rows), strict=True))
        explained = [values_of(row) for row in self.table("explain", "run", "probe.csv")]

        def worth(cell, known):
            choices = [[cell[i]] if i in known else [0, 1] for i in range(6)]
            return statistics.fmean(output[other] for other in itertools.product(*choices))

        for cell, row in zip(grid, explained, strict=True):
            exact = [
                sum(
                    (worth(cell, {*known, i}) - worth(cell, known)) / (6 * math.comb(5, size))
                    for size in range(6)
                    for known in itertools.combinations(set(range(6)) - {i}, size)
                )
                for i in range(6)
            ]
            for name, value in zip(names, exact, strict=True):
                self.assertAlmostEqual(row[name], value, delta=0.05 * max(map(abs, exact)))
            self.assertEqual(row["f"], 0)

    def test_a_row_depends_on_neither_threads_nor_other_rows(self):
        self.search()
        whole = self.table("explain", "run", "shop.csv", "--threads", "3")
        write("last.csv", rows_of(Path("shop.csv").read_text())[-2:])
        self.assertEqual(self.table("explain", "run", "last.csv", "--threads", "1"), whole[-2:])

    def test_top_gives_each_rows_greatest(self):
        self.search()
        whole = self.table("explain", "run", "shop.csv")
        tops = self.json("explain", "run", "shop.csv", "--top", "1", "--keep", "id")
        self.assertEqual(tops[7]["id"], "0007")
        for row, top in zip(map(values_of, whole), tops, strict=True):
            self.assertEqual(top["base"], row.pop("base"))
            self.assertEqual(top["top1_column"], max(row, key=lambda name: abs(row[name])))
            self.assertAlmostEqual(top["top1_value"] + top["rest"], sum(row.values()), places=5)

    def test_what_cannot_be_explained_is_refused(self):
        self.search("-t", "sold")
        start = "explain", "run", "shop.csv"
        self.assertIn("size", self.table(*start, "-t", "sold")[0])
        self.assert_refused(start, 2, "2 targets")
        self.assert_refused([*start, "-t", "city"], 2, "no target 'city'")
        self.assert_refused([*start, "-t", "sold", "--keep", "size"], 2, "two columns")
        self.assert_refused([*start, "--effect", "siez"], 2, "size")
        self.assert_refused([*start, "--effect", "size", "--top", "2"], 2, "do not apply")
        self.assert_refused(["explain", "run", "--effect", "size"], 2, "needs a table")
        old = ROOT / "tests/fixtures/v1"
        words = "explain", old / "links.adanet/model.safetensors", old / "table.csv"
        self.assert_refused(words, 1, "earlier release")
        self.assertRegex(self.adanet("explain", old / "layers.adanet").stdout, r"\nsize +[\d.]+\n")


class Effects(Explaining):
    def test_an_effect_is_the_mean_prediction_at_each_value(self):
        rows = rows_of(Path("shop.csv").read_text())
        rows = [row | {"day": f"2021-03-{i % 20 + 1:02}"} for i, row in enumerate(rows)]
        write("days.csv", rows)
        for target, output in ("price", "prediction"), ("sold", "prob_yes"):
            self.search("--overwrite", data="days.csv", target=target)
            for column, count in ("size", 32), ("city", 3), ("day", 20):
                curve = self.table("explain", "run", "days.csv", "--effect", column)
                self.assertEqual((list(curve[0]), len(curve)), ([column, output], count))
                for point in curve[0], curve[-1]:
                    outputs = self.predict([row | {column: point[column]} for row in rows], output)
                    self.assertAlmostEqual(
                        float(point[output]) / statistics.fmean(outputs), 1, delta=1e-5
                    )

    def test_a_run_keeps_importance_and_directions(self):
        self.search("--ignore", "sold")
        size, city = self.json("explain", "run")["columns"]
        self.assertEqual((size["name"], city["name"]), ("size", "city"))
        self.assertGreater(city["importance"], 3 * city["standard_error"])
        self.assertNotIn("city", self.adanet("explain", "run", "--top", "1").stdout)
        with closing(sqlite3.connect("run/results.db")) as database:
            query = "SELECT json_extract(value, '$.effects') FROM facts WHERE key = 'diagnostics'"
            size, city = json.loads(database.execute(query).fetchone()[0])
        slope = statistics.linear_regression(size["values"], size["means"]).slope
        self.assertAlmostEqual(slope, 3, delta=0.5)
        self.assertEqual(max(zip(city["means"], city["values"], strict=True))[1], "north")


class Directions(Explaining):
    """The target goes against both directions in places, so a free model would follow it."""

    BOUND = "--increasing", "up,flag", "--decreasing", "down"
    GENTLY = "--set", "optimizer.learning_rate=0.01", "--set", "max_iteration_steps=200"

    def setUp(self):
        super().setUp()
        draw, self.rows = random.Random(2), []
        for _ in range(300):
            up, down, other = draw.uniform(0, 9), draw.randrange(40), draw.gauss(0, 1)
            flag = draw.randrange(2)
            y = up + 3 * math.sin(2 * up) + up * other + 3 * math.cos(down / 3) - down / 5
            y += flag * other * 2 + draw.gauss(0, 1)
            row = {"up": round(up, 3) if draw.random() < 0.9 else "", "down": down, "flag": flag}
            self.rows.append(row | {"other": round(other, 3), "y": round(y + 40, 3), "z": y > 0})
        write("waves.csv", self.rows)

    def wrong_moves(self, output="prediction", run="run"):
        sweeps = {
            "up": ["-inf", -1e9, *(i / 8 for i in range(-8, 90)), 1e9, "inf"],
            "down": [1e9, *range(42, -3, -1)],
            "flag": [-1, 0, 0.5, 1, 2],
        }
        count = 0
        for column, values in sweeps.items():
            rows = [row | {column: value} for row in self.rows[:25] for value in values]
            outputs = self.predict(rows, output, run)
            moves = [
                b - a for i, (a, b) in enumerate(itertools.pairwise(outputs), 1) if i % len(values)
            ]
            count += sum(move < 0 for move in moves)
            self.assertTrue(column == "flag" or max(moves) > 1e-3)
        return count

    def test_every_kind_of_member_keeps_them(self):
        curves = [{"type": "piecewise"}, {"type": "periodic"}, {"type": "embedding", "codes": True}]
        kinds = [
            {"forest": FOREST | {"codes": True}, "inputs": [{"type": "derived"}]},
            {"forest": FOREST | {"growth": "leafwise"}, "target_transform": "log"},
            {"forest": {"method": "bagging", "trees": 5}},
            {"inputs": curves, "input_gain": True, "hidden_units": [8, 8], "weight_averaging": 0.1},
            {
                "inputs": [{"type": "numeric", "squash": False}, {"type": "derived"}],
                "fit": "residual",
            },
        ]
        for kind in kinds:
            with self.subTest(kind):
                words = "--overwrite", "--ignore", "z", *pool(kind | {"name": "kind"})
                self.search(*words, *self.BOUND, *self.GENTLY, data="waves.csv", target="y")
                self.assertEqual(self.wrong_moves(), 0)
        self.search("--overwrite", *pool(kinds[0] | {"name": "free"}), data="waves.csv", target="y")
        self.assertGreater(self.wrong_moves(), 100)

    def test_a_wide_network_of_curves_learns_the_trends(self):
        """Over these spans the target's trends are 9 and 7.8, less what the waves take."""
        wide = {"name": "wide", "inputs": [{"type": "piecewise"}], "hidden_units": [128, 128]}
        words = "--overwrite", "--ignore", "z", *pool(wide), *self.BOUND, *self.GENTLY
        ends = {"up": 0}, {"up": 9}, {"down": 39}, {"down": 0}
        for seed in range(6):
            self.search(*words, "--seed", str(seed), data="waves.csv", target="y")
            outputs = self.predict([{"up": 4, "down": 20, "flag": 0, "other": 0} | e for e in ends])
            self.assertGreater(min(outputs[1] - outputs[0], outputs[3] - outputs[2]), 4)

    def test_auto_keeps_them(self):
        for target, ignored, output in ("y", "z", "prediction"), ("z", "y,other", "prob_True"):
            words = "waves.csv", "-t", target, "--ignore", ignored, "-o", target, "--folds", "2"
            self.json("search", *words, "--iterations", "3", "--max-flops", "2G", *self.BOUND)
            self.assertEqual(self.wrong_moves(output, target), 0)

    def test_auto_keeps_them_beside_a_text_which_is_one_input(self):
        draw = random.Random(3)
        for i, row in enumerate(self.rows):
            words = draw.choices(["red", "old", "barn", "with", "a", "view", "of", "hills"], k=8)
            row["note"] = " ".join([*words, "lovely" if i % 2 else "damp"])
            row["y"] += 30 * (i % 2)
        write("notes.csv", self.rows)
        words = "notes.csv", "-t", "y", "--ignore", "z", "--text", "note", "-o", "run"
        self.json("search", *words, "--folds", "2", "--max-flops", "1G", *self.BOUND)
        self.assertEqual(self.wrong_moves(), 0)
        self.assertEqual(self.json("explain", "run")["columns"][0]["name"], "note")
        outputs = self.predict(self.rows[:2])
        damp, lovely = map(values_of, self.table("explain", "run", "probe.csv"))
        self.assertAlmostEqual(sum(lovely.values()), outputs[1], delta=1e-4)
        self.assertAlmostEqual(lovely["note"] - damp["note"], 30, delta=10)

    def test_what_cannot_keep_them_is_refused(self):
        start = "search", "waves.csv", "-t", "y", "--config", "tiny.json", "-o", "run"
        for words, phrase in [
            (["--increasing", "upp"], "up"),
            (["--increasing", "z"], "only a numeric column"),
            (["--increasing", "up", "--decreasing", "up"], "increasing too"),
            ([*self.BOUND, "--preset", "classic"], "ensembler"),
            ([*self.BOUND, *pool(NETWORK | {"activation": "silu"})], "'dnn': layer 'hidden_1'"),
            ([*self.BOUND, *pool({"name": "n", "layers": [{"type": "layer_norm"}]})], "layer_norm"),
            (
                [*self.BOUND, *pool(NETWORK | {"inputs": [{"type": "periodic", "columns": "up"}]})],
                "'up'",
            ),
        ]:
            self.assert_refused([*start, *words], 2, phrase)
        words = "search", IRIS, "-t", "species", "-o", "run", "--increasing", "petal_width"
        self.assert_refused(words, 2, "multi-class")

    def test_a_run_is_not_resumed_without_them(self):
        self.search(*self.BOUND, data="waves.csv", target="y")
        words = "search", "waves.csv", "-t", "y", "--config", "tiny.json", "-o", "run"
        self.assert_refused(words, 2, "creasing")


if __name__ == "__main__":
    unittest.main()
