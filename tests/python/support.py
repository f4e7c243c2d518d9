"""What the Python package's tests share. Import it first: it skips them if a tool is missing."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

for module in ("IPython", "onnxruntime", "pandas", "polars", "pyarrow", "sklearn"):
    if not importlib.util.find_spec(module):
        print(f"skipped: {module} is missing; scripts/test installs it")
        sys.exit(77)

ROOT = Path(__file__).resolve().parents[2]

SMALL = {
    "generator": {"name": "pool", "candidates": [{"name": "small", "hidden_units": [8]}]},
    "optimizer": {"learning_rate": 0.03},
    "steps": 150,
}
QUICK = {"max_iterations": 1, "folds": 2, "n_jobs": 1, "config": SMALL}


def command(*words):
    """The standard output of `adanet`."""
    words = [os.environ["ADANET"], *map(str, words), "--quiet"]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


class Case(unittest.TestCase):
    """Runs in an empty folder of its own, and lets no warning of a test reach the next."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, ROOT)
        os.chdir(folder.name)
        kept = warnings.catch_warnings()
        kept.__enter__()
        self.addCleanup(kept.__exit__, None, None, None)
        warnings.filterwarnings("ignore", category=UserWarning)
