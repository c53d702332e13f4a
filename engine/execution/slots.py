"""A limit on calls at once, which can be lowered while they run."""

from __future__ import annotations

import asyncio


class Slots:
    def __init__(self, limit: int) -> None:
        self._limit, self._taken, self._surplus = limit, 0, 0
        self._free = asyncio.Semaphore(limit)

    async def __aenter__(self) -> int:
        """Gives the limit under which the slot was taken."""
        await self._free.acquire()
        while self._surplus:  # A slot over a lowered limit is never given back.
            self._surplus -= 1
            await self._free.acquire()
        self._taken += 1
        return self._limit

    async def __aexit__(self, *_: object) -> None:
        self._taken -= 1
        self._free.release()

    def halve(self, limit: int) -> None:
        """Allow half of the calls in flight, if the limit is still this one: calls that fail together count once."""
        if limit == self._limit:
            self._limit = max(1, self._taken // 2)
            self._surplus += limit - self._limit
