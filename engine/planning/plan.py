"""Cells -> trials, each with the identity that decides whether a stored result still stands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engine.api import Brief, Proof, Task
from engine.hashing import digest
from engine.planning.cells import Cell, Suite, model_settings
from engine.planning.pairs import is_whole, pairs_of
from engine.planning.settings import Settings
from engine.planning.sources import source_files, source_hash
from engine.store.records import CellRecord, PlannedTask, trial_id
from engine.store.study import Study


@dataclass(frozen=True, eq=False)
class ReadyTask:
    """A task under one protocol, shared by the cells that have both."""

    task: Task
    brief: Brief
    proof: Proof
    seen: str
    """Hashes what a condition can learn of the task."""
    version: str
    """Hashes the task and the rules that score it."""
    content: str
    """Hashes the task alone."""
    evaluator_source: str

    @classmethod
    def of(cls, task: Task, suite: Suite, proof: Proof, evaluator_source: str) -> ReadyTask:
        brief, rules = suite.adapter.brief(task), suite.protocol
        # Hidden tests that are named by id stand in the start state, and are cut from the brief.
        leaked = (task.hidden, task.start) if task.hidden.ids else task.hidden
        seen = digest(brief, task.requirements, leaked if rules.leaky else None)
        content = digest(task)[:16]
        version = digest(content, rules.evaluators[task.language], rules.limits, evaluator_source)[:16]
        return cls(task, brief, proof, seen, version, content, evaluator_source[:16])

    @property
    def planned(self) -> PlannedTask:
        return PlannedTask(type=self.task.type, tags=self.task.tags, version=self.version, content=self.content)


@dataclass(frozen=True, eq=False)
class ReadyCell:
    cell: Cell
    tasks: tuple[ReadyTask, ...]
    record: CellRecord
    order_seed: int = 0
    """No part of any identity: pairs that ran under other coins still count."""

    @classmethod
    def of(
        cls,
        cell: Cell,
        tasks: Sequence[ReadyTask],
        settings: Settings,
        pins: Mapping[str, str],
        toolchain: Mapping[str, str],
    ) -> ReadyCell:
        config: dict[str, Any] = {
            "model": model_settings(cell.model),
            "condition": cell.config["condition"],
            "protocol": cell.config["protocol"],
        }
        rules, condition = cell.protocol, config["condition"]
        parts = {
            "model": digest(config["model"], pins),
            "condition settings": digest(condition),
            "condition source or templates": source_hash([type(cell.condition).__module__], condition),
            "reply parser or extractor": source_hash(cell.adapter.shapes_attempts),
            "feedback rules": digest(rules.feedback, rules.max_calls, rules.limits),
            "seed": digest(settings.seed),
            "scoring rules": digest(rules.evaluators),
            "toolchain": digest(toolchain),
        }
        record = CellRecord(
            cell=cell.label,
            **cell.labels,
            seed=settings.seed,
            repetitions=settings.repetitions,
            tasks={ready.task.id: ready.planned for ready in tasks},
            whole_set=cell.suite.whole_set,
            parts={name: value[:16] for name, value in parts.items()},
            config=config,
            pins=dict(pins),
            toolchain=dict(toolchain),
            leaky=rules.leaky,
            files={name: value[:8] for name, value in source_files([type(cell.condition).__module__]).items()},
            evaluator_source=tasks[0].evaluator_source,
        )
        return cls(cell, tuple(tasks), record, settings.seed if settings.order_seed is None else settings.order_seed)


@dataclass(frozen=True)
class Trial:
    cell: ReadyCell
    task: ReadyTask
    repetition: int

    @property
    def id(self) -> str:
        return trial_id(self.cell.record.cell, self.task.task.id, self.repetition)

    @property
    def evaluator_seed(self) -> int:
        return int(digest(self.cell.record.seed, self.task.task.id, self.repetition, "evaluator")[:8], 16) >> 1

    @property
    def source(self) -> str:
        """The trial whose stored attempt may stand for this one's: itself, unless its cell is rescored."""
        return trial_id(self.cell.record.rescored_from or self.cell.record.cell, self.task.task.id, self.repetition)

    @property
    def attempt_id(self) -> str:
        parts = {name: part for name, part in self.cell.record.parts.items() if name not in SCORING_PARTS}
        return digest(parts, self.task.seen, self.repetition)[:16]


SCORING_PARTS = ("scoring rules", "toolchain")
"""When only these change, stored candidates are scored again and no condition runs."""


@dataclass(frozen=True)
class Plan:
    settings: Settings
    cells: tuple[ReadyCell, ...]

    def trials(self) -> Iterator[Trial]:
        """Repetition by repetition and task by task, so that a study cut short has all arms equally far."""
        for repetition in range(self.settings.repetitions):
            for number in range(max(len(cell.tasks) for cell in self.cells)):
                for cell in self.cells:
                    if number < len(cell.tasks):
                        yield Trial(cell, cell.tasks[number], repetition)

    def pending(self, study: Study) -> list[Trial]:
        """The trials with no scored record of their present identity, and all of each half-finished pair."""
        versions = {cell: cell.record.version for cell in self.cells}
        pairs = pairs_of(self.trials())

        def is_done(trial: Trial) -> bool:
            if trial.id in pairs and not is_whole(pairs[trial.id], study):
                return False
            record = stored.record if (stored := study.latest.get(trial.id)) else None
            identity = ("scored", versions[trial.cell], trial.task.version)
            return record is not None and (record.status, record.cell_version, record.task_version) == identity

        return [trial for trial in self.trials() if not is_done(trial)]

    def changes(self, study: Study) -> Iterator[str]:
        """What differs from the last time that each cell ran."""
        for cell in self.cells:
            if before := study.cells.get(cell.record.cell):
                changed = [name for name, part in cell.record.parts.items() if before.record.parts.get(name) != part]
                tasks = [
                    n for n, task in cell.record.tasks.items() if before.tasks.get(n, task).version != task.version
                ]
                if tasks:
                    changed.append(f"the task or scoring of {', '.join(tasks[:3])}{', ...' * (len(tasks) > 3)}")
                if changed:
                    yield f"{cell.record.cell}: changed since it last ran: {'; '.join(changed)}"
