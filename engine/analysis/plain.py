"""Comparisons and arms as plain values, for JSON and for scripts."""

from __future__ import annotations

from typing import Any

from engine.analysis import wording
from engine.analysis.arms import Arm, Lane
from engine.analysis.comparisons import Comparison


def _where(lane: Lane) -> dict[str, Any]:
    return {"task_set": lane.task_set or None, "protocol": lane.protocol or None, "metric": lane.metric.name}


def comparison_row(lane: Lane, comparison: Comparison) -> dict[str, Any]:
    result, (treatment, baseline) = comparison.result, comparison.pair.names
    bound_low, bound_high = comparison.bounds or (None, None)
    return {
        **_where(lane),
        "model": comparison.pair.treatment.model,
        "baseline": baseline,
        "treatment": treatment,
        "n_tasks": result.difference.n,
        "difference": result.difference.mean,
        "ci_low": result.difference.low,
        "ci_high": result.difference.high,
        "p": result.p,
        "p_holm": comparison.p_holm,
        "p_exact": result.exact,
        "verdict": comparison.verdict,
        **{name: getattr(result, name) for name in ("median", "wins", "losses", "ties")},
        "missing": comparison.missing,
        "bound_low": bound_low,
        "bound_high": bound_high,
        "tasks_left_out": comparison.left_out,
    }


def arm_row(lane: Lane, arm: Arm) -> dict[str, Any]:
    estimate = wording.within_limits(arm.estimate, lane.metric)
    return {
        **_where(lane),
        "model": arm.model,
        "condition": arm.condition,
        "n_tasks": estimate.n,
        "mean": estimate.mean,
        "ci_low": estimate.low,
        "ci_high": estimate.high,
        "pass_at_k": {k: arm.pass_at(k) for k in lane.ks},
    }
