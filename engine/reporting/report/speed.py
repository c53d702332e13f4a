"""The report of a lane that measures speed: its verdict, and its tables."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean

from engine.analysis import wording
from engine.analysis.findings import UNREGISTERED, Findings
from engine.analysis.speed import METRIC, TIE, Race, Speeds, is_timed, races, unit_of
from engine.analysis.statistics import Estimate
from engine.reporting.report.blocks import Block, Entry, Paragraph, Table, Trials, headings
from engine.store.study import Study

COMPLEXITY = ("cyclomatic", "statements")


def speed_verdict(study: Study, findings: Findings) -> Iterator[Paragraph]:
    lane, found = findings.lane, _races(study, findings)
    for speeds in (Speeds.of(study, lane, arm) for arm in lane.arms) if not found else ():
        mean = speeds.ratio.mean
        told = "has no speed" if mean is None else f"is {mean:.2f} times as fast as the start state"
        yield Paragraph(f"{speeds.arm.name} {told}; gate failures: {_failures(speeds)}.", "lead")
    for race, comparison in zip(found, (*findings.comparisons, *findings.unplanned), strict=True):
        doubt = comparison.exploratory or "not the primary metric" * (lane.metric.name != METRIC)
        mark = f" Exploratory: {doubt}." * (doubt not in ("", UNREGISTERED))
        yield Paragraph(_sentence(race) + mark, "lead" if len(found) == 1 else "item", Trials(race.pair.cells))
    if unit_of(lane) == "repetition":
        task = next(iter(lane.arms[0].values))
        yield Paragraph(
            f"There is one task, so the unit is the repetition, and this claim covers {task} only.", "warning"
        )


def speed_tables(study: Study, findings: Findings) -> Iterator[Block]:
    lane = findings.lane
    if not is_timed(study, lane):
        return
    yield Paragraph(
        f"{METRIC} is the start state's processor time over the candidate's: above 1 is faster. It is shown as a "
        f"geometric mean over {unit_of(lane)}s, with its 95% interval. Only code that passes every gate is timed, so "
        "read it beside the gate failures. Complexity is that of the timed code, summed over its functions.",
        "note",
    )
    rows = []
    for speeds in (Speeds.of(study, lane, arm) for arm in lane.arms):
        timed = [record.metrics for record in speeds.scored if METRIC in record.metrics]
        measures = ([metrics[name] for metrics in timed if name in metrics] for name in COMPLEXITY)
        complexity = (f"{fmean(values):.1f}" if values else "-" for values in measures)
        ratio = _ratio(speeds.ratio, Trials((speeds.arm.cell,)))
        rows.append(
            (*headings(speeds.arm.model, speeds.arm.condition), ratio, *headings(_failures(speeds), *complexity))
        )
    yield Table(headings("model", "condition", METRIC, "gate failures", *COMPLEXITY), tuple(rows), text_columns=2)
    if found := _races(study, findings):
        yield Paragraph(
            f"Each row is the first arm's speed over the second's, on the {unit_of(lane)}s where both were timed. "
            f"Within {TIE:.0%} is a tie.",
            "note",
        )
        columns = ("comparison", f"{unit_of(lane)}s", "ratio", "W/L/T", "Holm's p", "gate failures", "verdict")
        yield Table(headings(*columns), tuple(map(_row, found)))


def _races(study: Study, findings: Findings) -> list[Race]:
    families = (findings.comparisons, findings.unplanned)
    return [race for family in families for race in races(study, findings.lane, [one.pair for one in family])]


def _row(race: Race) -> tuple[Entry, ...]:
    tally, failures = "/".join(map(str, race.tally)), f"{_failures(race.treatment)} vs {_failures(race.baseline)}"
    rest = headings(tally, wording.p_value(race.p_holm), failures, race.verdict)
    return (*headings(race.pair.label, str(race.ratio.n)), _ratio(race.ratio, Trials(race.pair.cells)), *rest)


def _sentence(race: Race) -> str:
    (treatment, baseline), model = race.pair.names, race.pair.model
    opening = f"With {model}, " * bool(model)
    gates = f"Gate failures: {_failures(race.treatment)} against {_failures(race.baseline)}."
    if race.ratio.mean is None:
        why = "ran under different behaviour" if race.pair.is_apart else "were never both timed"
        return f"{opening}{treatment} and {baseline} {why}. {gates}"
    return (
        f"{opening}{treatment}'s code is {race.ratio.mean:.2f} times as fast as {baseline}'s: {race.verdict} "
        f"(95% interval {_interval(race.ratio)}; Holm's p {wording.p_value(race.p_holm)}). {gates}"
    )


def _ratio(ratio: Estimate, trials: Trials) -> Entry:
    return Entry("-") if ratio.mean is None else Entry(f"{ratio.mean:.2f}", _interval(ratio), trials)


def _interval(ratio: Estimate) -> str:
    return wording.NOT_ESTIMABLE if ratio.low is None else f"{ratio.low:.2f} to {ratio.high:.2f}"


def _failures(speeds: Speeds) -> str:
    return f"{speeds.gate_failures} of {len(speeds.scored)}"
