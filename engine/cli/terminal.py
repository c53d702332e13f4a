"""Output for people. Results go to standard output, and everything said along the way to standard error."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from engine.printing import log, plain, say

if TYPE_CHECKING:
    from rich.console import Console


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(vars(record).get("prefix", "warning: " * (record.levelno >= logging.WARNING)) + record.getMessage())


@contextlib.contextmanager
def printing_the_log() -> Iterator[None]:
    """Once: some libraries give the root logger a handler of their own."""
    handler, level = _Saying(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True


def _console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 240
    return console


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int, title: str = ""
) -> None:
    """A table whose first `text_columns` are aligned left, and the numbers after them right."""
    from rich import box
    from rich.table import Table

    table = Table(
        title=plain(title) or None, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1)
    )
    for number, column in enumerate(columns):
        table.add_column(column, justify="left" if number < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    _console().print(table)


@contextlib.contextmanager
def progress(title: str, total: int, *, each: bool = True) -> Iterator[Callable[[str], None]]:
    """A function to call with a line about each finished item. On a terminal it also moves a bar."""
    from rich import progress as bars

    console, done = _console(stderr=True), 0
    columns = (
        bars.TextColumn(plain(title), markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=2,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=total)

        def advance(line: str) -> None:
            nonlocal done
            done += 1
            bar.advance(task)
            if each:
                say(f"[{done:>{len(str(total))}}/{total}] {line}")

        yield advance
