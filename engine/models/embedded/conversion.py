"""Safetensors to an int8 ONNX model, one tensor at a time and without PyTorch."""

from __future__ import annotations

import os
import shutil
import threading
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (importing it teaches numpy bfloat16)
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from engine.api import InfrastructureError, InputError
from engine.models.embedded.checkpoint import Checkpoint
from engine.models.embedded.network import GRAPH, TENSORS, Network


def convert(checkpoint: Checkpoint, target: Path, stop: threading.Event) -> None:
    """Make the folder `target`, unless another process has. It appears whole or not at all."""
    with FileLock(target.with_name(f"{target.name}.lock")):
        if target.is_dir():
            return
        # Under the lock, whatever lies here was left by a process that was killed.
        partial = target.with_name(f"{target.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            with (partial / TENSORS).open("wb") as tensors:
                model = Network(checkpoint.architecture, _Weights(checkpoint, stop), tensors).build()
        except SafetensorError as error:
            raise InputError(f"{checkpoint.name}: its weights are damaged ({error}); fetch them again") from error
        (partial / GRAPH).write_bytes(model.SerializeToString())
        for file in partial.iterdir():
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        partial.rename(target)


class _Weights:
    def __init__(self, checkpoint: Checkpoint, stop: threading.Event) -> None:
        self._name, self._stop = checkpoint.name, stop
        self._files: dict[str, Path] = {}
        for shard in checkpoint.shards:
            with safe_open(checkpoint.folder / shard, "numpy") as tensors:
                self._files |= dict.fromkeys(tensors.keys(), checkpoint.folder / shard)

    def __contains__(self, key: str) -> bool:
        return key in self._files

    def read(self, *keys: str) -> NDArray[np.float32]:
        """The named tensors, stacked by rows."""
        return np.concatenate([self._tensor(key) for key in keys], dtype=np.float32)

    def _tensor(self, key: str) -> Any:
        if self._stop.is_set():
            raise InfrastructureError(f"{self._name}: its conversion was stopped")
        if key not in self._files:
            raise InputError(f"{self._name}: its weights lack {key}, which config.json calls for")
        # Opened afresh each time, so that the pages of a mapped file do not pile up in memory.
        with safe_open(self._files[key], "numpy") as tensors:
            return tensors.get_tensor(key)
