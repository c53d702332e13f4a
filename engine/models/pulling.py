"""The offer to pull a missing Ollama model, and its progress, on a terminal."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ollama import ProgressResponse


def can_ask() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


async def confirm(question: str) -> bool:
    """It waits in the event loop, since Ctrl-C would not end a blocking read there."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


async def show_progress(name: str, steps: AsyncIterator[ProgressResponse]) -> bool:
    """One bar for all of the model's files. Says whether the pull reached its end."""
    from rich import progress
    from rich.console import Console

    files: dict[str, tuple[int, int]] = {}
    status = None
    columns = (
        progress.TextColumn(f"Pulling {name}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(name, total=None)
        async for step in steps:
            status = step.status
            if step.digest and step.total:
                files[step.digest] = (step.completed or 0, step.total)
                completed, total = map(sum, zip(*files.values(), strict=True))
                bar.update(task, completed=completed, total=total)
    return status == "success"
