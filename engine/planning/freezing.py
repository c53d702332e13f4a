"""A frozen protocol has the hash of its settings in a file beside it, and may not change under that name."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf

from engine.api import InputError
from engine.hashing import digest
from engine.planning.sweep import Composed
from engine.reading import read_text
from engine.writing import write_atomically

MAX_SEAL_BYTES = 1000


def freeze(name: str) -> Path:
    """Freezing again what has not changed does nothing."""
    _check(name)
    if seals := _files(f"{name}.sha256"):
        return seals[0]
    seal = _files(f"{name}.yaml")[0].with_suffix(".sha256")
    write_atomically(seal, f"{_hash(name)}\n".encode())
    return seal


def check_frozen(composed: Composed) -> None:
    _check(composed.choices["protocol"])


def _check(name: str) -> None:
    """A seal in any config folder counts, so a user's file cannot take over a frozen name."""
    for seal in _files(f"{name}.sha256"):
        if read_text(seal, MAX_SEAL_BYTES).strip() != _hash(name):
            raise InputError(
                f"the protocol {name} is frozen by {seal}, and its settings have changed since, in its own file or in "
                "one that it builds on. Undo that edit, and save the changed protocol under a new name"
            )


def _hash(name: str) -> str:
    """Of the settings without overrides, which show in a cell's label and so make a name of their own."""
    hydra: Any = GlobalHydra.instance().hydra
    return digest(OmegaConf.to_container(hydra.compose_config(f"protocol/{name}", [], RunMode.RUN).protocol))


def _files(name: str) -> list[Path]:
    """In the config folders of the command that is running, in the order in which they are searched."""
    hydra = GlobalHydra.instance()
    sources = hydra.config_loader().get_sources() if hydra.is_initialized() else []
    paths = (Path(source.path, "protocol", name) for source in sources if source.scheme() == "graphlift")
    return [path for path in paths if path.is_file()]
