"""Runs the Python that the manual shows."""

import os
import re
import unittest

from support import ROOT, Case


def run_page(name):
    os.symlink(ROOT / "examples", "examples")
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S):
        exec(code, names)
    return names


class Pages(Case):
    def test_the_python_page(self):
        names = run_page("docs/python.md")
        self.assertEqual(names["probabilities"].shape, (150, 3))
        self.assertTrue(0 < len(names["doubtful"]) < 75)
        self.assertEqual(list(names["same"].classes_), list(names["model"].classes_))
        self.assertLessEqual({"iris.onnx", "widths.adanet"}, set(os.listdir()))

    def test_the_readme(self):
        names = run_page("README.md")
        self.assertGreater(names["model"].score(names["X"], names["y"]), 0.9)


if __name__ == "__main__":
    unittest.main()
