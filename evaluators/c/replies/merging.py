"""The pieces of an answer -> the whole file. What the answer does not touch stays byte for byte."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from evaluators.c.replies.finding import Answer
from evaluators.c.source import Piece, pieces_of

_FEATURE = re.compile(r"_\w+_SOURCE(?:_EXTENDED)?|_(?:FILE_OFFSET|TIME)_BITS|__STDC_WANT_\w+|_REENTRANT")


def merge(original: str, present: str, answer: Answer) -> str:
    pieces = pieces_of(present)
    ending = present[sum(len(piece.text) for piece in pieces) :]
    pieces = _placed(_without_rewritten_helpers(pieces, pieces_of(original), answer), answer.pieces)
    return without_idle(original, "".join(piece.text for piece in pieces) + ending, answer.certain)


def _placed(pieces: Sequence[Piece], answered: Sequence[Piece]) -> list[Piece]:
    """Each takes the place of what it redefines. A new one goes before everything that follows it in the reply."""
    slots = [[piece] for piece in pieces]
    places = [
        [n for n, old in enumerate(pieces) if new.names & old.names or new.words == old.words] for new in answered
    ]
    for new, own in zip(answered, places, strict=True):
        for n in own:
            slots[n] = [_as(new, pieces[n])] if n == own[0] or new.words == pieces[n].words else []
    before: list[list[Piece]] = [[] for _ in range(len(pieces) + 1)]
    top = _after_includes(pieces)
    end = max((own[0] + 1 for own in places if own), default=len(pieces))
    for at, new in enumerate(answered):
        if new.directive == "include" and not places[at]:
            before[top].append(replace(new, text=new.text[_code_starts(new.text) :].strip() + "\n"))
        elif _selects_features(new) and not places[at]:
            before[0].insert(sum(map(_selects_features, before[0])), replace(new, text=f"{new.text.strip()}\n"))
        elif not places[at]:
            following = (own[0] for own in places[at:] if own and pieces[own[0]].directive != "include")
            before[min(following, default=end)].append(replace(new, text=f"\n{new.text.strip()}\n"))
    return [piece for added, slot in zip(before, [*slots, []], strict=True) for piece in (*added, *slot)]


def _selects_features(piece: Piece) -> bool:
    """A macro such as `_GNU_SOURCE`, which works only before the first system header."""
    return piece.kind == "directive" and bool(piece.names) and all(map(_FEATURE.fullmatch, piece.names))


def _after_includes(pieces: Sequence[Piece]) -> int:
    """The end of the includes that open a file, after its feature-test macros."""
    start = max(
        (n + 1 for n, piece in enumerate(takewhile(lambda p: p.directive, pieces)) if _selects_features(piece)),
        default=0,
    )
    passed = ("include", "endif") if start else ("include",)
    return next((n for n in range(start, len(pieces)) if pieces[n].directive not in passed), len(pieces))


def _without_rewritten_helpers(pieces: list[Piece], at_start: Sequence[Piece], answer: Answer) -> list[Piece]:
    """A revision's helpers go in its own order, unless an earlier helper that stays needs them where they are."""
    given, start_names = ({name for piece in some for name in piece.names} for some in (answer.pieces, at_start))
    if not given & start_names:
        return pieces
    known, repeated = ({piece.words for piece in some} for some in (at_start, answer.pieces))
    added = [piece for piece in pieces if not piece.names & start_names and piece.words not in known]
    rewritten = [piece for piece in added if piece.names & given or piece.words in repeated]
    wanted = {name for piece in answer.pieces for name in piece.mentions}
    staying = [piece for piece in added if piece not in rewritten and piece.names & wanted]
    needed = {name for piece in staying for name in piece.mentions}
    return [piece for piece in pieces if piece not in rewritten or piece.names & needed]


def _as(piece: Piece, old: Piece) -> Piece:
    """In the place of `old`, whose comment stays unless the reply has its own."""
    if piece.words == old.words:
        return old
    lead, code = old.text[: _code_starts(old.text)], piece.text.strip()
    has_comment = code.startswith(("/*", "//"))
    return replace(piece, text=f"{lead[: len(lead) - len(lead.lstrip())] if has_comment else lead}{code}\n")


def _code_starts(text: str) -> int:
    rest = text.lstrip()
    while rest.startswith(("/*", "//")):
        rest = rest.partition("*/" if rest[1] == "*" else "\n")[2].lstrip()
    return len(text) - len(rest)


def without_idle(original: str, text: str, kept: frozenset[str]) -> str:
    """A reply cannot say "delete this", and a static definition that it leaves unused would fail the strict build."""
    pieces = pieces_of(text)
    ending, kept = text[sum(len(piece.text) for piece in pieces) :], kept | _idle(pieces_of(original), frozenset())
    while idle := _idle(pieces, kept):
        pieces = [one for one in pieces if not {name.removesuffix("()") for name in one.names} & idle]
    return "".join(piece.text for piece in pieces) + ending


def _idle(pieces: Sequence[Piece], kept: frozenset[str]) -> set[str]:
    used = kept | {name for piece in pieces if piece.kind != "prototype" for name in piece.mentions}
    private = (piece for piece in pieces if piece.is_static and piece.kind in ("function", "declaration"))
    return {name for piece in private if not piece.names & used for name in piece.names}
