"""Runs the adanet command for a benchmark, and measures it from its start until it has exited."""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Outcome:
    output: bytes
    seconds: float
    peak_megabytes: float
    cpu_seconds: float

    @property
    def result(self) -> Any:
        """What a command that was given --json printed."""
        return json.loads(self.output)


def existing_program(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} does not exist; build it, or name another")
    return Path(text).resolve()


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--adanet", type=existing_program, default=str(ROOT / "build/cli/adanet"))
    return parser


def launch(
    adanet: Path, *arguments: str | Path, under: Sequence[str] = (), folder: Path | None = None
) -> Outcome:
    """`under` is a command such as mpirun. A failure ends the benchmark."""
    started = time.perf_counter()
    command: list[str | Path] = [*under, adanet, *arguments, "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=folder) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"adanet {arguments[0]} failed")
    seconds = time.perf_counter() - started
    return Outcome(output, seconds, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)
