"""What the syntax tree leaves out but a reader wants: the comments above and beside definitions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from extractors.graph import Node
from extractors.lines import source_lines
from extractors.python import ir
from extractors.python.lowering.outline import MAX_DOC, shorten

_BESIDE = re.compile(r"[ \t;]*(#.*)")
_AFTER_BRACKET = re.compile(r"[^#'\"]*[(\[{][ \t]*(#.*)")
_FOR_TOOLS = re.compile(
    r"#\s*(?:!/|noqa\b|nosec\b|(?:type|pragma|pylint|pyright|mypy|ruff|flake8|fmt|isort):"
    r"|.*coding[:=] ?(?:utf|latin|iso|cp\d))[^#]*"
)


def commented(unit: ir.Unit, source: bytes, nodes: dict[str, Node]) -> Iterator[Node]:
    """Those of the file's nodes that have a `comment` or `field_comments`, with them."""
    lines = source_lines(unit.path, source)
    for id in unit.nodes:
        node, found = nodes[id], dict[str, object]()
        if node.type == "module" or id.endswith(">"):
            continue
        if place := unit.assignments.get(id):
            found["comment"] = node.attributes.get("comment") or _around(place, lines)
        else:
            found["comment"] = _text(_above(node.attributes.get("first_line", node.line), lines))
        if fields := unit.field_assignments.get(id):
            comments = ((name, _around(place, lines)) for name, place in fields.items())
            found["field_comments"] = [f"{name}: {comment}" for name, comment in comments if comment]
        if any(found.values()):
            yield replace(node, attributes={**node.attributes, **{key: one for key, one in found.items() if one}})


def _around(place: ir.Place, lines: Sequence[str]) -> str:
    opening = _AFTER_BRACKET.match(lines[place.line - 1]) if place.end_line > place.line else None
    beside = _BESIDE.match(lines[place.end_line - 1].encode()[place.end_column :].decode(errors="replace"))
    return _text([*_above(place.line, lines), *(found[1] for found in (opening, beside) if found)])


def _above(line: int, lines: Sequence[str]) -> list[str]:
    """A comment that is indented further belongs to what came before, and one that ends a string is none."""
    first, own = line - 1, lines[line - 1]
    mark = own[: len(own) - len(own.lstrip())] + "#"
    while first and lines[first - 1].startswith(mark) and not lines[first - 1].rstrip().endswith(('"""', "'''")):
        first -= 1
    return list(lines[first : line - 1])


def _text(comments: Sequence[str]) -> str:
    if not comments:
        return ""
    lines = (_FOR_TOOLS.sub("", comment).lstrip(" \t#:") for comment in comments)
    return shorten(" ".join(word for line in lines if re.search(r"\w", line) for word in line.split()), MAX_DOC)
