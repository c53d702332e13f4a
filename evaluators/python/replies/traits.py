"""What can be told of one statement by itself."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from evaluators.python import names
from evaluators.python.source import Path, statements


def members(scope: ast.Module | ast.ClassDef, owner: Path = ()) -> Iterator[tuple[Path, ast.stmt]]:
    """Every statement of a module and of its classes, with the class that it is in."""
    for node in statements(scope.body):
        yield owner, node
        if isinstance(node, ast.ClassDef):
            yield from members(node, (*owner, node.name))


def is_placeholder(node: ast.stmt) -> bool:
    """`x = ...`, or a function that stands for one left as it is."""
    if isinstance(node, names.FUNCTIONS):
        return all(
            isinstance(part, ast.Pass)
            or (isinstance(getattr(part, "value", None), ast.Constant) and isinstance(part, ast.Expr))
            for part in node.body
        )
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    inside = value.elts if isinstance(value, ast.List | ast.Set) else [value]
    return len(inside) == 1 and isinstance(inside[0], ast.Constant) and inside[0].value is ...


def registers_itself(node: ast.stmt, existing: set[str]) -> bool:
    """A definition under one of the module's own decorators may be used without ever being named."""
    return any(names.used_at_once(decorator) & existing for decorator in getattr(node, "decorator_list", ()))


def acts(node: ast.stmt) -> bool:
    """Whether running it may do more than give a name its value."""
    if isinstance(node, names.DEFINITIONS):
        return bool(node.decorator_list)
    if isinstance(node, (ast.Assign, ast.AnnAssign, *names.IMPORTS)):
        return names.rebinds(node) or names.touched(node) != names.bound(node)
    return not any(isinstance(part, (ast.Return, ast.Raise, *names.IMPORTS)) for part in names.run_at_once(node))


def attributes(node: ast.AST, name: str) -> Iterator[ast.Attribute]:
    return (part for part in ast.walk(node) if isinstance(part, ast.Attribute) and part.attr == name)


def assigned_globals(node: ast.stmt) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def size(node: ast.stmt) -> int:
    """Its statements, without docstrings and dots."""
    parts = (part for part in ast.walk(node) if isinstance(part, ast.stmt))
    return sum(not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant)) for part in parts)


def is_same(old: ast.stmt, new: ast.stmt) -> bool:
    if not (isinstance(old, names.FUNCTIONS) and isinstance(new, names.FUNCTIONS)):
        return names.fingerprint(old) == names.fingerprint(new)
    decorators = [list(map(names.fingerprint, function.decorator_list)) for function in (old, new)]
    return _behaviour(old) == _behaviour(new) and decorators[1] in ([], decorators[0])


def _behaviour(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[object]:
    parameters = [part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)]
    body = function.body[ast.get_docstring(function) is not None :]
    parts = (*function.args.defaults, *filter(None, function.args.kw_defaults), *body)
    return [type(function), parameters, *map(names.fingerprint, parts)]


def strings(node: ast.stmt) -> list[str]:
    return [part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def is_code(node: ast.stmt) -> bool:
    return bool(names.bound(node))
