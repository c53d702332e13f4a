"""Show what a sweep would run and cost, without calling a model or writing to the store."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from engine.agents.base import Agent
from engine.analysis.arms import Arm, Lane, lanes_of
from engine.analysis.metrics import SCORE
from engine.analysis.planned import unmatched
from engine.analysis.power import design_warnings
from engine.api import InfrastructureError, estimate_tokens
from engine.cli.arguments import Parser, sweep_of
from engine.cli.terminal import print_table
from engine.planning.cells import Cell, cells_of, settings_of
from engine.planning.preparing import Sandboxes, identify, make_plan, records_of
from engine.planning.settings import Settings
from engine.preregistration.admission import refusal_of
from engine.preregistration.findings import analysis_of, overlaid
from engine.preregistration.standing import Standing
from engine.printing import plain, say
from engine.store.study import Study

Pins = Mapping[int, Mapping[str, str]]

TOKENS_BESIDE_CONTEXT = 1500
"""Room for instructions, earlier code and test feedback in one prompt."""


def plan(arguments: Sequence[str]) -> int:
    composed = sweep_of(Parser("plan", __doc__).read(arguments))
    cells, settings = cells_of(composed), settings_of(composed)
    for cell in cells:
        cell.model.check([task.id for task in cell.tasks], settings.repetitions)
    study = Study(settings.store_path, settings.study)
    pins = asyncio.run(_pins(cells))
    to_run = asyncio.run(_to_run(cells, settings, study, pins))
    rows, trials, most = [], 0, 0.0
    for cell in cells:
        planned = len(cell.tasks) * settings.repetitions
        left = planned if to_run is None else to_run[cell.label]
        calls = left * _most_calls(cell)
        cost = calls * cell.model.cost(_prompt_tokens(cell), cell.model.max_tokens)
        rows.append((*cell.labels.values(), len(cell.tasks), planned, left, calls, f"{cost:.2f}"))
        trials, most = trials + planned, most + cost
    columns = ("model", "condition", "task set", "protocol", "tasks", "trials", "to run", "most calls", "most USD")
    print_table(columns, rows, text_columns=4)
    print(plain(f"Study {settings.study!r}: {len(cells)} cell(s), {trials} trial(s), at most about ${most:.2f}."))
    if any(cell.model.priced for cell in cells):
        limit = "no budget" if settings.budget_usd is None else f"budget_usd={settings.budget_usd:g}"
        print("A priced model runs only with allow_paid=true. " * (not settings.allow_paid) + f"The study has {limit}.")
        if any(isinstance(cell.model, Agent) for cell in cells):
            print("For an agent, that figure is of every call filling its window. The budget is the limit that counts.")
    for warning in _design_warnings(cells, settings, study):
        say(f"warning: {warning}")
    if (standing := Standing.of(study)).design:
        records, pinned = records_of(cells, settings, pins), all(id(cell.model) in pins for cell in cells)
        refusal = refusal_of(standing, records, settings.analysis, pinned=pinned)
        say(f"warning: a run would stop here: {refusal}" if refusal else "This agrees with the study's registration.")
    return 0


def _design_warnings(cells: Sequence[Cell], settings: Settings, study: Study) -> Iterator[str]:
    """Of the study as it would be: what it holds already, and these cells."""
    arms: dict[tuple[str, str], dict[str, Arm]] = defaultdict(dict)
    for lane in lanes_of(study, SCORE):
        arms[lane.task_set, lane.protocol] = {arm.cell: arm for arm in lane.arms}
    for cell in cells:
        labels = cell.labels
        known = arms[labels["task_set"], labels["protocol"]]
        kept = known[cell.label].values if cell.label in known and not cell.suite.whole_set else {}
        values = {**kept, **{task.id: [None] for task in cell.tasks}}
        known[cell.label] = Arm(labels["model"], labels["condition"], values)
    lanes = [Lane(*key, SCORE, tuple(members.values())) for key, members in arms.items()]
    analysis = overlaid(analysis_of(study), settings.analysis)
    for comparison in unmatched(lanes, analysis):
        yield f"the study would lack the arms of the planned comparison {comparison!r}"
    for lane in lanes:
        yield from design_warnings(lane, analysis)


async def _pins(cells: list[Cell]) -> Pins:
    pins, problems = await identify(cells)
    for problem in problems:
        say(f"warning: a run would stop here: {problem}")
    for key, model in {id(cell.model): cell.model for cell in cells}.items():
        if key in pins and (download := model.downloads()):
            say(f"To download: {download}")
        await model.close()
    return pins


async def _to_run(cells: list[Cell], settings: Settings, study: Study, pins: Pins) -> Counter[str] | None:
    """By cell, the trials that are left; None if that cannot be known without a sandbox."""
    if not study.cells:
        return None
    # A model that cannot be asked is taken to be the one that ran before.
    before = {id(c.model): study.cells[c.label].record.pins for c in cells if c.label in study.cells}
    try:
        planned = await make_plan(cells, settings, {**before, **pins}, Sandboxes(settings.sandbox), None)
    except InfrastructureError as error:
        say(f"warning: a run would stop here: {error}")
        return None
    for change in planned.changes(study):
        say(change)
    return Counter(trial.cell.record.cell for trial in planned.pending(study))


def _most_calls(cell: Cell) -> int:
    if isinstance(cell.model, Agent):
        return cell.model.max_calls
    return min(cell.needs.max_calls or cell.protocol.max_calls, cell.protocol.max_calls)


def _prompt_tokens(cell: Cell) -> int:
    if isinstance(cell.model, Agent):
        return cell.model.window
    briefs = map(cell.adapter.brief, cell.tasks)
    statement = max(estimate_tokens(brief.prompt + brief.target_source) for brief in briefs)
    return min(cell.model.window, statement + cell.needs.context_tokens + TOKENS_BESIDE_CONTEXT)
