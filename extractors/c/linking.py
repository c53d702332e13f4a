"""Join the parsed files into nodes and edges."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from extractors.c.calls import with_callees
from extractors.c.comments import Commentary
from extractors.c.errors import UnreadableError
from extractors.c.expressions import Expr, number, owners, parts, plain
from extractors.c.flow import Flow
from extractors.c.lowering.functions import lower
from extractors.c.steps import Step, step_id, to_node
from extractors.c.syntax import Definition, Unit
from extractors.graph import Edge, Node

_TYPES = ("struct", "union", "enum", "typedef")


def link(files: Mapping[str, bytes], units: Sequence[Unit]) -> tuple[list[Node], list[Edge]]:
    linker = _Linker(files, units)
    return list(linker.nodes.values()), list(linker.edges.values())


def check_lowering(unit: Unit) -> None:
    """Meet what one file makes impossible while that file can still be skipped alone."""
    for definition in unit.definitions:
        if definition.body:
            if not unit.origin(definition.end_line)[0]:
                raise UnreadableError(f"{unit.where(definition.line)}: this definition ends in a system header")
            lower(unit, definition, definition.name, lambda name: ("global", name))


class _Linker:
    def __init__(self, files: Mapping[str, bytes], units: Sequence[Unit]) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: dict[tuple[str, str, str], Edge] = {}
        paths = {unit.path for unit in units} | {included for unit in units for _, included, _ in unit.includes}
        self._comments = {path: Commentary(files[path]) for path in sorted(paths)}
        self._modules = {path: self._add_module(path) for path in self._comments}
        self._definitions: dict[str, tuple[Unit, Definition]] = {}
        self._visible: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._types: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._exported: defaultdict[str, list[str]] = defaultdict(list)
        self._declared: dict[str, str] = {}
        """The nodes of what is declared here and defined elsewhere, by name."""
        for unit in units:
            for includer, included, line in unit.includes:
                self._link(self._modules[includer], self._modules[included], "imports", line=line)
            # Of a variable that is declared twice, the one with the initialiser counts.
            for definition in sorted(unit.definitions, key=lambda one: one.type == "variable" and not one.body):
                self._define(unit, definition)
        for unit in units:
            self._link_declarations(unit)
        self._link_code()

    def _add_module(self, path: str) -> str:
        id = path.removesuffix(".c").replace(".", "_").replace("/", ".").replace(">", "_")
        comments = self._comments[path]
        attributes = {"name": posixpath.basename(path), "end_line": comments.lines, "language": "c"}
        attributes["import_lines"] = comments.includes()
        id = self._add(Node(id, "module", path, 1, attributes | comments.of_file()))
        for line, macro in comments.macros():
            self._link(id, self._add(Node(f"{id}.{macro['name']}", "macro", path, line, macro)), "defines")
        return id

    def _add(self, node: Node) -> str:
        """A struct and a function, or `a.c` and the folder `a`, can ask for one id. The later gets a number."""
        id, count = node.id, 1
        while id in self.nodes:
            count += 1
            id = f"{node.id}#{count}"
        self.nodes[id] = replace(node, id=id)
        return id

    def _link(self, source: str, target: str, type: str, **attributes: Any) -> None:
        if source in self.nodes and target in self.nodes:
            self.edges.setdefault((source, target, type), Edge(source, target, type, attributes))

    def _define(self, unit: Unit, definition: Definition) -> None:
        names = (self._types if definition.type in _TYPES else self._visible)[unit.path]
        if definition.type == "prototype" or definition.name in names:
            return
        file, line = unit.origin(definition.line)
        id = f"{self._modules[file]}.{definition.name}"
        # A header's definition is met in each file that includes it, and macros can make it differ there.
        twins = (one for one in (id, *(f"{id}#{n}" for n in range(2, 10))) if one in self._definitions)
        if not (known := next((one for one in twins if _same(self._definitions[one][1], definition)), None)):
            own = {key: value for key, value in definition.attributes.items() if key != "members"}
            end_line = max(line, unit.origin(definition.end_line)[1])
            attributes = {"name": definition.name, "end_line": end_line, **own, **self._comments[file].above(line)}
            if definition.type in ("struct", "union", "typedef"):
                attributes |= self._comments[file].definition(definition.name, line, end_line)
            elif definition.type == "enum_value":
                attributes |= self._comments[file].beside_member(definition.name, line)
            elif definition.type == "variable":
                attributes |= self._comments[file].beside(end_line)
            known = self._add(Node(id, definition.type, file, line, attributes))
            self._definitions[known] = (unit, definition)
            self._link(self._modules[file], known, "defines")
            if definition.attributes.get("static") is False:
                self._exported[definition.name].append(known)
        names[definition.name] = known

    def _find(self, unit: Unit, name: str) -> str:
        """A folder can hold several programs, so of several definitions the nearest is taken."""
        if name in self._visible[unit.path]:
            return self._visible[unit.path][name]

        def nearness(id: str) -> int:
            return len(posixpath.commonprefix([self.nodes[id].file.split("/"), unit.path.split("/")]))

        return max(self._exported.get(name, ()), key=nearness, default="")

    def _resolve(self, unit: Unit, name: str) -> Expr:
        id = self._find(unit, name)
        if name in unit.constants and not (id and self.nodes[id].type in ("function", "variable")):
            return number(unit.constants[name], name)
        if name in unit.functions or (id and self.nodes[id].type == "function"):
            return ("function", id or name)
        return ("global", id or name)

    def _link_declarations(self, unit: Unit) -> None:
        for definition in unit.definitions:
            is_type = definition.type in _TYPES
            id = self._types[unit.path][definition.name] if is_type else self._find(unit, definition.name)
            if definition.type == "prototype":
                id = self._declare(unit, definition, id)
            for member in definition.attributes.get("members", ()):
                self._link(id, self._find(unit, member), "has_enum_value")
            for name in definition.types:
                if (used := self._types[unit.path].get(name, id)) != id:
                    self._link(id, used, "depends_on")

    def _declare(self, unit: Unit, prototype: Definition, id: str) -> str:
        """Give the definition what the prototype's comments say. With no definition, the prototype is the node."""
        file, line = unit.origin(prototype.line)
        end_line, comments = max(line, unit.origin(prototype.end_line)[1]), self._comments[file]
        if not (id := id or self._declared.get(prototype.name, "")):
            attributes = {"name": prototype.name, "end_line": end_line, **prototype.attributes}
            id = self._add(Node(f"{self._modules[file]}.{prototype.name}", "declaration", file, line, attributes))
            self._declared[prototype.name] = id
        self._link(self._modules[file], id, "declares", line=line)
        own, said = self.nodes[id].attributes, comments.above(line) | comments.beside(end_line)
        said.pop("first_line", None)
        if "doc" in said and own.get("doc", said["doc"]) != said["doc"]:
            said["comment"] = said["doc"]
        self.nodes[id] = replace(self.nodes[id], attributes={**said, **own})
        return id

    def _link_code(self) -> None:
        functions, initialisers = {}, {}
        for id, (unit, definition) in self._definitions.items():
            if definition.body:
                lowered = lower(unit, definition, id, partial(self._resolve, unit))
                is_function = definition.type == "function"
                initialisers[id] = lowered.statics if is_function else lowered.steps
                if is_function:
                    functions[id] = Flow(lowered.steps, definition.attributes["parameters"])
        for id, flow in with_callees(functions, initialisers).items():
            measures = {"steps": len(flow.steps), **asdict(flow.complexity)}
            self.nodes[id] = replace(self.nodes[id], attributes={**self.nodes[id].attributes, **measures})
            self.nodes |= {step_id(id, at): to_node(step, id, at) for at, step in enumerate(flow.steps)}
            for source, target, type, attributes in _flow_edges(flow):
                self._link(step_id(id, source), step_id(id, target), type, **attributes)
            self._link_uses(id, [flow.steps[at] for at in sorted(flow.reachable)])
        for id, steps in initialisers.items():
            self._link_uses(id, steps)

    def _link_uses(self, id: str, steps: Sequence[Step]) -> None:
        unit = self._definitions[id][0]
        for step in sorted(steps, key=lambda step: step.is_indirect):
            via = {"via": "pointer"} if step.is_indirect else {}
            for callee in step.callees:
                self._link(id, self._declared.get(callee, callee), "calls", line=step.line, **via)
            for owner in owners(step.target) if step.target else ():
                if owner[0] == "global" and (name := str(owner[1])) != id:
                    self._link(id, self._declared.get(name, name), "manages_state", line=step.line)
            for part in (part for expr in step.expressions() for part in parts(expr)):
                used = self._find(unit, part[2]) if part[0] == "int" else part[1] if part[0] in _LINKED else id
                used = self._declared.get(used, used)
                if used != id and (id, used, "calls") not in self.edges:
                    self._link(id, used, "depends_on", line=step.line)


_LINKED = ("global", "function")


def _same(definition: Definition, other: Definition) -> bool:
    def spelling(one: Definition) -> list[Any]:
        return [one.type, one.attributes, [(node.kind, node.text) for node in one.body.walk()] if one.body else ()]

    return spelling(definition) == spelling(other)


def _flow_edges(flow: Flow) -> Iterator[tuple[int, int, str, dict[str, Any]]]:
    for at, step in enumerate(flow.steps):
        for position, after in enumerate(step.next):
            yield at, after, "flows_to", {"when": position == 0} if len(set(step.next)) > 1 else {}
    yield from ((above, at, "dominates", {}) for at, above in flow.dominators.items())
    yield from ((below, at, "post_dominates", {}) for at, below in flow.post_dominators.items())
    yield from ((test, at, "controls", {"when": outcome}) for test, outcome, at in flow.controls)
    carried: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for definition, use, name in flow.reaching_definitions():
        carried[definition, use].append(name if name.startswith(".") else plain(name))
    yield from ((*pair, "reaches", {"names": names}) for pair, names in carried.items())
