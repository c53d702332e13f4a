"""A study knows a task set by its name, so a second set of that name would push the first one's results out."""

from __future__ import annotations

import contextlib
from pathlib import Path

from engine.api import InputError
from engine.planning.cells import task_choice
from engine.planning.plan import Plan
from engine.reading import parse_yaml
from engine.store.ledger import Damaged
from engine.store.records import CellRecord, TrialRecord
from engine.store.study import Study
from engine.tasks.loading import load_tasks


def check_no_namesake(plan: Plan, study: Study) -> None:
    """A set that was edited or moved is the same set. One whose earlier folder still holds its tasks is another."""
    for ready in {ready.cell.suite: ready for ready in plan.cells}.values():
        folder = task_choice(ready.cell.config).folder
        for lost in _results_lost(ready.record, study):
            if (other := _folder_of(lost, study)) and other.resolve() != folder.resolve():
                raise InputError(
                    f"{folder}: the study {study.name!r} has results on another task set named {lost.task_set!r}, in "
                    f"{other}. Give this one another `name:` in its taskset.yaml, or use another study="
                )


def _folder_of(record: TrialRecord, study: Study) -> Path | None:
    """Where its task was, if it is still there."""
    with contextlib.suppress(InputError, Damaged):
        config = parse_yaml(study.artifact(record, "config.yaml"), Path(record.folder, "config.yaml"))
        folder = task_choice(config).folder
        return folder if load_tasks(folder, (record.task,))[0].task_set == record.task_set else None
    return None


def _results_lost(planned: CellRecord, study: Study) -> list[TrialRecord]:
    """One for each cell that has results on tasks which the plan lacks, or has with other content."""
    lost = []
    for label, cell in study.cells.items():
        if cell.record.task_set == planned.task_set:
            kept = planned.tasks if planned.whole_set else cell.tasks | planned.tasks
            gone = {name for name, task in cell.tasks.items() if name not in kept or kept[name].content != task.content}
            lost += [stored.record for stored in study.current(label) if stored.record.task in gone][:1] if gone else []
    return lost
