"""The prose of a reply: reasoning to leave out, fences that mark code, and diffs."""

from __future__ import annotations

import re
from dataclasses import dataclass

MAX_REPLY_CHARACTERS = 1_000_000

_TAGS = r"(?:think|thinking|thought|reasoning)"
# A tag inside a line with a quote before it is taken for part of a string in the code.
_REASONING_ENDS = re.compile(rf"""^[^\n"']*</{_TAGS}>|</{_TAGS}>[ \t]*(?:$|(?=```))""", re.I | re.M)
_REASONING_OPENS = re.compile(rf"^[ \t]*<{_TAGS}>", re.I | re.M)
_OPENING = re.compile(r"(?P<indent>[ \t]*)(?P<fence>```+|~~~+)[ \t]*(?P<language>[\w+#-]*)[^`]*")
_OPENING_AFTER_PROSE = re.compile(
    r"[^`]*[^`\s](?P<indent>)[ \t]*(?P<fence>```+)(?P<language>[A-Za-z][\w+#-]*|(?<=: ```))\s*"
)


@dataclass(frozen=True)
class Fenced:
    text: str
    language: str
    closed: bool


def answer_of(reply: str) -> str:
    """What is left of a reply without its reasoning. Some servers drop the opening tag, so none is needed."""
    text = re.sub(r"\r\n?", "\n", reply).removeprefix("\ufeff")
    ends = [match.end() for match in _REASONING_ENDS.finditer(text)]
    text = text[max(ends, default=0) :]
    return _REASONING_OPENS.split(text, maxsplit=1)[0]


def notes_on(reply: str, answer: str) -> list[str]:
    """What `answer_of` did, for `Candidate.found`. One character fewer may be a byte order mark."""
    return ["reasoning_removed"] if len(answer) < len(reply.replace("\r\n", "\n")) - 1 else []


def fenced_blocks(text: str) -> list[Fenced]:
    blocks = []
    lines = iter(text.split("\n"))
    for line in lines:
        opening = _OPENING.fullmatch(line) or ("```" in line and _OPENING_AFTER_PROSE.fullmatch(line))
        if not opening:
            continue
        fence, body, closed, quote = opening["fence"], [], False, ""
        for line in lines:
            at_margin = line.removeprefix(opening["indent"]).rstrip() == fence
            # A docstring may hold a fence of its own, which is then indented with it.
            if line.rstrip().endswith(fence) and (at_margin or not quote):
                body.append(line.rstrip().rstrip(fence[0]))
                closed = True
                break
            body.append(line)
            quote = _open_quote(line, quote)
        if all(line.startswith(opening["indent"]) for line in body if line.strip()):
            body = [line.removeprefix(opening["indent"]) for line in body]
        blocks.append(Fenced("\n".join(body).rstrip(), opening["language"].lower(), closed))
    return blocks


def _open_quote(line: str, quote: str) -> str:
    for mark in re.findall(r"\"\"\"|'''", line):
        quote = "" if mark == quote else quote or mark
    return quote


def is_diff(found: Fenced) -> bool:
    return found.language in ("diff", "patch") or bool(re.search(r"^@@ .*@@", found.text, re.M))


def patched(text: str, diff: str) -> str | None:
    """Apply each hunk where its old lines stand exactly once. Models do not count lines, so numbers are ignored."""
    lines = text.split("\n")
    for hunk in re.split(r"^(?:@@|--- |\+\+\+ |diff |index ).*\n?", diff, flags=re.M):
        rows = hunk.strip("\n").split("\n")
        if not any(row.startswith(("+", "-")) for row in rows):
            continue
        old = [row[1:].strip() for row in rows if not row.startswith("+")]
        stripped = [line.strip() for line in lines]
        places = [n for n in range(len(lines)) if old and stripped[n : n + len(old)] == old]
        if len(places) != 1:
            return None
        kept, new, shift = iter(lines[places[0] :]), [], ("", "")
        for row in rows:
            if row.startswith("+"):
                new.append(shift[1] + row[1:].removeprefix(shift[0]))
                continue
            line = next(kept)
            if row.startswith("-"):
                shift = (_indent(row[1:]), _indent(line)) if line.strip() else shift
            else:
                new.append(line)
        lines[places[0] : places[0] + len(old)] = new
    return "\n".join(lines)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
