"""Waiting for a coroutine from code that is not one."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """On a loop and a thread of its own, since a notebook's thread has a loop running already."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(work)

    def drive() -> T:
        with runner:
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1, "graphlift") as thread:
        try:
            return thread.submit(drive).result()
        finally:
            if not task.done():  # An interrupt. Leaving the block waits until the study is closed.
                loop.call_soon_threadsafe(task.cancel)
