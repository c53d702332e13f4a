"""C's part in reading a reply."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.api import Brief
from evaluators.c.replies.finding import Answer, code_of, find_answer
from evaluators.c.replies.merging import merge, without_idle
from evaluators.c.source import Piece, decode, pieces_of
from evaluators.replies import Merged, left_out
from evaluators.replies.plain import PlainText


class CEditor(PlainText):
    suffixes: tuple[str, ...] = (".c", ".h")

    def label(self, path: str) -> str:
        return f"/* {path} */"

    def defined(self, code: str) -> set[str]:
        return {name for piece in pieces_of(code_of(code)) for name in piece.names}

    def is_for(self, path: str, text: str, code: str, users: str) -> bool:
        def shared(source: str) -> set[str]:
            functions = (piece for piece in pieces_of(source) if piece.kind == "function" and not piece.is_static)
            return {name for piece in functions for name in piece.names} - {"main"}

        return bool(shared(code_of(code)) & shared(text))

    def target_lines(self, brief: Brief, text: str) -> set[int]:
        lines, first = set[int](), 0
        for piece in pieces_of(text):
            count = piece.text.count("\n")
            if piece.names & set(brief.symbols):
                lines.update(range(first, first + max(count, 1)))
            first += count
        return lines

    def merge(self, brief: Brief, text: str, passage: str, old: Sequence[str] = ()) -> Merged:
        brief = brief if brief.symbols else replace(brief, symbols=tuple(self.defined(passage)))
        answer = find_answer(brief, text, passage, old)
        merged = Merged(text, answer.code, answer.notes, answer.left_out, answer.error, answer.failure)
        if answer.pieces and not answer.error:
            merged.text = merge(_start(brief), text, answer)
            merged.left_out += _dropped(answer.pieces, merged.text)
        return merged

    def after_edits(self, brief: Brief, text: str) -> Merged:
        """Whether the file is valid is for the compiler to say."""
        start = _start(brief)
        known = {piece.words for piece in pieces_of(start)}
        changed = Answer([piece for piece in pieces_of(text) if piece.words not in known])
        if brief.type == "optimization":  # Its prompt promises that a helper which is left unused is dropped.
            text = without_idle(start, text, frozenset())
        # Without its last line end, a file fails the strict build.
        text += "\n" * (start.endswith("\n") and not text.endswith("\n"))
        return Merged(text, changed.code, left_out=list(_dropped(changed.pieces, text)))


def _start(brief: Brief) -> str:
    return decode(brief.files.get(brief.file, b""))


def _dropped(pieces: Sequence[Piece], text: str) -> Iterator[str]:
    kept = {part.words for part in pieces_of(text)}
    for piece in pieces:
        if any(part.words not in kept for part in pieces_of(piece.text) if part.kind != "prototype"):
            yield left_out("Nothing uses it", piece.text)
