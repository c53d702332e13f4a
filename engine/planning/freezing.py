"""A frozen protocol has the hash of its settings in a file beside it, and may not change under that name."""

from __future__ import annotations

from pathlib import Path

from engine.api import InputError
from engine.hashing import digest
from engine.planning.sweep import Composed
from engine.reading import read_text
from engine.writing import write_atomically

MAX_SEAL_BYTES = 1000


def freeze(composed: Composed) -> Path:
    """Freeze the cell's protocol. Freezing again what has not changed does nothing."""
    check_frozen(composed)
    if seals := _files(composed, "sha256"):
        return seals[0]
    seal = _files(composed, "yaml")[0].with_suffix(".sha256")
    write_atomically(seal, f"{_hash(composed)}\n".encode())
    return seal


def check_frozen(composed: Composed) -> None:
    """A seal in any config folder counts, so a user's file cannot take over a frozen name."""
    for seal in _files(composed, "sha256"):
        if read_text(seal, MAX_SEAL_BYTES).strip() != _hash(composed):
            raise InputError(
                f"the protocol {composed.choices['protocol']} is frozen by {seal}, and its settings have changed "
                "since, in its own file or in one that it builds on. Undo that edit, and save the changed protocol "
                "under a new name"
            )


def _hash(composed: Composed) -> str:
    """Of the settings without overrides, which show in a cell's label and so make a name of their own."""
    return digest(composed.unchanged["protocol"])


def _files(composed: Composed, ending: str) -> list[Path]:
    paths = (folder / "protocol" / f"{composed.choices['protocol']}.{ending}" for folder in composed.folders)
    return [path for path in paths if path.is_file()]
