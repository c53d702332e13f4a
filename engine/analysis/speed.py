"""Speed ratios, compared by geometric mean. A trial that fails a gate has no ratio, and is counted beside it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from engine.analysis.arms import Arm, Lane, ran_under
from engine.analysis.comparisons import Pair
from engine.analysis.statistics import ALPHA, Estimate, estimate, holm, paired
from engine.store.records import TrialRecord
from engine.store.study import Study

METRIC = "speed_ratio"
TIE = 0.02


@dataclass(frozen=True)
class Speeds:
    """One arm's."""

    arm: Arm
    scored: tuple[TrialRecord, ...]
    logs: Mapping[str | int, float]
    """The logarithm of the ratio: for each task, or in a lane of one task for each repetition."""

    @classmethod
    def of(cls, study: Study, lane: Lane, arm: Arm) -> Speeds:
        """Of the trials that `arm` plans, which for a registered one may be fewer than have run."""
        records = (stored.record for stored in study.current(arm.cell)) if arm.cell in study.cells else ()
        records = (record for record in records if ran_under(record, arm.behaviour))
        scored = tuple(r for r in records if r.status == "scored" and r.repetition < len(arm.values.get(r.task, ())))
        by_repetition, units = unit_of(lane) == "repetition", dict[str | int, list[float]]()
        for record in (record for record in scored if METRIC in record.metrics):
            unit = record.repetition if by_repetition else record.task
            units.setdefault(unit, []).append(math.log(record.metrics[METRIC]))
        return cls(arm, scored, {unit: fmean(logs) for unit, logs in units.items()})

    @property
    def ratio(self) -> Estimate:
        return _raised(estimate(list(self.logs.values())))

    @property
    def gate_failures(self) -> int:
        return sum(not record.solved for record in self.scored)


@dataclass(frozen=True)
class Race:
    """Two arms, on the units where both passed the gates."""

    pair: Pair
    treatment: Speeds
    baseline: Speeds
    ratio: Estimate
    tally: tuple[int, int, int]
    """Wins, losses and ties."""
    p_holm: float | None

    @property
    def verdict(self) -> str:
        if self.ratio.mean is None:
            return "not estimable"
        if not (sign := _sign(self.ratio.mean)):
            return "tie"
        if self.p_holm is None or self.p_holm > ALPHA:
            return "inconclusive"
        return "faster" if sign > 0 else "slower"


def is_timed(study: Study, lane: Lane) -> bool:
    """By its protocol and not by its results, so that a lane in which every trial fails a gate still is."""
    protocol = study.cells[lane.arms[0].cell].record.config.get("protocol", {})
    return any("rounds" in (evaluator or {}) for evaluator in protocol.get("evaluators", {}).values())


def unit_of(lane: Lane) -> str:
    return "repetition" if len({task for arm in lane.arms for task in arm.values}) == 1 else "task"


def races(study: Study, lane: Lane, pairs: Sequence[Pair]) -> list[Race]:
    """One family for Holm's correction."""
    sides = [(Speeds.of(study, lane, pair.treatment), Speeds.of(study, lane, pair.baseline)) for pair in pairs]
    gaps = [[log - other.logs[unit] for unit, log in one.logs.items() if unit in other.logs] for one, other in sides]
    gaps = [[] if pair.is_apart else logs for pair, logs in zip(pairs, gaps, strict=True)]
    results = [paired(logs) for logs in gaps]
    found = []
    for pair, both, logs, result, p in zip(pairs, sides, gaps, results, holm([r.p for r in results]), strict=True):
        signs = [_sign(math.exp(log)) for log in logs]
        found.append(
            Race(pair, *both, _raised(result.difference), (signs.count(1), signs.count(-1), signs.count(0)), p)
        )
    return found


def _sign(ratio: float) -> int:
    """The band is the same whichever arm is put first."""
    return 0 if max(ratio, 1 / ratio) <= 1 + TIE + 1e-12 else 1 if ratio > 1 else -1


def _raised(logs: Estimate) -> Estimate:
    return Estimate(logs.n, *(None if value is None else math.exp(value) for value in (logs.mean, logs.low, logs.high)))
