"""Speed ratios by geometric mean, on figures that can be checked by hand."""

import dataclasses
from types import SimpleNamespace

import pytest

from engine.analysis.arms import Arm, Lane
from engine.analysis.comparisons import Pair, family
from engine.analysis.findings import UNREGISTERED, Findings
from engine.analysis.metrics import SCORE
from engine.analysis.speed import races
from engine.reporting.report.speed import speed_tables, speed_verdict


def lane_of(treatment, baseline):
    """Each side is `{task: [ratio, or None for a failed gate]}`."""
    sides = {"treatment": treatment, "baseline": baseline}

    def current(cell):
        for task, ratios in sides[cell].items():
            for repetition, ratio in enumerate(ratios):
                metrics = {"speed_ratio": ratio} if ratio else {}
                record = SimpleNamespace(
                    status="scored", task=task, repetition=repetition, solved=bool(ratio), metrics=metrics, behaviour={}
                )
                yield SimpleNamespace(record=record)

    arms = tuple(Arm("model", name, values, cell=name) for name, values in sides.items())
    cell = SimpleNamespace(record=SimpleNamespace(config={"protocol": {"evaluators": {"c": {"rounds": 7}}}}))
    return SimpleNamespace(cells=dict.fromkeys(sides, cell), current=current), Lane("set", "native", SCORE, arms)


def race(treatment, baseline):
    study, lane = lane_of(treatment, baseline)
    return races(study, lane, [Pair(*lane.arms)])[0]


def test_report_gives_the_ratio_with_the_gate_failures_and_the_reach_of_its_claim():
    study, lane = lane_of({"t": [2, 8, None]}, {"t": [1, 1, 1]})
    findings = Findings(lane, tuple(family([Pair(*lane.arms)], SCORE, UNREGISTERED)))
    said = " ".join(paragraph.text for paragraph in speed_verdict(study, findings))
    assert "4.00 times as fast as baseline's: inconclusive" in said
    assert "Gate failures: 1 of 3 against 0 of 3" in said
    assert "covers t only" in said
    (row,) = list(speed_tables(study, findings))[-1].rows
    assert [entry.text for entry in row[1:]] == ["2", "4.00", "2/0/0", "0.5", "1 of 3 vs 0 of 3", "inconclusive"]


def test_one_task_pairs_repetitions_and_counts_gate_failures_beside_them():
    found = race({"t": [8, 1, 1.01, None]}, {"t": [1, 2, 1, 50]})
    assert (found.ratio.n, found.ratio.mean) == (3, pytest.approx((8 * 0.5 * 1.01) ** (1 / 3)))
    assert (found.tally, found.verdict) == ((1, 1, 1), "inconclusive")
    assert (found.treatment.gate_failures, found.baseline.gate_failures) == (1, 0)


def test_several_tasks_are_the_unit_and_weigh_alike():
    found = race({"a": [2, 8], "b": [1, None]}, {"a": [1, 1], "b": [1, 1]})
    assert dataclasses.astuple(found.ratio)[:2] == (2, pytest.approx(2))


@pytest.mark.parametrize(("ratio", "verdict"), [(1.015, "tie"), (1 / 1.015, "tie"), (1.03, "faster"), (0.97, "slower")])
def test_within_two_percent_is_a_tie_however_sure(ratio, verdict):
    found = race({"t": [ratio + n / 10_000 for n in range(8)]}, {"t": [1] * 8})
    assert (found.p_holm, found.verdict) == (pytest.approx(2 / 2**8), verdict)


def test_arm_that_never_passes_has_no_speed():
    assert race({"t": [None, None]}, {"t": [2, 3]}).verdict == "not estimable"
