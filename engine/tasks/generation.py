"""Asking a generator for tasks until there are enough, of balanced types, each proven as it stands on disk."""

from __future__ import annotations

import asyncio
import shutil
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from engine.api import Proof, Runtime, Task
from engine.api.evaluators import Generator
from engine.tasks.format import TaskFile
from engine.tasks.loading import TaskSet
from engine.tasks.saving import save_task


@dataclass
class Generation:
    generator: Generator
    runtime: Runtime
    task_set: TaskSet
    prove: Callable[[Task], Awaitable[Proof]]
    on_task: Callable[[str], None]
    made: dict[str, Task] = field(default_factory=dict)
    """By function."""
    refused: dict[tuple[str, str], str] = field(default_factory=dict)
    """Why each type and function that was tried gave no task."""

    async def run(self, count: int, concurrency: int) -> None:
        """Work in waves that are planned ahead, so that which tasks are made does not depend on which ends first."""
        turns = asyncio.Semaphore(concurrency)

        async def attempt(type: str, function: str) -> None:
            async with turns:
                made = await self._make(type, function)
            if isinstance(made, str):
                self.refused[type, function] = made
            else:
                self.made[function] = made
                self.on_task(made.id)

        while wave := self._wave(count - len(self.made)):
            attempts = [asyncio.create_task(attempt(type, function)) for function, type in wave.items()]
            try:
                await asyncio.gather(*attempts)
            finally:
                for pending in attempts:
                    pending.cancel()
                await asyncio.wait(attempts)
        await self._even_out()

    async def _even_out(self) -> None:
        """A type that has run out of functions takes some over from the types that are ahead."""
        while swap := self._swap():
            type, function = swap
            if isinstance(made := await self._make(type, function), str):
                self.refused[swap] = made
            else:
                shutil.rmtree(self.task_set.root / "tasks" / self.made[function].id)
                self.made[function] = made

    def _swap(self) -> tuple[str, str] | None:
        counts, candidates = Counter(task.type for task in self.made.values()), self.generator.candidates
        for type in sorted(candidates, key=lambda type: counts[type]):
            for name in candidates[type]:
                is_ahead = name in self.made and counts[self.made[name].type] > counts[type] + 1
                if is_ahead and (type, name) not in self.refused:
                    return type, name
        return None

    def _wave(self, size: int) -> dict[str, str]:
        """Functions to try next, each for the type that is furthest behind."""
        counts = Counter(task.type for task in self.made.values())
        queues = {
            type: [name for name in functions if name not in self.made and (type, name) not in self.refused]
            for type, functions in self.generator.candidates.items()
        }
        wave: dict[str, str] = {}
        while len(wave) < size and (types := [type for type in queues if queues[type]]):
            type = min(types, key=lambda type: counts[type])
            free = next((name for name in queues[type] if name not in wave), None)
            if free is None:  # Whether this type has run out is known only after the wave.
                break
            wave[free] = type
            counts[type] += 1
        return wave

    async def _make(self, type: str, function: str) -> Task | str:
        draft = await self.generator.draft(type, function, self.runtime)
        if isinstance(draft, str):
            return draft
        folder = self.task_set.root / "tasks" / draft.id
        self._save(folder, draft)
        task = self.task_set.task(folder)
        proof = await self.prove(task)
        if not proof.problems and set(proof.visible) & set(proof.failing_at_start):
            return task
        shutil.rmtree(folder)
        return f"its proof failed: {next(iter(proof.problems), 'no visible test fails at the start')}"

    def _save(self, folder: Path, task: Task) -> None:
        description = TaskFile(
            type=task.type,
            file=task.file,
            symbols=task.symbols,
            prompt=task.prompt,
            visible=task.visible.ids,
            hidden=task.hidden.ids,
            regression=task.regression.ids,
            tags=task.tags,
        )
        start = {path: data for path, data in task.start.items() if data != self.task_set.repo.get(path)}
        save_task(folder, description, start=start, reference=task.reference, known_bad=task.known_bad)
