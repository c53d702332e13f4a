"""Paired statistics on a table (CSV, TSV or JSON Lines) with the columns model, condition, task and score."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from engine.analysis import wording
from engine.analysis.arms import Arm, Lane, label_for
from engine.analysis.comparisons import Pair, family
from engine.analysis.findings import Findings
from engine.analysis.plain import arm_row, comparison_row
from engine.analysis.planned import BASELINES, against, planned_pairs, unmatched
from engine.analysis.settings import Analysis
from engine.analysis.table_results import read_results
from engine.api import InputError
from engine.cli.arguments import Parser, stored_settings
from engine.cli.results import print_comparisons
from engine.cli.terminal import print_table
from engine.printing import plain, say
from engine.reading import unknown


def analyze(arguments: Sequence[str]) -> int:
    parser = Parser("analyze", __doc__)
    parser.add_argument("file", type=Path, help="one row for each repetition")
    parser.add_argument("--baseline", metavar="NAME", help="the condition that the others are compared with")
    parser.add_argument("--metric", metavar="COLUMN", help="the column to compare, instead of score")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    options = parser.read(arguments)
    analysis = stored_settings(options).analysis if options.overrides else Analysis()
    if options.baseline and analysis.comparisons:
        raise InputError("--baseline and analysis.comparisons both say what to compare; give one of them")
    lanes, notes = read_results(options.file, options.metric or analysis.metric)
    if absent := unmatched(lanes, analysis):
        raise InputError(f"{options.file}: lacks the arms of the comparison {absent[0]!r}")
    baseline = "" if analysis.comparisons else _baseline(options.baseline, lanes)
    pairs = [_pairs(lane, baseline, notes) if baseline else planned_pairs(lane, analysis) for lane in lanes]
    if not any(pairs):
        raise InputError(f"{options.file}: no model has both {baseline!r} and another condition")
    findings = [Findings(lane, tuple(family(some, lane.metric))) for lane, some in zip(lanes, pairs, strict=True)]
    (_print_json if options.json else _print_tables)(findings, notes)
    return 0


def _baseline(given: str | None, lanes: Sequence[Lane]) -> str:
    conditions = dict.fromkeys(condition for lane in lanes for condition in lane.conditions)
    for name in [given.strip()] if given else BASELINES:
        if label_for(name, conditions):
            return name
    if given:
        raise InputError(f"--baseline: {unknown('condition', given, conditions)}")
    raise InputError(f"name the baseline with --baseline; the conditions are {wording.listed(list(conditions), 12)}")


def _pairs(lane: Lane, baseline: str, notes: list[str]) -> list[Pair]:
    pairs: list[Pair] = []
    for model in lane.models:
        arm = lane.arm(model, baseline)
        if not (own := list(against(lane, arm)) if arm else []):
            where = f" in {lane.title}" * bool(lane.title)
            notes.append(f"{model} is not compared{where}: it has {'only' if arm else 'no'} {baseline}.")
        pairs += own
    return pairs


def _print_tables(findings: Sequence[Findings], notes: Sequence[str]) -> None:
    for note in notes:
        print(plain(note))
    for one in findings:
        lane = one.lane
        if lane.title:
            print(plain(f"\n{lane.title}"))
        print_comparisons(one.comparisons, in_full=True)
        columns = ("model", "condition", "tasks", lane.metric.name, "95% interval", *(f"pass@{k}" for k in lane.ks))
        print_table([plain(name) for name in columns], [_arm_row(lane, arm) for arm in lane.arms], text_columns=2)
    print("pass@k takes each row for one trial: solved if a column `solved` says so or, without one, if it scores 100.")


def _arm_row(lane: Lane, arm: Arm) -> list[object]:
    estimate = wording.within_limits(arm.estimate, lane.metric)
    figures = wording.number(estimate.mean, lane.metric), wording.interval(estimate, lane.metric)
    return [arm.model, arm.condition, estimate.n, *figures, *(wording.share(arm.pass_at(k)) for k in lane.ks)]


def _print_json(findings: Sequence[Findings], notes: Sequence[str]) -> None:
    warnings = [*notes, *(gap for one in findings for gap in wording.gaps(one.comparisons))]
    for warning in warnings:
        say(f"warning: {warning}")
    comparisons = [comparison_row(one.lane, c) for one in findings for c in one.comparisons]
    arms = [arm_row(one.lane, arm) for one in findings for arm in one.lane.arms]
    print(json.dumps({"warnings": warnings, "comparisons": comparisons, "arms": arms}, indent=1))
