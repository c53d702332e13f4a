"""JSON Lines as benchmarks and their samples come: plain or gzipped."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.api import InputError
from engine.reading import MB, decode_text, read_bytes


def read_rows(path: Path, limit: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row, with its keys in lower case, after the words that say where it stands."""
    text = decode_text(_unpacked(read_bytes(path, limit), path, limit), path)
    for number, line_text in enumerate(text.split("\n"), 1):
        if line_text := line_text.lstrip("\ufeff").strip():
            where = f"{path}: line {number}"
            yield where, _row(line_text, where)


def _row(line: str, where: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "nested too deeply")
        raise InputError(f"{where}: not JSON ({reason}); expected one object on each line") from None
    if not isinstance(row, dict):
        raise InputError(f"{where}: expected one JSON object on each line")
    return {key.strip().lower(): value for key, value in row.items()}


def _unpacked(data: bytes, path: Path, limit: int) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: a damaged gzip file: {error}") from None
    if len(data) > limit:
        raise InputError(f"{path}: unpacks to more than the limit of {limit / MB:g} MB")
    return data
