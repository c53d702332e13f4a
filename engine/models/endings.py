"""How a reply ended: by the model's choice, at a limit, in a loop, or through a fault of the server."""

from __future__ import annotations

import re
from typing import Literal

from engine.models.answers import Answer
from engine.models.base import BadToolCall, BrokenOff, Rejected, Repeating, TransientFault, Withheld
from engine.models.content import Content
from engine.models.http import json_object

Finish = Literal["stop", "length", "repetition"]

OLLAMA_FINGERPRINT = "fp_ollama"

_STOP = re.compile(r"stop|eos|eos_token|end|end_turn|stop_sequence|completed?|tool_calls?|tool_use|function_call")
_LENGTH = re.compile(r"length|max_\w*tokens|token_limit|context_window")
_FAILED = re.compile(r"error|abort|cancel|fail|insufficient|timeout|interrupt|incomplete|in_progress|queued")
_FILTERED = re.compile(
    r"filter|safety|recitation|prohibit|block|spii|sensitive|guardrail|moderat|refus|policy|toxic|censor|flag"
)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)


class Endings:
    """Judges the endings of one server, and learns whether it names them."""

    def __init__(self) -> None:
        self._names_them: bool | None = None

    def finish(self, answer: Answer, provider: str, max_tokens: int) -> Finish:
        """Raises if the reply is not the model's whole answer."""
        by_ollama = answer.fingerprint == OLLAMA_FINGERPRINT
        if not (answer.reason and answer.has_end) and ends_in_a_loop(answer.written, by_ollama=by_ollama):
            if not answer.has_end:
                raise Repeating(f"{provider} stopped a model that repeats one token")
            return "repetition"
        if not answer.has_end:
            raise BrokenOff(f"{provider} broke off its reply")
        if not answer.has_message and not _FILTERED.search(answer.reason):
            raise TransientFault(f"{provider} answered HTTP 200 with no choices")
        if not answer.reason:
            return self._unnamed(answer, provider, max_tokens)
        self._names_them = True
        if answer.reason == "completed" and answer.tokens_out >= max_tokens:  # Ollama's Responses API says so of all.
            return "length"
        return named_finish(answer.reason, answer.content, provider)

    def _unnamed(self, answer: Answer, provider: str, max_tokens: int) -> Finish:
        """Some servers never name an ending. Theirs is taken as whole, unless it looks cut short."""
        if answer.tokens_out >= max_tokens:
            return "length"
        content, known = answer.content, self._names_them
        if not known and looks_whole(content):
            self._names_them = False
            # With no mark of its end, the first such reply may as well be a rare one that broke off.
            if known is False or answer.tokens_out or content.tool_calls or _FENCE.search(content.text):
                return "stop"
        raise BrokenOff(f"{provider} sent a reply that seems to have broken off: it has no finish reason")


def ends_in_a_loop(text: str, *, by_ollama: bool) -> bool:
    """Of an unfinished reply. Ollama stops a model at 31 repeats, and may show only a few if they are blank lines."""
    loop = rf"(?:\n[^\S\n]*){{{4 if by_ollama else 29}}}\Z|\s{{30}}\Z|(\S{{1,40}})(?:\s*\1){{29}}\s*\Z"
    return bool(re.search(loop, text[-1200:]))


def named_finish(reason: str, content: Content, provider: str) -> Finish:
    if _STOP.fullmatch(reason):
        return "stop"
    if _FILTERED.search(reason):
        raise Withheld(f"the content filter of {provider} withheld the reply ({reason})")
    if reason == "malformed_function_call":
        raise BadToolCall(f"{provider} could not read the model's tool call")
    if reason.startswith("repe"):
        return "repetition"
    if _LENGTH.search(reason):
        return "length"
    if _FAILED.search(reason):
        raise TransientFault(f"{provider} broke off its reply: {reason}")
    if not looks_whole(content):
        raise Rejected(f"{provider} left a reply empty or unfinished, for a reason that is not known here: {reason}")
    return "stop"


def looks_whole(content: Content) -> bool:
    text, calls = content.text, content.tool_calls
    if calls:
        return all(json_object(one.arguments) or not re.match(r'\s*\{\s*"', one.arguments) for one in calls)
    if fences := len(_FENCE.findall(text)):
        return fences % 2 == 0
    return bool(text.strip()) and all(text.count(left) <= text.count(right) for left, right in ("()", "[]", "{}"))
