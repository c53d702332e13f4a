"""Evidence recall: how much of what the reference uses from the repository the model was shown."""

from __future__ import annotations

import ast
import re

from engine.api import Task
from evaluators.python import names
from evaluators.python.source import Source, decode
from extractors.graph import Graph

_SYMBOLS = ("class", "function", "method", "variable", "enum_value", "exception")


def measures(task: Task, graph: Graph, prompts: str) -> dict[str, float]:
    needed = symbols_needed(task, graph)
    return {"evidence_recall": evidence_recall(needed, prompts)} if needed else {}


def symbols_needed(task: Task, start: Graph) -> set[str]:
    """The names in the reference's targets and new helpers that the start state's own code defines.

    A name that is in the target's present source needs no retrieving, but counts: every arm is shown it.
    """
    before = Source(decode(task.start.get(task.file, b"")))
    reference = Source(decode(task.reference.get(task.file, task.start.get(task.file, b""))))
    existing = {name for node in before.tree.body for name in names.bound(node)}
    nodes = [node for symbol in task.symbols for node in reference.find_all(tuple(symbol.split(".")))]
    nodes += [n for n in reference.tree.body if names.bound(n) - existing and not isinstance(n, names.IMPORTS)]
    used = {name for node in nodes for name in names.used(node)}
    attributes = [part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Attribute)]

    tests = {node.file for node in start.nodes if node.type == "test"}
    symbols = [node for node in start.nodes if node.type in _SYMBOLS and node.file not in tests]
    defined = {str(node.attributes["name"]) for node in symbols}
    # `x.get` is far more often a dictionary's than the repository's.
    builtin = {name for kind in (str, list, dict, set) for name in dir(kind)}
    used |= {part.attr for part in attributes} - builtin
    return used & defined - {symbol.rpartition(".")[2] for symbol in task.symbols}


def evidence_recall(needed: set[str], shown: str) -> float:
    return len(needed & set(re.findall(r"\w+", shown))) / len(needed)
