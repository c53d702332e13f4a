"""Which subclasses `self` can be in a method: not those that replace the method and never call it."""

from __future__ import annotations

from collections.abc import Sequence

from extractors.python import ir
from extractors.python.inference.solver import Solver
from extractors.python.inference.values import Object


class Receivers:
    def __init__(self, units: Sequence[ir.Unit], solver: Solver) -> None:
        self._hierarchy = solver.hierarchy
        self._classes = {cls.id: cls for unit in units for cls in unit.classes}
        self._borrowed: set[tuple[ir.Class, str]] = set()
        """The names that are read from a class itself, as in `Base.name`, each with that class."""
        self._inherited: set[tuple[ir.Class, str]] = set()
        """The names that a class reads from `super()`."""
        for op in (op for unit in units for body in unit.bodies for op in body.ops if type(op) is ir.Attribute):
            for base in op.base if self._hierarchy.defines(op.name) else ():
                if isinstance(base, ir.Super):
                    self._inherited.add((base.owner, op.name))
                elif (
                    len(values := solver.cells.peek(base)) == 1
                    and isinstance(one := values[0], Object)
                    and one.is_class
                ):
                    self._borrowed.add((one.cls, op.name))

    def possible(self, method: str, op: ir.Op, reached: dict[ir.Function, str]) -> dict[ir.Function, str]:
        """What an operation of this method reaches, less the overrides in classes that never run the method."""
        if "override" not in reached.values():
            return reached
        attribute = op.callee[0] if isinstance(op, ir.Call) and len(op.callee) == 1 else op
        owner, _, name = method.rpartition(".")
        cls = self._classes.get(owner)
        if not (cls and name in cls.members and isinstance(attribute, ir.Attribute) and is_self(attribute.base)):
            return reached
        found: dict[str, bool] = {}
        for subclass in self._hierarchy.subclasses.get(cls, ()):
            order = self._hierarchy.order(subclass)
            if definer := next((one for one in order if attribute.name in one.members), None):
                target = f"{definer.id}.{attribute.name}"
                found[target] = found.get(target) or self._runs(order, cls, name)
        return {function: via for function, via in reached.items() if via != "override" or found.get(function.id, True)}

    def _runs(self, order: Sequence[ir.Class], cls: ir.Class, name: str) -> bool:
        before = order[: order.index(cls)]
        # Only a plain `def` is sure to replace it: an assignment or a decorator may keep it.
        return (
            not any(_is_plain_method(one.members[name]) for one in before if name in one.members)
            or any((one, name) in self._inherited for one in before)
            or any((one, name) in self._borrowed for one in order)
        )


def is_self(ref: ir.Ref) -> bool:
    return len(ref) == 1 and isinstance(ref[0], ir.Parameter) and ref[0].is_receiver


def _is_plain_method(slot: ir.Slot) -> bool:
    return all(isinstance(op, ir.Function | ir.Property) for op in slot.sources)
