"""Copies of rows, within a table and between the training rows and those that score a model."""

import random
import re
import unittest
from pathlib import Path

from harness import CommandCase

MEMORIZER = ["--set", "max_iteration_steps=400", "--iterations", "1", "--overwrite"]


def noise(draw, count, label=None):
    return [
        [round(draw.gauss(0, 1), 4) for _ in range(10)] + [label or draw.choice("ny")]
        for _ in range(count)
    ]


def words(draw, count, columns):
    return [[*draw.choices("abc", k=columns), draw.choice("ny")] for _ in range(count)]


def write(name, rows):
    header = [f"c{i}" for i in range(len(rows[0]) - 1)] + ["y"]
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))


class Copies(CommandCase):
    def outcome(self, rows, *more):
        """How many rows were taken for copies, and the score."""
        write("t.csv", rows)
        search = ["search", "t.csv", "-t", "y", "--config", "tiny.json", "-o", "run"]
        done = self.adanet(*search, *MEMORIZER, *more)
        copies = re.search(r"(\d+) of \d+ rows are copies", done.stderr)
        return int(copies[1]) if copies else 0, float(re.search(r"auc +(\S+)", done.stdout)[1])

    def test_copies_of_every_kind_share_a_fold(self):
        draw = random.Random(1)

        def jittered(row, columns):
            return [round(x + draw.gauss(0, 0.05), 4) for x in row[:columns]] + row[columns:]

        kinds = {
            "exact": lambda row: row,
            "other identifier": lambda row: [draw.randrange(10**6), *row[1:]],
            "jitter in some": lambda row: jittered(row, 3),
            "jitter in all": lambda row: jittered(row, 10),
            "other label": lambda row: [*row[:-1], draw.choice([row[-1]] * 9 + ["n"])],
        }
        for kind, copy in kinds.items():
            rows = [copy(row) for row in noise(draw, 60) * 5]
            draw.shuffle(rows)
            copies, auc = self.outcome(rows)
            self.assertAlmostEqual(copies, 240, delta=12, msg=kind)
            self.assertLess(auc, 0.72, kind)

    def test_copies_are_followed_across_groups_and_times(self):
        draw = random.Random(2)
        rows = [[draw.randrange(100), *row] for row in noise(draw, 200) * 3]
        for flag in "--group", "--time":
            copies, auc = self.outcome(rows, flag, "c0")
            self.assertAlmostEqual(copies, 400, delta=12, msg=flag)
            self.assertLess(auc, 0.8, flag)

    def test_repeats_that_chance_explains_are_no_copies(self):
        draw = random.Random(3)
        for rows in words(draw, 400, 2), words(draw, 400, 5), noise(draw, 400):
            self.assertEqual(self.outcome(rows)[0], 0)

    def test_jitter_in_the_target_does_not_hide_copies(self):
        draw = random.Random(9)
        rows = [[draw.gauss(0, 1) for _ in range(11)] for _ in range(150)]
        write("t.csv", [[x + draw.gauss(0, 0.2) for x in row] for row in rows * 4])
        done = self.adanet("search", "t.csv", "-t", "y", "--config", "tiny.json", "-o", "run")
        self.assertGreater(int(re.search(r"(\d+) of 600 rows are copies", done.stderr)[1]), 300)

    def test_a_stamp_does_not_hide_copies_of_coarse_rows(self):
        draw = random.Random(6)
        rows = [[*draw.choices("abcdef", k=8), draw.choice("ny")] for _ in range(150)]
        copies, auc = self.outcome([[draw.random(), *row] for row in rows * 4])
        self.assertAlmostEqual(copies, 450, delta=12)
        self.assertLess(auc, 0.72)

    def test_visits_to_the_items_of_a_catalogue_are_no_copies(self):
        draw = random.Random(7)
        items = [
            [f"item{i}", f"shelf{i // 8}", draw.random(), draw.choice("ny")] for i in range(80)
        ]
        for doubt, popularity in (0, [1 / (5 + i) for i in range(80)]), (0.3, None):
            visits = draw.choices(items, popularity, k=800)
            rows = [
                [*v[:-1], draw.choice("ny") if draw.random() < doubt else v[-1]] for v in visits
            ]
            copies, auc = self.outcome(rows)
            self.assertEqual(copies, 0, doubt)
            self.assertGreater(auc, 0.75, doubt)

    def test_a_resampled_table_with_names_is_no_catalogue(self):
        draw = random.Random(10)
        rows = [[f"name{i}", *row] for i, row in enumerate(noise(draw, 150))]
        rare = [row for i, row in enumerate(rows) if row[-1] == "n" or i % 3 == 0]
        classes = [[row for row in rare if row[-1] == label] for label in "ny"]
        tables = {
            "seven times": draw.choices(rows, k=7 * 150),
            "twenty times": draw.choices(rows, k=20 * 150),
            "to balance": [row for own in classes for row in draw.choices(own, k=600)],
        }
        for kind, table in tables.items():
            copies, auc = self.outcome(table)
            self.assertEqual(copies, len(table) - len({row[0] for row in table}), kind)
            self.assertLess(auc, 0.72, kind)

    def test_a_subjects_rows_with_outcomes_of_their_own_are_no_copies(self):
        draw = random.Random(8)
        stores = [[f"store{i}", *noise(draw, 1)[0][:7]] for i in range(100)]
        days = [(store, draw.gauss(0, 1)) for store in draw.choices(stores, k=600)]
        rows = [[*store[:-1], x, "ny"[store[-1] + 0.3 * x > 0]] for store, x in days]
        copies, auc = self.outcome(rows)
        self.assertEqual(copies, 0)
        self.assertGreater(auc, 0.8)

    def test_large_tables_are_searched_where_a_pilot_finds_copies(self):
        draw = random.Random(5)
        rows = noise(draw, 50_000, "n")
        self.assertEqual(self.outcome(rows + noise(draw, 200, "y"))[0], 0)
        rare = [
            [round(row[0] + draw.gauss(0, 0.05), 4), *row[1:]] for row in noise(draw, 50, "y") * 4
        ]
        self.assertGreaterEqual(self.outcome(rows + rare)[0], 150)

    def test_training_rows_cannot_stand_for_new_ones(self):
        draw = random.Random(4)
        rows = noise(draw, 100)
        write("t.csv", rows)
        write("mostly.csv", rows[:40] + noise(draw, 10))
        for flag in "--valid", "--test":
            for name, share in ("t.csv", "100%"), ("mostly.csv", "80%"):
                search = ["search", "t.csv", "-t", "y", flag, name]
                self.assert_refused(search, 1, f"{flag} {name}", f"{share} of its rows")
        write("new.csv", words(draw, 100, 3))
        self.outcome(words(draw, 300, 3), "--valid", "new.csv", "--test", "new.csv")

    def test_piped_training_rows_are_no_test(self):
        draw = random.Random(5)
        rows = noise(draw, 100)
        write("t.csv", rows)
        write("mostly.csv", rows[:40] + noise(draw, 10))
        write("new.csv", noise(draw, 30))
        search = ["search", "t.csv", "-t", "y", "--config", "tiny.json", "-o", "run", "--test", "-"]
        for name, share in ("t.csv", "100%"), ("mostly.csv", "80%"):
            self.assert_refused(search, 1, f"{share} of its rows", input=Path(name).read_text())
        model = Path("run/model.safetensors").read_bytes()
        done = self.adanet(*search, input=Path("new.csv").read_text())
        self.assertIn("30 rows of the test table", done.stdout)
        self.assertEqual(Path("run/model.safetensors").read_bytes(), model)


if __name__ == "__main__":
    unittest.main()
