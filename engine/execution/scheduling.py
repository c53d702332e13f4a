"""The scheduler: providers side by side, each with enough jobs in hand to keep it busy."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Protocol

from engine.execution.jobs import Finished, Job
from engine.planning.plan import Trial


class Crew(Protocol):
    """What runs jobs. An executor's `crew` opens one."""

    @property
    def slots(self) -> int:
        """Sandboxes at once."""

    async def run(self, job: Job) -> list[Finished]: ...


async def schedule(
    trials: Sequence[Trial],
    job_of: Callable[[Trial], Job],
    crew: Crew,
    limits: Mapping[str, int],
    deliver: Callable[[Finished], Awaitable[None]],
) -> None:
    async def work(queue: Iterator[Trial]) -> None:
        for trial in queue:
            for finished in await crew.run(job_of(trial)):
                await deliver(finished)

    async def serve(provider: str, turns: list[list[Trial]]) -> None:
        for turn in turns:
            queue = iter(turn)
            async with asyncio.TaskGroup() as workers:
                # More jobs than calls, so that the provider has work while some of them are in a sandbox. Not for
                # agents, whose clocks would run while they wait.
                spare = 0 if turn[0].agent else 2 * crew.slots
                for _ in range(limits[provider] + spare):
                    workers.create_task(work(queue))
            for model in {id(trial.model): trial.model for trial in turn}.values():
                await model.close()

    async with asyncio.TaskGroup() as providers:
        for provider, turns in _turns(trials).items():
            providers.create_task(serve(provider, turns))


def _turns(trials: Sequence[Trial]) -> dict[str, list[list[Trial]]]:
    """By provider, the groups of trials that run one after another. Another window also makes Ollama reload."""
    found: dict[str, dict[object, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        model = trial.model
        found[model.provider][(model.name, model.window) if model.served.takes_turns else None].append(trial)
    return {provider: list(turns.values()) for provider, turns in found.items()}
