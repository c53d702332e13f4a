"""How much of what the reference uses from the repository the model was shown: by name, and by definition."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from engine.api import Task
from evaluators.c.source import Piece, decode, pieces_of
from evaluators.definitions import definition_recall
from extractors.graph import Graph, Node

_SYMBOLS = ("function", "variable", "macro", "enum_value", "struct", "union", "enum", "typedef")
_NO_PLAIN_NAME_AFTER = (".", "->", "struct", "union", "enum", "goto")


def measures(task: Task, start: Graph, prompts: str) -> dict[str, float]:
    before = {piece.words for piece in pieces_of(decode(task.start.get(task.file, b"")))}
    written = [piece for piece in pieces_of(decode(task.reference.get(task.file, b""))) if piece.words not in before]
    defined = {str(node.attributes["name"]) for node in start.nodes if node.type in _SYMBOLS}
    found = {}
    if names := {word for piece in written for word in piece.words} & defined - set(task.symbols):
        found["evidence_recall"] = len(names & set(re.findall(r"\w+", prompts))) / len(names)
    if needed := definitions_needed(task, written, start):
        found["definition_recall"] = definition_recall(needed, start, task.start, prompts)
    return found


def definitions_needed(task: Task, written: Sequence[Piece], start: Graph) -> list[list[Node]]:
    """What the written code names of all that its file and that file's headers define or declare."""
    used = {name for piece in written for name in piece.mentions if " " in name}
    for piece in written:
        pairs = zip(("", *piece.words), piece.words, strict=False)
        used |= {word for before, word in pairs if before not in _NO_PLAIN_NAME_AFTER}
    used -= {*task.symbols, *(name for piece in written for name in piece.names)}
    files = [node.id for node in start.nodes if node.type == "module" and node.file == task.file]
    meanings: defaultdict[str, list[Node]] = defaultdict(list)
    for file in files:
        files += (edge.target for edge in start.outgoing(file, "imports") if edge.target not in files)
        for node in (start[edge.target] for edge in start.outgoing(file, "defines", "declares")):
            meanings[node.attributes.get("spelling", node.attributes["name"])].append(node)
    return [nodes for name, nodes in meanings.items() if name in used]
