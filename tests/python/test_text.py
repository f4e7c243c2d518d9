"""Text and sparse matrices, from fitting to both exports."""

import ctypes
import json
import os
import shlex
import subprocess
import unittest
from pathlib import Path

import support  # isort: skip

import numpy as np
import onnxruntime
import pandas as pd
from scipy import sparse

from adanet import AdaNetClassifier, AdaNetRegressor

FILLERS = [
    "the",
    "parcel",
    "came",
    "on",
    "a",
    "day",
    "and",
    "it",
    "was",
    "what",
    "we",
    "快递",
    "今天",
    "📦",
]
MOODS = ["awful", "很差", "😡"], ["superb", "很好", "😍"]
LEVELS = ["junior", "senior", "chief", "acting", "deputy", "head"]
TRADES = ["clerk", "driver", "nurse", "cook", "guard", "pilot", "smith"]
FAST = {"preset": "fast", "max_iterations": 1, "folds": 2, "n_jobs": 1}
BAGS = [
    {"name": "default", "hidden_units": []},
    {"inputs": [{"type": "bag", "units": 3, "terms": 150, "dropout": 0.2}], "hidden_units": [4]},
]
POOL = support.SMALL | {"generator": {"name": "pool", "candidates": BAGS}, "force_grow": True}


def reviews(rows, seed):
    draw = np.random.default_rng(seed)
    y = draw.integers(2, size=rows)
    texts = [
        " ".join(draw.permutation([*draw.choice(FILLERS, 7), draw.choice(MOODS[mood])]))
        for mood in y
    ]
    titles = [f"{draw.choice(LEVELS)} {draw.choice(TRADES)}" for _ in y]
    return pd.DataFrame({"review": texts, "title": titles, "x": draw.normal(size=rows)}), y


def counts(rows, seed):
    """The target is the sum of the values in even columns, less the sum in odd ones."""
    draw = np.random.default_rng(seed)
    columns = 50_001 * draw.integers(40, size=(rows, 5))
    values = draw.uniform(100, 200, size=columns.shape)
    matrix = sparse.csr_matrix(
        (values.ravel(), columns.ravel(), 5 * np.arange(rows + 1)), (rows, 2_000_000)
    )
    return matrix, (values * (1 - 2 * (columns % 2))).sum(axis=1)


class Value(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char_p), ("number", ctypes.c_double))


def run_c(model, rows, width):
    model.export("model.c", "c")
    flags = "-std=c99 -pedantic -Wall -Wextra -Wshadow -Werror -shared -fPIC model.c -lm -o"
    library = os.path.abspath("model.so")
    subprocess.run([*shlex.split(os.environ["CC"]), *flags.split(), library], check=True)
    outputs = np.empty((len(rows), width))
    for row, out in zip(rows, outputs, strict=True):
        values = [Value(c.encode(), 0) if isinstance(c, str) else Value(None, c) for c in row]
        ctypes.CDLL(library).model_predict((Value * len(values))(*values), out.ctypes)
    return outputs


def run_onnx(model, feed):
    model.export("model.onnx")
    return onnxruntime.InferenceSession("model.onnx").run(None, feed)


class Text(support.Case):
    def test_auto_learns_from_text_alone(self):
        (X, y), (new, truth) = reviews(300, 0), reviews(100, 1)
        model = AdaNetClassifier(**FAST).fit(X[["review"]], y)
        self.assertEqual(model.columns_["type"][0], "text")
        self.assertEqual(model.score(new[["review"]], truth), 1)
        long = "day " * 250_000
        odd = pd.DataFrame(
            {"review": ["", None, long + "AWFUL", long + "SUPERB", "😡", "真的很好"]}
        )
        empty, missing, awful, superb, angry, glad = model.predict_proba(odd)[:, 1]
        self.assertEqual(empty, missing)
        self.assertLess(awful, superb)
        self.assertLess(angry, 0.5)
        self.assertGreater(glad, 0.5)
        model.save("model.safetensors")
        for word in ("superb", "parcel", "很好"):
            self.assertNotIn(word.encode(), Path("model.safetensors").read_bytes())

    def test_exports_of_text_agree(self):
        (X, y), (new, _) = reviews(300, 0), reviews(40, 1)
        model = AdaNetClassifier(**FAST | {"max_iterations": 2}, config=POOL).fit(X, y)
        new.loc[0] = ["", "Senior astronaut", 0]
        want = model.predict_proba(new)
        feed = model.hash("review", new["review"]) | model.hash("title", new["title"])
        feed |= {"title": new["title"].to_numpy(object), "x": new["x"].to_numpy()}
        np.testing.assert_allclose(run_onnx(model, feed)[1], want, atol=1e-5)
        np.testing.assert_allclose(run_c(model, new.to_numpy(), 3)[:, 1:], want, atol=1e-5)

    def test_the_command_explains_and_verifies(self):
        X, y = reviews(300, 0)
        X.assign(y=y).to_csv("t.csv", index=False)
        Path("c.json").write_text(json.dumps(POOL | {"max_iterations": 1, "folds": 2}))
        support.command("search", "t.csv", "-t", "y", "--config", "c.json", "-o", "run")
        ranked = json.loads(support.command("explain", "run", "--json"))["columns"]
        self.assertEqual((ranked[0]["name"], len(ranked)), ("review", 3))
        support.command("explain", "run", "t.csv", "-o", "parts.csv")
        parts = pd.read_csv("parts.csv")
        self.assertEqual(list(parts), ["base", "review", "title", "x"])
        self.assertGreater(np.corrcoef(parts["review"], y)[0, 1], 0.9)
        for kind in ("onnx", "c"):
            words = ("export", "run", "--format", kind, "-o", f"m.{kind}", "--verify", "t.csv")
            self.assertEqual(json.loads(support.command(*words, "--json"))["verified"]["rows"], 300)

    def test_a_sparse_matrix(self):
        (X, y), (new, truth) = counts(600, 0), counts(50, 1)
        model = AdaNetRegressor(**FAST).fit(X.tocoo(), y)
        self.assertGreater(model.score(new, truth), 0.98)
        want = model.predict(new)
        model.save("model.safetensors")
        np.testing.assert_array_equal(AdaNetRegressor.load("model.safetensors").predict(new), want)
        got = run_onnx(model, model.hash("features", new))[0]
        np.testing.assert_allclose(got, want, atol=0.01)
        pairs = (zip(row.indices, row.data, strict=True) for row in new)
        rows = [[" ".join(f"{index}:{value}" for index, value in row)] for row in pairs]
        np.testing.assert_allclose(run_c(model, rows, 1)[:, 0], want, atol=0.01)
        with self.assertRaisesRegex(ValueError, "expecting 2000000 features"):
            model.predict(new[:, :5000])


if __name__ == "__main__":
    unittest.main()
