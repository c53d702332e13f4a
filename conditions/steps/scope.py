"""The names in scope in the target's file. Every arm that has evidence is told them, in the same words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from conditions.steps.nodes import contents, headers_of, owner_of
from conditions.steps.prompting import render
from engine.api import Brief, estimate_tokens
from extractors.graph import Graph, Node
from extractors.queries import module_of, words

SHARE = 1 / 3
"""The most that they take of an arm's budget."""


@dataclass(frozen=True)
class _Entry:
    file: str
    text: str
    is_import: bool


def scope_of(brief: Brief, graph: Graph, budget: int) -> str:
    """Where not all fit, imports go before definitions, and what shares a word with the task goes first."""
    if not (module := module_of(graph, brief.file)):
        return ""
    files = [module, *(headers_of(graph, module) if brief.language == "c" else ())]
    entries = list(dict.fromkeys(entry for file in files for entry in _entries(graph, file)))
    task = set(words(" ".join([brief.prompt, brief.target_source])))
    ranked = sorted(entries, key=lambda entry: (not entry.is_import, task.isdisjoint(words(entry.text))))

    def text(kept: Sequence[_Entry]) -> str:
        chosen = set(kept)
        listed = [entry for entry in entries if entry in chosen]
        return render("scope", brief=brief, module=module, files=files, listed=listed, more=len(entries) - len(kept))

    count, limit = len(entries), budget * SHARE
    while count and (size := estimate_tokens(text(ranked[:count]))) > limit:
        count = int(count * limit / size)
    return text(ranked[:count]) if count else ""


def _entries(graph: Graph, file: Node) -> list[_Entry]:
    """An enum stands for its members, as a class does."""
    named = (node.attributes for node in contents(graph, file) if not owner_of(node, graph))
    return [
        *(_Entry(file.file, line, True) for line in file.attributes.get("import_lines", ())),
        *(_Entry(file.file, one.get("spelling", one["name"]), False) for one in named),
    ]
