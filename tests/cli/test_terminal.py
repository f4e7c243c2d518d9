"""Names from the data on a terminal."""

import re
import unittest
from pathlib import Path

from harness import CommandCase, shop_csv, width_of


class HostileText(CommandCase):
    def test_names_from_the_data_cannot_drive_the_terminal(self):
        codes = "\x1b]0;x\x07\u009b2J\u202e"
        text = shop_csv().replace("sold", "sold" + codes).replace("yes", "yes" + codes)
        Path("shop.csv").write_text(text)
        target, run = "sold" + codes, "run" + codes
        for words in [
            ["search", "shop.csv", "-t", target, "--config", "tiny.json", "-o", run],
            ["inspect", "shop.csv", "-t", target],
            ["leaderboard", run],
            ["leaderboard", run, run, "--csv"],
            ["show", run],
            ["predict", run, "shop.csv"],
            ["export", run, "--format", "c", "-o", "model.c"],
        ]:
            with self.subTest(words[0]):
                shown = self.on_terminal(*words, env={"NO_COLOR": "1"}).replace("\x1b[K", "")
                self.assertNotRegex(shown, "[\x1b\x07\u009b\u202e]")
        self.assertIn("yes" + codes, self.adanet("predict", run, "shop.csv").stdout)
        self.assertNotIn("\u009b", self.adanet("show", run, "--json").stdout)
        self.assertEqual(self.json("show", run)["targets"][0]["name"], target)

    def test_wide_characters_stay_aligned(self):
        Path("shop.csv").write_text(
            shop_csv().replace("size", "面積" * 30).replace("price", "価格")
        )
        text = self.adanet("inspect", "shop.csv").stdout
        self.assert_fits(text, 80)
        starts = re.findall(r"^(\S+ +)(?:numeric|categorical|ignored)", text, re.MULTILINE)
        self.assertEqual(len(starts), 5)
        self.assertEqual(len({width_of(start) for start in starts}), 1)


if __name__ == "__main__":
    unittest.main()
