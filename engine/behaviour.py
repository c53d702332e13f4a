"""Behaviour versions: how Graphlift's own steps count in a result's identity.

To raise a step's version, add a sentence to it that tells a user what changed. The tests in `tests/behaviour` fail
until that is done. Never remove or reorder a sentence: its place is its version.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

Stage: TypeAlias = Literal["prompts", "reading", "scoring"]
Versions: TypeAlias = Mapping[str, int]
"""By step. One that is absent is at version 1."""

CHAT, AGENT, GRAPH, TESTS = "asks the model", "runs an agent", "reads the graph", "runs tests"
LOOP = "runs the tool loop"
OWN_TOOLS = "gives the user's own tools"
PATCHES, SWEBENCH = "replays changes", "is graded from a log"
CONTAINER = "is judged on a container"
PYTHON, C = "evaluators.python.source", "evaluators.c.source"
COMMAND = "evaluators.command.adapter"
PYTHON_GRAPH, C_GRAPH = "extractors.python", "extractors.c"


@dataclass(frozen=True)
class Step:
    stage: Stage
    applies_to: tuple[str, ...]
    """What an arm must do, or its condition or adapter import, to depend on this step: all of these."""
    changes: tuple[str, ...] = ()
    """The sentence of version 2, of version 3, and so on."""

    @property
    def version(self) -> int:
        return 1 + len(self.changes)


_EDITS = (
    "An edit is applied as written or gets the outcome edit_failed, a reply may change several files, "
    "more examples and excerpts are left out, and more models' reasoning and end tokens are removed."
)
_SHARED_ASSIGNMENT = "A new value for one name of `a, b = ...` no longer removes the others."

STEPS = {
    # The brief, each call's seed and limit, and the estimate of tokens.
    "task brief": Step("prompts", ()),
    # What the clients send for a prompt.
    "model requests": Step("prompts", (CHAT,)),
    "shared prompts": Step(
        "prompts",
        (CHAT, "conditions.steps.prompting"),
        ("Prompts name the module, say how much of it they show, and rely on no import that the model cannot see.",),
    ),
    "source context": Step(
        "prompts",
        ("conditions.plain_source",),
        (
            "Source comes with the names in scope, is marked where it is cut, and repeats no import and no target; "
            "a large file leaves room for what it imports.",
        ),
    ),
    "chosen source": Step("prompts", ("conditions.chosen_source",)),
    "graph context": Step(
        "prompts",
        ("conditions.steps.navigating",),
        ("Nodes have names in scope, decorators and comments; a search may end in ABSENT, and skips reasoning.",),
    ),
    "directives": Step(
        "prompts",
        ("conditions.steps.directing",),
        ("Contracts are stated of cases and not of functions, and a directive may name a library's functions.",),
    ),
    "refinement": Step(
        "prompts",
        ("conditions.steps.refining",),
        ("A revision is asked to give again the imports and helpers that it still needs.",),
    ),
    "python graph": Step(
        "prompts",
        (CHAT, GRAPH, PYTHON_GRAPH),
        ("Nodes keep comments, imports and later paragraphs of docstrings, and inference bounds its work.",),
    ),
    "c graph": Step(
        "prompts",
        (CHAT, GRAPH, C_GRAPH),
        ("Nodes keep comments, includes and the text of types, and what a header only declares has a node.",),
    ),
    # Of Go, TypeScript and JavaScript.
    "indexed graph": Step(
        "prompts",
        (GRAPH, COMMAND),
        ("More calls through interfaces and plain objects are found, and overloads keep their documentation.",),
    ),
    "python feedback": Step("prompts", (TESTS, PYTHON)),
    "c feedback": Step("prompts", (TESTS, C)),
    "command feedback": Step("prompts", (TESTS, COMMAND)),
    "agent set-up": Step("prompts", (AGENT,)),
    # How each of these programs is started and set.
    "claude code": Step("prompts", ("engine.agents.claude_code",), ("None of its bundled skills is offered.",)),
    "opencode": Step("prompts", ("engine.agents.opencode",)),
    "mini-swe-agent": Step("prompts", ("engine.agents.mini_swe_agent",)),
    # Its prompt, its tools and their answers, and what the clients send for them.
    "tool loop": Step("prompts", (LOOP,), ("The reminder that nothing changed is about the files that count.",)),
    # Its prompt, and how its rewards count. It is among the prompts because no stored run can be scored again.
    "container tasks": Step("prompts", (CONTAINER,)),
    "graph tools": Step("prompts", (AGENT, GRAPH)),
    # Where the user's servers, instructions and skills are put, and what a server is run with.
    "own tools": Step("prompts", (AGENT, OWN_TOOLS)),
    "python replies": Step("reading", (CHAT, PYTHON), (f"{_EDITS} {_SHARED_ASSIGNMENT}",)),
    "c replies": Step("reading", (CHAT, C), (_EDITS,)),
    "command replies": Step("reading", (CHAT, COMMAND)),
    "patches": Step("reading", (PATCHES,)),
    # The verdict, and the audit of the evidence.
    "python scoring": Step("scoring", (PYTHON,), ("The audit also gives definition_recall.",)),
    "c scoring": Step("scoring", (C,), ("The audit also gives definition_recall, and a deleted file is not built.",)),
    "command scoring": Step("scoring", (COMMAND,)),
    "swebench scoring": Step("scoring", (SWEBENCH,)),
}


TEMPLATES = "prompt templates"
"""Counts like a step: 1 for the templates as shipped, and a number from their hash if a user edits them."""
SHIPPED_TEMPLATES = {CHAT: 28341821, AGENT: 162681588}
"""Those numbers for the shipped ones. A test says what they must be."""


def versions_for(features: Collection[str], templates: Mapping[str, int] = SHIPPED_TEMPLATES) -> dict[str, int]:
    """Today's versions of the steps that an arm depends on."""
    versions = {name: step.version for name, step in STEPS.items() if all(one in features for one in step.applies_to)}
    if "conditions.steps.prompting" in features:
        kind = AGENT if AGENT in features else CHAT
        versions[TEMPLATES] = 1 if templates[kind] == SHIPPED_TEMPLATES[kind] else templates[kind]
    return versions


def at(versions: Versions, *stages: Stage) -> dict[str, int]:
    """A step that only a later Graphlift knows may have shaped anything, so it counts among the prompts."""
    return {name: n for name, n in versions.items() if (STEPS[name].stage if name in STEPS else "prompts") in stages}


def changed(then: Versions, now: Versions) -> list[str]:
    """The steps of `now` that were at another version."""
    return [name for name, version in now.items() if then.get(name, 1) != version]


def latest(all_versions: Iterable[Versions]) -> dict[str, int]:
    return dict(sorted({item for versions in all_versions for item in versions.items()}))


def in_words(pairs: Iterable[tuple[Versions, Versions]]) -> list[str]:
    """What changed from the first of each pair to the second, a line a change."""
    return list(dict.fromkeys(line for then, now in pairs for line in _lines(then, now)))


def _lines(then: Versions, now: Versions) -> Iterator[str]:
    for name in changed(then, now):
        first, last = sorted((then.get(name, 1), now[name]))
        if name == TEMPLATES:
            yield f"{name}: The files in conditions/prompts were edited on this machine."
        else:
            yield from (f"{name}, {describe(name, version)}" for version in range(first + 1, last + 1)[:50])


def describe(name: str, version: int) -> str:
    changes = STEPS[name].changes if name in STEPS else ()
    return f"version {version}: {changes[version - 2] if version - 2 < len(changes) else 'Of a later Graphlift.'}"
