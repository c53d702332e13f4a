"""How a function refuses: the facts from which error contracts are mined.

Every fact is read off the syntax, and a doubtful case yields none.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from extractors.python.ir import Guard
from extractors.python.lowering.outline import last_name, shorten, statements_in

LOOKUP_NAME = re.compile(r"_*(get|find|lookup|look_up|fetch|load|search|first)(_|$)")
MISSING_ERRORS = frozenset({"KeyError", "IndexError", "LookupError", "DoesNotExist", "FileNotFoundError"})
NOT_REFUSALS = frozenset({"NotImplementedError", "StopIteration", "StopAsyncIteration", "SystemExit"})


def raised_name(statement: ast.Raise) -> str:
    """The class that a `raise` names, if it names one."""
    name = last_name(statement.exc)
    return name if name.lstrip("_")[:1].isupper() and not name.isupper() else ""


def may_swallow(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.With):
        return any(last_name(item.context_expr).startswith(("suppress", "raises")) for item in statement.items)
    if isinstance(statement, ast.Try | ast.TryStar):
        return bool(statement.handlers) or any(isinstance(last, ast.Return) for last in statement.finalbody)
    return False


def is_dict(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Call):
        return last_name(value) in ("dict", "OrderedDict", "defaultdict")
    return isinstance(value, ast.Dict | ast.DictComp)


class _Context(NamedTuple):
    conditions: int = 0
    """How many conditions must hold for a statement to run."""
    missing: bool = False
    """Whether one of them is that a lookup failed."""

    def given(self, missing: bool) -> _Context:
        return _Context(self.conditions + 1, self.missing or missing)


class GuardFinder:
    def __init__(
        self,
        function: ast.FunctionDef | ast.AsyncFunctionDef,
        statements: Sequence[ast.stmt],
        dicts: Container[str],
        local_names: Container[str],
    ) -> None:
        self._function = function
        self._dicts = dicts
        self._locals = local_names
        self._statements = statements

    @cached_property
    def _looked_up(self) -> set[str]:
        """Locals that hold nothing but the result of a lookup."""
        found: set[str] = set()
        others: set[str] = set()
        for statement in self._statements:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    (found if _is_lookup(value) else others).add(name)
        return found - others

    def find(self) -> tuple[Guard, ...]:
        in_blocks = self._in_block(self._function.body, _Context()) if any(map(_may_refuse, self._statements)) else ()
        if not (found := [*in_blocks, *self._at_end()]):
            return ()
        # A function that meets a missing thing in two ways has no contract for it.
        ways = {guard.outcome for guard, _ in found if guard.on_missing}
        has_contract = len(ways) == 1
        return tuple(
            guard._replace(on_missing=guard.on_missing and is_sure and has_contract) for guard, is_sure in found
        )

    def _in_block(self, block: Sequence[ast.stmt], context: _Context) -> Iterator[tuple[Guard, bool]]:
        """Each guard, and whether it is sure to be reached once its one condition holds."""
        for statement in block:
            is_sure = context.conditions == 1
            match statement:
                case ast.Raise() if context.conditions:
                    if (name := raised_name(statement)) and name not in NOT_REFUSALS:
                        yield (
                            Guard(statement.lineno, True, name, context.missing, _message(statement)),
                            is_sure,
                        )
                case ast.Return() if context.conditions and (outcome := _empty_result(statement.value)):
                    yield Guard(statement.lineno, False, outcome, context.missing), is_sure
                case ast.If():
                    yield from self._in_chain(statement, context)
                case ast.Try() if may_swallow(statement):
                    for handler in statement.handlers:
                        yield from self._in_block(
                            handler.body, context.given(last_name(handler.type) in MISSING_ERRORS)
                        )
                case ast.For() | ast.AsyncFor() | ast.While() | ast.With() | ast.AsyncWith() | ast.Try() if (
                    not may_swallow(statement)
                ):
                    yield from self._in_block(statement.body, context)
            if isinstance(statement, ast.Return | ast.Raise):
                return
            if context.missing and any(isinstance(one, ast.Return | ast.Raise) for one in statements_in([statement])):
                context = context.given(False)

    def _in_chain(self, statement: ast.If, context: _Context) -> Iterator[tuple[Guard, bool]]:
        while True:
            if not isinstance(statement.test, ast.Constant):
                yield from self._in_block(statement.body, context.given(self._means_missing(statement.test)))
            if len(statement.orelse) != 1 or not isinstance(statement.orelse[0], ast.If):
                break
            statement = statement.orelse[0]
        if not isinstance(statement.test, ast.Constant):
            yield from self._in_block(statement.orelse, context.given(self._means_present(statement.test)))

    def _at_end(self) -> Iterator[tuple[Guard, bool]]:
        """A last statement that is itself a lookup, or that is reached when one has failed."""
        *before, last = self._function.body
        if isinstance(last, ast.Return) and (_is_optional_lookup(last.value) or self._is_get(last.value)):
            yield Guard(last.lineno, False, "None", True), True
        elif before and isinstance(last, ast.Return | ast.Raise) and self._returns_when_found(before[-1]):
            yield from self._in_block([last], _Context().given(True))

    def _is_get(self, value: ast.expr | None) -> bool:
        """`store.get(key)` on a dict. Others have a `get` too, and an ORM's raises."""
        match value:
            case ast.Call(ast.Attribute(ast.Name(name), "get"), [_], []):
                return name in self._dicts and name not in self._locals
            case ast.Call(ast.Attribute(ast.Attribute(ast.Name("self"), name), "get"), [_], []):
                return f"self.{name}" in self._dicts
        return False

    def _returns_when_found(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If):
            return self._means_present(statement.test) and isinstance(statement.body[-1], ast.Return)
        if isinstance(statement, ast.For) and not statement.orelse:
            targets = {node.id for node in ast.walk(statement.target) if isinstance(node, ast.Name)}
            return any(
                isinstance(inner, ast.Return) and isinstance(inner.value, ast.Name) and inner.value.id in targets
                for inner in statements_in(statement.body)
            )
        return False

    def _means_missing(self, test: ast.expr) -> bool:
        match test:
            case ast.Compare(key, [ast.NotIn()], [store]):
                return _is_store(key, store)
            case ast.Compare(value, [ast.Is()], [ast.Constant(None)]) | ast.UnaryOp(ast.Not(), value):
                return self._is_looked_up(value)
            case ast.BoolOp(ast.Or(), values):
                return any(map(self._means_missing, values))
        return False

    def _means_present(self, test: ast.expr) -> bool:
        match test:
            case ast.Compare(key, [ast.In()], [store]):
                return _is_store(key, store)
            case ast.Compare(value, [ast.IsNot()], [ast.Constant(None)]):
                return self._is_looked_up(value)
        return self._is_looked_up(test)

    def _is_looked_up(self, value: ast.expr) -> bool:
        if isinstance(value, ast.NamedExpr):
            value = value.value
        return value.id in self._looked_up if isinstance(value, ast.Name) else _is_lookup(value)


def _may_refuse(statement: ast.stmt) -> bool:
    return bool(_empty_result(statement.value)) if isinstance(statement, ast.Return) else type(statement) is ast.Raise


def _is_store(key: ast.expr, store: ast.expr) -> bool:
    """Tells `user_id in _users` from `"@" in email` and `kind in KINDS`."""
    if isinstance(key, ast.Constant) or not isinstance(store, ast.Name | ast.Attribute):
        return False
    return not last_name(store).isupper() or last_name(key).endswith(("id", "key", "name"))


def _is_lookup(value: ast.expr) -> bool:
    if isinstance(value, ast.Await):
        value = value.value
    return isinstance(value, ast.Call) and (bool(LOOKUP_NAME.match(last_name(value))) or _is_optional_lookup(value))


def _is_optional_lookup(value: ast.expr | None) -> bool:
    match value:
        case ast.Call(ast.Name("next") | ast.Attribute(_, "get" | "pop"), [_, ast.Constant(None)], []):
            return True
    return False


def _empty_result(value: ast.expr | None) -> str:
    if isinstance(value, ast.Constant) and (value.value is None or value.value is False):
        return str(value.value)
    return ""


def _message(statement: ast.Raise) -> str:
    """The literal text of the message, with `{}` for what is filled in."""
    match statement.exc:
        case ast.Call(args=[ast.Constant(str(text)) | ast.BinOp(ast.Constant(str(text)), ast.Mod()), *_]):
            return shorten(text, 200)
        case ast.Call(args=[ast.JoinedStr(parts), *_]):
            return shorten("".join(str(p.value) if isinstance(p, ast.Constant) else "{}" for p in parts), 200)
    return ""
