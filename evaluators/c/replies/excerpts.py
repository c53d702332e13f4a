"""Code in a reply that only explains the answer: statements, quoted locals, outlines, and demonstrations."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from evaluators.c.source import Piece, pieces_of
from evaluators.replies.asides import says_lines_are_skipped, skips_lines_of

_DOTS = r"(?:\.\.\.|…)(?:[ \w]{1,80}(?:\.\.\.|…))?"
_ELLIPSIS_LINE = re.compile(rf"^[ \t]*{_DOTS}[ \t]*(?=$|/[/*])", re.M)
_ELLIPSIS_COMMENT = re.compile(rf"/\*\s*{_DOTS}\s*\*/|//[ \t]*{_DOTS}[ \t]*$", re.M)
_ELLIPSIS_WORDS = re.compile(r"[{;,] (?:\. \. \.|…) (?!\))")
_STATEMENT = re.compile(
    r"(?:if|else|for|while|do|switch|case|default|return|goto|break|continue) |[^\w#] |\+\+|--"
    r"|\w+ (?:->|\+\+|--|[.\[:]|\S{0,2}=) "
)
_DECLARATION = re.compile(r"[A-Za-z_]\w* (?:\* )*[A-Za-z_]")


def without_ellipses(code: str) -> str:
    """Between definitions, dots stand for those that stay. Within one they leave it incomplete, and are kept."""

    kept, start = [], 0
    for dots in _ELLIPSIS_LINE.finditer(code):
        since = code[start : dots.start()]
        before = pieces_of(_ELLIPSIS_LINE.sub("", since))
        if not before or before[-1].kind != "unfinished":
            kept.append(since)
            start = dots.end()
    return "".join(kept) + code[start:]


def without_excerpts(
    blocks: Sequence[Sequence[Piece]], present: Sequence[Piece], targets: set[str]
) -> Iterator[list[Piece]]:
    answered, at_hand = [piece for block in blocks for piece in block], {piece.words for piece in present}
    in_file = {name for piece in present for name in piece.names}
    written_out = {name for one in answered if not _is_outline(one) and one.words not in at_hand for name in one.names}
    users = [one for one in (*answered, *present) if one.kind in ("function", "directive") or one.is_static]
    used = {name for piece in users for name in piece.mentions}
    local = {name for piece in answered if piece.kind == "function" for name in _locals(piece)}

    def is_excerpt(piece: Piece, *, is_aside: bool, among_statements: bool) -> bool:
        is_whole = piece.kind == "function" and _is_spelt_out(piece, answered)
        if (
            not is_whole
            and _is_outline(piece)
            and piece.names & (written_out | in_file if piece.kind == "declaration" else written_out)
        ):
            return True
        if piece.kind == "function" and says_lines_are_skipped(piece.text.partition("{")[2]):
            if not piece.names & targets and is_abridged(piece, present):
                return True
            rivals = (*answered, *(one for one in present if not one.names & targets))
            return any(one.names == piece.names and one.words.count(";") > piece.words.count(";") for one in rivals)
        if not is_aside or piece.kind in ("function", "directive"):
            return False
        if _is_statement(piece) or (among_statements and not piece.names):
            return True
        if piece.kind != "declaration" or piece.names & in_file or not piece.names:
            return False
        is_variable = "typedef" not in piece.words and "{" not in piece.words[:3]
        return piece.names <= local or (is_variable and not piece.is_static and not piece.names & used)

    for block in blocks:
        is_aside = not any(piece.names & targets and not _is_statement(piece) for piece in block)
        among = any(map(_is_statement, block))
        yield [piece for piece in block if not is_excerpt(piece, is_aside=is_aside, among_statements=among)]


def is_abridged(piece: Piece, others: Sequence[Piece]) -> bool:
    """Whether a function skips lines of another version of it."""
    versions = (one for one in others if one.kind == piece.kind == "function" and one.names == piece.names)
    return any(skips_lines_of(*("{" + one.text.partition("{")[2] for one in (old, piece))) for old in versions)


def _is_spelt_out(function: Piece, answered: Sequence[Piece]) -> bool:
    """Its dots are in a comment, and stand for no line of another version."""
    if not _is_outline(function) or _ELLIPSIS_WORDS.search(" ".join(function.words)):
        return False
    versions = [one for one in answered if one.names == function.names]
    is_longest = all(one.words.count(";") <= function.words.count(";") for one in versions)
    return is_longest and says_lines_are_skipped(function.text) and not is_abridged(function, versions)


def demonstrations(
    blocks: Sequence[Sequence[Piece]], examples: set[int], present: Sequence[Piece], targets: set[str]
) -> set[tuple[int, Piece]]:
    """What only serves a `main` or an example, by its block. `examples` are the blocks that the reply calls so."""
    in_file, given = {name for piece in present for name in piece.names}, set[tuple[str, ...]]()
    if "main" in in_file | targets or not any(piece.names & targets for block in blocks for piece in block):
        return set()
    found: set[tuple[int, Piece]] = set()
    for number, block in enumerate(blocks):
        answers = [n for n, piece in enumerate(block) if piece.names & targets and not _is_statement(piece)]
        is_repeat = bool(answers) and number in examples and all(block[n].words in given for n in answers)
        given |= {block[n].words for n in answers}
        mains = [piece for piece in block if piece.names == {"main"}]
        if is_repeat or (not answers and (mains or number in examples)):
            may_serve = is_repeat or not mains  # A system header that the answer may need.
            found |= {(number, piece) for piece in block if not (may_serve and piece.words[1:3] == ("include", "<"))}
        elif mains:
            serving = _reached(mains, [piece for piece in block if not piece.names & targets])
            found |= {
                (number, piece)
                for n, piece in enumerate(block)
                if piece.names & serving - targets
                if (piece.directive and n > answers[-1]) or (piece.is_static and not piece.names & in_file)
            } | {(number, main) for main in mains}
    new = [piece for _, piece in found if not piece.names & (in_file | targets)]
    others = [piece for number, block in enumerate(blocks) for piece in block if (number, piece) not in found]
    needed = _reached([*others, *present], new) - in_file - targets - {"main"}
    needed -= {name for piece in others for name in piece.names}
    return {
        (number, piece) for number, piece in found if not {name.removesuffix("()") for name in piece.names} & needed
    }


def _reached(users: Sequence[Piece], pieces: Sequence[Piece]) -> set[str]:
    """The names that `users` mention, directly or through `pieces`."""
    reached = {name for piece in users if piece.kind != "prototype" for name in piece.mentions}
    while more := {name for piece in pieces if piece.names & reached for name in piece.mentions} - reached:
        reached |= more
    return reached


def _is_statement(piece: Piece) -> bool:
    return piece.kind != "function" and bool(_STATEMENT.match(" ".join(piece.words[:3])))


def _is_outline(piece: Piece) -> bool:
    if piece.kind not in ("function", "declaration") or "{" not in piece.words:
        return False
    inside = piece.words[piece.words.index("{") :]
    if piece.kind == "declaration" and inside[1:2] == ("}",) and "=" not in piece.words:
        return True
    code = " ".join(word for word in inside if word[0] not in "\"'")
    body = piece.text[piece.text.find("{") : piece.text.rfind("}")]
    return bool(_ELLIPSIS_WORDS.search(code) or _ELLIPSIS_COMMENT.search(body))


def _locals(function: Piece) -> Iterator[str]:
    words = [word if word[0] not in "\"'" else "0" for word in function.words[function.words.index("{") :]]
    for statement in re.split(r"[;{}] ?|\bfor \( ", " ".join(words)):
        if _DECLARATION.match(statement) and not _STATEMENT.match(statement):
            yield from (name for piece in pieces_of(f"{statement};") for name in piece.names)
