"""Both exports of a forecasting model, given one window, against `adanet forecast`.

Usage: test_window.py ADANET CC...
"""

import ctypes
import json
import subprocess
import sys
import tempfile
import unittest
from datetime import datetime, timedelta
from pathlib import Path

try:
    import numpy as np
    import onnxruntime
except ImportError as error:
    print(f"skipped: {error}; see scripts/requirements.txt")
    sys.exit(77)

ADANET, *CC = sys.argv[1:]
ADANET = Path(ADANET).resolve()
STRICT_C99 = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
HORIZON, LENGTHS = 5, {"long": 270, "gappy": 100, "brief": 3}
END = datetime(2024, 3, 1)


class Column(ctypes.Structure):
    _fields_ = (("numbers", ctypes.c_void_p), ("texts", ctypes.c_void_p))


def make_series(name, length):
    """Its columns, up to the end of the horizon."""
    draw = np.random.default_rng(length)
    times = [END + timedelta(hours=step) for step in range(-length, HORIZON)]
    hours, price = np.array([time.hour for time in times]), draw.uniform(1, 2, len(times))
    event = draw.choice(["none", "fair"], len(times))
    y = (
        1e6
        + 9 * np.sin(hours / 4)
        - 5 * price
        + 3 * (event == "fair")
        + draw.normal(size=len(times))
    )
    y[: -HORIZON - 1][draw.random(length - 1) < 0.3 * (name == "gappy")] = np.nan
    y[-HORIZON:] = np.nan
    return {
        "t": times,
        "y": y,
        "price": price,
        "event": event,
        "t.hour": hours,
        "t.weekday": [time.weekday() for time in times],
    }


def window_of(series, inputs):
    feed = {}
    for each in inputs:
        name, length = each["name"], each["length"]
        if name.endswith(".history"):
            past = series[name.removesuffix(".history")][:-HORIZON]
            feed[name] = np.concatenate([np.full(length, np.nan), past])[-length:]
        else:
            feed[name] = np.array(
                series[name][-length:], object if each["type"] == "text" else float
            )
    return feed


def run_c(library, feed, width, work_count):
    arrays = [
        (ctypes.c_char_p * HORIZON)(*map(str.encode, values))
        if values.dtype == object
        else np.ctypeslib.as_ctypes(values)
        for values in feed.values()
    ]
    columns = (Column * len(arrays))(*(Column(*[ctypes.addressof(array)] * 2) for array in arrays))
    work, outputs = np.empty(work_count), np.empty((HORIZON, width))
    library.m_forecast(columns, np.ctypeslib.as_ctypes(work), np.ctypeslib.as_ctypes(outputs))
    return outputs


class Window(unittest.TestCase):
    def test_both_exports_forecast_as_the_command_does(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        folder = Path(scratch.name)

        def adanet(*words):
            command = [ADANET, *words, "--json", "--quiet"]
            return json.loads(subprocess.check_output(command, cwd=folder))

        panel = {name: make_series(name, length) for name, length in LENGTHS.items()}
        lines = ["id,t,y,price,event"] + [
            ",".join(map(str, (name, *row)))
            for name, series in panel.items()
            for row in zip(*(series[key] for key in ("t", "y", "price", "event")), strict=True)
        ]
        (folder / "all.csv").write_text("\n".join(lines) + "\n")
        network = {"name": "every_feature", "hidden_units": [8], "steps": 20}
        adanet(
            "search",
            "all.csv",
            "-t",
            "y",
            "--time",
            "t",
            "--series",
            "id",
            "--known",
            "price,event",
            "--horizon",
            str(HORIZON),
            "--iterations",
            "1",
            "-o",
            "run",
            "--set",
            f"generator={json.dumps({'name': 'pool', 'candidates': [network]})}",
        )
        forecasts = adanet("forecast", "run", "all.csv")
        report = adanet("export", "run", "--format", "onnx", "-o", "m.onnx")
        adanet("export", "run", "--format", "c", "-o", "m.c", "--prefix", "m")
        subprocess.run(
            [*CC, *STRICT_C99, "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"],
            cwd=folder,
            check=True,
        )
        session = onnxruntime.InferenceSession(str(folder / "m.onnx"))
        library = ctypes.CDLL(str(folder / "m.so"))
        work_count = int((folder / "m.h").read_text().split("M_WORK_COUNT")[1].split()[0])

        for name, series in panel.items():
            expected = [
                [row[key] for key in report["outputs"]] for row in forecasts if row["id"] == name
            ]
            feed = window_of(series, report["inputs"])
            np.testing.assert_allclose(np.stack(session.run(None, feed), 1), expected, 0, 2e-3)
            np.testing.assert_allclose(
                run_c(library, feed, len(expected[0]), work_count), expected, 0, 2e-3
            )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
