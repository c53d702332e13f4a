"""A source file's lines, numbered as the graph numbers them."""

from __future__ import annotations

import io
import tokenize
from contextlib import suppress

from extractors.text import decode


def source_lines(path: str, content: bytes) -> list[str]:
    """Python may declare its encoding. A byte that cannot be read is replaced: Python allows one in a comment."""
    if not path.endswith(".py"):
        return [line.removesuffix("\n") for line in io.StringIO(decode(content, "replace"))]
    encoding = "utf-8-sig"
    with suppress(SyntaxError):
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    return [line.removesuffix("\n") for line in io.TextIOWrapper(io.BytesIO(content), encoding, "replace")]
