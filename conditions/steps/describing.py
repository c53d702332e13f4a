"""A graph node in the model's terms. Both styles state the same facts."""

from __future__ import annotations

import json
import textwrap
from typing import Any, Literal

from conditions.steps.chunks import first_line, lines_of
from conditions.steps.prompting import has_placeholder
from engine.api import Brief
from extractors.graph import Graph, Node
from extractors.python.layout import is_test_file

Style = Literal["json", "sentences"]
MAX_LISTED = 8

_OWN = ("signature", "annotation", "value", "doc", "text")
_PHRASES = {
    "bases": "inherits from",
    "fields": "has the fields",
    "has_enum_value": "has the values",
    "imports": "imports",
    "runtime_import": "imports, only when called,",
    "calls": "calls",
    "raises": "raises",
    "depends_on": "uses",
    "manages_state": "changes",
    "tests": "tests",
    "examples": "is shown by",
}


def describe(node: Node, graph: Graph, brief: Brief, style: Style, *, bodies: bool) -> str:
    facts = _facts(node, graph)
    if has_placeholder(brief) and node.file == brief.file and node.id.endswith(tuple(f".{s}" for s in brief.symbols)):
        facts.pop("raises", None)
    text = json.dumps(facts, separators=(",", ":"), ensure_ascii=False) if style == "json" else _sentences(node, facts)
    if bodies and node.type in ("function", "method", "test"):
        body = lines_of(brief, node.file)[first_line(node) - 1 : node.attributes.get("end_line", node.line)]
        text += "\n" + textwrap.dedent("\n".join(body))
    return text


def _facts(node: Node, graph: Graph) -> dict[str, Any]:
    facts = {"id": node.id, "type": node.type} | {key: node.attributes[key] for key in _OWN if node.attributes.get(key)}
    module = node.id.rpartition(".")[0]
    for key in _PHRASES:
        linked = [edge.target for edge in graph.outgoing(node.id, key) if not edge.target.endswith(">")]
        if not is_test_file(node.file):  # It may call the tests' stand-ins too, and they would crowd out the rest.
            linked = [id for id in linked if not is_test_file(graph[id].file)]
        if key == "has_enum_value":
            linked = [f"{graph[id].attributes['name']}={graph[id].attributes.get('value')}" for id in linked]
        elif key == "examples":
            linked = [cited["id"] for cited in node.attributes.get("evidence", ())][:3]
        listed = node.attributes.get(key) or [id.removeprefix(f"{module}.") for id in linked]
        if listed:
            facts[key] = listed if key in ("fields", "has_enum_value") else listed[:MAX_LISTED]
    return facts


def _sentences(node: Node, facts: dict[str, Any]) -> str:
    """What it is, what it is for, how it is linked: two to four sentences."""
    kind = node.type.replace("_", " ")
    article = "an" if kind[0] in "aeiou" else "a"
    opening = f"`{node.id}{facts.get('signature', '')}` is {article} {kind}"
    opening += f" of type `{facts['annotation']}`" if "annotation" in facts else ""
    opening += f" that starts as `{facts['value']}`" if "value" in facts else ""
    sentences = [f"{opening}.", f"It is found in {node.file}."]
    if purpose := facts.get("text") or facts.get("doc"):
        sentences.append(f'It says: "{purpose}"')
    if links := [f"{phrase} {', '.join(map(str, facts[key]))}" for key, phrase in _PHRASES.items() if key in facts]:
        sentences.append(f"It {'; it '.join(links)}.")
    return " ".join(sentences)
