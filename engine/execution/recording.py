"""An attempt and its verdict, or its fault -> the trial's record."""

from __future__ import annotations

import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from engine import __version__, behaviour
from engine.api import InfrastructureError, Verdict
from engine.execution.attempts import AttemptRecord
from engine.execution.budget import BudgetSpent
from engine.hashing import digest
from engine.planning.plan import Trial
from engine.store.records import TrialRecord


def record_of(study: str, trial: Trial, made: AttemptRecord, result: Mapping[str, Any]) -> TrialRecord:
    cell, task, replies = trial.cell.record, trial.task.task, made.transcript.replies
    served_by = (" @ ".join(filter(None, (reply.model, reply.fingerprint))) for reply in replies if reply.model)
    return TrialRecord(
        study=study,
        cell=cell.cell,
        trial=trial.id,
        model=cell.model,
        condition=cell.condition,
        task_set=cell.task_set,
        protocol=cell.protocol,
        task=task.id,
        task_type=task.type,
        tags=task.tags,
        seed=cell.seed,
        repetition=trial.repetition,
        llm_calls=len(replies),
        tokens_in=sum(reply.tokens_in for reply in replies),
        tokens_out=sum(reply.tokens_out for reply in replies),
        cost_usd=sum(reply.cost_usd for reply in replies),
        seconds=made.transcript.seconds,
        seeded=made.transcript.seeded,
        served_by=tuple(dict.fromkeys(served_by)),
        usage_estimated=any(reply.estimated for reply in replies),
        leaky=made.leaky,
        found=made.attempt.candidate.found,
        cell_version=trial.cell.version,
        task_version=trial.task.version,
        attempt_id=trial.attempt_id,
        rescored_from=cell.rescored_from,
        behaviour=behaviour.at(made.behaviour, "prompts", "reading") | behaviour.at(trial.behaviour, "scoring"),
        graphlift=__version__,
        **result,
    )


def scored(trial: Trial, made: AttemptRecord, verdict: Verdict, measures: Mapping[str, float]) -> dict[str, Any]:
    return {
        "status": "scored",
        "outcome": _outcome(made, verdict),
        "solved": verdict.solved,
        "score": verdict.score,
        "tests_passed": verdict.tests_passed,
        "tests_total": verdict.tests_total,
        "metrics": {**measures, **verdict.parts},
        "verdict_id": digest(made.attempt.candidate.files, trial.task.version, trial.cell.record.toolchain)[:16],
    }


async def measures_of(made: AttemptRecord, audit: Callable[[], Awaitable[Mapping[str, float]]]) -> dict[str, float]:
    """How the attempt came about."""
    evidence = made.attempt.evidence
    if made.transcript.by_agent:  # What it read cannot be known, so the audit of a prompt does not apply.
        return {**made.transcript.counts, "faithful": int(evidence.faithful)}
    return {
        "nodes_visited": len(evidence.visited),
        "evidence_shown": len(evidence.shown),
        "evidence_dropped": len(evidence.dropped),
        "malformed_answers": evidence.malformed,
        **{name: len(items) for name, items in evidence.lists.items()},
        "syntax_repairs": evidence.syntax_repairs,
        "code_left_out": len(made.attempt.candidate.left_out),
        **{f"visible_round_{n}": 100 * one.passed / max(one.total, 1) for n, one in enumerate(evidence.rounds)},
        **await audit(),
    }


def errored(made: AttemptRecord, error: Exception) -> dict[str, Any]:
    if isinstance(error, InfrastructureError):
        outcome, text = "budget" if isinstance(error, BudgetSpent) else "infrastructure", str(error)
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        outcome, text = "bug", f"{error!r} in {place.name}, line {place.lineno}"
    return {"status": "error", "outcome": outcome, "error": text, "metrics": dict(made.transcript.counts)}


def _outcome(made: AttemptRecord, verdict: Verdict) -> str:
    transcript = made.transcript
    if transcript.exhausted:
        return transcript.exhausted
    if made.attempt.candidate.cut and not verdict.solved:
        stops = [reply.finish for reply in transcript.replies if reply.finish != "stop"]
        return "repetition" if stops[-1:] == ["repetition"] else "token_limit"
    return "unchanged" if verdict.outcome == "no_code" and transcript.by_agent else verdict.outcome
