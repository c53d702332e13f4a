"""Show what a sweep would run and cost, without calling a model or writing to the store."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from engine.cli.arguments import Parser, sweep_of
from engine.cli.terminal import print_table
from engine.printing import plain, say
from engine.studies.forecasting import forecast

COLUMNS = ("model", "condition", "task set", "protocol", "tasks", "trials", "to run", "most calls", "most USD")


def plan(arguments: Sequence[str]) -> int:
    found = asyncio.run(forecast(sweep_of(Parser("plan", __doc__).read(arguments))))
    settings, cells = found.settings, [one.cell for one in found.cells]
    rows = [
        (*one.cell.labels.values(), len(one.cell.tasks), one.trials, one.to_run, one.most_calls, f"{one.most_usd:.2f}")
        for one in found.cells
    ]
    print_table(COLUMNS, rows, text_columns=4)
    trials, most = sum(one.trials for one in found.cells), sum(one.most_usd for one in found.cells)
    print(plain(f"Study {settings.study!r}: {len(cells)} cell(s), {trials} trial(s), at most about ${most:.2f}."))
    if any(cell.model.priced for cell in cells):
        limit = "no budget" if settings.budget_usd is None else f"budget_usd={settings.budget_usd:g}"
        print("A priced model runs only with allow_paid=true. " * (not settings.allow_paid) + f"The study has {limit}.")
        if any(cell.agent for cell in cells):
            print("For an agent, that figure is of every call filling its window. The budget is the limit that counts.")
    for warning in found.warnings:
        say(f"warning: {warning}")
    if found.agrees_with_registration:
        say("This agrees with the study's registration.")
    return 0
