"""Runs the commands that the README, the guide and examples/README.md show."""

import re
import shlex
import sqlite3
import subprocess
import unittest
from pathlib import Path

from harness import ROOT, CommandCase, rows_of


def commands_in(page):
    text = (ROOT / page).read_text()
    found = re.findall(r"^adanet [^#\n]*|(?<=`)adanet search examples[^`]*", text, re.MULTILINE)
    return [shlex.split(command)[1:] for command in found]


class Examples(CommandCase):
    def setUp(self):
        super().setUp()
        Path("examples").symlink_to(ROOT / "examples")

    def example(self, name):
        (words,) = [c for c in commands_in("examples/README.md") if c[-1].endswith(f"/{name}.json")]
        return self.json(*words, "--out", "run")

    def test_every_config_is_shown(self):
        shown = {Path(words[-1]).name for words in commands_in("examples/README.md")}
        self.assertEqual(shown, {path.name for path in Path("examples/configs").iterdir()})

    def test_xor(self):
        self.example("xor")
        self.assertEqual(self.json("evaluate", "run", "examples/data/xor.csv")["accuracy"], 1)
        rows = rows_of(self.adanet("predict", "run", "examples/data/xor.csv").stdout)
        self.assertEqual([row["prediction"] for row in rows], ["0", "1", "1", "0"])

    def test_iris(self):
        summary = self.example("iris")
        self.assertEqual(summary["member_list"][0]["architecture"], "10-20-10 relu")
        self.assertGreaterEqual(summary["scores"]["accuracy"], 0.9)

    def test_pool(self):
        summary = self.example("pool")
        self.assertEqual(summary["subnetworks"], 9)
        self.assertGreater(summary["scores"]["r2"], 0.8)

    def test_linear_and_deep(self):
        self.assertGreater(self.example("linear-and-deep")["scores"]["auc"], 0.9)
        curves = sqlite3.connect("run/results.db").execute(
            "SELECT count(*) FROM summaries WHERE iteration = 0 AND fold = 0"
            " AND tag IN ('accuracy', 'auc') GROUP BY name, tag"
        )
        self.assertEqual([points > 5 for (points,) in curves], [True] * 4)

    def test_readme(self):
        commands = commands_in("README.md")
        self.assertEqual(commands[0][0], "search")
        for words in commands:
            self.adanet(*words, *(["--max-flops", "2e9"] if words[0] == "search" else []))
        self.assertEqual(len(rows_of(Path("prices.csv").read_text())), 2930)

    def test_guide(self):
        blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/guide.md").read_text(), re.M | re.S)
        for line in "".join(blocks).splitlines():
            program, *words = shlex.split(line)
            if program == "adanet":
                self.adanet(*words, *(["--max-flops", "1e9"] if words[0] == "search" else []))
            else:
                subprocess.run(line, shell=True, check=True)
        prices = rows_of(Path("prices.csv").read_text())
        self.assertEqual([float(row["lower"]) < float(row["upper"]) for row in prices], [True] * 3)
        self.assertTrue(Path("houses.h").exists())


if __name__ == "__main__":
    unittest.main()
