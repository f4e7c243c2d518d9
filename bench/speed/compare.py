"""Runs the speed benchmark, and times the same step in each peer straight after our own.

Usage: compare.py SPEED_PROGRAM [WORKLOAD]...
"""

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

PEERS = ("torch", "jax")
PLAIN_STEP = re.compile(
    r"(3x(?P<width>\d+)|conv)(?P<undropped>-no-dropout)?(-(?P<threads>\d+)-threads)?"
)


def lines_of(*command: str) -> list[str]:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"compare.py: {' '.join(command)} failed")
    return done.stdout.splitlines()


def peer_microseconds(peer: str, step: re.Match[str]) -> float:
    script = str(Path(__file__).with_name("peers.py"))
    dropout = "0" if step["undropped"] else "0.1"
    threads = step["threads"] or "1"
    width = step["width"] or "conv"
    return float(lines_of(sys.executable, script, peer, width, dropout, threads)[-1])


def main() -> None:
    program, *names = sys.argv[1:]
    for position, name in enumerate(names or lines_of(program, "--list")):
        machine, header, row = lines_of(program, name)
        if position == 0:
            print(machine, *(f"{peer} {version(peer)}" for peer in PEERS), sep="; ")
            print(header, *(f"{peer + ' us':>10} {'ratio':>6}" for peer in PEERS))
        if step := PLAIN_STEP.fullmatch(name):
            ours = float(row.split()[1])
            for peer in PEERS if step["width"] else ("torch",):
                theirs = peer_microseconds(peer, step)
                row += f" {theirs:10.1f} {theirs / ours:6.2f}"
        print(row, flush=True)


if __name__ == "__main__":
    main()
