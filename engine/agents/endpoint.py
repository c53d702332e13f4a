"""The driver's half of the proxy: one call of an agent, sent on with the key and metered."""

from __future__ import annotations

import contextlib
import json
import ssl
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from engine.agents.base import AgentModel
from engine.api import Reply, estimate_tokens
from engine.models.base import BrokenOff, TransientFault
from engine.models.http import count
from engine.models.openai_compatible import OpenAICompatible

_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "message_stop")
_CUT = ("length", "max_tokens", "max_output_tokens")


@dataclass(frozen=True)
class Forwarded:
    """A request that the proxy has admitted."""

    id: str
    task: str
    path: str
    headers: Mapping[str, str]
    body: Mapping[str, Any]


@dataclass(frozen=True)
class Exchange:
    reply: Reply
    """What it used and cost, and in short what it said."""
    content_type: str
    text: str
    """The answer as the endpoint gave it."""
    lost_seconds: float


class Relay(Protocol):
    """The driver, as a proxy knows it."""

    async def relay(self, model: AgentModel, call: Forwarded) -> Exchange: ...

    async def lost_seconds(self, call: str) -> float:
        """Of the call with this id, while it is in flight."""


class RelayedCall:
    """Makes the call, again if need be, and keeps the last answer."""

    def __init__(self, model: AgentModel, call: Forwarded) -> None:
        self._model, self._call = model, call
        self.content_type = self.text = ""
        self._began = time.monotonic()
        self._try_began: float | None = None

    @property
    def lost_seconds(self) -> float:
        """So far: on tries that failed, the pauses after them, and waiting for the budget."""
        return (self._try_began or time.monotonic()) - self._began

    async def complete(self) -> Reply:
        self._try_began = time.monotonic()
        try:
            return await self._try()
        except TransientFault:
            self._try_began = None
            raise

    async def _try(self) -> Reply:
        model, call = self._model, self._call
        client = _Client(
            name=model.name,
            base_url=model.base_url,
            api_key_env=model.api_key_env,
            timeout_seconds=model.timeout_seconds,
        )
        async with contextlib.aclosing(client.carrying(call)):
            events = (await client.exchange(call.path, call.body))["events"]
        self.content_type, self.text = client.answer
        usage: dict[str, Any] = {}
        for part in _parts(events):
            usage |= part["usage"] if isinstance(part.get("usage"), dict) else {}
        tokens_in, cached, tokens_out = _tokens(usage)
        tokens_in = estimate_tokens(json.dumps(call.body)) if tokens_in is None else tokens_in
        tokens_out = min(estimate_tokens(self.text), model.max_tokens) if tokens_out is None else tokens_out
        price = model.usd_per_million_in if model.usd_per_million_cached is None else model.usd_per_million_cached
        cached = min(cached, tokens_in)
        return Reply(
            text="\n".join(_said(events)),
            finish="length" if any(map(_is_cut, _parts(events))) else "stop",
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            seeded=False,
            cost_usd=model.cost(tokens_in - cached, tokens_out) + cached * min(price, model.usd_per_million_in) / 1e6,
        )


class _Client(OpenAICompatible):
    """Folds a stream of events into one answer, so that its faults are judged like any other model's."""

    answer = ("", "")

    def carrying(self, call: Forwarded) -> _Client:
        import httpx

        key = {"authorization": f"Bearer {self.key}"} | ({"x-api-key": self.key} if call.path == "/messages" else {})
        self._client = httpx.AsyncClient(
            headers={**call.headers, "content-type": "application/json", **(key if self.key else {})},
            timeout=httpx.Timeout(None, connect=20),
            verify=_certificates(),
            trust_env=not self.on_loopback,
        )
        return self

    async def aclose(self) -> None:
        await self.close()

    async def _send(self, path: str, body: Mapping[str, Any] | None) -> tuple[int, Mapping[str, str], str]:
        status, headers, text = await super()._send(path, body)
        if status != 200:
            return status, headers, text
        streamed = not text.lstrip().startswith("{")
        self.answer = ("text/event-stream" if streamed else "application/json", text)
        data = [line[5:].strip() for line in text.split("\n") if line.startswith("data:")] if streamed else [text]
        events = [event for event in map(_object, data) if event]
        errors = [
            part.get("error") or part for part in _parts(events) if part.get("error") or part.get("type") == "error"
        ]
        is_whole = "[DONE]" in data or not streamed or any(event.get("type") in _ENDINGS for event in events)
        if not errors and not (events and is_whole):
            raise BrokenOff(f"{self.provider} broke off its reply")
        return status, headers, json.dumps({"error": errors[0]} if errors else {"events": events})


@cache
def _certificates() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


def _object(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


def _parts(events: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each event, and the objects in which one API or another keeps a reply's usage and ending."""
    for event in events:
        inner = [event.get(key) for key in ("response", "message", "delta")] + list(event.get("choices") or ())
        yield from (part for part in (event, *inner) if isinstance(part, dict))


def _tokens(usage: Mapping[str, Any]) -> tuple[int | None, int, int | None]:
    """Of the prompt, the cached among those, and of the reply."""
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details")
    read, written = (count(usage.get(f"cache_{how}_input_tokens")) or 0 for how in ("read", "creation"))
    cached = count(details.get("cached_tokens")) if isinstance(details, dict) else None
    prompt = count(usage.get("input_tokens", usage.get("prompt_tokens")))
    reply = count(usage.get("output_tokens", usage.get("completion_tokens")))
    return None if prompt is None else prompt + read + written, cached or read, reply


def _is_cut(part: Mapping[str, Any]) -> bool:
    details = part.get("incomplete_details")
    reasons = (part.get("finish_reason"), part.get("stop_reason"), isinstance(details, dict) and details.get("reason"))
    return any(reason in _CUT for reason in reasons)


def _said(events: list[dict[str, Any]]) -> Iterator[str]:
    """The messages and tool calls of a Responses reply. For other APIs, the agent's own output tells the story."""
    items = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    for item in (one for one in items or events[0].get("output") or () if isinstance(one, dict)):
        if "name" in item:
            yield f"{item['name']} {item.get('arguments', item.get('input', ''))}"
        elif item.get("type") == "message":
            yield from (str(part.get("text", "")) for part in item.get("content") or () if isinstance(part, dict))
