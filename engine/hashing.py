"""Content hashes, the same on every machine."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from engine.api import Tree


def digest(*values: Any) -> str:
    """Hash JSON values, dataclasses, mappings and bytes."""
    return sha256(json.dumps(values, sort_keys=True, default=_plain).encode())


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


_file_hash = lru_cache(maxsize=8192)(sha256)  # The tasks of a set share most of their files.


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return _file_hash(value)
    if isinstance(value, Tree):
        return {path: blob.hash for path, blob in value.blobs.items()}
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(f"cannot hash a {type(value).__name__}")
