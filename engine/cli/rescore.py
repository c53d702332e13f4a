"""Score a study's stored candidates under another protocol=, as new cells. No model is called."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from engine.api import InputError
from engine.cli.arguments import Parser, stored_sweep, task_settings
from engine.cli.run import carry_out
from engine.cli.terminal import progress
from engine.planning.cells import settings_of
from engine.planning.preparing import Sandboxes
from engine.printing import say
from engine.store.study import Study
from engine.store.writer import Writer, writing
from engine.studies.rescoring import Rescoring


def rescore(arguments: Sequence[str]) -> int:
    options = Parser("rescore", __doc__).read(arguments)
    if not any(key.partition(".")[0] == "protocol" for key in options.named):
        raise InputError("name the protocol to score under, as in: rescore protocol=open-tests")
    composed = stored_sweep(options)
    settings = settings_of(composed)
    Study.existing(settings.store_path, settings.study)
    targets = {repr((one.values["protocol"], one.choices["protocol"], one.values["task"])): one for one in composed}
    status = 0
    for target in targets.values():
        with writing(settings.store_path, settings.study) as writer:
            rescoring = Rescoring(writer.study, settings, target, task_settings(options, target))
            status |= asyncio.run(_rescore(rescoring, writer))
    return status


async def _rescore(rescoring: Rescoring, writer: Writer) -> int:
    sandboxes = Sandboxes(rescoring.settings.sandbox)
    tasks = {(cell.record.task_set, task) for cell in writer.study.cells.values() for task in cell.tasks}
    with progress("Proving tasks", len(tasks), log=False) as advance:
        plan, pending = await rescoring.plan(sandboxes, advance)
    protocols = ", ".join(dict.fromkeys(cell.record.protocol for cell in plan.cells))
    say(f"Study {writer.study.name!r}: {len(pending)} stored candidate(s) to score under protocol {protocols}")
    status = await carry_out(plan, pending, sandboxes, writer)
    if any(writer.study.missing(cell.record.cell) for cell in plan.cells):
        say("Those trials have no stored candidate. Finish the study under its own protocol, then rescore again.")
        return 1
    return status
