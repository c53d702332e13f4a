"""Today's code, run on a stored trial's replies. No model is called."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from engine import behaviour
from engine.api import Attempt, Candidate, Feedback, InfrastructureError, Reply, Request, WindowExceeded
from engine.execution.attempts import AttemptRecord
from engine.execution.bench import Tools
from engine.execution.jobs import attempt
from engine.models.windows import RequestSize, window_fault
from engine.planning.plan import Trial
from engine.store.transcripts import Transcript

_UNASKED = "\0"
"""Stands for the reply to a step that only today's prompts have."""


class NeedsCall(InfrastructureError):
    """The trial would now ask something that it did not ask then."""


async def repeat(
    trial: Trial, tools: Tools, earlier: AttemptRecord, was_sent: Callable[[Request], bool]
) -> AttemptRecord:
    """The attempt as today's code makes it, provided that it sends no request which was not sent then."""
    calls = {call.step: call for call in earlier.transcript.calls}

    async def ask(request: Request) -> tuple[Reply, bool]:
        call = calls.get(request.step)
        if not call or call.messages != request.messages or (call.reply and not was_sent(request)):
            raise NeedsCall(request.step)
        if not call.reply:
            raise WindowExceeded(call.problem)
        return call.reply, call.cached

    _check_refusals(trial, earlier)
    return await attempt(trial, dataclasses.replace(tools, ask=ask), Transcript())


async def read_again(trial: Trial, tools: Tools, earlier: AttemptRecord) -> AttemptRecord:
    """An attempt whose prompts have changed since, with its replies read by today's code.

    Its prompts and its evidence stay what the model was shown. A reply to an earlier candidate counts only if its
    prompt quoted that candidate, and its failures, as they are now.
    """
    _check_refusals(trial, earlier)
    then, old = earlier.transcript, earlier.attempt
    versions = {name: earlier.behaviour.get(name, 1) for name in trial.behaviour}
    versions |= behaviour.at(trial.behaviour, "reading")
    if then.exhausted and not then.draft_prompt and old.candidate == Candidate():
        return dataclasses.replace(earlier, behaviour=versions)
    calls, learned = {call.step: call for call in then.calls}, list[str]()

    async def ask(request: Request) -> tuple[Reply, bool]:
        if not (call := calls.get(request.step)):
            if learned:
                raise NeedsCall(request.step)
            return Reply(_UNASKED), True
        now, before = ("\n".join(message.content for message in said) for said in (request.messages, call.messages))
        if any(text in now and text not in before for text in learned):
            raise NeedsCall(request.step)
        if not call.reply:
            raise WindowExceeded(call.problem)
        return call.reply, call.cached

    def apply(reply: str, base: Candidate) -> Candidate:
        if _UNASKED in reply:
            raise NeedsCall("the draft")
        candidate = tools.apply(reply, base)
        learned.extend((candidate.code.strip(), candidate.syntax_error.strip()))
        return candidate

    async def test(candidate: Candidate) -> Feedback:
        feedback = await tools.test(candidate)
        learned.append(feedback.output.strip())
        return feedback

    made = await attempt(trial, dataclasses.replace(tools, ask=ask, apply=apply, test=test), Transcript())
    now, new = made.transcript, made.attempt
    steps = {call.step for call in now.calls}
    places = [place for place, call in enumerate(then.calls) if call.step in steps]
    tested = [[(one.passed, one.total) for one in some.evidence.rounds] for some in (new, old)]
    if now.exhausted not in ("", then.exhausted) or not places or tested[0][:-1] != tested[1][: len(tested[0][:-1])]:
        raise NeedsCall("the draft")
    used = then.calls[: places[-1] + 1]
    evidence = dataclasses.replace(old.evidence, rounds=new.evidence.rounds, syntax_repairs=new.evidence.syntax_repairs)
    transcript = dataclasses.replace(then, calls=used, exhausted=now.exhausted)
    return AttemptRecord(Attempt(new.candidate, evidence), transcript, earlier.leaky, versions)


def _check_refusals(trial: Trial, earlier: AttemptRecord) -> None:
    """A refusal that was held against the arm must still be evidence that its prompt was too long."""
    for call in earlier.transcript.calls:
        if " answered HTTP " in call.problem:
            size = RequestSize.of([one.content for one in call.messages], trial.model.max_tokens, trial.model.window)
            if not isinstance(window_fault(call.problem.partition(": ")[2], call.problem, size), WindowExceeded):
                raise NeedsCall(call.step)
