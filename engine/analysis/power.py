"""How large a study must be to find an effect."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from engine.analysis.arms import Lane
from engine.analysis.comparisons import Pair
from engine.analysis.planned import planned_pairs
from engine.analysis.settings import Analysis
from engine.analysis.statistics import ALPHA, TIE, holm, sign_flip, smallest_p, tasks_to_reach_alpha, variance
from engine.analysis.wording import count, listed

MOST_TASKS = 1_000_000
SIMULATED_UP_TO = 20
"""On so few tasks the sign-flip test finds less than the t test, whose power has a formula."""
SIMULATIONS = 1000


@dataclass(frozen=True)
class Noise:
    """The variance of a task's difference between two arms, in its two parts."""

    between_tasks: float
    """Of the true effect. Only more tasks average it out."""
    between_repetitions: float | None
    """Of the difference in one repetition. None if there was only one, and `between_tasks` holds both."""

    def sd(self, repetitions: int) -> float:
        return math.sqrt(self.between_tasks + (self.between_repetitions or 0) / repetitions)


def noise_of(pair: Pair) -> Noise | None:
    """From a pilot; None if its differences do not vary. Repetitions are paired, since the arms share their seeds."""
    by_task = []
    for task in pair.planned_tasks:
        both = zip(pair.treatment.values[task], pair.baseline.values[task], strict=False)
        if differences := [one - other for one, other in both if one is not None and other is not None]:
            by_task.append(differences)
    if len(by_task) < 2:
        return None
    total = variance([fmean(differences) for differences in by_task])
    if repeated := [variance(differences) for differences in by_task if len(differences) > 1]:
        within = fmean(repeated)
        noise = Noise(max(0.0, total - within * fmean(1 / len(differences) for differences in by_task)), within)
    else:
        noise = Noise(total, None)
    return noise if noise.sd(1) > TIE else None


def tasks_needed(effect: float, sd: float, power: float, comparisons: int) -> int | None:
    """For one comparison of a family, at the strictest step of Holm's correction. None if over `MOST_TASKS`."""
    size, alpha = abs(effect) / sd, ALPHA / comparisons
    options = range(tasks_to_reach_alpha(comparisons), MOST_TASKS + 1)
    tasks = options.start + bisect_left(options, True, key=lambda n: t_power(size, n, alpha) >= power)
    while tasks <= SIMULATED_UP_TO and _simulated_power(size, tasks, alpha) < power:
        tasks += 1
    return tasks if tasks <= MOST_TASKS else None


def t_power(size: float, tasks: int, alpha: float) -> float:
    """The chance of a significant result in the right direction, for an effect of `size` standard deviations."""
    from scipy.special import nctdtr, stdtrit

    missed = float(nctdtr(tasks - 1, size * math.sqrt(tasks), stdtrit(tasks - 1, 1 - alpha / 2)))
    return 1.0 if math.isnan(missed) else 1 - missed  # NaN is scipy's answer far out in the tail.


def _simulated_power(size: float, tasks: int, alpha: float) -> float:
    import numpy as np

    studies = np.random.default_rng(0).normal(size, 1, (SIMULATIONS, tasks)).tolist()
    return fmean(sign_flip(differences)[0] <= alpha for differences in studies)


def design_warnings(lane: Lane, analysis: Analysis) -> Iterator[str]:
    """Names the planned comparisons that would fail even if every task favoured the same arm."""
    pairs = planned_pairs(lane, analysis)
    best = holm([smallest_p(len(pair.planned_tasks)) for pair in pairs])
    if hopeless := [(pair, p) for pair, p in zip(pairs, best, strict=True) if p and p > ALPHA]:
        which = "this design" if len(hopeless) == len(pairs) else listed([pair.label for pair, _ in hopeless])
        tasks = max(len(pair.planned_tasks) for pair, _ in hopeless)
        fewer = ", or plan fewer analysis.comparisons" * (len(pairs) > 1 and smallest_p(tasks) <= ALPHA)
        yield (
            f"{lane.title}: {which} cannot reach significance in {lane.metric.name}. "
            f"With {count(tasks, 'task')} and "
            f"{count(len(pairs), 'comparison')}, the smallest possible Holm's p is {min(p for _, p in hopeless):.3g}, "
            f"however many repetitions run. Use at least {tasks_to_reach_alpha(len(pairs))} tasks{fewer}."
        )
