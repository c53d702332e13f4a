"""The driver's side: hands each job to the least busy node, and answers the nodes' questions."""

from __future__ import annotations

import asyncio
import contextlib
import sys
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from engine.api import InfrastructureError
from engine.execution.cluster.node import Node
from engine.execution.cluster.wire import Wire, code_of, pack_cells
from engine.execution.jobs import Driver, Finished, Job
from engine.planning.plan import ReadyCell
from engine.sandboxes.base import Backend

CALLS_AT_ONCE = 100_000
"""The scheduler bounds the jobs. An actor that is full could not take the answers which they wait for."""


@dataclass(eq=False)
class _Member:
    name: str
    actor: Any
    slots: int
    jobs: int = 0


class Cluster:
    def __init__(self, cells: Sequence[ReadyCell], driver: Driver) -> None:
        self._cells, self._driver, self._wire = cells, driver, Wire(cells)
        self._members: list[_Member] = []
        self._chores: set[asyncio.Task[None]] = set()

    @property
    def slots(self) -> int:
        return sum(member.slots for member in self._members)

    async def open(self, study: str, backend: Backend) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        kind: Any = ray.remote(num_cpus=0, max_concurrency=CALLS_AT_ONCE)(Node)
        for node in ray.nodes():
            if node["Alive"] and (cores := int(node["Resources"].get("CPU", 0))):
                actor = kind.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False))
                name = f"the node {node['NodeManagerAddress']} ({node['NodeID'][:8]})"
                self._members.append(_Member(name, actor.remote(), backend.concurrency or cores))
        plan = (study, ray.put(pack_cells(self._cells)), code_of(self._cells), backend)
        opened = (member.actor.open.remote(*plan, member.slots) for member in self._members)
        for member, problem in zip(self._members, await asyncio.gather(*opened, return_exceptions=True), strict=True):
            if problem:
                raise InfrastructureError(f"{member.name} cannot run this study: {str(problem)[-600:]}")
            self._start(self._listen(member))
        if not self._members:
            raise InfrastructureError("the Ray cluster has no node with a CPU")
        print(f"Ray: {len(self._members)} node(s), {self.slots} sandbox(es) at once", file=sys.stderr)

    async def run(self, job: Job) -> list[Finished]:
        """A job whose node is lost starts again on another, and finds its replies in the cache."""
        from ray.exceptions import RayError

        while self._members:
            member = min(self._members, key=lambda member: member.jobs / member.slots)
            member.jobs += 1
            try:
                finished: list[Finished] = self._wire.unpack_result(await member.actor.run.remote(self._wire.pack(job)))
                return finished
            except RayError:
                self._lose(member)
            finally:
                member.jobs -= 1
        raise InfrastructureError("every Ray node was lost. Finished trials are kept; the same command runs the rest")

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)

    async def _listen(self, member: _Member) -> None:
        from ray.exceptions import RayError

        with contextlib.suppress(RayError):
            while True:
                for number, question in await member.actor.questions.remote():
                    self._start(self._answer(member, number, question))
        self._lose(member)

    async def _answer(self, member: _Member, number: int, question: bytes) -> None:
        from ray.exceptions import RayError

        method, arguments, keywords = self._wire.unpack(question)
        result = await self._wire.pack_result(getattr(self._driver, method)(*arguments, **keywords))
        try:
            await member.actor.answer.remote(number, result)
        except RayError:
            self._lose(member)

    def _lose(self, member: _Member) -> None:
        import ray

        if member in self._members:
            self._members.remove(member)
            ray.kill(member.actor)  # If it is only out of reach, its jobs would wait for answers without end.
            print(f"Lost {member.name}; its jobs go to the other {len(self._members)}", file=sys.stderr)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._chores.add(chore := asyncio.create_task(work))
        chore.add_done_callback(self._chores.discard)
