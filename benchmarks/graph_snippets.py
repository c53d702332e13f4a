"""Score the call edges on small programs whose call graph is given, such as PyCG's micro-benchmark.

    python benchmarks/graph_snippets.py FOLDER [--show]

Each folder below FOLDER that holds a `callgraph.json` is a program. That file maps each caller to a list of its
callees, by dotted name. Only the project's own code has nodes, so figures are given twice: on all the calls listed,
and on those that stay within the program. A program is exact if no call is missed and none is added.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from extractors.python import extract
from extractors.sources import read_sources

Call = tuple[str, str]


class Program(NamedTuple):
    found: set[Call]
    listed: set[Call]


def load(folder: Path) -> Program:
    graph = extract(read_sources(folder))
    listing = json.loads((folder / "callgraph.json").read_text())
    return Program(
        {(edge.source, edge.target) for edge in graph.edges if edge.type == "calls"},
        {(caller, callee) for caller, callees in listing.items() for callee in callees},
    )


def within(folder: Path, program: Program) -> Program:
    """Judged by the names of the files, so that a function which the graph lacks still counts."""
    tops = {path.stem for path in folder.iterdir()}
    return Program(program.found, {call for call in program.listed if call[1].partition(".")[0] in tops})


def summary(programs: Mapping[Path, Program]) -> str:
    right = sum(len(one.found & one.listed) for one in programs.values())
    found = sum(len(one.found) for one in programs.values())
    listed = sum(len(one.listed) for one in programs.values())
    exact = sum(one.found == one.listed for one in programs.values())
    return (
        f"precision {right / max(found, 1):.1%} ({right} of {found}), "
        f"recall {right / max(listed, 1):.1%} ({right} of {listed}), exact {exact} of {len(programs)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="list the calls missed and added within each program")
    options = parser.parse_args()
    programs = {path.parent: load(path.parent) for path in sorted(options.folder.rglob("callgraph.json"))}
    if not programs:
        parser.error(f"there is no callgraph.json below {options.folder}")
    own = {folder: within(folder, program) for folder, program in programs.items()}
    print("all calls:", summary(programs))
    print("within the program:", summary(own))
    for folder, (found, listed) in own.items() if options.show else ():
        for caller, callee in sorted(found ^ listed):
            verdict = "added " if (caller, callee) in found else "missed"
            print(f"{verdict}  {folder.relative_to(options.folder)}: {caller} -> {callee}")


if __name__ == "__main__":
    main()
