"""export."""

import unittest
from pathlib import Path

from harness import CommandCase


class Export(CommandCase):
    def test_each_format(self):
        self.search()
        text = self.adanet("export", "run", "--format", "c", "--prefix", "shop", "-o", "m.c").stdout
        self.assertRegex(text, "Wrote +m.c, m.h")
        self.assertIn("Left to the caller", text)
        self.assertIn("Spell categories as in training", text)
        self.assertIn("shop_predict", Path("m.h").read_text())

        self.assertEqual(self.json("export", "run", "--format", "onnx", "-o", "m")["files"], ["m"])
        with open("piped", "wb") as piped:
            self.adanet("export", "run", "--format", "onnx", "-o", "-", stdout=piped)
        self.assertEqual(Path("piped").read_bytes(), Path("m").read_bytes())

        self.assertEqual(
            self.adanet("export", "run", "--format=tensorboard", "-qo", "tb").stdout, ""
        )
        self.assertTrue(list(Path("tb").rglob("*tfevents*")))


if __name__ == "__main__":
    unittest.main()
