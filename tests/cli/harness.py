"""Runs the command that $ADANET names, as a script or a terminal would."""

import csv
import fcntl
import io
import json
import os
import pty
import random
import re
import struct
import subprocess
import tempfile
import termios
import unicodedata
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ADANET = os.path.abspath(os.environ.get("ADANET", ROOT / "build/cli/adanet"))
IRIS = str(ROOT / "examples/data/iris.csv")
PATIENCE = 100  # seconds, after which a command is taken to hang

# A search that takes a few milliseconds.
TINY = {
    "generator": {
        "name": "pool",
        "candidates": [
            {"name": "linear", "hidden_units": []},
            {"name": "dnn", "hidden_units": [8]},
        ],
    },
    "optimizer": {"name": "adam", "learning_rate": 0.05},
    "max_iteration_steps": 60,
    "batch_size": 32,
    "folds": 2,
    "max_iterations": 2,
    "force_grow": True,
}


def environment(**changes):
    unset = {"COLUMNS", "LINES", "NO_COLOR"}
    return {k: v for k, v in os.environ.items() if k not in unset} | {"TERM": "xterm"} | changes


def shop_csv(rows=120, seed=1):
    """`price` follows `size` and `city`, and `sold` follows `size`."""
    draw = random.Random(seed)
    lines = ["id,size,city,price,sold"]
    for row in range(rows):
        size, city = draw.uniform(20, 100), draw.choice(["north", "south", "east"])
        price = 3 * size + 40 * (city == "north") + draw.gauss(0, 3)
        sold = "yes" if size + draw.gauss(0, 5) > 65 else "no"
        lines.append(f"{row:04},{size:.1f},{city},{price:.2f},{sold}")
    return "\n".join(lines) + "\n"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def without_styles(text):
    return re.sub(r"\x1b\[[\d;]+m", "", text)


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


class CommandCase(unittest.TestCase):
    """Each test starts in a new directory that holds shop.csv and tiny.json."""

    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(directory.name)
        Path("shop.csv").write_text(shop_csv())
        Path("tiny.json").write_text(json.dumps(TINY))

    def adanet(self, *words, status=0, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [ADANET, *words],
            env=environment(**(env or {})),
            encoding="utf-8",
            timeout=PATIENCE,
            **options,
        )
        self.assertEqual(done.returncode, status, f"{words}: {done.stderr}")
        return done

    def start(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen([ADANET, *words], env=environment(), text=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def json(self, *words, **options):
        return json.loads(self.adanet(*words, "--json", **options).stdout)

    def search(self, *words, data="shop.csv", target="price", run="run"):
        return self.json("search", data, "-t", target, "--config", "tiny.json", "-o", run, *words)

    def assert_refused(self, words, status, *phrases, **options):
        """The error is one or two lines, holds the phrases, and nothing else is printed."""
        done = self.adanet(*words, "--quiet", status=status, **options)
        self.assertRegex(done.stderr, r"\Aadanet: error: .+\n(.+\n)?\Z")
        self.assertFalse(done.stdout)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def on_terminal(self, *words, columns=80, lines=50, env=None):
        """All that the command sends to a terminal of that size."""
        screen, tty = pty.openpty()
        fcntl.ioctl(tty, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        process = subprocess.Popen(
            [ADANET, *words], stdin=tty, stdout=tty, stderr=tty, env=environment(**(env or {}))
        )
        os.close(tty)
        sent = b""
        try:
            while chunk := os.read(screen, 65536):
                sent += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
        os.close(screen)
        self.assertEqual(process.wait(PATIENCE), 0, sent)
        return sent.decode().replace("\r\n", "\n")

    def assert_fits(self, text, columns):
        for line in without_styles(text).splitlines():
            self.assertLessEqual(width_of(line), columns, line)
