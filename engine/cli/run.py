"""Run a study, or resume it."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Sequence

from engine.cli import hydra_flags
from engine.cli.results import print_results, program
from engine.cli.terminal import progress
from engine.planning.sweep import Composer
from engine.printing import say
from engine.studies.running import Outcome, run_study


def run(arguments: Sequence[str]) -> int:
    options = hydra_flags.parse(arguments)
    composer = Composer([options.config_dir, options.config_path], options.config_name)
    if hydra_flags.asked(options):
        return hydra_flags.answer(composer, options)
    return tell(asyncio.run(run_study(composer.sweep(options.overrides, multirun=options.multirun), progress)))


def tell(outcome: Outcome) -> int:
    """Print how a run ended, and return its exit status."""
    study, errors = outcome.study, outcome.errors
    print_results(study)
    for message, count in errors.most_common(5):
        say(f"error in {count} trial(s): {message}")
    if errors:
        say(f"{errors.total()} trial(s) are in error and not scored. The same command runs just those again.")
    store = "" if str(study.store) == "mlruns" else f" {shlex.quote(f'store={study.store}')}"
    if outcome.mlflow_behind:
        say(f"warning: {outcome.mlflow_behind}\nThe ledger has every trial. Catch up with: {program()} reindex{store}")
    print(f"Compare the runs in MLflow: {program()} ui{store}")
    return 1 if errors else 0
