"""Series: what --time lets a model use, and what it lets a score know."""

import datetime
import random
import unittest
from pathlib import Path

from harness import CommandCase


def write(name, rows):
    Path(name).write_text("t,x,y\n" + "".join(f"{t},{x},{y}\n" for t, x, y in rows))


class Time(CommandCase):
    def follow(self, *words):
        return self.search("--time", "t", "--overwrite", *words, data="t.csv", target="y")

    def test_the_time_gives_inputs_unless_it_is_ignored(self):
        draw = random.Random(1)
        days = [datetime.date(2020, 1, 1) + datetime.timedelta(i) for i in range(400)]
        write("t.csv", [(d, draw.random(), d.weekday() + draw.gauss(0, 0.1)) for d in days])
        Path("timeless.csv").write_text("x\n0.5\n")
        self.assertGreater(self.follow()["scores"]["r2"], 0.9)
        self.assert_refused(["predict", "run", "timeless.csv"], 1, "'t'")
        self.assertLess(self.follow("--ignore", "t")["scores"]["r2"], 0.1)
        self.adanet("predict", "run", "timeless.csv")

    def test_a_score_is_what_the_model_gets_on_the_rows_to_come(self):
        draw = random.Random(2)
        rows = [(t, draw.random(), t + draw.gauss(0, 3)) for t in range(600)]
        write("t.csv", rows[:500])
        write("next.csv", rows[500:])
        for split in "folds=5", "folds=1":
            summary = self.follow("--ignore", "t", "--set", split, "--test", "next.csv")
            self.assertLess(summary["scores"]["r2"], 0, split)
        summary = self.follow("--set", "folds=5", "--test", "next.csv")
        self.assertLess(summary["test"]["rmse"], 2 * summary["scores"]["rmse"])

    def test_a_shift_in_the_latest_rows_is_not_known_beforehand(self):
        draw = random.Random(3)
        write("t.csv", [(t, x := draw.random(), x + 10 * (t >= 400)) for t in range(500)])
        summary = self.follow("--ignore", "t", "--set", "folds=5")
        self.assertAlmostEqual(summary["scores"]["rmse"], 10, delta=0.3)
        self.assertAlmostEqual(summary["constant"]["rmse"], 10, delta=0.3)


if __name__ == "__main__":
    unittest.main()
