"""What must stand beside a score that comes from a table of points, and what its protocol declares of itself."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean

from engine.analysis.arms import Lane, lane_in
from engine.analysis.findings import Findings
from engine.analysis.metrics import SCORE, SOLVED, WITHOUT_FIDELITY
from engine.reporting.report.blocks import Block, Entry, Paragraph, Table, headings
from engine.reporting.report.sections import mean_entry
from engine.store.study import Study


def points(study: Study, findings: Findings) -> Iterator[Block]:
    lane = findings.lane
    records = [stored.record for arm in lane.arms for stored in study.current(arm.cell)]
    untouched = {r.task: r.metrics["untouched_points"] for r in records if "untouched_points" in r.metrics}
    if not untouched:
        return
    shown = {"score": SCORE, "without fidelity": WITHOUT_FIDELITY, "solved, %": SOLVED}
    lanes = [lane_in(study, lane, metric) for metric in shown.values()]
    yield Paragraph(
        "Fidelity is for following the arm's own procedure, and says nothing of its code. Solved means that every "
        f"other part is full. The untouched source scores 0 by rule, but would collect {fmean(untouched.values()):.1f} "
        "from the table, without fidelity: so would any edit that changes nothing that matters.",
        "note",
    )
    rows = (
        (*headings(arm.model, arm.condition), *(mean_entry(one.arms[index], one.metric) for one in lanes))
        for index, arm in enumerate(lane.arms)
    )
    yield Table(headings("model", "condition", *shown), tuple(rows), text_columns=2)
    by_task = tuple((Entry(task), Entry(f"{earned:.1f}")) for task, earned in sorted(untouched.items()))
    yield Table(headings("task", "the untouched source would collect"), by_task)


def declarations(study: Study, lane: Lane) -> Iterator[Paragraph]:
    protocol = study.cells[lane.arms[0].cell].record.config.get("protocol", {})
    tasks = {task for arm in lane.arms for task in arm.values}
    for fault in protocol.get("known_faults", ()):
        if fault["task_set"] == lane.task_set and fault["task"] in tasks:
            yield Paragraph(
                f"Known fault of protocol {lane.protocol} on {fault['task']}: {fault['reason']}.", "warning"
            )
    if identifier := protocol.get("identifier"):
        yield Paragraph(f"Protocol {identifier}. Its results are never pooled with another protocol's.", "note")
