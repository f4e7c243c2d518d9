"""Models, exports and reports hold nothing that is one row's or one group's own."""

import json
import os
import random
import re
import shlex
import struct
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from harness import ROOT, CommandCase, rows_of


def write_table(rows):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    Path("t.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def stored_columns():
    data = Path("run/model.safetensors").read_bytes()
    header = json.loads(data[8 : 8 + struct.unpack("<Q", data[:8])[0]])
    return {c["name"]: c for c in json.loads(header["__metadata__"]["encoder"])["columns"]}


def stored_numbers(column):
    """The centre, what lies one and two scales from it, and the knots, in the column's units."""
    number = stored_columns()[column]["numbers"][0]
    knots = [knot for (knot,) in struct.iter_unpack(">f", bytes.fromhex(number["knots"]))]
    return [number["center"] + number["scale"] * step for step in [0, 2, *knots]]


def numbers_in(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(item)
    elif isinstance(value, float | int):
        yield value


class Privacy(CommandCase):
    def fit(self, rows, *words):
        write_table(rows)
        self.search("--overwrite", *words, data="t.csv", target="y", run=os.path.abspath("run"))

    def published(self):
        """The bytes of all that a user might pass on."""
        run = os.path.abspath("run")
        self.adanet("report", run, "-o", "out.html")
        for kind, name in ("onnx", "out.onnx"), ("c", "out.c"), ("tensorboard", "logs"):
            self.adanet("export", run, "--format", kind, "-o", os.path.abspath(name))
        paths = [Path("run/model.safetensors"), *Path().glob("out.*"), *Path("logs").rglob("*")]
        return b"".join(path.read_bytes() for path in paths if path.is_file())

    def report_data(self):
        page = self.adanet("report", "run", "-o", "-").stdout
        return json.loads(re.search(r'\{"run":.*\}', page)[0])

    def assert_hidden(self, *texts):
        published = self.published().lower()
        self.assertIn(b"common", published)
        for text in (*texts, os.getcwd()):
            self.assertFalse(text.lower().encode() in published, text)

    def assert_apart(self, stored, values):
        for number in stored:
            self.assertGreater(min(abs(number - value) for value in values), 0.02, number)

    def test_copies_do_not_make_a_number_common(self):
        draw = random.Random(9)
        salaries = draw.sample(range(30_000, 200_000), 41)
        rows = [{"salary": s, "x": draw.random(), "y": draw.random()} for s in salaries]
        self.fit(rows * 6)
        stored = stored_numbers("salary")
        self.assertGreater(len(stored), 30)
        self.assertGreater(min(abs(n - s) for n in stored for s in salaries), 0.5)

    def test_no_text_of_one_row(self):
        rows = [
            {
                "mail": f"twice{row // 2}" if row < 40 else f"secret{row}@example.org",
                "kind": {3: "secret_kind", 5: "COMMON  one"}.get(
                    row, f"common {['one', 'two'][row % 2]}"
                ),
                "amount": "secret_remark" if row == 9 else row % 7,
                "mixed": "secret_word" if row == 0 else ["1", "2", "4+"][row % 3],
                "all": f"secret_{row}",
                "y": row % 2,
            }
            for row in range(100)
        ]
        self.fit(rows, "--categorical", "all")
        self.assert_hidden("secret", "common  one")
        self.assertEqual(len(stored_columns()["mail"]["category"]["levels"]), 20)
        self.assertEqual(len(rows_of(self.adanet("predict", "run", "t.csv").stdout)), 100)
        compiler = shlex.split(os.environ.get("CC", "cc"))
        subprocess.check_call([*compiler, "-fsyntax-only", "-std=c99", "-pedantic-errors", "out.c"])

    def test_nothing_of_one_group(self):
        draw = random.Random(1)
        pay = draw.sample(range(30000, 90000), 40)
        rows = [
            {
                "person": f"secret_id{row // 8}",
                "name": f"secret_name{row // 8}",
                "town": "secret_town" if row < 8 else f"common{row // 8 % 3}",
                "pay": pay[row // 8],
                "x": draw.random(),
                "y": row // 8 % 3 + draw.random(),
            }
            for row in range(320)
        ]
        self.fit(rows, "--group", "person")
        self.assert_hidden("secret")
        self.assert_apart(stored_numbers("pay"), pay)
        self.assertEqual(stored_columns()["pay"]["category"]["levels"], [])
        self.assertEqual(len(stored_columns()["town"]["category"]["levels"]), 3)

    def test_no_number_of_one_row(self):
        draw = random.Random(2)
        kinds = {
            "spread": lambda row: draw.randrange(30000, 90000),
            "even": lambda row: 30000 + 100 * row,
            "tailed": lambda row: round(20000 * draw.paretovariate(1), 2),
            "sparse": lambda row: 0 if row % 50 else draw.randrange(30000, 90000),
            "lone": lambda row: "" if row else 51234,
        }
        for count in 3, 4, 12, 301:
            rows = [
                {name: make(row) for name, make in kinds.items()} | {"y": 41000.5 + 77 * row**2}
                for row in range(count)
            ]
            self.fit(rows)
            for name in kinds:
                with self.subTest(count=count, column=name):
                    seen = Counter(row[name] for row in rows if row[name] not in ("", 0))
                    self.assert_apart(stored_numbers(name), [v for v in seen if seen[v] == 1])
        self.assertGreater(len(stored_numbers("spread")), 50)
        own = [row[name] for row in rows for name in ("spread", "even", "y")]
        self.assert_apart(numbers_in(self.report_data()["diagnostics"]), own)
        self.assert_apart(numbers_in(self.report_data()["data"]), own)

    def test_the_median_is_no_rows_target(self):
        pay = random.Random(4).sample(range(30000, 90000, 50), 41)
        self.fit([{"x": row / 2, "y": y} for row, y in enumerate(pay)], "--set", "loss=absolute")
        Path("zero.csv").write_text("x,y\n1,0\n")
        constant = self.json("evaluate", "run", "zero.csv")["constant"]["mae"]
        self.assertTrue(sorted(pay)[19] < constant < sorted(pay)[21])
        self.assert_apart([constant], pay)

    def test_shared_numbers_stay_knots(self):
        self.fit([{"flag": int(row == 0), "count": row % 4, "y": row / 2} for row in range(40)])
        self.assertEqual(stored_numbers("flag")[2:], [0, 1])
        self.assertEqual([round(knot, 5) for knot in stored_numbers("count")[2:]], [0, 1, 2, 3])

    def test_the_report_names_no_label_of_one_row(self):
        rows = [
            {"x": row / 2, "w": 1 if row else 9, "y": f"common{row % 2}" if row else "secret"}
            for row in range(60)
        ]
        self.fit(rows, "--weight", "w")
        data = self.report_data()
        self.assertEqual(
            data["diagnostics"]["targets"][0]["labels"], ["common0", "common1", "(rare)"]
        )
        self.assertNotIn("secret", json.dumps(data))

    def test_no_effect_names_a_label_of_one_row(self):
        for label, shown in ("secret", "prob_(rare)"), ("common", "prob_common"):
            own = 1 if label == "secret" else 10
            self.fit([{"x": row / 2, "y": label if row < own else "usual"} for row in range(60)])
            data = self.report_data()
            self.assertEqual([e["output"] for e in data["diagnostics"]["effects"]], [shown])
            self.assertNotIn("secret", json.dumps(data))

    def test_no_path_of_a_plugin(self):
        plugin = os.path.abspath("mine.so")
        compiler = shlex.split(os.environ.get("CC", "cc"))
        source = ROOT / "examples/plugins/minimal.c"
        subprocess.check_call([*compiler, "-shared", "-fPIC", f"-I{ROOT}", source, "-o", plugin])
        write_table([{"x": row / 2, "c": f"common{row % 3}", "y": row % 2} for row in range(40)])
        search = ["search", os.path.abspath("t.csv"), "-t", "y", "-o", os.path.abspath("run")]
        self.json(*search, "--generator", plugin, "--iterations", "1", "--folds", "2")
        self.assert_hidden()
        self.assertEqual(self.report_data()["config"]["generator"]["name"], "mine.so")


if __name__ == "__main__":
    unittest.main()
