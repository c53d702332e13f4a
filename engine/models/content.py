"""What a message says, in the shapes of chat completions, the Responses API and Anthropic's messages."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from engine.api import ToolCall, ToolResult


@dataclass
class Content:
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """The type of each part that is none of these, such as an image."""
    separator: str = ""
    """Between parts of text. A reply's are pieces of one text, and a request's each stand alone."""

    @classmethod
    def of(cls, message: Mapping[str, Any], separator: str = "") -> Content:
        """Of a message, or of an item of the Responses API."""
        content = cls(separator=separator)
        if message.get("type", "message") != "message":
            content.add(message)
            return content
        content.add(message.get("content"))
        content.reasoning += text_of(message.get("reasoning_content") or message.get("reasoning"))
        content.refusal += text_of(message.get("refusal"))
        for call in objects(message.get("tool_calls")):
            inner = objects([call.get("function"), call.get("custom"), call])[0]
            content.tool_calls.append(_tool_call({**inner, "id": call.get("id")}))
        return content

    @property
    def shown(self) -> str:
        """The text, with a mark for each part that is not text."""
        return "\n".join(filter(None, (self.text, self.refusal, *(f"[{kind}]" for kind in self.unread))))

    def add(self, part: object) -> None:
        if isinstance(part, str):
            self.text += self.separator * bool(self.text and part) + part
        elif isinstance(part, list):
            for one in part:
                self.add(one)
        elif isinstance(part, Mapping):
            self._add_typed(str(part.get("type") or ""), part)
        elif part is not None:
            self.unread.append(type(part).__name__)

    def _add_typed(self, kind: str, part: Mapping[str, Any]) -> None:
        if part.get("thought") is True or any(word in kind for word in ("think", "reason", "summary")):
            thought = next(filter(None, map(part.get, ("thinking", "reasoning", "text", "content", "summary"))), "")
            self.reasoning += "".join(map(_thought, thought if isinstance(thought, list) else [thought]))
        elif kind.endswith(("_call", "tool_use")):
            self.tool_calls.append(_tool_call(part))
        elif kind.endswith(("_output", "tool_result")) and (call := part.get("call_id") or part.get("tool_use_id")):
            told = part.get("output", part.get("content", json.dumps(part["tools"]) if "tools" in part else ""))
            self.results.append(ToolResult("tool", text_of(told, self.separator), str(call)))
        elif kind == "refusal":
            self.refusal += text_of(part.get("refusal"))
        elif isinstance(text := part.get("text"), str):
            self.add(text)
        elif isinstance(text, Mapping) and isinstance(text.get("value"), str):
            self.add(text["value"])
        else:
            self.unread.append(kind or "object")


def text_of(value: object, separator: str = "") -> str:
    content = Content(separator=separator)
    content.add(value)
    return content.shown


def objects(value: object) -> list[dict[str, Any]]:
    """Those in a list. Anything else has none."""
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _thought(part: object) -> str:
    return str(part.get("text") or "") if isinstance(part, Mapping) else str(part)


def _tool_call(part: Mapping[str, Any]) -> ToolCall:
    given = next((part[key] for key in ("arguments", "input", "action", "operation") if part.get(key) is not None), "")
    name = part.get("name") or str(part.get("type")).removesuffix("_call")
    return ToolCall(
        id=str(part.get("call_id") or part.get("id") or ""),
        name=f"{part['namespace']}.{name}" if part.get("namespace") else str(name),
        arguments=given if isinstance(given, str) else json.dumps(given, ensure_ascii=False),
    )
