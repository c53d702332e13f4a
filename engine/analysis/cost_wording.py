"""Ratios of cost, tokens and time in words."""

from __future__ import annotations

from collections.abc import Sequence

from engine.analysis.arms import COST, TIME, TOKENS
from engine.analysis.comparisons import Comparison
from engine.analysis.costs import Costs
from engine.analysis.statistics import TIE, Estimate

_WORDS = {
    COST: ("{} cheaper", "{} more expensive"),
    TOKENS: ("uses {} fewer tokens", "uses {} more tokens"),
}


def direction(ratio: Estimate) -> int:
    """-1 if the interval lies below 1, 1 if above, and otherwise 0."""
    return 0 if ratio.low is None or ratio.high is None else (ratio.low > 1) - (ratio.high < 1)


def _phrase(costs: Costs, measure: str) -> str:
    """Such as "31% cheaper (22 to 39)"."""
    ratio = costs.ratios[measure]
    change = 100 * ((ratio.mean or 1) - 1)
    if measure in costs.constant:
        size = _WORDS[measure][change > 0].format(f"{abs(change):,.{int(abs(change) < 1)}f}%")
        return f"{size if abs(change) > TIE else f'the same in {measure}'} on every task"
    if ratio.low is None or ratio.high is None:
        return f"at {change:+z,.0f}% in {measure} (interval not estimable)"
    low, high = 100 * (ratio.low - 1), 100 * (ratio.high - 1)
    if not direction(ratio):
        return f"not clearly different in {measure} ({low:+z,.0f}% to {high:+z,.0f}%)"
    near, far = sorted((abs(low), abs(high)))
    decimals = int(near < 1)
    size, *ends = (f"{value:,.{decimals}f}" for value in (abs(change), near, far))
    return f"{_WORDS[measure][change > 0].format(f'{size}%')} ({' to '.join(ends)})"


def _is_told(comparison: Comparison) -> bool:
    """Where spending is the metric, its verdict is the answer, and a second test could contradict that."""
    return bool(comparison.costs.leading) and not comparison.metric.name.startswith((COST, TOKENS))


def beside(comparison: Comparison, *, after_is: bool) -> str:
    """What it spent, to follow its verdict and "and". Empty if that is not known."""
    if not _is_told(comparison):
        return ""
    said = _phrase(comparison.costs, comparison.costs.leading)
    return said if after_is or said.startswith("uses") else f"is {said}"


def tally(comparisons: Sequence[Comparison]) -> str:
    """Of several, such as "the first arm is cheaper in 2 (by 22% and 31%)". Empty if no ratio has an interval."""
    known = [(one.costs.leading, one.costs.ratios[one.costs.leading]) for one in comparisons if _is_told(one)]
    said = []
    for measure, sign, words in (
        (COST, -1, "is cheaper"),
        (COST, 1, "is more expensive"),
        (TOKENS, -1, "uses fewer tokens"),
        (TOKENS, 1, "uses more tokens"),
    ):
        ratios = [ratio for name, ratio in known if name == measure and direction(ratio) == sign]
        if sizes := sorted(round(100 * abs((ratio.mean or 1) - 1)) for ratio in ratios):
            ends = dict.fromkeys(f"{size:,}%" for size in (sizes[0], sizes[-1]))
            by = "between " * (len(sizes) > 2 and len(ends) > 1) + " and ".join(ends)
            said.append(f"{words} in {len(sizes)} (by {by})")
    if said:
        return f"the first arm {' and '.join(said)}"
    measures = " or ".join(dict.fromkeys(name for name, ratio in known if ratio.low is not None))
    return measures and f"none is clearly different in {measures}"


def figures(value: Estimate | None, *, usd: bool = False) -> tuple[str, str]:
    """A ratio or a price, and its interval."""
    if value is None or value.mean is None:
        return "-", ""
    decimals = 4 if usd and value.mean < 1 else 2
    ends = "not estimable" if value.low is None else f"{value.low:,.{decimals}f} to {value.high:,.{decimals}f}"
    return f"{value.mean:,.{decimals}f}", ends


def columns(comparisons: Sequence[Comparison]) -> dict[str, list[tuple[str, str]]]:
    """By heading, the figures of each comparison. A column that none of them has is left out."""
    costs = [comparison.costs for comparison in comparisons]
    found = {name: [figures(one.ratios.get(name)) for one in costs] for name in (COST, TOKENS, TIME)}
    found["cost per solved task"] = [figures(one.per_solved_ratio) for one in costs]
    for side, whose in enumerate(("first", "second")):
        found[f"USD per solved, {whose} arm"] = [figures(one.per_solved[side], usd=True) for one in costs]
    return {name: cells for name, cells in found.items() if any(interval for _, interval in cells)}
