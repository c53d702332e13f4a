"""What Graphlift says along the way, and text that is safe to print."""

from __future__ import annotations

import logging
import re
import sys

log = logging.getLogger("graphlift")
"""The command line prints all of it. A script sees the warnings, and may ask for the rest."""
PLAINLY = {"prefix": ""}
"""As `extra`: a script should see this too, and yet the command line does not call it a warning."""


def plain(text: object) -> str:
    """Text from a model or a user, with nothing left in it that a terminal would obey."""
    unsafe = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(unsafe, lambda match: ascii(match[0])[1:-1], str(text).replace("\r\n", "\n"))


def say(message: object) -> None:
    print(plain(message), file=sys.stderr, flush=True)
