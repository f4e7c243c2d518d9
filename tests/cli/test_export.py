"""export."""

import importlib.util
import os
import sys
import unittest
from pathlib import Path

from harness import CommandCase, shop_csv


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

    def test_an_export_carries_the_checksum_and_a_threshold(self):
        self.search(target="sold")
        checksum = self.json("show", "run")["checksum"]
        self.assertIn(
            f'"checksum":"{checksum}"'.encode(), Path("run/model.safetensors").read_bytes()
        )
        for kind, name in ("c", "m.h"), ("onnx", "m.onnx"):
            words = ["export", "run", "--format", kind, "-o", name]
            self.assertEqual(self.json(*words, "--threshold", "0.125")["checksum"], checksum)
            self.assertIn(checksum.encode(), Path(name).read_bytes())
        self.assertIn("> 0.125", Path("m.c").read_text())
        words = ["export", "run", "--format", "tensorboard", "-o", "tb", "--threshold", "0.3"]
        self.assert_refused(words, 2, "--threshold")

    def verify(self, kind, **env):
        lines = shop_csv().splitlines()
        more = [
            f"{i % 3 == 0},2021-{1 + i % 12:02}-0{1 + i % 7}" if i % 9 else "," for i in range(120)
        ]
        rows = map(",".join, zip(lines, ["flag,day", *more], strict=True))
        Path("shop.csv").write_text("\n".join(rows) + "\n")
        for target, words in ("sold", ["--threshold", "0.2"]), ("city", []), ("price", []):
            self.search(target=target, run=target)
            words += ["--format", kind, "-o", "m.c", "--verify", "shop.csv"]
            self.assertEqual(self.json("export", target, *words, env=env)["verified"]["rows"], 120)

        Path("odd.csv").write_text(Path("shop.csv").read_text().replace("north", "nORTh"))
        words = ["export", "price", "--format", kind, "-o", "new.c", "--verify"]
        self.assert_refused([*words, "odd.csv"], 1, "differs from predict", env=env)
        missing = {"CC": "no-such-cc", "PYTHON": "no-such-python"}
        tool = "C compiler" if kind == "c" else "onnxruntime"
        self.assert_refused([*words, "shop.csv"], 1, tool, env=missing)
        self.assertFalse(Path("new.c").exists())

    def test_c_is_verified(self):
        os.mkdir("temporary")
        self.verify("c", TMPDIR="temporary")
        self.assertEqual(os.listdir("temporary"), [])

    @unittest.skipUnless(importlib.util.find_spec("onnxruntime"), "onnxruntime is not installed")
    def test_onnx_is_verified(self):
        self.verify("onnx", PYTHON=sys.executable)


if __name__ == "__main__":
    unittest.main()
