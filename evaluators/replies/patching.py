"""An edit and a text -> the edited text.

Every line that an edit quotes must be there, word for word. Only indentation and blank lines may differ.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from evaluators.replies.formats import Edit, Form, Hunk, Row

_ELLIPSIS = re.compile(r"\s*(?:#|//|/\*)?\s*(?:\.\.\.|…)(?:[\w ()]*(?:\.\.\.|…)?)\s*(?:\*/)?")
_SHOWN_BESIDE = 3
"""Lines that a prompt may show with the task's symbols, such as that of their class."""


class Misfit(Exception):
    """An edit does not fit. The message is for the model."""


class Ambiguous(Misfit):
    """It fits in several places."""


@dataclass(frozen=True)
class _Place:
    start: int
    end: int
    new: list[str]


@dataclass(frozen=True)
class Trust:
    """What a reply has shown that it gets right, in a hunk for the task's symbols."""

    indentation: bool = False
    numbers: bool = False


def trust_in(edits: Sequence[Edit], text: str, target_lines: Collection[int]) -> Trust:
    lines, indentation, numbers = text.split("\n"), False, False
    for hunk in (hunk for edit in edits for hunk in edit.hunks):
        old, at = hunk.old, hunk.line
        starts = {
            n - offset
            for offset, line in enumerate(old)
            for n in target_lines
            if line.strip() and [line] == lines[n : n + 1]
        }
        exact = [n for n in starts if n >= 0 and lines[n : n + len(old)] == old]
        indentation |= bool(exact)
        numbers |= at is not None and (at in exact if old else at in target_lines or at - 1 in target_lines)
    return Trust(indentation, numbers)


def patched(text: str, edit: Edit, target_lines: Collection[int] = (), trust: Trust | None = None) -> str:
    """A model may have seen only the task's symbols. So of several places, one within `target_lines` is meant."""
    if edit.problem:
        raise Misfit(edit.problem)
    misfits, trust = [], trust or Trust()
    for hunks in (edit.hunks, *edit.other_readings, tuple(part for hunk in edit.hunks for part in _at_dots(hunk))):
        try:
            file = _File(text, target_lines, edit.form, trust).apply(hunks, prefer_target=edit.form != "patch")
            if edit.form == "patch" and target_lines and not file.changed_target:
                file = _File(text, target_lines, edit.form, trust).apply(hunks, prefer_target=True)
            return file.text
        except Ambiguous:
            raise
        except Misfit as misfit:
            misfits.append(misfit)
    raise misfits[0]


def is_made(text: str, hunk: Hunk) -> bool:
    """Whether the text already reads as the hunk would leave it."""
    return bool(_places(text.split("\n"), tuple((" ", line) for line in hunk.new)))


class _File:
    def __init__(self, text: str, target_lines: Collection[int], form: Form, trust: Trust) -> None:
        self.lines, self.form = text.removesuffix("\n").split("\n") if text else [], form
        self.original, self.trust = tuple(self.lines), trust
        self.shown = len(target_lines) + _SHOWN_BESIDE if target_lines else 0
        """How many lines a model has counted if it saw only the task's symbols."""
        self.final_newline = text.endswith("\n") or not text
        self.in_target = [n in target_lines for n in range(len(self.lines))]
        self.changed_target = False
        self.cursor = 0
        """Where the last hunk ended."""
        self.growth = 0

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n" * (self.final_newline and bool(self.lines))

    def apply(self, hunks: Sequence[Hunk], *, prefer_target: bool) -> _File:
        for hunk in hunks:
            place = self._find(hunk, prefer_target) if hunk.old else self._insertion(hunk)
            if place.end == len(self.lines) and hunk.final_newline is not None:
                self.final_newline = hunk.final_newline
            is_in_target = self._is_in_target(place)
            self.lines[place.start : place.end] = place.new
            self.in_target[place.start : place.end] = [is_in_target] * len(place.new)
            self.changed_target |= is_in_target
            self.cursor = place.start + len(place.new)
            self.growth += self.cursor - place.end
        return self

    def _insertion(self, hunk: Hunk) -> _Place:
        """Of a hunk that quotes no line."""
        at: int | None = len(self.lines) if self.form != "diff" or not self.lines else None
        if hunk.line is not None and self.lines:
            is_in_a_body = _indent(next(filter(str.strip, hunk.new), ""))
            at = None if is_in_a_body and self._doubts_number(hunk) else hunk.line + self.growth
        elif hunk.headings and not hunk.at_end:
            at = None if (heading := self._heading(hunk)) is None else heading + 1
        if at is None or not 0 <= at <= len(self.lines):
            raise Misfit(f"Nothing says where these lines go:\n{_shown(hunk.new)}")
        return _Place(at, at, hunk.new)

    def _find(self, hunk: Hunk, prefer_target: bool) -> _Place:
        places, heading = _places(self.lines, hunk.rows), self._heading(hunk)
        number = None if hunk.line is None or self._doubts_number(hunk) else hunk.line + self.growth
        is_under = _under(self.lines, hunk)
        if not any(place.start == number for place in places):
            places = self._where_meant(hunk, places, prefer_target)
        if heading is not None and self.form == "patch":
            places = [place for place in places if place.end > heading] or _places(self.lines, hunk.rows, heading)
        if not places:
            raise Misfit(_why_not(self.lines, hunk))
        target = (line for line, is_in_target in zip(self.lines, self.in_target, strict=True) if is_in_target)
        if self.form == "patch" and heading is not None:
            prefer_target &= len(hunk.headings) == 1 and any(hunk.headings[0] in line for line in target)
        hints: list[Callable[[_Place], bool]] = [
            lambda place: place.start == number,
            lambda place: (hunk.at_end or hunk.final_newline is not None) and place.end == len(self.lines),
            lambda place: heading is not None and place.end > heading,
            lambda place: self.form != "patch" and is_under(place.start, place.end),
            lambda place: place.start >= self.cursor,
            lambda place: prefer_target and self._is_in_target(place),
            lambda place: hunk.line is not None and place.start == hunk.line + self.growth,
        ]
        for hint in hints:
            places = list(filter(hint, places)) or places
        # An envelope's own rule is that the first place after the last hunk is meant.
        if len(places) > 1 and not (self.form == "patch" and places[0].start >= self.cursor):
            raise Ambiguous(f"These lines stand in {len(places)} places:\n{_shown(hunk.old)}")
        return places[0]

    def _doubts_number(self, hunk: Hunk) -> bool:
        """Whether its own heading belies it or, without one, it may be counted from the task's symbols."""
        if hunk.line is None or self.trust.numbers:
            return False
        is_under = _under(self.original, hunk)
        if is_under(0, len(self.original)):
            return not is_under(hunk.line, hunk.line + max(len(hunk.old), 1))
        fits = not hunk.old or any(map(self._is_in_target, _places(self.lines, hunk.rows, any_indent=True)))
        return hunk.line < self.shown and fits

    def _where_meant(self, hunk: Hunk, places: list[_Place], prefer_target: bool) -> list[_Place]:
        """Its heading, then the task's symbols, count for more than the indentation of the lines that it quotes."""
        is_under, moved = _under(self.lines, hunk), _places(self.lines, hunk.rows, any_indent=True)
        if headed := [place for place in moved if is_under(place.start, place.end)]:
            moved = headed
            places = places if any(is_under(place.start, place.end) for place in places) else headed
        if prefer_target and not self.trust.indentation and not any(map(self._is_in_target, places)):
            return list(filter(self._is_in_target, moved)) or places
        return places

    def _heading(self, hunk: Hunk) -> int | None:
        """The line of the last heading that is found, each after the one before."""
        found = None
        for heading in hunk.headings:
            start = self.cursor if found is None else found + 1
            order = [*range(start, len(self.lines)), *range(start * (found is None))]
            within = re.compile(rf"(?<!\w){re.escape(heading)}(?!\w)").search
            same = [n for n in order if self.lines[n].strip() == heading]
            found = next(iter(same or (n for n in order if within(self.lines[n]))), found)
        return found

    def _is_in_target(self, place: _Place) -> bool:
        return any(self.in_target[place.start : max(place.end, place.start + 1)])


def _under(lines: Sequence[str], hunk: Hunk) -> Callable[[int, int], bool]:
    """Whether a range of lines touches a definition that the hunk's last heading names."""
    spans = []
    if hunk.headings:
        names = re.compile(rf"(?<!\w){re.escape(hunk.headings[-1])}(?!\w)").search
        same = [n for n, line in enumerate(lines) if line.strip() == hunk.headings[-1]]
        for n in same or [n for n, line in enumerate(lines) if names(line)]:
            ends = re.compile(rf"[ \t]{{0,{len(_indent(lines[n]))}}}[A-Za-z_](?!\w*:\s*$)").match
            spans.append((n, next((end for end in range(n + 1, len(lines)) if ends(lines[end])), len(lines))))
    return lambda start, end: any(first < end and start <= last for first, last in spans)


def _places(lines: Sequence[str], rows: Sequence[Row], first: int = 0, *, any_indent: bool = False) -> list[_Place]:
    """Those that match exactly or, if none does, those that match best. With `any_indent`, all that match."""
    old, new = [line for mark, line in rows if mark != "+"], [line for mark, line in rows if mark != "-"]
    starts = (n for n in range(first, len(lines)) if old and lines[n] == old[0])
    exact = [_Place(n, n + len(old), new) for n in starts if lines[n : n + len(old)] == old]
    if exact and not any_indent:
        return exact
    filled = [n for n in range(first, len(lines)) if lines[n].strip()]
    words, wanted = [lines[n].strip() for n in filled], [line.strip() for line in old if line.strip()]
    starts = (n for n, line in enumerate(words) if wanted and line == wanted[0])
    matches = [filled[n : n + len(wanted)] for n in starts if words[n : n + len(wanted)] == wanted]
    indents = [_indent(line) for line in old if line.strip()]
    level = [match for match in matches if not any_indent and [_indent(lines[n]) for n in match] == indents]
    return [place for match in level or matches if (place := _fitted(lines, rows, match))]


def _fitted(lines: Sequence[str], rows: Sequence[Row], match: Sequence[int]) -> _Place | None:
    """`match` holds the file's line for each line of the hunk's old text that is not blank."""
    quoted = [(mark, line) for mark, line in rows if mark != "+" and line.strip()]
    pairs = [(mark, _indent(line), _indent(lines[n])) for (mark, line), n in zip(quoted, match, strict=True)]
    added = _reindented([line for mark, line in rows if mark == "+"], pairs)
    if added is None:
        return None
    start = match[0]
    for mark, line in rows[: rows.index(quoted[0])]:
        start -= mark != "+" and not line.strip() and start > 0 and not lines[start - 1].strip()
    at, new, additions, matched, last_mark = start, list[str](), iter(added), iter(match), " "
    for mark, line in rows:
        if mark == "+":
            new.append(next(additions))
            continue
        is_there = at < len(lines) and not lines[at].strip()
        end = next(matched) + 1 if line.strip() else at + is_there
        # A blank line that the hunk skips stays, unless lines are removed on both sides of it.
        new += lines[at:end] if mark == " " else lines[at : max(at, end - 1)] if last_mark == " " else []
        at, last_mark = end, mark
    return _Place(start, at, new)


def _reindented(added: list[str], pairs: Sequence[tuple[str, str, str]]) -> list[str] | None:
    """Move the added lines as the quoted ones must be moved. `pairs` hold a mark, and the hunk's and file's indent."""
    indents = [_indent(line) for line in added if line.strip()]
    removed = [(own, real) for mark, own, real in pairs if mark == "-"]
    guides = removed or [(own, real) for _, own, real in pairs]
    own, real = guides[0]
    if not indents or all(a == b for a, b in guides) or (removed and own != real == indents[0]):
        return added
    if not removed and all(b in (a, f" {a}") for a, b in guides) and len(indents[0]) % 2 == 0:
        return added  # The kept lines only lack the space that marks them.
    less, more = (own.removesuffix(real), "") if own.endswith(real) else ("", real.removesuffix(own))
    moved = {one: more + one.removeprefix(less) for one in (*indents, *dict(guides)) if one.startswith(less)}
    if any(moved.get(a) != b for a, b in guides):
        moved = {a: b for _, a, b in pairs} | dict(removed)  # Such as tabs for spaces.
    if not moved.keys() >= set(indents):
        return None
    return [moved[_indent(line)] + line.lstrip(" \t") if line.strip() else line for line in added]


def _at_dots(hunk: Hunk) -> Iterator[Hunk]:
    """A kept line of dots may stand for lines that the hunk skips."""
    dots = [n for n, (mark, line) in enumerate(hunk.rows) if mark == " " and _ELLIPSIS.fullmatch(line)]
    for start, end in zip([-1, *dots], [*dots, len(hunk.rows)], strict=True):
        if (part := replace(hunk, rows=hunk.rows[start + 1 : end], line=None) if dots else hunk).rows:
            yield part


def _why_not(lines: Sequence[str], hunk: Hunk) -> str:
    present = {line.strip() for line in lines}
    if missing := [line for line in hunk.old if line.strip() and line.strip() not in present]:
        return f"It has no line `{missing[0].strip()[:200]}`."
    where = f" under `{hunk.headings[-1][:200]}`" if hunk.headings else ""
    return f"These lines do not stand together in it{where}, with this indentation:\n{_shown(hunk.old)}"


def _shown(lines: Sequence[str]) -> str:
    return "\n".join(line[:200] for line in lines[:6]) + "\n..." * (len(lines) > 6)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
