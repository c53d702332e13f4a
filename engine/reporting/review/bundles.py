"""A study's patches, shuffled and stripped of where they came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from engine.api import InputError, Task
from engine.hashing import digest
from engine.planning.building import construct
from engine.planning.settings import TaskChoice
from engine.reading import parse_yaml
from engine.reporting.review.giveaways import Giveaways
from engine.reporting.review.ratings import BEST, SHEET, WORST, Item
from engine.store.records import TrialRecord
from engine.store.study import Study
from engine.tasks.loading import load_tasks

INSTRUCTIONS = f"""\
# Review

Each folder holds a task and one patch for it. An empty patch changes nothing.

Rate each patch in {SHEET}, from {WORST} (unusable) to {BEST} (you would merge it as it is), and put your name under
`rater`. A comment is optional. Leave the rating empty if you skip an item. Each rater fills in a copy of their own.
"""


@dataclass(frozen=True)
class Bundle:
    item: Item
    task: str
    patch: str


def bundles_of(study: Study, seed: int, repetitions: int | None, task_settings: Mapping[str, Any]) -> list[Bundle]:
    """One for each scored trial. Rescored ones would only repeat their sources."""
    records = [r for r in (s.record for s in study.current()) if r.status == "scored" and not r.rescored_from]
    tasks = _tasks(study, records, task_settings)
    records = [r for r in records if (r.cell, r.task) in tasks and (repetitions is None or r.repetition < repetitions)]
    if not records:
        raise InputError(f"the study {study.name!r} has no scored trial to review")
    records.sort(key=lambda record: digest(seed, record.trial))
    # An item's name ends in a mark of its batch, so that a sheet is never read against another batch's key.
    mark = int(digest([(record.trial, record.artifacts["patch.diff"]) for record in records]), 16) % 10**8
    giveaways, bundles = Giveaways.of(study), []
    for number, record in enumerate(records, 1):
        task, patch = tasks[record.cell, record.task], study.artifact(record, "patch.diff")
        item = Item(
            name=f"item-{number:0{len(str(len(records)))}}-{mark:08}",
            **{name: getattr(record, name) for name in ("trial", "cell", "model", "condition", "task", "repetition")},
            patch=record.artifacts["patch.diff"],
            giveaways=giveaways.found(patch, task),
        )
        bundles.append(Bundle(item, f"# {task.id}\n\n{task.prompt.strip()}\n", patch))
    return bundles


def files_of(bundles: Sequence[Bundle]) -> Iterator[tuple[str, str]]:
    yield "README.md", INSTRUCTIONS
    yield SHEET, "".join(["item,rater,rating,comment\n", *(f"{bundle.item.name},,,\n" for bundle in bundles)])
    for bundle in bundles:
        yield f"{bundle.item.name}/task.md", bundle.task
        yield f"{bundle.item.name}/patch.diff", bundle.patch


def _tasks(study: Study, records: Sequence[TrialRecord], settings: Mapping[str, Any]) -> dict[tuple[str, str], Task]:
    """By cell and id, from where each cell's set was when it ran."""
    load, tasks = cache(load_tasks), {}
    for cell, record in {record.cell: record for record in records}.items():
        config = parse_yaml(study.artifact(record, "config.yaml"), Path(record.folder, "config.yaml"))
        planned = study.cells[cell].tasks
        choice = construct(TaskChoice, config["task"] | {"only": None} | dict(settings), "task")
        for task in load(choice.folder, choice.ids):
            if task.task_set == record.task_set and task.id in planned:
                if digest(task)[:16] != planned[task.id].content:
                    raise InputError(f"{task.id}: the task has changed since {cell} ran. Restore it, or run again")
                tasks[cell, task.id] = task
        if not choice.ids and not settings and (gone := [name for name in planned if (cell, name) not in tasks]):
            raise InputError(f"{choice.folder}: no longer has the task {gone[0]}, on which {cell} ran")
    return tasks
