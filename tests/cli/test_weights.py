"""Weights: their scale, rows of weight 0, and frequency tables."""

import collections
import itertools
import random
import unittest
from pathlib import Path

from harness import CommandCase, rows_of

WEIGHED = ("--weight", "w", "--overwrite")


def write(name, header, rows):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def sample(seed, count=80):
    """Rows of w, x, city and y, which is a number or a class by the seed."""
    draw = random.Random(seed)
    for _ in range(count):
        x, city = round(draw.gauss(0, 1), 3), draw.choice("abc")
        y = round(x + (city == "a") + draw.gauss(0, 0.3), 3)
        yield [draw.uniform(0.1, 5), x, city, y if seed % 2 else "yes" if y > 0.5 else "no"]


def scaled(rows, factor):
    return [[row[0] * factor, *row[1:]] for row in rows]


def with_weightless(rows, seed):
    draw, rows = random.Random(seed), list(rows)
    for _ in range(30):
        odd = [draw.choice(["0", "0.0", "-0"]), draw.choice([1e12, "word", ""]), "z", 1e15]
        rows.insert(draw.randrange(len(rows) + 1), odd)
    return rows


class Weights(CommandCase):
    def outcome(self, training, valid, test):
        for name, rows in ("t.csv", training), ("valid.csv", valid), ("test.csv", test):
            write(name, "w,x,city,y", rows)
        more = ("--valid", "valid.csv", "--test", "test.csv")
        summary = self.search(*WEIGHED, *more, data="t.csv", target="y")
        scores = self.json("evaluate", "run", "test.csv")
        return (
            Path("run/model.safetensors").read_bytes(),
            summary["scores"],
            summary["test"],
            scores,
        )

    def test_neither_scale_nor_rows_of_weight_0_change_anything(self):
        for seed in range(4):
            tables = [list(sample(seed + 2 * i)) for i in range(3)]
            plain = self.outcome(*tables)
            for factors in (1e-60, 1e60, 0.3), (1e100, 1e-5, 1e-100):
                self.assertEqual(self.outcome(*map(scaled, tables, factors)), plain, seed)
            self.assertEqual(self.outcome(*(with_weightless(t, seed) for t in tables)), plain, seed)
            alike = [[1, *row[1:]] for row in tables[0]]
            self.assertNotEqual(self.outcome(alike, *tables[1:])[0], plain[0])

    def test_one_row_with_weight_is_refused(self):
        for others, phrase in (0, "only one row with a weight"), (1e-9, "nearly all of the weight"):
            rows = scaled(sample(1), others)
            rows[5][0] = 1
            write("t.csv", "w,x,city,y", rows)
            self.assert_refused(["search", "t.csv", "-t", "y", *WEIGHED], 1, phrase)

    def test_light_rows_do_not_set_the_scale_of_the_target(self):
        write("t.csv", "w,x,city,y", [*sample(1, 300), *[[1e-20, 0, "a", 1e5]] * 3])
        quick = ("--preset", "fast", "--iterations", "1", "--max-flops", "1G")
        summary = self.json("search", "t.csv", "-t", "y", *WEIGHED, *quick, "-o", "run")
        self.assertGreater(summary["scores"]["r2"], 0.8)

    def test_the_rarer_class_is_the_lighter(self):
        for rare, common in ("churn", "stay"), ("stay", "churn"), (2, 4):
            write("t.csv", "a,w,y", [["p", 90, common], *([a, 5, rare] for a in "pqr")])
            target = self.json("inspect", "t.csv", "-t", "y", "--weight", "w")["targets"][0]
            self.assertEqual(target["positive"], str(rare))

    def test_scoring_without_the_weights_is_warned_of(self):
        write("t.csv", "w,x,city,y", sample(1))
        write("new.csv", "x,city,y", (row[1:] for row in sample(3)))
        self.search(*WEIGHED, data="t.csv", target="y")
        self.assertIn("no column 'w'", self.adanet("evaluate", "run", "new.csv").stderr)
        self.assertNotIn("'w'", self.adanet("predict", "run", "new.csv").stderr)


class FrequencyTables(CommandCase):
    def predictions(self, rows, cells):
        write("t.csv", "a,b,w,y", rows)
        write("cells.csv", "a,b", cells)
        quick = ("--preset", "fast", "--iterations", "1", "--max-flops", "1G")
        self.adanet("search", "t.csv", "-t", "y", *WEIGHED, *quick, "-o", "run")
        return rows_of(self.adanet("predict", "run", "cells.csv").stdout)

    def test_they_give_the_rates_and_means_that_they_state(self):
        draw = random.Random(1)
        cells = list(itertools.product("pqr", "uv"))
        rates = {cell: draw.uniform(0.05, 0.95) for cell in cells}
        sizes = {cell: draw.uniform(1, 4) * 1e-7 for cell in cells}
        counts = [[*cell, sizes[cell] * rates[cell], "yes"] for cell in cells]
        counts += [[*cell, sizes[cell] * (1 - rates[cell]), "no"] for cell in cells]
        means = [[*cell, sizes[cell], rates[cell]] for cell in cells]
        for rows in counts, means:
            for cell, row in zip(cells, self.predictions(rows, cells), strict=True):
                self.assertAlmostEqual(float(list(row.values())[-1]), rates[cell], delta=0.05)

    def test_single_observations_are_not_taken_for_exact_rates(self):
        draw = random.Random(2)
        cases = [(*draw.choices("klmnopqrstuv", k=2), draw.choice("ny")) for _ in range(400)]
        tally = [[a, b, n / 400, y] for (a, b, y), n in collections.Counter(cases).items()]
        grid = itertools.product("klmnopqrstuv", repeat=2)
        panel = [[*cell, draw.uniform(1, 3), draw.gauss(0, 1)] for cell in grid]
        for rows, metric, most in (tally, "auc", 0.62), (panel, "r2", 0.15):
            write("t.csv", "a,b,w,y", rows)
            quick = ("--preset", "fast", "--iterations", "1", "--max-flops", "1G")
            summary = self.json("search", "t.csv", "-t", "y", *WEIGHED, *quick, "-o", "run")
            self.assertEqual(summary["scored_on"], "out-of-fold rows")
            self.assertLess(summary["scores"][metric], most)

    def test_a_weighted_sample_is_none(self):
        draw = random.Random(1)
        for target in lambda: draw.choice("ny"), draw.random:
            rows = [[*draw.choices("pqrstu", k=2), draw.random(), target()] for _ in range(70)]
            write("t.csv", "a,b,w,y", rows)
            summary = self.search(*WEIGHED, data="t.csv", target="y")
            self.assertEqual(summary["scored_on"], "out-of-fold rows")


if __name__ == "__main__":
    unittest.main()
