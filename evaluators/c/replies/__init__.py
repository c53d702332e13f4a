"""A model's reply -> the target file.

`finding` gets the pieces that the model meant as its answer, and `merging` puts them into the file. Where the intent
is plain it is followed; logic is never mended.
"""

from __future__ import annotations

from engine.api import Brief, Candidate
from evaluators.c.replies.finding import find_answer
from evaluators.c.replies.merging import merge
from evaluators.c.source import decode, encode
from evaluators.fences import MAX_REPLY_CHARACTERS, answer_of, notes_on


def apply_reply(brief: Brief, reply: str, base: Candidate) -> Candidate:
    if len(reply) > MAX_REPLY_CHARACTERS:
        return Candidate(found="too_long")
    original = brief.files.get(brief.file, b"")
    present = decode(base.files.get(brief.file, original))
    text = answer_of(reply)
    answer = find_answer(brief, present, text)
    notes = [*answer.notes, *notes_on(reply, text)]
    if answer.error:
        return Candidate(code=answer.code, found=", ".join(notes), syntax_error=answer.error)
    if not answer.pieces:
        return Candidate(found=", ".join(["nothing", *notes]))
    merged = merge(decode(original), present, answer)
    changed = {brief.file: encode(merged, original)} if merged != decode(original) else {}
    return Candidate(files=changed, code=answer.code, found=", ".join(notes))
