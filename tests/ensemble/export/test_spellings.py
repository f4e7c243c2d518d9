"""Both exports against `adanet predict --strict`, on generated tables of messy cells.

Usage: as test_agreement.py
"""

import csv
import random
import re
import subprocess
import sys
import tempfile
import unicodedata
import unittest
from datetime import date, timedelta
from pathlib import Path

from test_agreement import ADANET, CC, TOLERANCE, Case, columns_of, np, run, run_c, run_onnx

SEEDS = (1, 2)
WORDS = ["New York", "köln", "São paulo", "RED", "mPa", "MPa", "a", "A", "=1+1", "αθήνα", "None"]
LEVELS = {
    "word": WORDS,
    "fixed": [word.ljust(9) for word in ("ab", "north", "southeast")],
    "code": ["0117", "117", "042", "7.0", "1.1", "1.10", "4+"],
    "flag": ["true", "false"],
}
MARKS = ["", "?", "n/a", "N/A", "\\N", "NaT", "#DIV/0!", "0000-00-00", "NULL", "gone", "-999.0"]
NUMBERS = ["", "inf", "-inf", "1e200", "-999", "-999.00", "1e12", "-0", "3.5"]
DATES = ["", "9999-12-31", "9999-12-31 00:00", "1970-01-01", "1900-02-28 23:59", "2400-02-29"]
MISSING = ["--missing", "gone", "--missing", "-999", "--missing", "9999-12-31", "--missing", "0"]


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)
    return path


def plain_row(chance):
    row = {name: chance.choice(levels) for name, levels in LEVELS.items()}
    row["size"] = f"{chance.uniform(1, 9):.3f}"
    row["shop"] = str(chance.randrange(100, 120))
    row["day"] = str(date(2020, 1, 1) + timedelta(chance.randrange(700)))
    return row


def training_rows(chance):
    """Each level, and each column's missing values, moves the target by an amount of its own."""
    effects = {}
    for _ in range(800):
        row = plain_row(chance)
        keys = [(name, row[name]) for name in (*LEVELS, "shop")]
        gap = chance.choice([*row, None, None])
        if gap:
            row[gap] = chance.choice(["", "9999-12-31"] if gap == "day" else MARKS)
            keys = [(gap, None), *(key for key in keys if key[0] != gap)]
        effect = sum(effects.setdefault(key, chance.uniform(1, 50)) for key in keys)
        yield row | {"y": 100 + effect + chance.random()}


def respellings():
    """(column, cell, a cell of training that it stands for), which --strict must accept."""
    for name, levels in LEVELS.items():
        yield from ((name, level, level) for level in levels)
        yield from ((name, f" {level.strip()} ", level) for level in levels)
        yield from ((name, mark, "") for mark in (*MARKS, " ", "-999", "#N/A", "nan"))
    for word in WORDS[:4]:
        for cell in (word.upper(), word.lower(), word.title(), unicodedata.normalize("NFD", word)):
            yield "word", cell, word
    yield from (("flag", cell, "true") for cell in ("TRUE", "True", "yes", "Y", "1", "1.0"))
    yield from (("flag", cell, "false") for cell in ("FALSE", "No", "f", "off"))
    yield from (("code", cell, "7.0") for cell in ("7", "7.00"))
    yield from (("day", cell, "") for cell in DATES[1:3])


def mangle(chance, text):
    changes = [
        lambda: "".join(chance.choice((c.lower(), c.upper())) for c in text),
        lambda: " " * chance.randrange(4) + text + " " * chance.randrange(12),
        lambda: text + chance.choice(["\t", "\u00a0", ".", "0", ".0"]),
        lambda: text.replace(" ", "  "),
        lambda: chance.choice("0+") + text,
        lambda: unicodedata.normalize("NFD", text.upper()),
    ]
    return chance.choice(changes)()


class Messy:
    """A model, and rows that each differ from a plain one in one cell."""

    def __init__(self, folder, seed):
        chance = random.Random(seed)
        folder.mkdir()
        training = write(folder / "training.csv", list(training_rows(chance)))
        small = ["--preset", "fast", "--iterations", "1", "--max-flops", "300M", "--threads", "1"]
        run(ADANET, "search", training, "-t", "y", *MISSING, *small, "-o", folder / "run")
        self.model = (folder / "run" / "model.safetensors").replace(folder / "model.safetensors")

        plain = plain_row(chance)
        self.usual = [plain | {name: cell} for name, cell, _ in respellings()]
        self.meant = [plain | {name: meant} for name, _, meant in respellings()]
        self.usual += [plain | {name: cell} for name in ("size", "shop") for cell in NUMBERS]
        self.usual += [plain | {"day": cell} for cell in DATES]
        picks = chance.sample(list(respellings())[:-2], 60)
        self.odd = [plain | {name: mangle(chance, cell)} for name, cell, _ in picks]
        self.path = folder / "new.csv"
        self.case = Case(self.model, write(self.path, self.usual + self.accepted()))

    def accepted(self):
        rows = list(self.odd)
        while True:
            command = (ADANET, "predict", self.model, write(self.path, rows + self.usual))
            done = subprocess.run((*command, "--strict"), capture_output=True, check=False)
            if done.returncode == 0:
                return rows
            line = re.search(rb", line (\d+): column", done.stderr)
            assert line and int(line[1]) - 2 < len(rows), done.stderr
            del rows[int(line[1]) - 2]


class Spellings(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.tables = [Messy(Path(scratch.name, str(seed)), seed) for seed in SEEDS]

    def check_agreement(self, predict):
        for messy in self.tables:
            want = np.array(messy.case.want["prediction"], np.float64)
            np.testing.assert_allclose(predict(messy.case)["prediction"], want, TOLERANCE)

    def test_onnx(self):
        self.check_agreement(run_onnx)

    def test_c(self):
        self.check_agreement(run_c)

    def test_a_respelled_cell_predicts_as_the_one_that_it_stands_for(self):
        for messy in self.tables:
            meant = run(ADANET, "predict", messy.model, write(messy.path, messy.meant))
            want = columns_of(meant)["prediction"]
            self.assertEqual(messy.case.want["prediction"][: len(want)], want)
            self.assertGreater(len(set(want)), sum(map(len, LEVELS.values())) - len(LEVELS))

    def test_strict_takes_some_odd_cells_and_refuses_others(self):
        for messy in self.tables:
            taken = len(messy.case.want["prediction"]) - len(messy.usual)
            self.assertTrue(0 < taken < len(messy.odd), taken)

    def test_fast_math_is_refused(self):
        source, _, _ = self.tables[0].case.export("c")
        for flag in ("-ffast-math", "-ffinite-math-only"):
            with self.assertRaisesRegex(AssertionError, "Fast math hides NaN"):
                run(*CC, flag, "-fsyntax-only", source)
        run(*CC, "-ffast-math", "-fno-fast-math", "-fsyntax-only", source)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
