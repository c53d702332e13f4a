"""A model's reply -> the target file.

`finding` gets blocks of statements out of the text, `choosing` picks those that the model meant as its
answer, and `merging` puts them into the file. Where the intent is plain it is followed; logic is never mended.
"""

from __future__ import annotations

from engine.api import Brief, Candidate
from evaluators.fences import MAX_REPLY_CHARACTERS, answer_of, notes_on
from evaluators.python.replies.choosing import choose
from evaluators.python.replies.finding import find_blocks
from evaluators.python.replies.merging import merge
from evaluators.python.source import Source, decode, encode, parse


def apply_reply(brief: Brief, reply: str, base: Candidate) -> Candidate:
    if len(reply) > MAX_REPLY_CHARACTERS:
        return Candidate(found="too_long")
    original = brief.files.get(brief.file, b"")
    module = Source(decode(base.files.get(brief.file, original)))
    answer = answer_of(reply)
    code, notes = answer, notes_on(reply, answer)
    try:
        choice = choose(brief, module, find_blocks(brief, module, answer))
        code, notes = choice.code, [*choice.notes, *notes]
        if not code:
            return Candidate(found=", ".join(["nothing", *notes]))
        if choice.error:
            raise choice.error
        text = merge(brief, module, choice).text
        parse(text, fully=True)
    except SyntaxError as error:
        return Candidate(code=code, found=", ".join(notes), syntax_error=_describe(error))
    except (RecursionError, MemoryError, ValueError):  # The last is for a number of thousands of digits.
        return Candidate(code=code, found=", ".join(notes), syntax_error="too large or too deeply nested")
    changed = {brief.file: encode(text, original)} if text != Source(decode(original)).text else {}
    return Candidate(files=changed, code=code, found=", ".join(notes))


def _describe(error: SyntaxError) -> str:
    return f"{error.msg}: {error.text.strip()[:200]}" if error.text and error.text.strip() else error.msg
