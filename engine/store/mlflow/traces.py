"""Each trial's model calls as an MLflow trace. They are built from its transcript on demand, never while it runs."""

from __future__ import annotations

import json
from datetime import datetime
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from engine.api import Call
from engine.hashing import digest
from engine.store.mlflow.experiments import traces_of
from engine.store.mlflow.mirror import Mirror
from engine.store.mlflow.ownership import STORE
from engine.store.mlflow.runs import KEY
from engine.store.records import from_plain
from engine.store.study import Stored
from engine.store.transcripts import in_words

if TYPE_CHECKING:
    from mlflow.entities import Span, TraceInfo

BATCH = 25
PREVIEW_CHARACTERS = 900


def sync_traces(mirror: Mirror, most: int | None = None) -> int:
    """Trace at most so many of the trials that have a run and no trace yet. Returns how many are left."""
    # MlflowClient's own `start_trace` only feeds the process's tracer, which ignores the client's address, may sample
    # or send elsewhere, and hides its failures. This is the client that the tracer writes with.
    from mlflow.tracing.client import TracingClient

    client, study = TracingClient(mirror.backend.uri), mirror.study
    with FileLock(study.folder / "traces.lock"):
        current = {stored.hash: stored for stored in study.current() if stored.hash in mirror.known}
        infos = traces_of(mirror.client, mirror.experiment)
        traced = {info.tags[KEY]: info.trace_id for info in infos if mirror.owner.owns(info.tags)}
        outdated = [trace for key, trace in traced.items() if key not in current]
        for start in range(0, len(outdated), BATCH):
            mirror.client.delete_traces(mirror.experiment, trace_ids=outdated[start : start + BATCH])
        wanted = [stored for key, stored in current.items() if key not in traced]
        now = wanted[:most]
        for start in range(0, len(now), BATCH):
            traces = [_trace(mirror, stored) for stored in now[start : start + BATCH]]
            client.log_spans(mirror.experiment, [span for _, spans in traces for span in spans])
            for info, _ in traces:  # Its tags come last, so a trace that was cut short is written again.
                client.start_trace(info)
    return len(wanted) - len(now)


def _trace(mirror: Mirror, stored: Stored) -> tuple[TraceInfo, list[Span]]:
    """A transcript holds each call's duration, so they are laid end to end, up to the time of the trial's record."""
    from mlflow.entities import TraceInfo, TraceLocation, TraceState

    record, trace_id = stored.record, f"tr-{digest(mirror.experiment, mirror.owner.id, stored.hash)[:32]}"
    calls = [from_plain(Call, call) for call in json.loads(mirror.study.artifact(record, "calls.json"))]
    lengths = [int(1e9 * call.reply.seconds) if call.reply else 0 for call in calls]
    ended = int(datetime.fromisoformat(stored.time).timestamp() * 1000) * 10**6
    began = clock = ended - sum(lengths)
    labels = {name: str(getattr(record, name)) for name in ("model", "condition", "task", "repetition", "trial")}
    result = {"status": record.status, "outcome": record.outcome, "score": record.score}
    root = {"mlflow.spanType": "CHAIN", "mlflow.spanInputs": labels, "mlflow.spanOutputs": result}
    name = f"{record.task} #{record.repetition}"
    spans = [_span(trace_id, 0, name, (began, ended), root, record.error)]
    for number, (call, length) in enumerate(zip(calls, lengths, strict=True), 1):
        spans.append(_span(trace_id, number, call.step, (clock, clock + length), _attributes(call), call.problem))
        clock += length
    info = TraceInfo(
        trace_id=trace_id,
        trace_location=TraceLocation.from_experiment_id(mirror.experiment),
        request_time=began // 10**6,
        execution_duration=sum(lengths) // 10**6,
        state=TraceState.OK if record.status == "scored" else TraceState.ERROR,
        request_preview=f"{record.model}/{record.condition}: {name}"[:PREVIEW_CHARACTERS],
        response_preview=record.outcome if record.score is None else f"score {record.score:.0f} ({record.outcome})",
        trace_metadata={
            "mlflow.sourceRun": mirror.known[stored.hash].id,
            "mlflow.trace_schema.version": "3",
            "mlflow.trace.tokenUsage": json.dumps(_usage(record.tokens_in, record.tokens_out)),
        },
        tags={KEY: stored.hash, STORE: mirror.owner.id, "mlflow.traceName": name, **labels},
    )
    return info, spans


def _attributes(call: Call) -> dict[str, Any]:
    inputs = {"messages": [{"role": one.role, "content": in_words(one)} for one in call.messages], "seed": call.seed}
    attributes = {"mlflow.spanType": "CHAT_MODEL", "mlflow.spanInputs": inputs, "shared_reply": call.cached}
    if not (reply := call.reply):
        return attributes
    choice = {"index": 0, "message": {"role": "assistant", "content": in_words(reply)}, "finish_reason": reply.finish}
    return attributes | {
        "mlflow.spanOutputs": {"choices": [choice]},
        "mlflow.chat.tokenUsage": _usage(reply.tokens_in, reply.tokens_out),
        "mlflow.message.format": "openai",
    }


def _usage(tokens_in: int, tokens_out: int) -> dict[str, int]:
    return {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}


def _span(trace: str, number: int, name: str, times: tuple[int, int], attributes: dict[str, Any], fault: str) -> Span:
    """Number 0 is the trial, and the parent of the others."""
    from mlflow.entities import Span

    return Span.from_dict({
        "trace_id": trace,
        "span_id": digest(trace, number)[:16],
        "parent_span_id": digest(trace, 0)[:16] if number else None,
        "name": name,
        "start_time_unix_nano": times[0] + number,  # Calls that took no time still keep their order.
        "end_time_unix_nano": times[1] + number,
        "status": {"code": "ERROR" if fault else "OK", "message": fault.encode(errors="backslashreplace").decode()},
        "attributes": {key: _json(value) for key, value in (attributes | {"mlflow.traceRequestId": trace}).items()},
    })  # fmt: skip


def _json(value: object) -> str:
    """A lone surrogate would not survive MLflow's own encoding."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
