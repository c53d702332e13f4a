"""One trial from brief to record. A job returns its records and never touches the store."""

from __future__ import annotations

import asyncio
import dataclasses
import traceback
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from engine.agents.base import Agent
from engine.agents.boundary import Boundary
from engine.agents.endpoint import Relay
from engine.agents.log import AgentLog
from engine.api import (
    AgentRun,
    Attempt,
    Candidate,
    Equipment,
    Evidence,
    Exhausted,
    Feedback,
    InfrastructureError,
    Reply,
    Request,
    Runtime,
    Verdict,
)
from engine.execution import artifacts
from engine.execution.artifacts import Made
from engine.execution.bench import Bench, Terms, Tools
from engine.execution.budget import BudgetSpent
from engine.execution.memo import Memo
from engine.hashing import digest
from engine.models.base import Model
from engine.planning.pairs import PairRecord
from engine.planning.plan import ReadyCell, Trial
from engine.planning.preparing import Sandboxes
from engine.sandboxes.machine import Machine
from engine.store.records import TrialRecord
from engine.store.writer import StoreFailed

if TYPE_CHECKING:
    from extractors.graph import Graph

GRAPHS_KEPT = 32
RESULTS_KEPT = 1024


@dataclass(frozen=True)
class Job:
    """Trials that run in order, in one place."""

    trials: tuple[Trial, ...]
    earlier: Mapping[str, Made] = field(default_factory=dict)
    """By trial, a stored attempt that still stands and only needs scoring."""
    is_pair: bool = False
    """Whether they are an agent's arms, all to be run anew."""


@dataclass(frozen=True)
class Finished:
    record: TrialRecord
    artifacts: dict[str, str]


class Gate(Relay, Protocol):
    """All that a job needs of the driver. On a cluster each call crosses the network, with its values pickled."""

    async def ask(self, model: Model, identity: str, request: Request) -> tuple[Reply, bool]: ...

    async def record_pair(self, record: PairRecord) -> int: ...


@dataclass
class Worker:
    """What jobs need of the machine that they run on."""

    study: str
    gateway: Gate
    machine: Machine
    rigs: Mapping[str, Runtime]
    """By cell: where it is scored."""
    bench_rigs: Mapping[str, Runtime]
    """By cell: where its condition runs tests."""
    _graphs: Memo[Graph] = field(default_factory=lambda: Memo(GRAPHS_KEPT))
    _verdicts: Memo[Verdict] = field(default_factory=lambda: Memo(RESULTS_KEPT))
    _feedback: Memo[Feedback] = field(default_factory=lambda: Memo(RESULTS_KEPT))
    _configurations: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    async def open(cls, study: str, cells: Sequence[ReadyCell], gateway: Gate, sandboxes: Sandboxes) -> Worker:
        suites = {ready.cell.label: ready.cell.suite for ready in cells}
        rigs = {label: await sandboxes.rig(suite) for label, suite in suites.items()}
        bench_rigs = {label: await sandboxes.rig(suite, for_conditions=True) for label, suite in suites.items()}
        return cls(study, gateway, sandboxes.machine, rigs, bench_rigs)

    @property
    def slots(self) -> int:
        return self.machine.slots

    async def run(self, job: Job) -> list[Finished]:
        if not job.is_pair:
            return [await self._trial(trial, job.earlier.get(trial.id)) for trial in job.trials]
        number = await self.gateway.record_pair(PairRecord.of(job.trials))
        return [
            await self._trial(trial, None, AgentLog({"pair": number, "position_in_pair": position}))
            for position, trial in enumerate(job.trials, 1)
        ]

    async def _trial(self, trial: Trial, made: Made | None, log: AgentLog | None = None) -> Finished:
        cell, task, bench = trial.cell.cell, trial.task.task, self._bench(trial, log)
        if cell.label not in self._configurations:
            self._configurations[cell.label] = artifacts.configuration(cell.config, trial.cell.record.pins)
        files = dict(self._configurations[cell.label])
        try:
            made = made or await _attempt(trial, bench, log)
            files |= made.artifacts(trial.task.brief.files if made.agent else task.start)
            candidate, evidence = made.attempt.candidate, made.attempt.evidence
            verdict = _with_fidelity(await self._verdict(trial, candidate), evidence)
            if made.agent:  # What it read cannot be known, so the audit of a prompt does not apply.
                audit: Mapping[str, float] = made.agent.counts | {"faithful": int(evidence.faithful)}
            else:
                audit = cell.adapter.audit(task, await self._graph(trial), evidence, made.draft_prompt)
            files |= artifacts.judgement(verdict)
            result = _scored(trial, made, verdict, audit)
        except StoreFailed:
            raise
        except Exception as error:
            made = made or Made(Attempt(), tuple((log or bench).calls), leaky=cell.protocol.leaky, agent=log)
            files |= made.story() | artifacts.failure(error)
            result = _errored(error) | {"metrics": dict(made.agent.counts) if made.agent else {}}
        return Finished(self._record(trial, made, result), files)

    async def _verdict(self, trial: Trial, candidate: Candidate) -> Verdict:
        cell, seed = trial.cell.cell, trial.evaluator_seed
        rig = dataclasses.replace(self.rigs[cell.label], seed=seed)
        evaluate = partial(cell.adapter.evaluate, trial.task.task, trial.task.proof, candidate, rig)
        seeds = {"evaluator_seed": seed} if cell.suite.capabilities.seeded else {}
        key = (_key(trial, candidate), *seeds.values())
        verdict = await (evaluate() if cell.suite.capabilities.timed else self._verdicts.get(key, evaluate))
        return dataclasses.replace(verdict, parts={**verdict.parts, **seeds})

    def _bench(self, trial: Trial, log: AgentLog | None) -> Bench:
        cell, ready, record = trial.cell.cell, trial.task, trial.cell.record
        rig, leak = self.bench_rigs[cell.label], cell.protocol.leaky
        feedback = partial(cell.adapter.feedback, ready.task, ready.proof, rig=rig, leak=leak)

        async def test(candidate: Candidate) -> Feedback:
            return await self._feedback.get(_key(trial, candidate), partial(feedback, candidate))

        async def run_agent(prompt: str, equipment: Equipment) -> AgentRun:
            from engine.agents.session import Session, Stage  # It brings a web server, which most studies never need.

            agent = cell.model
            assert log and isinstance(agent, Agent)
            boundary = await asyncio.to_thread(Boundary, cell.adapter.toolchain(ready.task), agent.disk_mb)
            stage = Stage(agent, ready.brief, boundary, self.machine, self.gateway, test)
            return await Session(stage, prompt, equipment, log).run()

        tools = Tools(
            ask=partial(self.gateway.ask, cell.model, record.parts["model"]),
            graph=lambda: self._graph(trial),
            apply=partial(cell.adapter.apply, ready.brief),
            test=test,
            run_agent=run_agent if log else None,
        )
        window, max_tokens = cell.model.window, cell.model.max_tokens
        return Bench(
            tools, Terms(ready.task.id, trial.repetition, record.seed, window, max_tokens, cell.protocol.max_calls)
        )

    async def _graph(self, trial: Trial) -> Graph:
        extract = partial(asyncio.to_thread, trial.cell.cell.adapter.graph, trial.task.brief)
        return await self._graphs.get(trial.task, extract)

    def _record(self, trial: Trial, made: Made, result: dict[str, Any]) -> TrialRecord:
        cell, task = trial.cell.record, trial.task.task
        replies = [call.reply for call in made.calls if call.reply]
        return TrialRecord(
            study=self.study,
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
            seconds=made.agent.seconds if made.agent else round(sum(reply.seconds for reply in replies), 3),
            seeded=not made.agent and all(reply.seeded for reply in replies),
            leaky=made.leaky,
            found=made.attempt.candidate.found,
            cell_version=cell.version,
            task_version=trial.task.version,
            attempt_id=trial.attempt_id,
            rescored_from=cell.rescored_from,
            **result,
        )


def _key(trial: Trial, candidate: Candidate) -> Hashable:
    """Candidates that are the same to an adapter are tested once."""
    return trial.task, digest(candidate.files, bool(candidate.code), candidate.syntax_error)


async def _attempt(trial: Trial, bench: Bench, log: AgentLog | None) -> Made:
    # A copy, so that a condition which writes to its brief spoils no other trial's.
    brief, exhausted = dataclasses.replace(trial.task.brief, files=dict(trial.task.brief.files)), ""
    try:
        attempt = await trial.cell.cell.condition.solve(brief, bench)
    except Exhausted as end:
        attempt, exhausted = bench.best, end.outcome
    if bench.fault:
        raise bench.fault
    if not isinstance(attempt, Attempt) or not isinstance(attempt.candidate, Candidate):
        raise TypeError(f"solve() must return Attempt(candidate), not {attempt!r:.80}")
    kept = {*brief.editable, *(trial.task.brief.files if log else ())}
    allowed = {path: data for path, data in attempt.candidate.files.items() if path in kept}
    attempt = dataclasses.replace(attempt, candidate=dataclasses.replace(attempt.candidate, files=allowed))
    calls, exhausted = (log.calls, log.exhausted or exhausted) if log else (bench.calls, exhausted)
    return Made(attempt, tuple(calls), exhausted, bench.draft_prompt, trial.cell.record.leaky, log)


def _with_fidelity(verdict: Verdict, evidence: Evidence) -> Verdict:
    if verdict.fidelity_points is None:
        return verdict
    earned = verdict.fidelity_points * evidence.faithful
    parts = {**verdict.parts, "fidelity": earned, "score_without_fidelity": verdict.score}
    return dataclasses.replace(verdict, score=verdict.score + earned, parts=parts)


def _scored(trial: Trial, made: Made, verdict: Verdict, audit: Mapping[str, float]) -> dict[str, Any]:
    candidate, evidence = made.attempt.candidate, made.attempt.evidence
    counts = {
        "nodes_visited": len(evidence.visited),
        "evidence_shown": len(evidence.shown),
        "evidence_dropped": len(evidence.dropped),
        "malformed_answers": evidence.malformed,
        **{name: len(items) for name, items in evidence.lists.items()},
        "syntax_repairs": evidence.syntax_repairs,
        **{f"visible_round_{n}": 100 * one.passed / max(one.total, 1) for n, one in enumerate(evidence.rounds)},
    }
    outcome = "unchanged" if made.agent and verdict.outcome == "no_code" else verdict.outcome
    return {
        "status": "scored",
        "outcome": made.exhausted or ("token_limit" if candidate.cut and not verdict.solved else outcome),
        "solved": verdict.solved,
        "score": verdict.score,
        "tests_passed": verdict.tests_passed,
        "tests_total": verdict.tests_total,
        "metrics": {**({} if made.agent else counts), **audit, **verdict.parts},
        "verdict_id": digest(candidate.files, trial.task.version, trial.cell.record.toolchain)[:16],
    }


def _errored(error: Exception) -> dict[str, Any]:
    if not isinstance(error, InfrastructureError):
        place = traceback.extract_tb(error.__traceback__)[-1]
        return {"status": "error", "outcome": "bug", "error": f"{error!r} in {place.name}, line {place.lineno}"}
    outcome = "budget" if isinstance(error, BudgetSpent) else "infrastructure"
    return {"status": "error", "outcome": outcome, "error": str(error)}
