"""ONNX Runtime, a C compiler and the safetensors package against `adanet predict`.

Usage: test_agreement.py ADANET WRITE_SAMPLES CC...
"""

import csv
import ctypes
import io
import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from datetime import datetime, timezone
from pathlib import Path

try:
    import numpy as np
    import onnx
    import onnxruntime
    from safetensors import safe_open
except ImportError as error:
    print(f"skipped: {error}; see scripts/requirements.txt")
    sys.exit(77)

ADANET, WRITE_SAMPLES, *CC = sys.argv[1:]
STRICT_C99 = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-O1"]
TOLERANCE = 1e-4


def run(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise AssertionError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def columns_of(text):
    names, *rows = csv.reader(io.StringIO(text, newline=""))
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def parse(cell, kind):
    """Does what the exports leave to their caller."""
    if kind == "text":
        return cell
    if not cell:
        return np.nan
    if kind == "seconds":
        return datetime.fromisoformat(cell).replace(tzinfo=timezone.utc).timestamp()
    return float(cell)


class Value(ctypes.Structure):
    _fields_ = (("text", ctypes.c_char_p), ("number", ctypes.c_double))


class Case:
    """A model, a table, and what the command predicts for it."""

    def __init__(self, model, table):
        self.model = model
        self.table = columns_of(table.read_text(encoding="utf-8"))
        self.want = columns_of(run(ADANET, "predict", model, table))
        self.about = json.loads(run(ADANET, "show", model, "--json"))

    def export(self, kind, *options):
        path = self.model.with_suffix("." + kind)
        command = (ADANET, "export", self.model, "--format", kind, "-o", path, "--json")
        report = json.loads(run(*command, *options))
        inputs = {
            column["name"]: [parse(cell, column["type"]) for cell in self.table[column["name"]]]
            for column in report["inputs"]
        }
        return path, report, inputs


def run_onnx(case):
    path, report, inputs = case.export("onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    about = session.get_modelmeta()
    assert all(task in about.description for task in report["left_to_caller"])
    feed = {
        name: np.array(cells, object if isinstance(cells[0], str) else np.float64)
        for name, cells in inputs.items()
    }
    got = {}
    for name, values in zip(report["outputs"], session.run(None, feed), strict=True):
        if values.ndim == 1:
            got[name.rstrip("_")] = values
            continue
        start = name.removesuffix("probabilities")
        labels = json.loads(about.custom_metadata_map[name + ".labels"])
        for label, column in zip(labels, values.T, strict=True):
            got[f"{start}prob_{label}"] = column
    return got


def compile_c(source):
    library = source.with_suffix(".so")
    compiled = source.with_suffix(".o")
    run(*CC, *STRICT_C99, "-fPIC", "-c", source, "-o", compiled)
    run(*CC, "-shared", "-Wl,--no-undefined", compiled, "-o", library, "-lm")
    for *_, kind, name in map(str.split, run("nm", compiled).splitlines()):
        assert kind not in "bBC" and "alloc" not in name, f"{name} is state, or uses the heap"
        assert kind not in "TDR" or name.startswith("my_"), f"{name} lacks the prefix"
    return ctypes.CDLL(str(library))


def run_c(case):
    path, report, inputs = case.export("c", "--prefix", "my")
    header = path.with_suffix(".h").read_text(encoding="ascii")
    assert all(task in header for task in report["left_to_caller"])
    library = compile_c(path)
    library.my_label.restype = ctypes.c_char_p
    input_names = (ctypes.c_char_p * len(inputs)).in_dll(library, "my_input_names")
    names = (ctypes.c_char_p * len(report["outputs"])).in_dll(library, "my_output_names")
    got = {name.decode(): [] for name in names}
    for row in zip(*(inputs[name.decode()] for name in input_names), strict=True):
        values = [Value(c.encode(), 0) if isinstance(c, str) else Value(None, c) for c in row]
        outputs = (ctypes.c_double * len(names))()
        library.my_predict((Value * len(values))(*values), outputs)
        for index, (column, value) in enumerate(zip(got.values(), outputs, strict=True)):
            label = library.my_label(index, ctypes.c_double(value))
            column.append(value if label is None else label.decode())
    return got


class Exports(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        folder = Path(scratch.name)
        run(WRITE_SAMPLES, folder)
        models = sorted(folder.glob("*.safetensors"))
        cls.cases = [Case(model, folder / "fresh.csv") for model in models]

    def check_agreement(self, predict):
        for case in self.cases:
            with self.subTest(case.model.stem):
                got = predict(case)
                self.assertEqual(list(got), list(case.want))
                for name, cells in case.want.items():
                    if isinstance(got[name][0], str):
                        self.assertEqual(list(got[name]), list(cells), name)
                        continue
                    is_value = "prob_" not in name
                    limits = (TOLERANCE, 0) if is_value else (0, TOLERANCE)
                    want = np.array(cells, np.float64)
                    np.testing.assert_allclose(got[name], want, *limits, False, name)

    def test_onnx(self):
        self.check_agreement(run_onnx)

    def test_c(self):
        self.check_agreement(run_c)

    def test_floors_and_thresholds_travel(self):
        table = self.cases[0].model.with_name("aims.csv")
        rows = [
            f"{i % 5},{max(0, i % 5 - 2) ** 2},{'bc'[i % 2] if i % 25 in (4, 9) else 'a'}"
            for i in range(350)
        ]
        table.write_text("\n".join(["x,amount,kind", *rows]))
        linear = {"name": "pool", "candidates": [{"name": "linear", "hidden_units": []}]}
        folder = table.with_suffix(".adanet")
        run(
            *(ADANET, "search", table, "-t", "amount", "-t", "kind", "--numeric", "amount"),
            *("-o", folder, "--metric", "balanced_accuracy", "--iterations", "1", "--threads", "1"),
            *("--set", f"generator={json.dumps(linear)}", "--set", "max_iteration_steps=300"),
            *("--set", "optimizer.name=adam", "--set", "optimizer.learning_rate=0.05"),
        )
        case = Case(shutil.copy(folder / "model.safetensors", table.with_name("aims")), table)
        self.assertIn("0", case.want["amount.prediction"])
        self.assertGreater(min(map(float, case.want["kind.prob_a"])), 0.5)
        self.assertNotEqual(set(case.want["kind.prediction"]), {"a"})
        self.cases = [case]
        self.check_agreement(run_onnx)
        self.check_agreement(run_c)

    def test_quantiles_counts_and_frames(self):
        table = self.cases[0].model.with_name("frames.csv")
        rows = [f"{i % 7},{1e6 + i % 9},{1 + i % 4},{1e6 + i % 11},{i % 5}" for i in range(99)]
        table.write_text("\n".join(["x,level,size,amount,count", *rows]))
        # So little training leaves the levels' logits out of order.
        candidates = [{"hidden_units": [4]}, {"forest": {"trees": 3}}]
        frame = ("--set", "data.offset=level", "--set", "data.scale=size")
        searches = {
            "levels": ("-t", "amount", "-t", "count", "--quantiles", "0.3,0.4,0.6,0.7"),
            "framed": ("-t", "amount", "--quantiles", "0.2,0.5", *frame),
            "counts": ("-t", "count", "--exposure", "size", "--set", "loss=tweedie"),
        }
        self.cases = []
        for name, words in searches.items():
            logged = [{"hidden_units": [3], "target_transform": "log"}] * (name == "levels")
            pool = {"name": "pool", "candidates": candidates + logged}
            folder = table.with_name(name + ".adanet")
            run(
                *(ADANET, "search", table, *words, "-o", folder, "--iterations", "1"),
                *("--set", f"generator={json.dumps(pool)}", "--set", "max_iteration_steps=3"),
                *("--set", 'ensemblers=[{"name": "mean"}]', "--set", 'strategies=["all"]'),
                *("--set", "abandon=false", "--folds", "2", "--threads", "1"),
            )
            model = shutil.copy(folder / "model.safetensors", table.with_name(name))
            self.cases.append(Case(model, table))
        self.check_agreement(run_onnx)
        self.check_agreement(run_c)

    def test_forests(self):
        table = self.cases[0].model.with_name("trees.csv")
        rows = [
            f"{i % 17 / 3:.2f},{'' if i % 5 == 0 else i % 11},{'uvw'[i % 3]},c{i % 23},"
            f"{9 + i % 17 + i % 23 % 2 + (i % 5 == 0)},{'abc'[(i % 3 + (i % 11 > 6)) % 3]}"
            for i in range(400)
        ]
        header = "x,holed,few,many,amount,kind"
        table.write_text("\n".join([header, *rows]))
        forests = [
            {"trees": 30, "depth": 3, "learning_rate": 0.3},
            {"trees": 9, "growth": "leafwise", "leaves": 6, "columns": ["many", "few"]},
            {"trees": 5, "method": "bagging", "leaves": 40, "columns": ["x", "holed"]},
            {"trees": 2, "growth": "leafwise", "min_rows": 1000},
        ]
        config = table.with_suffix(".json")
        settings = {
            "generator": {
                "name": "pool",
                "candidates": [{"forest": forest, "fit": "residual"} for forest in forests],
            },
            "ensemblers": [{"name": "mean"}],
            "strategies": ["all"],
            "abandon": False,
            "force_grow": True,
            "folds": 2,
        }
        config.write_text(json.dumps(settings))
        folder = table.with_suffix(".adanet")
        run(
            *(ADANET, "search", table, "-t", "amount", "-t", "kind", "--numeric", "amount"),
            *("-o", folder, "--iterations", "2", "--threads", "1", "--config", config),
        )
        table.write_text("\n".join([header, *rows[:60], ",,,,9,a", "1e9,-4,z,new,9,a"]))
        case = Case(shutil.copy(folder / "model.safetensors", table.with_name("trees")), table)
        self.assertEqual(len(case.about["members"]), 2 * len(forests))
        self.cases = [case]
        self.check_agreement(run_onnx)
        self.check_agreement(run_c)

    def test_derived_columns(self):
        table = self.cases[0].model.with_name("derived.csv")
        random = np.random.default_rng(1)
        rows = []
        for _ in range(1500):
            a, c, d, e, f, g, h, i, j = np.exp(random.uniform(-1, 1, 9)).round(3)
            b = a if random.random() < 0.03 else round(a + random.uniform(0.002, 1), 3)
            p, q = random.integers(4, size=2)
            shop = int(200 * random.random() ** 3)
            holed = random.choice(["", 0, 2.5, round(random.random(), 2)])
            steps = [a == b, c / d > 1, e * f > 1, g - h > 0, i + j > 2.2, (p + q) % 2, holed == ""]
            spot = random.random()
            y = sum(map(int, steps)) + 2 * (a == b) + 2 * spot + c + shop % 2
            rows.append(
                f"{a},{b},{c},{d},{e},{f},{g},{h},{i},{j},{holed},{9 * p + spot:.3f},"
                f"p{p},q{q},s{shop},t{random.integers(150)},{y:.2f}"
            )
        header = "a,b,c,d,e,f,g,h,i,j,holed,spot,p,q,shop,town,y"
        table.write_text("\n".join([header, *rows]))
        wide = {"type": "derived", "keep": 8, "units": 40, "gradients": "own"}
        sparse = {"type": "derived", "keep": 1, "columns": ["shop", "town"]}
        candidates = [
            {"inputs": [wide], "forest": {"trees": 30, "depth": 4, "learning_rate": 0.3}},
            {"inputs": [wide], "forest": {"trees": 4, "method": "bagging", "table": False}},
            {"inputs": [wide], "hidden_units": [5], "steps": 50},
            {"inputs": [sparse], "steps": 50},
        ]
        config = table.with_suffix(".json")
        settings = {
            "generator": {"name": "pool", "candidates": candidates},
            "ensemblers": [{"name": "mean"}],
            "strategies": ["all"],
            "abandon": False,
            "folds": 2,
        }
        config.write_text(json.dumps(settings))
        folder = table.with_suffix(".adanet")
        run(
            *(ADANET, "search", table, "-t", "y", "-o", folder, "--iterations", "1"),
            *("--threads", "1", "--config", config),
        )
        odd = ["," * 16 + "1", "0," * 12 + "new," * 4 + "1", "1e300,-1e300," * 6 + "p0,q0,s0,t0,1"]
        table.write_text("\n".join([header, *rows[:200], *odd]))
        case = Case(shutil.copy(folder / "model.safetensors", table.with_name("derived")), table)
        names = {
            column["name"]
            for member in case.about["members"]
            for column in member["layers"][0]["derived"]
        }
        for word in (" = ", " / ", " * ", " - ", " + ", " mean by ", "target by p and", "present"):
            self.assertTrue(any(word in name for name in names), word)
        self.assertIn("a = b", run(ADANET, "show", case.model))
        self.cases = [case]
        self.check_agreement(run_onnx)
        self.check_agreement(run_c)

    def test_safetensors(self):
        for case in self.cases:
            with self.subTest(case.model.stem), safe_open(case.model, "np") as file:
                self.assertEqual(file.metadata()["format_version"], "2")
                names = file.keys()
                tensors = [file.get_tensor(name) for name in names]
                self.assertEqual({len(tensor) for tensor in tensors}, {case.about["folds"]})
                self.assertEqual(sum(tensor.size for tensor in tensors), case.about["parameters"])

    def test_the_samples_of_the_layer_table_are_among_the_models(self):
        self.assertIn("layers", [case.model.stem for case in self.cases])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
