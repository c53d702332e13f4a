"""How long work tells of its progress."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from engine.printing import log


class Progress(Protocol):
    def __call__(self, title: str, total: int, *, each: bool = True) -> AbstractContextManager[Callable[[str], None]]:
        """Gives a function to call with a line about each finished item. Unless `each`, the lines are not shown."""


@contextlib.contextmanager
def logged_progress(title: str, total: int, *, each: bool = True) -> Iterator[Callable[[str], None]]:
    yield log.info if each else lambda line: None
