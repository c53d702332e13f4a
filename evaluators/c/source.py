"""C text as tokens and top-level pieces. It reads code that may not compile, so it needs no compiler."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

_COMMENT = r"/\*.*?(?:\*/|\Z)|//(?:\\\n|[^\n])*"
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.){1,8}'"""
_WORD = rf"{_QUOTED}|\w+|->|\+\+|--|<<=?|>>=?|&&|\|\||[-+*/%&|^!=<>]=|\S"
_TOKEN = re.compile(rf"(?P<comment>{_COMMENT})|(?P<directive>#(?:{_COMMENT}|{_QUOTED}|\\\n|[^\n])*+)|{_WORD}", re.S)
_NAME = re.compile(r"[A-Za-z_]\w*")
_NOT_NAMES = {"__attribute__", "_Alignas", "_Static_assert", "static_assert", "const", "if", "for", "while", "switch"}
_TAGS = ("struct", "union", "enum")

Kind = Literal["function", "prototype", "declaration", "directive", "unfinished"]


@dataclass(frozen=True)
class Piece:
    """A definition, declaration or directive."""

    kind: Kind
    text: str
    """With the blank lines and comments before it, and the rest of its last line."""
    words: tuple[str, ...]

    @cached_property
    def names(self) -> frozenset[str]:
        """What it defines. A tag is `struct NAME`, and a prototype `NAME()`."""
        if self.kind == "directive":
            return frozenset(self.words[2:3] if self.words[1:2] == ("define",) else ())
        if self.kind == "declaration":
            return frozenset(_declared(self.words))
        name = _function_name(self.words)
        return frozenset([f"{name}()" if self.kind == "prototype" else name] if name else [])

    @cached_property
    def mentions(self) -> frozenset[str]:
        tags = (f"{tag} {name}" for tag, name in zip(self.words, self.words[1:], strict=False) if tag in _TAGS)
        return frozenset([*self.words, *tags]) - self.names

    @property
    def directive(self) -> str:
        return "".join(self.words[1:2]) if self.kind == "directive" else ""

    @property
    def is_static(self) -> bool:
        return "static" in self.words[:8]


class _Tentative(Piece):
    """A variable that is declared ahead of its definition, as a function is by its prototype."""

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(f"{name}()" for name in _declared(self.words))


def decode(data: bytes) -> str:
    return re.sub("\r\n?", "\n", data.decode(errors="surrogateescape")).removeprefix("\ufeff")


def without_comments(text: str) -> str:
    return re.sub(rf"({_QUOTED})|{_COMMENT}", lambda found: found[1] or " ", text, flags=re.S)


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(_WORD, without_comments(text).replace("\\\n", "")))


def code_lines(text: str) -> list[tuple[str, ...]]:
    return [words for line in without_comments(text).split("\n") if (words := tuple(re.findall(_WORD, line)))]


def pieces_of(text: str) -> list[Piece]:
    """Their texts make up the whole, but for the comments and blank lines that end it."""
    pieces, words, start, depth, is_function = [], list[str](), 0, 0, False
    depths_at_if: list[int] = []
    for token in _TOKEN.finditer(text):
        if token["comment"] or token.start() < start:
            continue
        word, kind = token[0], None
        if token["directive"]:
            kind = None if words else "directive"
            words += (directive := words_of(word))
            # Each branch of a conditional may open the same bracket.
            if (name := "".join(directive[1:2])).startswith("if"):
                depths_at_if.append(depth)
            elif name.startswith("el") and depths_at_if:
                depth = depths_at_if[-1]
            elif name == "endif":
                del depths_at_if[-1:]
        else:
            if word == "{" and not depth:
                is_function = words[-1:] == [")"] and "=" not in words and bool(_function_name(words))
            depth += (word in ("{", "(", "[")) - (word in ("}", ")", "]"))
            words.append(word)
            kind = _kind(words, is_function) if depth <= 0 else None
        if kind:
            rest = re.compile(rf"[ \t;]*(?:{_COMMENT})?[ \t]*(?:\n|\Z)|", re.S).match(text, token.end())
            end = rest.end() if rest and rest[0].count("\n") <= 1 else token.end()
            pieces.append(Piece(kind, text[start:end], tuple(words)))  # type: ignore[arg-type]
            words, start, depth, is_function = [], end, 0, False
    pieces = _with_tentative(pieces)
    return [*pieces, Piece("unfinished", text[start:], tuple(words))] if words else pieces


def _with_tentative(pieces: Sequence[Piece]) -> list[Piece]:
    marked, defined = [], set[str]()
    for piece in reversed(pieces):
        is_bare = piece.kind == "declaration" and not {"=", "{"} & set(piece.words)
        is_ahead = is_bare and piece.names and piece.names <= defined
        marked.append(_Tentative("prototype", piece.text, piece.words) if is_ahead else piece)
        if piece.kind == "declaration" and "=" in piece.words:
            defined |= piece.names
    return marked[::-1]


def _kind(words: Sequence[str], is_function: bool) -> str | None:
    if words[-1] == "}" and is_function:
        return "function"
    if words[-1] != ";":
        return None
    is_plain = not {"=", "{", "typedef"} & set(words) and words[-2:-1] == [")"]
    name = _function_name(words) if is_plain else ""
    is_call = bool(name) and words[0] == name
    return "prototype" if name and not is_call and words[words.index(name) + 1] == "(" else "declaration"


def _outer(words: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The words outside all brackets, opening brackets included."""
    depth = 0
    for at, word in enumerate(words):
        if not depth:
            yield at, word
        depth += (word in ("{", "(", "[")) - (word in ("}", ")", "]"))


def _function_name(words: Sequence[str]) -> str:
    name = ""
    for at, word in _outer(words):
        if word in ("{", "="):
            break
        if word == "(" and at:
            inner = next((one for one in words[at + 1 : at + 9] if one not in ("*", "const")), "")
            found = inner if words[at + 1 : at + 2] in (["*"], ("*",)) else words[at - 1]
            name = found if _NAME.fullmatch(found) and found not in _NOT_NAMES else name
    return name


def _declared(words: Sequence[str]) -> Iterator[str]:
    is_value, function = False, _function_name(words)
    for at, word in _outer(words):
        before = words[at - 1] if at else ""
        is_value = word == "=" or (is_value and word != ",")
        if word == "{" and not is_value:
            if at > 1 and words[at - 2] in _TAGS:
                yield f"{words[at - 2]} {before}"
            if "enum" in words[max(at - 2, 0) : at]:
                inside = words[at + 1 : next((n for n in range(at, len(words)) if words[n] == "}"), at)]
                starts = (n for n, _ in _outer(inside) if n == 0 or inside[n - 1] == ",")
                yield from (inside[n] for n in starts if "(" not in inside[n + 1 : n + 2])
        elif word in ("=", ";", ",", "[") and at > 1 and (word == "=" or not is_value):
            if _NAME.fullmatch(before) and words[at - 2] not in (*_TAGS, "=") and words[0] != "return":
                yield before
        elif word == "(" and at > 1 and not is_value and function:
            yield function
