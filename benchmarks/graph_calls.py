"""Compare a project's call edges with the calls seen while its own tests run.

    python benchmarks/graph_calls.py PROJECT [--show N] [--script FILE] [--calls-only] [-- TEST_ARGUMENT...]

This runs the project's tests, unsandboxed: use it on code that you trust.

Only calls between the project's own functions count, with test files left out at both ends, and calls
to generators too: one runs under whoever iterates it, so a trace cannot say who called it. Recall is the
share of the calls seen that are edges. An edge that is not seen may still be right, on a path that no test
takes, so `confirmed` is a lower bound on precision: the share seen, of the edges whose line ran.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import runpy
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from extractors.graph import Graph

COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
RESUMABLE = 0x20 | 0x80 | 0x200  # the code flags of generators and coroutines

Place = tuple[str, int, str]
"""A function's file, first line and qualified name."""


def run_tests(script: str, arguments: list[str]) -> None:
    if script:
        sys.argv, sys.path[0] = [script, *arguments], str(Path(script).resolve().parent)
        with suppress(SystemExit):
            runpy.run_path(str(Path(script).resolve()), run_name="__main__")
    else:
        import pytest

        pytest.main(["-q", "-p", "no:cacheprovider", "-o", "addopts=", "--tb=no", "-r", "N", *arguments])


def trace(project: Path, options: argparse.Namespace) -> None:
    """Run the tests in this process, and record who calls whom and which lines run."""
    calls: set[tuple[CodeType, CodeType]] = set()
    generators: set[CodeType] = set()
    lines: set[tuple[str, int]] = set()
    prefix = f"{project}{os.sep}"

    def on_line(frame: FrameType, event: str, _: object) -> Callable[..., Any]:
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame: FrameType, event: str, _: object) -> Callable[..., Any] | None:
        if not frame.f_code.co_filename.startswith(prefix):
            return None
        if frame.f_code.co_flags & RESUMABLE:
            generators.add(frame.f_code)
        caller = frame.f_back
        while caller and caller.f_code.co_name in COMPREHENSIONS:
            caller = caller.f_back
        if caller and caller.f_code.co_filename.startswith(prefix):
            calls.add((caller.f_code, frame.f_code))
        return None if options.calls_only else on_line

    def place(code: CodeType) -> Place:
        return code.co_filename.removeprefix(prefix), code.co_firstlineno, code.co_qualname

    threading.settrace(on_call)
    sys.settrace(on_call)
    run_tests(options.script, options.test_arguments)
    sys.settrace(None)
    record = {
        "calls": [(place(caller), place(callee)) for caller, callee in list(calls)],
        "generators": list(map(place, list(generators))),
        "lines": [(file.removeprefix(prefix), line) for file, line in list(lines)],
    }
    options.trace_to.write_text(json.dumps(record))


def observe(project: Path, options: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "trace.json"
        path = [str(project / "src"), str(project), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
        flags = ["--trace-to", str(out), "--script", options.script, *(["--calls-only"] if options.calls_only else [])]
        command = [sys.executable, __file__, str(project), *flags, "--", *options.test_arguments]
        run = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=True)
        record: dict[str, Any] = json.loads(out.read_text())
        if not run.stdout.strip() or not record["calls"]:
            sys.exit(f"{run.stdout}{run.stderr}\nThe tests did not run: install what they need.")
        report = run.stdout.strip().splitlines()[-1]
        print("tests:", *re.findall(r"(?m)^(?:Ran \d+ test|OK|FAILED).*", run.stderr) or [report])
        return record


def seen_calls(graph: Graph, record: dict[str, Any]) -> tuple[set[tuple[str, str]], set[str | None]]:
    """The trace's calls as pairs of node ids, and the generators, whose callers it cannot tell."""
    from extractors.python.layout import is_test_file

    functions = [n for n in graph.nodes if n.type in ("function", "method") and not is_test_file(n.file)]
    ends = {node.id for node in functions}
    modules = {node.file: node.id for node in graph.nodes if node.type == "module"}
    lambdas = {(node.file, node.line): node.id for node in functions if node.id.endswith(">")}

    def identify(file: str, line: int, name: str) -> str | None:
        """A function that the graph lacks still gets a name, and counts against recall."""
        if file not in modules or is_test_file(file) or name.endswith((*COMPREHENSIONS, "<module>")):
            return None
        if name.endswith("<lambda>"):
            return lambdas.get((file, line), f"{file}:{line}")
        node_id = f"{modules[file]}.{name.replace('.<locals>', '')}"
        return None if node_id in graph and node_id not in ends else node_id  # a class body is no function

    generators = {identify(*callee) for callee in record["generators"]}
    pairs = ((identify(*caller), identify(*callee)) for caller, callee in record["calls"])
    return {(a, b) for a, b in pairs if a and b and b not in generators}, generators


def compare(project: Path, record: dict[str, Any], show: int) -> None:
    from extractors.python import extract
    from extractors.python.layout import is_test_file
    from extractors.sources import read_sources

    graph = extract(read_sources(project))
    ends = {n.id for n in graph.nodes if n.type in ("function", "method") and not is_test_file(n.file)}
    seen, generators = seen_calls(graph, record)
    edges = {
        (edge.source, edge.target): edge
        for edge in graph.edges
        if edge.type == "calls" and edge.source in ends and edge.target in ends and edge.target not in generators
    }
    ran = {tuple(line) for line in record["lines"]}
    testable = {
        pair for pair, e in edges.items() if pair in seen or (graph[e.source].file, e.attributes["line"]) in ran
    }
    found = seen & edges.keys()
    print(f"recall: {len(found) / len(seen):.1%} ({len(found)} of {len(seen)} calls seen)")
    if ran:
        print(f"confirmed: {len(found) / len(testable):.1%} ({len(found)} of {len(testable)} edges whose line ran)")
    print(f"edges: {len(edges)}, of which {len(edges) - len(found)} not seen")
    sample = random.Random(0).sample
    missed, unseen = sorted(seen - found), sorted(edges.keys() - found)
    for caller, callee in sorted(sample(missed, min(show, len(missed)))):
        print(f"missed  {caller} -> {callee}")
    for pair in sorted(sample(unseen, min(show, len(unseen)))):
        edge = edges[pair]
        source = (project / graph[edge.source].file).read_text(errors="replace").splitlines()
        line = source[edge.attributes["line"] - 1].strip()
        print(f"unseen  {edge.source} -> {edge.target} [{edge.attributes.get('via', 'call')}]  {line[:80]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--show", type=int, default=0, help="list a sample of N missed calls and N unseen edges")
    parser.add_argument("--keep", type=Path, help="keep the trace in this file, and use it if it is there")
    parser.add_argument("--script", default="", help="the project's own test runner, in place of pytest")
    parser.add_argument("--calls-only", action="store_true", help="trace no lines: quicker, but without `confirmed`")
    parser.add_argument("--trace-to", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("test_arguments", nargs="*")
    options = parser.parse_intermixed_args()
    project = options.project.resolve()
    if options.trace_to:
        trace(project, options)
    elif options.keep and options.keep.exists():
        compare(project, json.loads(options.keep.read_text()), options.show)
    else:
        record = observe(project, options)
        if options.keep:
            options.keep.write_text(json.dumps(record))
        compare(project, record, options.show)


if __name__ == "__main__":
    main()
