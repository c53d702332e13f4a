"""Which of the functions that an operation reached become edges.

Inference merges what all callers and all instances supply, so it reaches more than any run can. Each rule here drops
a kind of link that is often wrong on real code. The rules only choose edges: they change no value.
"""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from extractors.python import ir
from extractors.python.inference.cells import LIMITS
from extractors.python.inference.receivers import Receivers, is_self
from extractors.python.inference.solver import Solver
from extractors.python.inference.values import Object, Reach, Value

Reached: TypeAlias = dict[ir.Function, str]

MANY = 8
"""Of more callees than this, few run from any one call."""
FEW = 2
"""How many methods `if x` or `str(x)` may reach on a value whose classes are in doubt."""
ON_ANY_VALUE = frozenset({"__bool__", "__eq__", "__format__", "__ne__", "__repr__", "__str__"})
"""Syntax that every object answers to, so that using it says nothing of what a value is."""
TAKE_ANY_VALUE = frozenset({"bool", "format", "print", "repr", "str"})


class Site(NamedTuple):
    caller: str
    op: ir.Op
    subject: ir.Ref
    """What the method is called on, or what the syntax is applied to."""
    values: Sequence[Value]
    """What the subject may be."""


class Pruner:
    def __init__(self, units: Sequence[ir.Unit], solver: Solver) -> None:
        self._peek = solver.cells.peek
        self._order = solver.hierarchy.order
        self._subclassed = solver.hierarchy.subclasses
        self._receivers = Receivers(units, solver)
        self._classes = {cls.id: cls for unit in units for cls in unit.classes}
        self._coroutines = {one.id for unit in units for one in unit.functions if one.is_async}
        self._in_tests = {one for unit in units if unit.is_test for one in unit.functions}
        self._folders = {cls: posixpath.dirname(unit.path) for unit in units for cls in unit.classes}
        self._variants: defaultdict[tuple[str, ir.Class], list[ir.Class]] = defaultdict(list)
        """The classes of each folder, by their furthest ancestor."""
        for cls, folder in self._folders.items():
            self._variants[folder, self._root(cls)].append(cls)

    def linked(self, caller: str, op: ir.Op, reached: Reached) -> Reached:
        if len(reached) == 1 and "" in reached.values():
            return reached
        subject = _subject(op)
        site = Site(caller, op, subject, [value for one in subject for value in self._peek(one)])
        reached = self._receivers.possible(caller, op, reached)
        if not _is_own(subject):
            for rule in (self._own_variant, self._sure_syntax, self._main_family, self._few_overrides):
                reached = rule(site, reached)
        reached = _named(self._same_kind(site, reached))
        # An abstract method never runs, so it stands for a call only where no implementation is linked.
        return {function: via for function, via in reached.items() if not function.is_abstract} or reached

    def _class_of(self, function: str) -> ir.Class | None:
        return self._classes.get(function.rpartition(".")[0])

    def _root(self, cls: ir.Class) -> ir.Class:
        return self._order(cls)[-1]

    def _own_variant(self, site: Site, reached: Reached) -> Reached:
        """Where each folder subclasses the same set of classes, as back ends do, its classes work with each other."""
        caller = self._class_of(site.caller)
        if caller is None or self._folders[caller] == self._folders[self._root(caller)]:
            return reached
        folder, shared = self._folders[caller], self._folders[self._root(caller)]

        def is_rival(cls: ir.Class | None) -> bool:
            if cls is None or self._folders[cls] == shared or self._folders[self._root(cls)] != shared:
                return False
            own = self._variants.get((folder, self._root(cls)), ())
            if len(own) != 1 or own[0] is caller or (self._folders[cls], self._root(caller)) not in self._variants:
                return False
            return cls not in self._order(own[0]) and own[0] not in self._order(cls)

        return {one: via for one, via in reached.items() if not is_rival(self._class_of(one.id))} or reached

    def _sure_syntax(self, site: Site, reached: Reached) -> Reached:
        """A method's name picks its classes out of a mix, but syntax would take them all."""
        if not _is_syntax(site.op) or (len(site.values) <= MANY and all(map(self._is_exact, site.values))):
            return reached
        families = {self._root(value.cls) for value in site.values if isinstance(value, Object)}
        if len(families) > 1 or (len(reached) > FEW and _takes_any_value(site.op)):
            return {function: via for function, via in reached.items() if via not in ("syntax", "override")}
        return reached

    def _is_exact(self, value: Value) -> bool:
        return not isinstance(value, Object) or value.reach is Reach.EXACT or value.cls not in self._subclassed

    def _main_family(self, site: Site, reached: Reached) -> Reached:
        """A full variable holds strays. Trust its commonest family, and count what overrides within that."""
        objects = [value for value in site.values if isinstance(value, Object)]
        if len(objects) < LIMITS[Object]:
            return reached
        if _takes_any_value(site.op):
            return {}
        ((root, _),) = Counter(self._root(one.cls) for one in objects).most_common(1)
        family = {cls for one in objects if self._root(one.cls) is root for cls in self._order(one.cls)}
        owners = {function: self._class_of(function.id) for function in reached}
        concrete = {cls for function, cls in owners.items() if not function.is_abstract}
        return {
            function: "override" if cls and len(reached) > MANY and concrete & set(self._order(cls)[1:]) else via
            for function, via in reached.items()
            if (cls := owners[function]) is None or cls in family or self._root(cls) is root
        }

    def _few_overrides(self, site: Site, reached: Reached) -> Reached:
        """The method that many override stands for them. A project's tests do not add to the count."""
        overrides = {function for function, via in reached.items() if via == "override"}
        if len(overrides) <= MANY:
            return reached
        dropped = overrides if len(overrides - self._in_tests) > MANY else overrides & self._in_tests
        return {function: via for function, via in reached.items() if function not in dropped}

    def _same_kind(self, site: Site, reached: Reached) -> Reached:
        """Of many functions of both kinds, a coroutine calls the coroutines, and a plain function the others."""
        if len(reached) <= MANY:
            return reached
        is_async = site.caller in self._coroutines
        return {function: via for function, via in reached.items() if function.is_async == is_async} or reached


def _named(reached: Reached) -> Reached:
    """A wrapper stands for its function where the source calls that by name, and not in a table of several."""
    if len({function.id.rpartition(".")[2] for function, via in reached.items() if via == "wrapper"}) <= 1:
        return reached
    return {function: via for function, via in reached.items() if via != "wrapper"}


def _subject(op: ir.Op) -> ir.Ref:
    match op:
        case ir.Call(callee=(ir.Attribute(base),)):
            return base
        case ir.Call(callee=(*_, ir.Builtin()), positional=(first, *_)):
            return first
        case ir.Call(ref) | ir.Special(ref) | ir.Enter(ref) | ir.Attribute(ref) | ir.SetAttribute(ref):
            return ref
        case ir.Item(ref) | ir.SetItem(ref) | ir.Slice(ref) | ir.Iterate(ref):
            return ref
    return ()


def _is_own(subject: ir.Ref) -> bool:
    """`self` is every subclass that inherits the running method, so none of them is a mix-up."""
    return is_self(subject) or (len(subject) == 1 and isinstance(subject[0], ir.Super))


def _is_syntax(op: ir.Op) -> bool:
    if isinstance(op, ir.Call):
        return any(isinstance(callee, ir.Builtin) for callee in op.callee)
    return isinstance(op, ir.Special | ir.Item | ir.SetItem | ir.Slice | ir.Iterate)


def _takes_any_value(op: ir.Op) -> bool:
    if isinstance(op, ir.Call):
        return any(isinstance(callee, ir.Builtin) and callee.name in TAKE_ANY_VALUE for callee in op.callee)
    return isinstance(op, ir.Special) and op.methods[0] in ON_ANY_VALUE
