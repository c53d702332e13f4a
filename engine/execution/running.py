"""Running a plan into a study's store."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence

from engine.api import InfrastructureError
from engine.execution.attempts import AttemptRecord
from engine.execution.budget import Budget
from engine.execution.gateway import Gateway
from engine.execution.jobs import Finished, Job
from engine.execution.scheduling import schedule
from engine.planning.plan import Plan, Trial
from engine.planning.preparing import Sandboxes
from engine.store.ledger import Damaged
from engine.store.records import TrialRecord
from engine.store.study import Study
from engine.store.writer import StoreFailed, Writer


async def run_trials(
    plan: Plan,
    trials: Sequence[Trial],
    sandboxes: Sandboxes,
    writer: Writer,
    on_trial: Callable[[TrialRecord], None],
    attempts: Mapping[str, AttemptRecord] | None = None,
) -> None:
    """With `attempts`, which has one for each trial, those are scored and no model is asked."""
    gateway = open_gateway(plan, sandboxes, writer)
    pairs, pending = plan.pairs, {trial.id for trial in trials}
    leaders = list({pairs[trial.id][0].id if trial.id in pairs else trial.id: trial for trial in trials}.values())

    async def deliver(finished: Finished) -> None:
        await asyncio.to_thread(writer.add_trial, finished.record, finished.artifacts)
        on_trial(finished.record)

    def job_of(trial: Trial) -> Job:
        if writer.disk_full:  # Nothing new starts; the jobs in hand are written where the reserve was.
            return Job(())
        together = pairs.get(trial.id, (trial,))
        wanted = tuple(one for one in together if one.id in pending)
        earlier = {one.id: attempts[one.id] for one in wanted} if attempts else _kept(plan, together, writer.study)
        return Job(wanted, earlier) if earlier else Job(together, is_pair=trial.id in pairs)

    try:
        if trials:
            async with plan.settings.executor.crew(plan.settings.study, plan.cells, gateway, sandboxes) as crew:
                await schedule(leaders, job_of, crew, gateway.limits, deliver)
    except* (StoreFailed, InfrastructureError) as failures:
        raise _first(failures) from None
    finally:
        await gateway.close()
        for ready in plan.cells:
            await ready.cell.model.close()
    if writer.disk_full:
        raise StoreFailed(f"{writer.study.folder}: No space left on device")


def open_gateway(plan: Plan, sandboxes: Sandboxes, writer: Writer) -> Gateway:
    budget = Budget(plan.settings.budget_usd, writer.spent_usd)
    return Gateway([ready.cell.model for ready in plan.cells], writer, budget, sandboxes.machine)


def _kept(plan: Plan, trials: Sequence[Trial], study: Study) -> dict[str, AttemptRecord]:
    """Of all these trials, or of none."""
    with contextlib.suppress(Damaged):
        return {one.id: AttemptRecord.read(study, kept) for one in trials if (kept := plan.kept_attempt(one, study))}
    return {}


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
