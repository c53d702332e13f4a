"""The arms of one agent on one task and repetition run as a unit. It is a pair, however many arms a sweep has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.hashing import digest

if TYPE_CHECKING:
    from engine.planning.plan import Trial

Pair = tuple["Trial", ...]
KIND = "pair"


@dataclass(frozen=True)
class PairRecord:
    """In the ledger before either arm starts."""

    model: str
    task: str
    repetition: int
    seed: int
    order_seed: int
    evaluator_seed: int
    order: tuple[str, ...]
    """Of the conditions."""
    trials: tuple[str, ...]

    @classmethod
    def of(cls, pair: Pair) -> PairRecord:
        first, cell = pair[0], pair[0].cell.record
        order, trials = tuple(trial.cell.record.condition for trial in pair), tuple(trial.id for trial in pair)
        seeds = cell.seed, first.cell.order_seed, first.evaluator_seed
        return cls(cell.model, first.task.task.id, first.repetition, *seeds, order, trials)


def pairs_of(trials: Iterable[Trial]) -> dict[str, Pair]:
    """By the id of each agent's trial, its pair, in the order that the seeded coin gives."""
    arms: dict[object, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.agent:
            arms[id(trial.agent), trial.cell.record.seed, trial.task, trial.repetition].append(trial)
    pairs = (tuple(sorted(members, key=_lot)) for members in arms.values())
    return {trial.id: pair for pair in pairs for trial in pair}


def _lot(trial: Trial) -> str:
    return digest(trial.cell.order_seed, trial.task.task.id, trial.repetition, "order", trial.cell.record.condition)
