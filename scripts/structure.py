#!/usr/bin/env python3
"""Checks the shape of the product's source, and fails on any finding.

No files call one another in a circle, no directory is crowded, and no two headers define one tag.
Calls are read from the objects in a build directory, so that macros and inline functions hide
none. A table reaches its entries as data, which is no call.
"""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PRODUCT = ("adanet", "subnetworks", "ensemble", "results", "search", "api", "cli", "gpu", "mpi")
MOST_FILES = 16

Graph = dict[str, dict[str, str]]  # caller: {callee: one function that it calls there}


def product_files() -> list[Path]:
    paths = (path for directory in PRODUCT for path in (ROOT / directory).rglob("*"))
    return sorted(p.relative_to(ROOT) for p in paths if p.suffix in {".c", ".h", ".cu", ".cuh"})


def objects_of(build: Path, files: list[Path]) -> dict[str, str]:
    """One object for each C file that this build compiles, brought up to date."""
    wanted = {(ROOT / file).resolve(): str(file) for file in files}
    objects: dict[str, str] = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        if name := wanted.get((build / command["file"]).resolve()):
            objects.setdefault(name, command["output"])
    subprocess.run(["ninja", "-C", build, *objects.values()], check=True, stdout=subprocess.PIPE)
    return objects


def calls_of(build: Path, objects: dict[str, str]) -> Graph:
    names = {output: name for name, output in objects.items()}
    listing = subprocess.check_output(["nm", "-APg", *names], cwd=build, text=True)
    symbols = [line.split()[:3] for line in listing.splitlines()]
    homes = {symbol: names[where[:-1]] for where, symbol, kind in symbols if kind == "T"}
    graph: Graph = {name: {} for name in objects}
    for where, symbol, kind in symbols:
        if kind == "U" and symbol in homes:
            graph[names[where[:-1]]].setdefault(homes[symbol], symbol)
    return graph


def shortest_circle(graph: Graph, start: str) -> list[str]:
    paths = [[start]]
    seen = set()
    for path in paths:
        for callee in graph[path[-1]]:
            if callee == start:
                return path
            if callee not in seen:
                seen.add(callee)
                paths.append([*path, callee])
    return []


def circles(graph: Graph) -> Iterator[str]:
    told = set()
    for start in sorted(graph):
        circle = shortest_circle(graph, start)
        if circle and frozenset(circle) not in told:
            told.add(frozenset(circle))
            steps = zip(circle, [*circle[1:], start], strict=True)
            yield "a circle: " + ", ".join(f"{a} calls {graph[a][b]}()" for a, b in steps)


def crowded_directories(files: list[Path]) -> Iterator[str]:
    for directory, count in Counter(file.parent for file in files).items():
        if count > MOST_FILES:
            yield f"{directory}/ holds {count} source files, and {MOST_FILES} is the most"


def repeated_tags(files: list[Path]) -> Iterator[str]:
    homes = defaultdict(list)
    for header in (file for file in files if file.suffix == ".h"):
        for tag in re.findall(r"\b(?:struct|enum|union) (\w+) \{", (ROOT / header).read_text()):
            homes[tag].append(str(header))
    for tag, headers in homes.items():
        if len(headers) > 1:
            yield f"the tag {tag} is defined in {' and '.join(headers)}"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} BUILD-DIRECTORY")
    build = Path(sys.argv[1]).resolve()
    files = product_files()
    graph = calls_of(build, objects_of(build, files))
    findings = [*circles(graph), *crowded_directories(files), *repeated_tags(files)]
    if findings:
        sys.exit("\n".join(findings))


if __name__ == "__main__":
    main()
