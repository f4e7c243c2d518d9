#!/usr/bin/env python3
"""Remakes docs/images from one search by build/cli/adanet: terminal.svg from what it prints, and
report.png from its report. The first shows the time taken, so use an idle machine."""

import base64
import contextlib
import html
import os
import pty
import re
import runpy
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUN = "ames-Sale_Price.adanet"
COMMANDS = [
    "adanet search ames.csv --target Sale_Price --preset fast",
    f"adanet leaderboard {RUN} --top 6",
]
COLUMNS, CELL_WIDTH, LINE_HEIGHT, MARGIN = 80, 8.4, 18, 18
REPORT_WIDTH = 1100
DRIVERS_BOTTOM = 'document.querySelector("#drivers").getBoundingClientRect().bottom'
STYLES = """
text { font: 14px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #d0d7de }
.s1 { font-weight: bold; fill: #fff } .s2 { fill: #8b949e } .s31 { fill: #ff7b72 }
.s32 { fill: #7ee787 } .s33 { fill: #e3b341 } .s36 { fill: #79c0ff }
"""


def lines_shown(command: str, directory: str) -> list[str]:
    """The lines that stay on the screen, with their colour codes."""
    screen, tty = pty.openpty()
    settings = {"PATH": str(ROOT / "build/cli"), "TERM": "xterm", "COLUMNS": str(COLUMNS)}
    process = subprocess.Popen(command.split(), stdout=tty, stderr=tty, cwd=directory, env=settings)
    os.close(tty)
    sent = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 65536):
            sent += chunk
    os.close(screen)
    if process.wait() != 0:
        raise SystemExit(sent.decode())
    return [line.split("\r")[-1].replace("\x1b[K", "") for line in sent.decode().split("\r\n")]


def draw_line(line: str, y: int) -> str:
    """Places each run of words by its column, so that any font stays aligned."""
    parts = ["0", *re.split(r"\x1b\[([\d;]+)m", line)]
    spans, column = [], 0
    for style, text in zip(parts[::2], parts[1::2], strict=True):
        classes = " ".join(f"s{code}" for code in style.split(";"))
        for words in re.finditer(r"\S+( \S+)*", text):
            x = MARGIN + CELL_WIDTH * (column + words.start())
            spans.append(f'<tspan x="{x:.1f}" class="{classes}">{html.escape(words[0])}</tspan>')
        column += len(text)
    return f'<text y="{y}">{"".join(spans)}</text>\n' if spans else ""


def draw_terminal(lines: list[str]) -> str:
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, (len(lines) - 1) * LINE_HEIGHT + 2 * MARGIN
    text = "".join(draw_line(line, MARGIN + 14 + i * LINE_HEIGHT) for i, line in enumerate(lines))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        f'viewBox="0 0 {width:.0f} {height}">\n<style>{STYLES}</style>\n'
        f'<rect width="100%" height="100%" rx="8" fill="#161b22"/>\n{text}</svg>\n'
    )


def photograph_report(page: Path) -> bytes:
    """The top of the page, down to what drives the model."""
    with runpy.run_path(str(ROOT / "tests/results/report/browser.py"))["Browser"]() as browser:
        browser.open(page, width=REPORT_WIDTH)
        height = round(browser.evaluate(DRIVERS_BOTTOM)) + 10
        browser.resize(REPORT_WIDTH, height)
        return base64.b64decode(browser.call("Page.captureScreenshot")["data"])


def main() -> None:
    lines = []
    with tempfile.TemporaryDirectory() as directory:
        shutil.copy(ROOT / "examples/data/ames.csv", directory)
        for command in COMMANDS:
            lines += [f"\x1b[32m$ \x1b[1m{command}", *lines_shown(command, directory)]
        lines_shown(f"adanet report {RUN}", directory)
        photograph = photograph_report(Path(directory, RUN, "report.html"))
    (ROOT / "docs/images/terminal.svg").write_text(draw_terminal(lines))
    (ROOT / "docs/images/report.png").write_bytes(photograph)


if __name__ == "__main__":
    main()
