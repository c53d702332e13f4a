"""Extract the code graph of a folder of Python or C, without running any of its code."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from engine.api import InfrastructureError, InputError
from engine.printing import plain, say
from extractors import c, python
from extractors.c.settings import SUFFIXES
from extractors.errors import ExtractionError
from extractors.formats import check_destination, write
from extractors.graph import Graph
from extractors.sources import read_sources

LANGUAGES = {"python": (".py",), "c": (".c", ".h")}


def graph(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m engine graph", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .json, .graphml or .html file")
    parser.add_argument("--language", type=str.lower, choices=LANGUAGES, help="by default, the one with more source")
    parser.add_argument(
        "--source-root",
        "-I",
        action="append",
        default=[],
        metavar="PATH",
        help="where imports or includes start; found if not given",
    )
    parser.add_argument("--backend", type=str.lower, choices=c.BACKENDS, help="what parses C; builtin by default")
    parser.add_argument("--define", "-D", action="append", default=[], metavar="NAME[=VALUE]", help="a macro for C")
    options = parser.parse_args(arguments)
    try:
        check_destination(options.out)
        files = read_sources(options.folder, SUFFIXES)
        for root in options.source_root:
            if not (options.folder / root).is_dir():
                raise InputError(f"--source-root {root}: {options.folder} has no such folder")
        found = _extract(files, options)
        if not found.nodes and not found.skipped:
            kind = {"python": "Python file", "c": "C file", None: "Python file and no C file"}[options.language]
            raise InputError(f"{options.folder}: holds no {kind}")
        write(found, options.out)
    except c.ToolError as error:
        raise InfrastructureError(str(error)) from None
    except ExtractionError as error:
        raise InputError(str(error)) from None
    for file, reason in found.skipped.items():
        say(f"skipped {file}: {reason}")
    print(plain(f"{options.out}: {len(found.nodes)} nodes, {len(found.edges)} edges"))
    return 0


def _extract(files: Mapping[str, bytes], options: argparse.Namespace) -> Graph:
    for_c = bool(options.backend or options.define)
    if (options.language or ("c" if for_c else _language(files))) == "c":
        settings = c.Settings(include_dirs=options.source_root, defines=options.define)
        return c.extract(files, options.backend or "builtin", settings)
    if for_c:
        raise InputError("--backend and --define are for C")
    own = {path: data for path, data in files.items() if not path.endswith(SUFFIXES)}
    return python.extract(own, options.source_root, folder_name=options.folder.resolve().name, is_complete=True)


def _language(files: Mapping[str, bytes]) -> str:
    sizes = {
        name: sum(len(data) + 1 for path, data in files.items() if path.endswith(suffixes))
        for name, suffixes in LANGUAGES.items()
    }
    chosen, other = sorted(sizes, key=lambda name: -sizes[name])
    if sizes[other]:
        say(
            f"The folder holds Python and C. This graph is of its {chosen.title()}; --language {other} gives the other."
        )
    return chosen
