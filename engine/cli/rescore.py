"""Score a study's stored candidates under another protocol=, as new cells. No model is called."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from engine.api import InputError
from engine.cli.arguments import Parser, stored_sweep, task_settings
from engine.cli.run import tell
from engine.cli.terminal import progress
from engine.planning.cells import settings_of
from engine.printing import say
from engine.store.study import Study
from engine.studies.rescoring import rescore_study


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
        outcome, is_whole = asyncio.run(rescore_study(settings, target, task_settings(options, target), progress))
        status |= tell(outcome) | (not is_whole)
        if not is_whole:
            say("Those trials have no stored candidate. Finish the study under its own protocol, then rescore again.")
    return status
