"""Text that is partly Python -> its top-level statements, each parsed or known to be broken."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, takewhile

from evaluators.python.source import Source, indent_of

MAX_BRACKETS = 200
"""As many as Python lets stand open."""

_DEFINITION = re.compile(r"^[ \t]*(?:async[ \t]+def|def|class)[ \t]+(\w+)[ \t]*[(:\[]", re.M)
_COMPOUND = re.compile(r"\s*(@\w|(async\s+def|def|class)\s+\w+\s*[(:\[]|(if|for|while|with|try)\b.*:\s*(#.*)?$)")
_CONTINUES = re.compile(r"\s*(#|$|[)\]}]|(else|elif|except|finally)\b.*:)")
_UNFINISHED = re.compile(r"never closed|triple-quoted|unexpected EOF")
_BRACKET = re.compile(
    r"""\"\"\"(?:\\.|(?!\"\"\").)*+(?:\"\"\")?|'''(?:\\.|(?!''').)*+(?:''')?"""
    r"""|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|#[^\n]*|\\\n|[][(){}\n]""",
    re.S,
)
_CODE = re.compile(
    r"\s*(?:@\w|(?:async|def|class|if|elif|else|for|while|with|try|except|return|yield|raise|import|from|assert|del)\b"
    r"|[\w.\[\], ]+?(?: ?[-+*/|&]?=|(?<! )\())"
)
_ELISION = re.compile(r"^([ \t]*)(?:…|\.\.\.[ \t]*[A-Za-z(\[]|//[ \t]*\.\.\.).*$", re.M)
_METHOD_OF_COMMENTS = re.compile(
    r"^(([ \t]+)(?:async[ \t]+)?def .*:[ \t]*\n\2[ \t]+)#.*$(?=(?:\n[ \t]*(?:#.*)?$)*+(?!\n\2[ \t]))", re.M
)


@dataclass(frozen=True)
class Piece:
    source: Source
    node: ast.stmt

    def at(self, indent: str | None = None) -> str:
        return self.source.text_of(self.node, indent)

    @property
    def indent(self) -> str:
        return self.source.indent(self.node)

    @property
    def closing_comments(self) -> str:
        """Those that are indented under it, after its last statement."""
        after = self.source.lines[self.source.end(self.node)[0] + 1 :]
        return "\n".join(takewhile(re.compile(rf"{self.indent}[ \t]+#|\s*$").match, after))


@dataclass(frozen=True)
class Broken:
    """Prose, or code that does not parse."""

    text: str
    error: SyntaxError

    def at(self, indent: str) -> str:
        return "\n".join(indent + line.removeprefix(self.indent) for line in self.text.split("\n"))

    @property
    def indent(self) -> str:
        return indent_of(self.text)

    @property
    def is_code(self) -> bool:
        return bool(_CODE.match(self.text[:200])) and not re.search(r"`|\w \w+[.?!]$", self.text.partition("\n")[0])

    @property
    def names(self) -> list[str]:
        """What it seems to define."""
        assigned = re.findall(r"\A\s*(\w+)\s*(?::[^=\n]+)?=[^=]", self.text)
        return _DEFINITION.findall(self.text) if _COMPOUND.match(self.text) else assigned


def pieces_of(text: str) -> list[Piece | Broken]:
    text = re.sub(r"\A([ \t]*\n)+", "", text)
    # Some tokenizers put a space before a reply.
    first, *others = [indent_of(line) for line in text.split("\n") if line.strip()] or [""]
    text = text[1:] if first.startswith(" ") and first not in others and first[1:] in others else text
    # Servers and people strip a reply, which takes the indentation of its first line and no other.
    for version in (text, *(indent + text for indent in ("    ", "  ", "\t", " " * 8, " "))):
        try:
            return [*_parse(version)]
        except SyntaxError:
            continue
    return _split(text.split("\n"))


def _parse(text: str) -> list[Piece]:
    first = next((line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")), "")
    if not indent_of(first):
        source = Source(text)
        return [Piece(source, node) for node in source.tree.body]
    source = Source(f"if 1:\n{text}")
    wrapper, *rest = source.tree.body
    assert isinstance(wrapper, ast.If)
    return [Piece(source, node) for node in (*wrapper.body, *rest)]


class _Joined:
    """Lines as brackets, strings and backslashes join them."""

    def __init__(self, lines: list[str]) -> None:
        self.text = "\n".join(lines) + "\n"
        self.starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def end(self, start: int, at_least: int) -> int:
        """The first line from `at_least` on that is outside all that opens from `start` on; 0 if there is none."""
        depth = 0
        for token in _BRACKET.finditer(self.text, self.starts[start]):
            depth += (token[0] in "([{") - (token[0] in ")]}")
            if token[0] == "\n" and depth <= 0 and token.end() >= self.starts[at_least]:
                return bisect_left(self.starts, token.end())
            if depth > MAX_BRACKETS:
                break
        return 0


def _split(lines: list[str]) -> list[Piece | Broken]:
    pieces: list[Piece | Broken] = []
    start, joined = 0, _Joined(lines)
    while start < len(lines):
        if not lines[start].strip() or lines[start].lstrip().startswith("#"):
            start += 1
        else:
            found, start = _statement(lines, start, joined)
            pieces += found
    return pieces


def _statement(lines: list[str], start: int, joined: _Joined) -> tuple[list[Piece] | list[Broken], int]:
    """The statement that starts on a line, and the line after it."""
    compound = bool(_COMPOUND.match(lines[start]))
    end = first_end = _next_statement(lines, start, start + 1) if compound else start + 1
    first_error = None
    while True:
        text = "\n".join(lines[start:end])
        try:
            return _parse(text), end
        except SyntaxError as error:
            first_error = first_error or error
            spelt_out = _METHOD_OF_COMMENTS.sub(r"\1...", _ELISION.sub(r"\1...", text))
            if spelt_out != text and text.lstrip().startswith(("class ", "@")):
                lines[start:end] = spelt_out.split("\n")
            elif _UNFINISHED.search(error.msg) and (closed := joined.end(start, end)) > end:
                end = _next_statement(lines, start, closed)
            elif end == first_end < len(lines) and "expected an indented" in error.msg and not compound:
                end = _next_statement(lines, start, end + 1)
            else:
                break
    assert first_error
    return [Broken("\n".join(lines[start:first_end]).rstrip(), first_error)], first_end


def _next_statement(lines: list[str], start: int, end: int) -> int:
    """The first line from `end` on that neither lies inside the statement at `start` nor carries it on."""
    depth = len(indent_of(lines[start]).expandtabs())
    decorating = lines[start].lstrip().startswith("@") and not _DEFINITION.search("\n".join(lines[start:end]))
    while end < len(lines):
        line = lines[end]
        if not (decorating or _CONTINUES.match(line) or len(indent_of(line).expandtabs()) > depth):
            break
        decorating = decorating and bool(line.strip()) and not _DEFINITION.match(line)
        end += 1
    return end
