"""The growing sets of values, and the queue of operations that must look at them again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, filterfalse
from typing import Any, TypeVar

from extractors.python import ir
from extractors.python.inference.values import (
    ANY_CONSTANT,
    Container,
    ContainerMethod,
    External,
    Object,
    Value,
    Values,
)

T = TypeVar("T")

LIMITS: dict[type, int] = {Container: 8, ContainerMethod: 8, External: 8, ir.Constant: 16, Object: 32}
DEFAULT_LIMIT = 256
"""How many values of each type a cell keeps. A cell that everything flows through says nothing useful, and
without a limit the work would grow with the square of the project."""
SMALL = min(LIMITS.values())
CHEAP = 4
"""An operation that reads no more cells than this, and gives few values, runs again at once."""


class _Cell:
    __slots__ = ("known", "readers", "values")

    def __init__(self) -> None:
        self.values: tuple[Value, ...] = ()
        self.readers: list[ir.Op] | None = None
        self.known: set[Value] | None = None
        """The values, with those turned away. Only a large cell that is written to in vain pays for the set."""

    def unseen(self, values: Values) -> list[Value]:
        if self.known is None and len(self.values) <= SMALL and len(values) <= SMALL:
            return list(dict.fromkeys(filterfalse(self.values.__contains__, values)))
        known = self.known or set(self.values)
        new = list(dict.fromkeys(filterfalse(known.__contains__, values)))
        if self.known or (not new and len(known) > SMALL):
            known.update(new)
            self.known = known
        return new

    def within_limits(self, new: list[Value]) -> list[Value]:
        kinds = list(map(type, self.values))
        room = {kind: LIMITS.get(kind, DEFAULT_LIMIT) - kinds.count(kind) for kind in set(map(type, new))}
        if len(new) <= min(room.values()):
            return new
        kept: list[Value] = []
        for value in new:
            room[type(value)] -= 1
            if room[type(value)] >= 0:
                kept.append(value)
        if room.get(ir.Constant, 0) < 0 and ANY_CONSTANT not in (*self.values, *kept):
            kept.append(ANY_CONSTANT)
        return kept


class Cells:
    """A cell's key is an operation, for its result, or anything else that can hold values."""

    def __init__(self) -> None:
        self.current = ir.Op()
        self._cells: defaultdict[Hashable, _Cell] = defaultdict(_Cell)
        self._queues: defaultdict[int, list[ir.Op]] = defaultdict(list)
        """By the order of magnitude of what each has cost so far. The costly wait until the cheaper have settled."""
        self._queued: set[ir.Op] = set()
        self._costs: dict[ir.Op, int] = {}
        self._waiting: dict[ir.Op, None] = {}
        self._has_waited: set[ir.Op] = set()
        self._reads = 0
        self._made: dict[tuple[Any, ...], Any] = {}

    def one(self, kind: Callable[..., T], *fields: Hashable) -> T:
        """The one value of this kind with these fields."""
        key = (kind, *fields)
        value: T | None = self._made.get(key)
        if value is None:
            value = self._made[key] = kind(*fields)
        return value

    def peek(self, key: Hashable) -> Values:
        cell = self._cells.get(key)
        return cell.values if cell else ()

    def get(self, key: Hashable) -> Values:
        """The cell's values. The current operation runs again if it gains any."""
        self._reads += 1
        cell = self._cells[key]
        if cell.readers is None:
            cell.readers = [self.current]
        elif cell.readers[-1] is not self.current:
            cell.readers.append(self.current)
        return cell.values

    def read(self, ref: ir.Ref) -> Values:
        if len(ref) == 1:
            return self.get(ref[0])
        return list(dict.fromkeys(chain.from_iterable(map(self.get, ref)))) if ref else ()

    def add(self, key: Hashable, values: Values) -> None:
        if not values:
            return
        cell = self._cells[key]
        if not cell.values and len(values) <= SMALL:
            cell.values = tuple(values if len(values) == 1 else dict.fromkeys(values))
        elif values == cell.values:
            return
        else:
            new = cell.unseen(values)
            if new and len(cell.values) + len(new) > SMALL:
                new = cell.within_limits(new)
            if not new:
                return
            cell.values += tuple(new)
        if cell.readers:
            self.schedule(cell.readers)
            cell.readers = None

    def schedule(self, ops: Iterable[ir.Op]) -> None:
        for op in ops:
            if op not in self._queued:
                self._queued.add(op)
                self._queues[self._costs.get(op, 0).bit_length()].append(op)

    def wait(self) -> bool:
        """Ask for the current operation to run again once all else has settled. False if it has had that turn.

        What an operation adds is never taken back, so it waits before it treats an empty cell as unknown.
        """
        if self.current in self._has_waited:
            return False
        self._waiting[self.current] = None
        return True

    def run(self, evaluate: Callable[[ir.Op], Values], first: Iterable[ir.Op]) -> None:
        """Evaluate these operations, and then whatever is scheduled, until no cell grows."""
        for op in chain(first, self._scheduled()):
            self.current, self._reads = op, 0
            if values := evaluate(op):
                self.add(op, values)
            if (cost := self._reads + len(values) // 4) > CHEAP:
                self._costs[op] = self._costs.get(op, 0) + cost

    def _scheduled(self) -> Iterator[ir.Op]:
        while self._queues or self._waiting:
            if not self._queues:
                self._has_waited.update(self._waiting)
                self.schedule(self._waiting)
                self._waiting.clear()
            for op in self._queues.pop(min(self._queues)):
                self._queued.remove(op)
                yield op
