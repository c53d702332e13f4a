"""What preprocessing removes but a reader wants: comments, includes and macro definitions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from extractors.c.parsing.preprocessing import decode

MAX_DOC = 600
MAX_VALUE = 400
MAX_DEFINITION = 2000

_LEXEME = re.compile(
    r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|(/\*.*?(?:\*/|\Z)|//[^\n]*(?:\n[ \t]*//[^\n]*)*)""", re.S
)
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(\([^)\n]*\))?((?:\\\n|.)*)", re.M)
_ENDS_LINE = re.compile(r"[ \t]*$", re.M)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(<[^>\n]+>|"[^"\n]+")', re.M)


class Commentary:
    def __init__(self, content: bytes) -> None:
        text = decode(content)
        self.lines = text.count("\n") + (not text.endswith("\n"))
        self._text = text.split("\n")
        self._above: dict[int, tuple[int, dict[str, str]]] = {}
        self._beside: dict[int, tuple[str, str]] = {}
        code, line, reached = [], 1, 0
        for found in (found for found in _LEXEME.finditer(text) if found[1]):
            line += text.count("\n", reached, found.start())
            code += [text[reached : found.start()], " " + "\n" * found[1].count("\n")]
            before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
            if not before.strip():
                self._above[line + found[1].count("\n") + 1] = (line, _paragraphs(found[1]))
            elif _ENDS_LINE.match(text, found.end()):
                self._beside[line] = (before, found[1])
            line, reached = line + found[1].count("\n"), found.end()
        self._code = "".join([*code, text[reached:]])

    def of_file(self) -> dict[str, Any]:
        return next((said for line, said in self._above.values() if line == 1 and said), {})

    def includes(self) -> list[str]:
        return [f"#include {name}" for name in dict.fromkeys(_INCLUDE.findall(self._code))]

    def above(self, line: int) -> dict[str, Any]:
        """The attributes that a comment directly above this line gives."""
        first, said = self._above.get(line, (line, {}))
        return {**said, "first_line": first} if said else {}

    def beside(self, line: int) -> dict[str, Any]:
        """The attribute that a comment at the end of this line gives."""
        before, comment = self._beside.get(line, ("", ""))
        # Of the `//` lines that follow, one that starts further left is about the next line.
        own = re.split(rf"\n(?=[ \t]{{0,{max(len(before) - 1, 0)}}}//)", comment)[0]
        text = _paragraphs(own).get("doc", "").lstrip("< ")
        return {"comment": text} if text else {}

    def beside_member(self, name: str, line: int) -> dict[str, Any]:
        """Of several enum members on a line, a comment at its end is about the last."""
        before = self._beside.get(line, ("", ""))[0]
        return self.beside(line) if re.search(rf"\b{re.escape(name)}\b[^,]*,?\s*$", before) else {}

    def definition(self, name: str, line: int, end_line: int) -> dict[str, Any]:
        """A type as it is written, with the comments on its fields. One that a macro writes has no such text."""
        lines = self._text[line - 1 : end_line]
        if sum(map(len, lines)) > MAX_DEFINITION:
            return {}
        text = " ".join(_LEXEME.sub(_closed, "\n".join(lines)).split())
        return {"definition": text} if re.match(r"(?:\w+ )*(?:typedef|struct|union)\b", text) and name in text else {}

    def macros(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """The line and attributes of each that has a value, so not of an include guard."""
        line, reached = 1, 0
        for found in _DEFINE.finditer(self._code):
            line, reached = line + self._code.count("\n", reached, found.start()), found.start()
            if value := " ".join(found[3].replace("\\\n", " ").split()):
                end_line = line + found[0].count("\n")
                attributes = {"name": found[1], "end_line": end_line, "value": _shortened(value, MAX_VALUE)}
                attributes |= {"signature": found[2]} if found[2] else {}
                yield line, attributes | self.above(line) | self.beside(end_line)


def _paragraphs(comment: str) -> dict[str, str]:
    """The first as `doc`, and the others as `details`."""
    text = re.sub(r"(?m)^[ \t]*(?:/\*+!?|//+!?|\*+)", "", comment.removesuffix("*/").rstrip("*")).strip()
    first, *others = (" ".join(part.split()) for part in re.split(r"\n\s*\n", text, maxsplit=1))
    said = {"doc": first[:MAX_DOC], "details": _shortened(" ".join([first[MAX_DOC:], *others]).strip(), MAX_DOC)}
    return {key: part for key, part in said.items() if part}


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _closed(lexeme: re.Match[str]) -> str:
    """On one line, a `//` comment would take in all that follows it."""
    return f"/* {re.sub(r'(?m)^[ /]+', '', lexeme[0])} */" if lexeme[0].startswith("//") else lexeme[0]
