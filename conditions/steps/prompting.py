"""Prompts from templates, with as much evidence as the budget and the window allow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from engine.api import Brief, Reply, WindowExceeded, Workbench, estimate_tokens

_TEMPLATES = Environment(
    loader=PackageLoader("conditions", "prompts"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


@dataclass(frozen=True)
class Fact:
    """A graph node or a chunk of source, as the model would see it."""

    id: str
    text: str


def one_a_line(facts: Sequence[Fact]) -> str:
    return "\n".join(fact.text for fact in facts)


@dataclass(frozen=True)
class Context:
    facts: tuple[Fact, ...] = ()
    """The most relevant first."""
    budget: int = 0
    layout: Callable[[Sequence[Fact]], str] = one_a_line

    def fit(self, room: int) -> Fitted:
        """Take facts in order while they fit. One that is too large does not keep out smaller ones after it."""
        budget, shown, used = min(self.budget, room), [], 0
        for fact in self.facts:
            if used + (size := estimate_tokens(fact.text + "\n")) <= budget:
                shown.append(fact)
                used += size
        while shown and estimate_tokens(self.layout(shown)) > budget:
            shown.pop()
        ids = dict.fromkeys(fact.id for fact in shown)
        return Fitted(self.layout(shown), tuple(ids), tuple(fact.id for fact in self.facts if fact.id not in ids))


@dataclass(frozen=True)
class Fitted:
    text: str
    shown: tuple[str, ...]
    dropped: tuple[str, ...]


def has_placeholder(brief: Brief) -> bool:
    """Whether the target is a stub. Unless it is told, a small model takes the stub for what is wanted."""
    return brief.type == "completion" and brief.target_source.rstrip().endswith("raise NotImplementedError")


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(values, has_placeholder=has_placeholder).strip()


async def ask(bench: Workbench, step: str, template: str, context: Context, **values: object) -> tuple[Reply, Fitted]:
    """Ask with the evidence that fits. Tokens are estimated, so if the model still refuses, drop more."""
    room = bench.room() - estimate_tokens(render(template, context=" ", **values))
    while True:
        fitted = context.fit(room)
        try:
            return await bench.ask(step, render(template, context=fitted.text, **values)), fitted
        except WindowExceeded:
            if not fitted.shown:
                raise
            room = estimate_tokens(fitted.text) // 2
