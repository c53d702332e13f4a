"""Two arms, paired by task; and a family of such comparisons under Holm's correction."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from engine import behaviour
from engine.analysis.arms import Arm
from engine.analysis.metrics import Metric
from engine.analysis.statistics import ALPHA, Paired, holm, paired

Verdict = Literal["higher", "lower", "inconclusive", "not estimable"]
_CODE = ("file ", "reply parser", "condition source")


@dataclass(frozen=True)
class Pair:
    treatment: Arm
    baseline: Arm

    @property
    def model(self) -> str:
        """Empty if the arms are of two models."""
        return self.treatment.model if self.treatment.model == self.baseline.model else ""

    @property
    def cells(self) -> tuple[str, str]:
        return self.treatment.cell, self.baseline.cell

    @property
    def names(self) -> tuple[str, str]:
        if self.model:
            return self.treatment.condition, self.baseline.condition
        return self.treatment.name, self.baseline.name

    @property
    def label(self) -> str:
        return f"{self.model}: " * bool(self.model) + " vs ".join(self.names)

    @property
    def mismatches(self) -> list[str]:
        """What changed between the runs of the two arms, and so is part of their difference."""
        return [name for name, term in self.treatment.terms.items() if self.baseline.terms.get(name, term) != term]

    @property
    def upgrades(self) -> list[str]:
        """What changed in Graphlift between the runs of the two arms, in words."""
        one, other = self.treatment.behaviour, self.baseline.behaviour
        return behaviour.in_words([(one, {name: other[name] for name in one if name in other})])

    @property
    def is_apart(self) -> bool:
        """Arms that ran under different behaviour, Graphlift's or that of the user's code, are not paired."""
        return bool(self.upgrades) or any(name.startswith(_CODE) for name in self.mismatches)

    @property
    def planned_tasks(self) -> list[str]:
        return [] if self.is_apart else [task for task in self.treatment.values if task in self.baseline.values]

    @property
    def differences(self) -> dict[str, float]:
        baseline = {} if self.is_apart else self.baseline.means
        return {task: mean - baseline[task] for task, mean in self.treatment.means.items() if task in baseline}


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    metric: Metric
    result: Paired
    missing: int
    """Trials without a value, in either arm, on the tasks that both were to run."""
    bounds: tuple[float, float] | None
    """The least and the most that the difference could be, had those trials been scored."""
    left_out: tuple[str, ...]
    """Tasks without a value in one of the arms."""
    p_holm: float | None = None
    exploratory: str = ""
    """Why it confirms nothing, in a few words. Empty if it was registered before it ran."""

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm <= ALPHA

    @property
    def verdict(self) -> Verdict:
        if self.significant:
            return "higher" if (self.result.difference.mean or 0) > 0 else "lower"
        return "not estimable" if self.result.difference.low is None else "inconclusive"


def family(pairs: Sequence[Pair], metric: Metric, exploratory: str = "") -> list[Comparison]:
    comparisons = [_compare(pair, metric) for pair in pairs]
    adjusted = holm([comparison.result.p for comparison in comparisons])
    return [
        dataclasses.replace(comparison, p_holm=p, exploratory=exploratory)
        for comparison, p in zip(comparisons, adjusted, strict=True)
    ]


def _compare(pair: Pair, metric: Metric) -> Comparison:
    differences, arms = pair.differences, (pair.treatment, pair.baseline)
    missing = sum(arm.values[task].count(None) for arm in arms for task in pair.planned_tasks)
    bounds = None
    if missing and metric.limits:
        least, most = metric.limits
        bounds = _filled_difference(pair, least, most), _filled_difference(pair, most, least)
    left_out = tuple(task for task in {**pair.treatment.values, **pair.baseline.values} if task not in differences)
    left_out = () if pair.is_apart else left_out
    return Comparison(pair, metric, paired(list(differences.values())), missing, bounds, left_out)


def _filled_difference(pair: Pair, for_treatment: float, for_baseline: float) -> float:
    def mean(arm: Arm, filling: float) -> float:
        return fmean(fmean([filling if v is None else v for v in arm.values[task]]) for task in pair.planned_tasks)

    return mean(pair.treatment, for_treatment) - mean(pair.baseline, for_baseline)
