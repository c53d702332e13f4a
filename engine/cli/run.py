"""Run a study, or resume it."""

from __future__ import annotations

import asyncio
import shlex
from collections import Counter
from collections.abc import Sequence

from engine.api import InputError
from engine.cli import hydra_flags
from engine.cli.results import print_results, program
from engine.cli.terminal import progress
from engine.execution.running import run_trials
from engine.planning.agent_checks import check_backends, prove_boundaries, warnings_of
from engine.planning.cells import Cell, cells_of, settings_of
from engine.planning.plan import Plan, Trial
from engine.planning.preparing import Sandboxes, check_models, identify, make_plan
from engine.planning.settings import Settings
from engine.planning.sweep import Composer
from engine.preregistration.admission import admit
from engine.printing import say
from engine.reporting.intervals import intervals
from engine.store.mlflow.follower import Follower
from engine.store.records import TrialRecord
from engine.store.writer import Writer, writing


def run(arguments: Sequence[str]) -> int:
    options = hydra_flags.parse(arguments)
    composer = Composer([options.config_dir, options.config_path], options.config_name)
    if hydra_flags.asked(options):
        return hydra_flags.answer(composer, options)
    composed = composer.sweep(options.overrides, multirun=options.multirun)
    return asyncio.run(_run(cells_of(composed), settings_of(composed)))


async def _run(cells: list[Cell], settings: Settings) -> int:
    check_models(cells, settings)
    sandboxes = Sandboxes(settings.sandbox)
    try:
        pins, problems = await identify(cells)
        if problems:
            kind = InputError if any(isinstance(problem, InputError) for problem in problems) else type(problems[0])
            raise kind("\n".join(map(str, problems)))
        check_backends(cells)
        await prove_boundaries(cells, settings.store_path)
        for warning in warnings_of(cells):
            say(f"warning: {warning}")
        total = sum(len(suite.tasks) for suite in {cell.suite for cell in cells})
        with progress("Proving tasks", total, log=False) as advance:
            plan = await make_plan(cells, settings, pins, sandboxes, advance)
        with writing(settings.store_path, settings.study) as writer:
            admit(plan, writer)
            pending = plan.pending(writer.study)
            _announce(plan, pending, writer)
            return await carry_out(plan, pending, sandboxes, writer)
    finally:
        for cell in cells:
            await cell.model.close()


async def carry_out(plan: Plan, pending: list[Trial], sandboxes: Sandboxes, writer: Writer) -> int:
    study = writer.study
    for cell in plan.cells:
        writer.add_cell(cell.record)
    follower, errors = Follower(study, intervals), Counter[str]()
    try:
        with progress("Trials", len(pending)) as advance:

            def on_trial(record: TrialRecord) -> None:
                errors.update([record.error] if record.error else [])
                result = "error" if record.score is None else f"{record.score:.0f} ({record.outcome})"
                advance(
                    f"{record.trial}  {record.model}  {record.condition}  {record.task} #{record.repetition}: {result}"
                )

            await run_trials(plan, pending, sandboxes, writer, on_trial)
        behind = await asyncio.to_thread(follower.finish)
    except BaseException:
        follower.abandon()
        raise
    print_results(study)
    for message, count in errors.most_common(5):
        say(f"error in {count} trial(s): {message}")
    if errors:
        say(f"{errors.total()} trial(s) are in error and not scored. The same command runs just those again.")
    store = "" if plan.settings.store == "mlruns" else f" {shlex.quote(f'store={plan.settings.store}')}"
    if behind:
        say(f"warning: {behind}\nThe ledger has every trial. Catch up with: {program()} reindex{store}")
    print(f"Compare the runs in MLflow: {program()} ui{store}")
    return 1 if errors else 0


def _announce(plan: Plan, pending: list[Trial], writer: Writer) -> None:
    planned = plan.settings.repetitions * sum(len(cell.tasks) for cell in plan.cells)
    sandbox = plan.cells[0].record.toolchain["sandbox"]
    say(
        f"Study {plan.settings.study!r}: {len(plan.cells)} cell(s), {planned} trial(s), "
        f"{planned - len(pending)} done, {len(pending)} to run; sandbox: {sandbox}"
    )
    if writer.study.ledger.torn:
        say("The ledger's last line was cut short, and has been set aside.")
    for change in plan.changes(writer.study):
        say(change)
    for model in {id(trial.cell.cell.model): trial.cell.cell.model for trial in pending}.values():
        if download := model.downloads():
            say(f"To download: {download}")
