"""A model's reply -> C files.

`finding` gets the pieces that the model meant as its answer, and `merging` puts them into the file. Where the intent
is plain it is followed; logic is never mended.
"""

from __future__ import annotations

from engine.api import Brief, Candidate
from evaluators.c.replies.editor import CEditor
from evaluators.replies import read_reply


def apply_reply(brief: Brief, reply: str, base: Candidate) -> Candidate:
    return read_reply(brief, reply, base, CEditor())
