"""Spellings that were released before the present ones, and go on working."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeVar

from engine.api.conditions import Equipment, Needs
from engine.api.evaluators import Capabilities, Runtime

Declared = TypeVar("Declared", Needs, Capabilities)

Rig = Runtime


@dataclass(frozen=True)
class Kit:
    """`Equipment`, with the setting `backend` as a field."""

    tools: tuple[str, ...] = ()
    backend: str = "builtin"
    instructions: str = ""
    hooks: bool = False


def as_equipment(given: Equipment | Kit) -> Equipment:
    if isinstance(given, Kit):
        return Equipment(given.tools, {"backend": given.backend}, given.instructions, given.hooks)
    return given


def needs_of(condition: Any) -> Needs:
    """A condition's `needs`, and any attribute by which it states one of them alone."""
    same = {name: name for name in ("max_calls", "context_tokens")}
    return _declared(condition, "needs", Needs(), {"needs_agent": "agent", "needs_tests": "visible_tests", **same})


def capabilities_of(adapter: Any) -> Capabilities:
    """An adapter's `capabilities`, and any attribute by which it states one of them alone."""
    same = {name: name for name in ("seeded", "timed", "misfit")}
    return _declared(adapter, "capabilities", Capabilities(), same)


def _declared(owner: Any, name: str, default: Declared, attributes: dict[str, str]) -> Declared:
    whole = getattr(owner, name, None)
    alone = {field: getattr(owner, attribute) for attribute, field in attributes.items() if hasattr(owner, attribute)}
    return replace(whole if isinstance(whole, type(default)) else default, **alone)
