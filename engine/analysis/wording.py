"""Numbers and findings in words, the same in the terminal and in the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from engine.analysis.comparisons import Comparison
from engine.analysis.metrics import Metric
from engine.analysis.statistics import Estimate, tasks_to_reach_alpha

NOT_ESTIMABLE = "not estimable"


def number(value: float | None, metric: Metric, *, signed: bool = False) -> str:
    return "-" if value is None else f"{value:{'+' * signed}z,.{metric.decimals}f}"


def interval(estimate: Estimate, metric: Metric) -> str:
    if estimate.low is None:
        return NOT_ESTIMABLE
    return f"{number(estimate.low, metric)} to {number(estimate.high, metric)}"


def within_limits(estimate: Estimate, metric: Metric) -> Estimate:
    """For an arm's own mean, which cannot lie outside the metric's limits."""
    if not metric.limits or estimate.low is None or estimate.high is None:
        return estimate
    least, most = metric.limits
    return Estimate(estimate.n, estimate.mean, max(least, estimate.low), min(most, estimate.high))


def p_value(p: float | None) -> str:
    return "-" if p is None else "<0.0001" if p < 0.0001 else f"{round(p, 4):g}"


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def tally(comparison: Comparison) -> str:
    return f"{comparison.result.wins}/{comparison.result.losses}/{comparison.result.ties}"


def effect(comparison: Comparison) -> str:
    difference, metric = comparison.result.difference, comparison.metric
    size = f"{number(difference.mean, metric, signed=True)} {metric.unit}".strip()
    return f"{size} (95% interval {interval(difference, metric)}; Holm's p {p_value(comparison.p_holm)})"


def sentence(comparison: Comparison) -> str:
    """One comparison's verdict."""
    (treatment, baseline), model, result = comparison.pair.names, comparison.pair.model, comparison.result
    opening = f"With {model}, " if model else ""
    if comparison.significant:
        verb = "scores" if comparison.metric.name == "score" else f"has a mean of {comparison.metric.name}"
        return f"{opening}{treatment} {verb} {comparison.verdict} than {baseline}: {effect(comparison)}."
    if comparison.verdict == "inconclusive":
        return f"{opening}{treatment} cannot be told from {baseline}: {effect(comparison)}."
    if comparison.pair.is_apart:
        reason = "they ran under different behaviour"
    elif result.difference.n < 2:
        reason = f"{'only one' if result.difference.n else 'no'} task has a value in both arms"
    else:
        reason = f"it is {number(result.difference.mean, comparison.metric, signed=True)} on every task"
    return f"{opening}the difference of {treatment} from {baseline} is {NOT_ESTIMABLE}: {reason}."


def gaps(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """What spoils each comparison or is lacking from it, and how far that could move it."""
    for one in comparisons:
        parts = []
        if upgrades := one.pair.upgrades:
            parts.append(f"Not paired, as they ran on either side of an upgrade. Graphlift's {' Its '.join(upgrades)}")
            parts.append("Run both in one command, with outdated=rerun if that is not enough.")
        if changed := one.pair.mismatches:
            opening = "Not paired" if one.pair.is_apart else "Not a fair pair"
            parts.append(f"{opening}, as they ran on either side of a change: {listed(changed)}. Run both again.")
        if aside := one.pair.treatment.set_aside + one.pair.baseline.set_aside:
            parts.append(f"Set aside, as from an earlier Graphlift than the rest: {count(aside, 'trial')}.")
        if one.missing:
            parts.append(f"{count(one.missing, 'trial')} without a value. {_bounds(one)}")
        if one.left_out:
            parts.append(f"Left out, for want of a value in both arms: {listed(one.left_out)}.")
        if parts:
            yield f"{one.pair.label}: {' '.join(parts)}"


def _bounds(comparison: Comparison) -> str:
    metric = comparison.metric
    if not comparison.bounds or not metric.limits:
        return f"Their effect cannot be bounded, since {metric.name} has no limits."
    low, high = (number(bound, metric, signed=True) for bound in comparison.bounds)
    fragile = ", so they could change its sign" * (comparison.bounds[0] < 0 < comparison.bounds[1])
    least, most = metric.limits
    return f"With them at {least:g} and at {most:g}, the difference lies between {low} and {high}{fragile}."


def out_of_reach(comparisons: Sequence[Comparison]) -> str:
    """Says so if no comparison of a family had the tasks to be significant."""
    if all(one.pair.is_apart for one in comparisons):
        return ""
    needed = tasks_to_reach_alpha(len(comparisons))
    most = max(one.result.wins + one.result.losses for one in comparisons)
    if most >= needed:
        return ""
    return (
        f"With {count(len(comparisons), 'comparison')}, significance takes at least {needed} tasks on which the "
        f"arms differ, and here they differ on {'at most ' * bool(most and len(comparisons) > 1)}{most or 'none'}."
    )
