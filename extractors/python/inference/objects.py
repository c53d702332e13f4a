"""Reading and writing attributes: Python's object model, over abstract values."""

from __future__ import annotations

import builtins
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

from extractors.python import ir
from extractors.python.inference import containers
from extractors.python.inference.cells import Cells
from extractors.python.inference.containers import Containers
from extractors.python.inference.hierarchy import Hierarchy, Member
from extractors.python.inference.modules import Modules
from extractors.python.inference.values import (
    Bound,
    Container,
    ContainerMethod,
    External,
    Module,
    Object,
    Parent,
    Reach,
    Value,
    Values,
)
from extractors.python.lowering.annotations import PLAIN_TYPES

MAX_EXTERNAL_DOTS = 2
ANY_FIELD = "*"
"""The field that `setattr` sets when the name is not known."""
ADD_NOTHING = frozenset({"object", "abc.ABC", "typing.Generic", "typing.Protocol"})


class Objects(ABC):
    def __init__(self, modules: Modules, stored_names: set[str]) -> None:
        self.modules = modules
        self.cells = Cells()
        self.containers = Containers(self.cells)
        self.hierarchy = Hierarchy({}, {}, {})
        self.stored_names = stored_names
        """The attributes that are assigned anywhere. Others need no search for a field."""
        self.reached: dict[ir.Function, str] = {}
        """The functions that the current operation calls, each with how, if not by a plain call."""
        self.settled: dict[tuple[Object, str], Values] = {}
        """What a class declares, where that can only ever be these plain methods, or nothing."""
        self._forwarding = False

    @abstractmethod
    def invoke(self, callees: Values, *arguments: Values, via: str) -> Values: ...

    def reach(self, function: ir.Function, via: str) -> None:
        if not via or function not in self.reached:
            self.reached[function] = via

    def touch(self, callees: Values, via: str) -> None:
        """Link a hook that serves many callers, and would mix their arguments and results."""
        for callee in callees:
            if isinstance(function := callee.function if isinstance(callee, Bound) else callee, ir.Function):
                self.reach(function, via)

    def is_plain(self, value: Value) -> bool:
        """Whether it may stand where text, a number or the like is declared."""
        return isinstance(value, Object) and (
            value.cls in self.hierarchy.enums or not PLAIN_TYPES.isdisjoint(self.hierarchy.foreign_bases(value.cls))
        )

    def object(self, cls: ir.Class, is_class: bool = False, reach: Reach = Reach.EXACT) -> Object:
        return self.cells.one(Object, cls, is_class, reach)

    def detached(self, values: Values) -> list[Value]:
        """The values as others see them: `self` is just an instance, and constants are not followed."""
        return [
            self.object(value.cls, value.is_class, Reach.SUBCLASSES)
            if isinstance(value, Object) and value.reach is Reach.SELF
            else value
            for value in values
            if not isinstance(value, ir.Constant)
        ]

    def classes(self, ref: ir.Ref) -> list[ir.Class]:
        return [value.cls for value in self.cells.read(ref) if isinstance(value, Object) and value.is_class]

    def narrowed(self, values: Values, test: ir.Narrow) -> Values:
        """Those of the values that can come out of `isinstance` or `issubclass` on this side."""
        classes = self.classes(test.classes)
        foreign = {value.name for value in self.cells.read(test.classes) if isinstance(value, External)}
        # Only a dotted name can be an abstract class, which a class matches without inheriting from it.
        is_open = any("." in name or name in ("object", "type") for name in foreign)

        def is_kept(value: Value) -> bool:
            if not isinstance(value, Object) or value.is_class != test.is_class:
                may_pass = is_open or (isinstance(value, Container | ir.Constant) and bool(foreign))
                return may_pass or not test.passed
            if not foreign.isdisjoint(self.hierarchy.foreign_bases(value.cls)):
                return test.passed
            if any(cls in self.hierarchy.order(value.cls) for cls in classes):
                return test.passed
            return is_open or not test.passed

        promised = [self.object(cls, test.is_class, Reach.SUBCLASSES) for cls in classes if test.passed]
        return [*filter(is_kept, values), *promised]

    def attribute(self, base: Value, name: str) -> Values:
        if isinstance(base, Object):
            return self.of_objects((base,), name)
        if isinstance(base, Module):
            return self._of_module(base, name)
        if isinstance(base, External):
            is_short = base.name.count(".") < MAX_EXTERNAL_DOTS
            return [self.cells.one(External, f"{base.name}.{name}")] if is_short else ()
        if isinstance(base, Container):
            return [self.cells.one(ContainerMethod, base, name)] if name in containers.METHODS else ()
        if isinstance(base, Parent):
            members = self.hierarchy.members(base.receiver.cls, name, True, base.start)
            if name == "__new__" and not members:
                return [self.cells.one(External, "object.__new__")]
            return self._bind_all(members, base.receiver)
        if isinstance(base, ir.Decorate) and base.function.dispatches and name == "register":
            return [self.cells.one(ContainerMethod, self.containers.of((base.function, name)), name)]
        if isinstance(base, ir.Decorate):  # the decorator may have put an object in the function's place
            stand_ins = [value for value in self.wrappers(base) if isinstance(value, Object)]
            return [*self.of_objects(stand_ins, name), *self._field((base, name), name)]
        if isinstance(base, ir.Function):
            return [base] if name == "__call__" else self._field((base, name), name)
        return ()

    def slots(self, base: Value, name: str) -> list[ir.Slot]:
        """Where a module or a class declares the name."""
        if isinstance(base, Module):
            return [slot] if (slot := self.modules.slot(base, name)) else []
        if isinstance(base, Object):
            return [member.slot for member in self.hierarchy.members(base.cls, name, False)]
        return []

    def wrappers(self, decorated: ir.Decorate) -> Values:
        """What the decorator returned."""
        return self.cells.get((decorated,))

    def _field(self, key: Hashable, name: str) -> Values:
        return self.cells.get(key) if name in self.stored_names else ()

    def _of_module(self, module: Module, name: str) -> Values:
        slot, submodule = self.modules.slot(module, name), self.modules.submodule(module, name)
        found = self.cells.get(slot) if slot else self._field((module, name), name)
        return [*found, submodule] if submodule else found

    def of_objects(self, bases: Sequence[Object], name: str) -> list[Value]:
        """Relatives share their properties and fields, so each of those is read once for them all."""
        if name == "__class__":
            return [self.object(base.cls, True, base.reach) for base in bases]
        found: list[Value] = []
        getters: list[Value] = []
        for base in bases:
            settled = self.settled.get((base, name))
            found += self._declared(base, name, getters) if settled is None else settled
        if getters:
            found += self.invoke(getters, via="property")
        if name in self.stored_names:
            found += self._fields(bases, name)
        return found

    def _declared(self, base: Object, name: str, getters: list[Value]) -> Values:
        """What the class gives under this name. A property adds its getter to `getters`."""
        members = self.members(base, name)
        if base.cls in self.hierarchy.enums and any(is_enum_member(name, slot) for slot, _ in members):
            return [self.object(base.cls)]
        found = self._bind_members(members, base, getters)
        if is_intercepted := not base.is_class and base.cls in self.hierarchy.intercepting:
            self.touch(self.methods(self.object(base.cls), "__getattribute__"), via="syntax")
        if not members and base.is_class:
            return self.metaclass_methods(base.cls, name)
        if not members and (hook := self.hierarchy.members(base.cls, "__getattr__", False)):
            return self._through_hook(base, name, hook)
        if not is_intercepted and len(found) == len(members) and all(_is_one_function(slot) for slot, _ in members):
            self.settled[base, name] = tuple(found)
        return found

    def _fields(self, bases: Sequence[Object], name: str) -> list[Value]:
        """What is assigned to the attribute: on the classes, their relatives, or the instances of their metaclasses."""
        hierarchy = self.hierarchy
        holders: dict[ir.Class, None] = {}
        found: list[Value] = []
        for base in bases:
            holders |= dict.fromkeys(hierarchy.holders(base.cls))
            if base.reach is not Reach.EXACT and base.cls in hierarchy.subclasses:
                found += self.cells.get((base.cls, name, Reach.SUBCLASSES))
        for cls in holders:
            found += self.cells.get((cls, name))
        if found and all(hierarchy.is_plain(base.cls, name) for base in bases):
            return list(filter(self.is_plain, found))
        return found

    def metaclass_methods(self, cls: ir.Class, name: str) -> Values:
        metaclass = self.hierarchy.metaclasses.get(cls)
        return self.methods(self.object(metaclass), name) if metaclass else ()

    def _through_hook(self, base: Object, name: str, hook: tuple[Member, ...]) -> Values:
        """What `__getattr__` gives for a name that the class lacks."""
        order = self.hierarchy.order(base.cls)
        foreign = [getattr(builtins, one, object) for one in ("object", *self.hierarchy.foreign_bases(base.cls))]
        if name == "__dict__" or any(name in cls.fields for cls in order) or any(hasattr(one, name) for one in foreign):
            return ()
        hooks, before = self._bind_all(hook, base), dict(self.reached)
        found = list(self.invoke(hooks, via="syntax"))
        keeps_fields = not self.hierarchy.members(base.cls, "__setattr__", False)
        if keeps_fields and any(self.cells.get((cls, ANY_FIELD)) for cls in order):  # the name may well be one
            self.reached = before
        if not self._forwarding:
            self._forwarding, reached, self.reached = True, self.reached, {}  # what the target runs, the hook calls
            targets = [
                ref for one in hooks if isinstance(one, Bound) for ref in _forwards_to(function_of(one.function))
            ]
            found += [value for ref in targets for one in self.cells.read(ref) for value in self.attribute(one, name)]
            self._forwarding, self.reached = False, reached
        return found

    def members(self, base: Object, name: str) -> tuple[Member, ...]:
        return self.hierarchy.members(base.cls, name, base.reach is not Reach.EXACT)

    def methods(self, base: Object, *names: str) -> Values:
        """The first of these special methods that the class has, bound. Fields play no part."""
        found: list[Value] = []
        for name in names:
            # Nearly every class has its own `__repr__`, and few of them reach any one message.
            members = self.hierarchy.members(base.cls, name, False) if name == "__repr__" else self.members(base, name)
            found += self._bind_all(members, base)
            if members and not members[0].is_override:
                break
            if name == "__contains__" and not ADD_NOTHING.issuperset(self.hierarchy.foreign_bases(base.cls)):
                break  # `Mapping` and its like have their own
        return found

    def _bind_all(self, members: tuple[Member, ...], receiver: Object) -> list[Value]:
        getters: list[Value] = []
        found = self._bind_members(members, receiver, getters)
        return [*found, *self.invoke(getters, via="property")] if getters else found

    def _bind_members(self, members: tuple[Member, ...], receiver: Object, getters: list[Value]) -> list[Value]:
        found: list[Value] = []
        for slot, is_override in members:
            for value in self.cells.get(slot):
                if isinstance(value, ir.Property):
                    getters += self._getters(value, receiver, is_override)
                else:
                    found += self._bind(value, receiver, is_override)
        return found

    def _getters(self, member: ir.Property, receiver: Object, is_override: bool) -> Values:
        getters = self._accessors(member, "getter", receiver, is_override)
        for descriptor in self.cells.read(member.descriptor) if getters else ():
            if isinstance(descriptor, Object):
                self.touch(self.methods(descriptor, "__get__"), via="property")
        return getters

    def _bind(self, value: Value, receiver: Object, is_override: bool) -> Values:
        """The descriptor protocol."""
        if isinstance(value, ir.Function | ir.Decorate):
            binding = function_of(value).binding
            if binding == "static" or (binding == "instance" and receiver.is_class):
                return (value,)
            if binding == "class":
                receiver = self.object(receiver.cls, True, receiver.reach)
            return (self.cells.one(Bound, value, receiver, is_override),)
        if isinstance(value, Object) and not value.is_class and (get := self.methods(value, "__get__")):
            instance = () if receiver.is_class else (receiver,)
            return [*self.invoke(get, instance, via="property"), *(() if instance else (value,))]
        return (value,)

    def _accessors(self, descriptor: ir.Property, role: str, receiver: Object, is_override: bool) -> Values:
        return [
            bound
            for function in (self.cells.read(descriptor.accessor) if descriptor.role == role else ())
            if isinstance(function, ir.Function | ir.Decorate)
            for bound in self._bind(function, receiver, is_override)
            if isinstance(bound, Bound)
        ]

    def set_attribute(self, base: Value, name: str, values: Values) -> None:
        if isinstance(base, Module):
            self.cells.add(self.modules.slot(base, name) or (base, name), self.detached(values))
        elif isinstance(base, ir.Function | ir.Decorate):
            self.cells.add((base, name), self.detached(values))
        elif isinstance(base, Object):
            if not base.is_class:
                self.invoke(self._setters(base, name, values), values, via="property")
                own_hook = self.hierarchy.members(base.cls, "__setattr__", False)
                self.invoke(self._bind_all(own_hook, base), (), values, via="syntax")
            self.set_field(base.cls, name, values)

    def _setters(self, base: Object, name: str, values: Values) -> Values:
        setters: list[Value] = []
        for slot, is_override in self.members(base, name):
            for member in self.cells.get(slot):
                if isinstance(member, ir.Property):
                    setters += self._accessors(member, "setter", base, is_override)
                elif isinstance(member, Object) and not member.is_class:
                    self.invoke(self.methods(member, "__set__"), (base,), values, via="property")
        return setters

    def set_field(self, cls: ir.Class, name: str, values: Values) -> None:
        if values := self.detached(values):
            self.cells.add((cls, name), values)
            for ancestor in self.hierarchy.order(cls)[1:]:
                self.cells.add((ancestor, name, Reach.SUBCLASSES), values)


def _forwards_to(hook: ir.Function) -> list[ir.Ref]:
    """Each `target` in a `__getattr__` that ends in `return getattr(target, name)`."""
    return [
        call.positional[0]
        for call in hook.returns
        if isinstance(call, ir.Call)
        and call.positional[1:2] == (hook.positional[1:2],)
        and any(isinstance(callee, ir.Builtin) and callee.name == "getattr" for callee in call.callee)
    ]


def _is_one_function(slot: ir.Slot) -> bool:
    return len(slot.sources) == 1 and isinstance(slot.sources[0], ir.Function)


def is_enum_member(name: str, slot: ir.Slot) -> bool:
    """Whether this name in an enum's body makes a member: it is assigned, and not private."""
    return not name.startswith("_") and any(isinstance(op, ir.Slot) for op in slot.sources)


def function_of(value: ir.Function | ir.Decorate) -> ir.Function:
    return value if isinstance(value, ir.Function) else value.function
