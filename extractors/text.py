"""Bytes become text here, for every package. Source that is run or edited is read as its own compiler reads it."""

from __future__ import annotations

import re


def decode(data: bytes, errors: str = "strict", *, legacy: str = "utf-8") -> str:
    """UTF-8, or UTF-16 with a byte order mark. What is neither is read as `legacy`. Any line ends become newlines."""
    import chardet

    # With one legacy encoding to choose from, nothing is left to the library's statistics.
    allowed = ["ascii", "utf-8", "utf-16", legacy]
    found = chardet.detect(data, include_encodings=allowed, no_match_encoding=legacy, max_bytes=len(data) + 1)
    return re.sub(r"\r\n?", "\n", data.decode(found["encoding"] or legacy, errors)).removeprefix("\ufeff")
