"""Where in a reply the code is, and which of it is the answer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from engine.api import Brief, InfrastructureError
from evaluators.c.replies.excerpts import demonstrations, is_abridged, without_ellipses, without_excerpts
from evaluators.c.source import Piece, decode, pieces_of, without_comments
from evaluators.replies import left_out
from evaluators.replies.asides import asks_for_whole, is_example, with_leads
from evaluators.replies.fences import Fenced, split_at_fences

MAX_PIECES = 3000
"""That differ from each other and from the file's own. Each is compared with every other."""

_CODE = ("", "c", "h", "cpp", "c++", "c17", "c23", "c11", "c99", "code", "text", "plaintext")
_DIRECTIVES = ("include", "define", "undef", "pragma", "if", "ifdef", "ifndef", "line")
_CODE_LINE = re.compile(
    rf"^\s*#(?:[a-z]| (?:{'|'.join(_DIRECTIVES)}|elif|else|endif|error)\b)|[;{{}}(),=\\]\s*$"
    r"|^\s*(?:static|void|int|bool|enum|struct|const)\b[\w *]*$"
)
_ELIDED = re.compile(r"\.\.\.|unchanged|same as|as before|existing", re.I)


@dataclass
class Answer:
    pieces: list[Piece] = field(default_factory=list)
    certain: frozenset[str] = frozenset()
    """The names that stay even if nothing uses them: those from the block that has the last word."""
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    error: str = ""
    failure: str = ""

    @property
    def code(self) -> str:
        return "".join(piece.text if piece.text.endswith("\n") else f"{piece.text}\n" for piece in self.pieces).strip()


def find_answer(brief: Brief, present: str, text: str, old: Sequence[str]) -> Answer:
    """Of several versions of a definition the last counts, unless it only quotes the present one or an `old` one."""
    blocks, how, unread = _blocks(brief, present, text, bare_body=not old)
    own, answer = pieces_of(present), Answer(notes=[how], left_out=unread)
    quoted, foreign, targets = {piece.words for piece in own}, _defined_elsewhere(brief), set(brief.symbols)
    passed_over = {piece.words for piece in _grouped(own) if isinstance(piece, _Group)}
    passed_over |= {piece.words for version in old for piece in _grouped(pieces_of(version))}
    blocks = [[piece for piece in block if piece.words not in passed_over] for block in blocks]
    if (count := len({piece.words for block in blocks for piece in block} - quoted)) > MAX_PIECES:
        raise InfrastructureError(f"the reply has {count:,} new definitions, and Graphlift merges {MAX_PIECES:,}")
    reasons: dict[Piece, str] = {}
    demos = demonstrations(blocks, _examples(text) if how.startswith("fenced") else set(), own, targets)
    for number, (block, meant) in enumerate(zip(blocks, without_excerpts(blocks, own, targets), strict=True)):
        usable = [piece for piece in meant if _is_usable(piece, foreign) and (number, piece) not in demos]
        reasons |= dict.fromkeys(block, "It is an excerpt or an outline")
        reasons |= dict.fromkeys(meant, "It is an example, a placeholder, or another file's")
        reasons |= dict.fromkeys(usable, "Another version counts")
        if len(usable) < len(block) and "parts_left_out" not in answer.notes:
            answer.notes.append("parts_left_out")
        is_whole = any(piece.names & targets and piece.words not in quoted for piece in usable)
        if is_whole:
            answer.certain = frozenset(name for piece in usable for name in piece.names)
        answer.pieces = _revised(answer.pieces, usable, quoted, is_whole=is_whole)
    answer.pieces = _after_their_helpers(answer.pieces, targets)
    known = {name for piece in own for name in piece.names} | targets
    if not old and not any(piece.names & known for piece in answer.pieces if piece.kind != "prototype"):
        reasons |= dict.fromkeys(answer.pieces, "The reply defines nothing that was asked for")
        answer.pieces, answer.notes = [], []
    for piece in [piece for piece in answer.pieces if piece.kind == "unfinished"]:
        if piece.names & known or any(piece.names & other.mentions for other in answer.pieces):
            answer.error = f"{' '.join(piece.names)} is not closed: a bracket is missing, or the reply ends inside it"
        else:
            answer.pieces.remove(piece)
            reasons[piece] = "It is not closed"
    for piece in [piece for piece in answer.pieces if piece.words not in quoted and is_abridged(piece, own)]:
        if old:
            answer.pieces.remove(piece)
            reasons[piece] = "It is an excerpt or an outline"
        else:
            answer.error, answer.failure = asks_for_whole(" ".join(piece.names)), "edit_failed"
    taken = quoted | {piece.words for piece in answer.pieces}
    answer.left_out += [left_out(why, piece.text) for piece, why in reasons.items() if piece.words not in taken]
    return answer


def _revised(
    earlier: list[Piece], block: Sequence[Piece], quoted: set[tuple[str, ...]], *, is_whole: bool
) -> list[Piece]:
    """A block with a new version of the target brings its own order. Any other only corrects what came before."""
    chosen, own = list(earlier), list[Piece]()
    for piece in block:
        # Within one block a macro may be defined anew on purpose.
        among = chosen if piece.directive else [*chosen, *own]
        rivals = [one for one in among if one.names & piece.names or one.words == piece.words]
        if rivals and (piece.words in quoted or any(_starts_alike(piece, one) for one in rivals)):
            continue
        place = next((n for n, one in enumerate(chosen) if one in rivals), None)
        chosen, own = ([one for one in some if one not in rivals] for some in (chosen, own))
        if place is None or is_whole:
            own.append(piece)
        else:
            chosen.insert(place, piece)
    return [*chosen, *own]


def _after_their_helpers(pieces: Sequence[Piece], targets: set[str]) -> list[Piece]:
    """A reply does not say where in the file its pieces go, so a helper may follow the target that uses it."""

    later, early = set[str](), set()
    for at, piece in reversed(list(enumerate(pieces))):
        if piece.names & targets and piece.mentions & later and not piece.is_static:
            early.add(at)
        later |= piece.names - targets
    return [piece for at, piece in sorted(enumerate(pieces), key=lambda pair: pair[0] in early)]


def _starts_alike(cut: Piece, whole: Piece) -> bool:
    """A model that repeats itself until its tokens end has still answered."""
    return cut.kind == "unfinished" and whole.words[: len(cut.words) - 1] == cut.words[:-1]


def code_of(text: str) -> str:
    """What is fenced or, if nothing is, all that is not prose."""
    fenced = [found.text for found in split_at_fences(text) if isinstance(found, Fenced)]
    return without_ellipses("\n".join(fenced or _without_prose(text)))


def _blocks(brief: Brief, present: str, text: str, *, bare_body: bool) -> tuple[list[list[Piece]], str, list[str]]:
    """The blocks, how they were found, and what code there is outside them."""

    def defines_a_target(blocks: Sequence[list[Piece]]) -> bool:
        return any(piece.names & set(brief.symbols) for block in blocks for piece in block)

    sections = split_at_fences(text)
    fenced = [found for found in sections if isinstance(found, Fenced)]
    code = [found.text.rstrip() for found in fenced if found.language in _CODE]
    blocks = [_grouped(pieces_of(without_ellipses(one))) for one in code]
    if not defines_a_target(blocks):
        kept = list(_without_prose(text))
        if defines_a_target(loose := [_grouped(pieces_of("\n".join(kept)))]):
            lost = set(without_comments(text).split("\n")) - set(kept)
            lines = (line for line in without_comments(text).split("\n") if line in lost and re.search("[;{}]", line))
            return loose, "unfenced", [left_out("It was taken for prose", line) for line in lines]
    unread = [left_out(f"It is marked as {one.language}", one.text) for one in fenced if one.language not in _CODE]
    outside = ("\n".join(_without_prose(one)) for one in sections if isinstance(one, str))
    unread += [
        left_out("It stands outside the fences", one) for one in outside if re.search(r"[;}]\s*$|^#\w", one, re.M)
    ]
    is_body = bare_body and code and not defines_a_target(blocks)
    if is_body and all(one.kind != "function" for one in blocks[-1]) and (whole := _signed(brief, present, code[-1])):
        return [*blocks[:-1], pieces_of(whole)], "fenced, bare_body", unread
    return blocks, "fenced", unread


def _examples(text: str) -> set[int]:
    code = (pair for pair in with_leads(split_at_fences(text)) if pair[0].language in _CODE)
    return {number for number, (block, lead) in enumerate(code) if is_example(lead, block.text)}


def _without_prose(text: str) -> Iterator[str]:
    depth, is_continued, is_open, lines = 0, False, False, without_comments(text).split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_code = _CODE_LINE.search(line) and (is_open or not _is_sentence(line, following))
        is_return_type = re.fullmatch(r"\s*\w+(?: \w+){0,2}[ *]*", line) and re.match(r"\s*\w+ ?\(", following)
        if depth > 0 or is_continued or is_return_type or (is_code and "`" not in line):
            code = re.sub(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)'""", "", line)
            depth += code.count("{") - code.count("}")
            is_continued = line.endswith("\\") or (bool(line.strip()) and line.rstrip()[-1] in "=|&+?")
            is_open = code.rstrip().endswith((",", "("))
            yield line


def _is_sentence(line: str, following: str) -> bool:
    """Words may end as code does: `Sure,` or `This is the fix (see below)`."""
    words = re.match(r"\s*(?:[-*>]+ |\d+[.)] )?\**(?:OK|[A-Z][a-z'\u2019]*)[ ,!:*]", line)
    goes_on = line.count("(") > line.count(")") or following.lstrip().startswith("{")
    is_declaration = re.fullmatch(r"\s*\w+(?: const)?[ *]+(?:\w+ ?(?:[=\[(,].*)?;|\w+ ?[=\[(].*[,=])\s*", line)
    return bool(words) and line.rstrip()[-1] in ",;)" and not (goes_on or is_declaration or "{" in line)


def _signed(brief: Brief, present: str, body: str) -> str:
    """If a block is the body of the one function asked for, the whole function."""
    functions = [piece for piece in pieces_of(present) if piece.kind == "function" and piece.names & {*brief.symbols}]
    if len(functions) != 1 or not re.search(r"\breturn\b", without_comments(body)):
        return ""
    signature = without_comments(functions[0].text).partition("{")[0].strip()
    return f"{signature}\n{body}" if body.lstrip().startswith("{") else f"{signature}\n{{\n{body}\n}}"


def _grouped(pieces: Sequence[Piece]) -> list[Piece]:
    """From `#if` to `#endif` is one piece, since its branches may define the same names."""
    grouped, inside, depth = [], list[Piece](), 0
    for piece in pieces:
        depth += piece.directive.startswith("if") - (piece.directive == "endif" and depth > 0)
        if not depth and not inside:
            grouped.append(piece)
            continue
        inside.append(piece)
        if not depth:
            grouped.append(_Group("directive", "".join(one.text for one in inside), sum((p.words for p in inside), ())))
            inside = []
    return [*grouped, *inside]


class _Group(Piece):
    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for piece in pieces_of(self.text) for name in piece.names)


def _is_usable(piece: Piece, foreign: set[str]) -> bool:
    """Not a test, an example, an outline of code that stays, or a restatement of another file."""
    if piece.kind == "directive" and not piece.names:
        return piece.directive in _DIRECTIVES
    if piece.kind == "function" and piece.words[piece.words.index("{") :] in (("{", "}"), ("{", ".", ".", ".", "}")):
        return not _ELIDED.search(piece.text.partition("{")[2])
    if not piece.names:  # What a macro may be defining.
        return piece.words[0] in ("_Static_assert", "static_assert", "enum", "static") or piece.words[0].isupper()
    is_own = piece.is_static or isinstance(piece, _Group)
    return is_own or not piece.names <= foreign


def _defined_elsewhere(brief: Brief) -> set[str]:
    names = {"main"}
    for path, data in brief.files.items():
        if path != brief.file and path.endswith((".c", ".h")):
            pieces = pieces_of(decode(data))
            shared = (one for one in pieces if path.endswith(".h") or (one.kind == "function" and not one.is_static))
            names |= {name for piece in shared for name in piece.names}
    return names - set(brief.symbols)
