"""What lets cells be compared in MLflow's tables and charts: their intervals, and their paired differences."""

from __future__ import annotations

import contextlib

from engine.analysis.arms import arm_of
from engine.analysis.metrics import SCORE, SOLVED
from engine.analysis.wording import within_limits
from engine.api import InputError
from engine.preregistration.findings import analysis_of, findings_of
from engine.store.study import Study


def intervals(study: Study) -> dict[str, dict[str, float]]:
    """By cell. What is not estimable is left out."""
    found: dict[str, dict[str, float | None]] = {cell: {} for cell in study.cells}
    for cell, metrics in found.items():
        for name, metric, scale in (("score", SCORE, 1), ("solved", SOLVED, 100)):
            estimate = within_limits(arm_of(study, cell, metric).estimate, metric)
            if estimate.low is not None and estimate.high is not None:
                metrics |= {f"{name}_ci_low": estimate.low / scale, f"{name}_ci_high": estimate.high / scale}
    with contextlib.suppress(InputError):  # The run's own table says why there is no comparison.
        for findings in findings_of(study, analysis_of(study)):
            for one in (one for one in findings.comparisons if one.pair.treatment.cell in found):
                name, difference = f"{one.metric.name}_vs_{one.pair.names[1]}", one.result.difference
                values = {"": difference.mean, "_ci_low": difference.low, "_ci_high": difference.high}
                found[one.pair.treatment.cell] |= {name + part: value for part, value in values.items()}
                found[one.pair.treatment.cell][f"{name}_p_holm"] = one.p_holm
    return {cell: {k: v for k, v in metrics.items() if v is not None} for cell, metrics in found.items()}
