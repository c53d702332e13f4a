"""Which names a statement binds and uses.

Nothing here recurses: each `elif` lies one level deeper in a tree, and Python compiles thousands of them.
"""

from __future__ import annotations

import ast
import symtable
from collections.abc import Callable, Iterator
from typing import TypeAlias

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_LATER = (*FUNCTIONS, ast.Lambda)

Uses: TypeAlias = Callable[[ast.stmt], set[str]]


def run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run when it does: all but the bodies of functions."""
    queue = [node]
    while queue:
        yield (current := queue.pop())
        for name, value in ast.iter_fields(current):
            if not (name == "body" and isinstance(current, _LATER)):
                queue += [part for part in (value if isinstance(value, list) else [value]) if isinstance(part, ast.AST)]


def bound(node: ast.AST) -> set[str]:
    names, queue = set(), [node]
    for part in queue:
        if isinstance(part, DEFINITIONS):
            names.add(part.name)
        elif isinstance(part, ast.alias):
            names.add(part.asname or part.name.partition(".")[0])
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
        elif not isinstance(part, ast.Lambda | ast.comprehension):
            queue += ast.iter_child_nodes(part)
    return names


def touched(node: ast.stmt) -> set[str]:
    """The names that a statement binds, or whose objects it may change: `x.y = 1`, `x[0] = 1`, `x.add(1)`."""
    names = bound(node)
    for part in () if isinstance(node, DEFINITIONS) else run_at_once(node):
        changed: ast.AST | None = None
        if isinstance(part, ast.Attribute | ast.Subscript) and isinstance(part.ctx, ast.Store):
            changed = part
        elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            changed = part.value.func
        while isinstance(changed, ast.Attribute | ast.Subscript | ast.Call):
            changed = changed.func if isinstance(changed, ast.Call) else changed.value
        if isinstance(changed, ast.Name):
            names.add(changed.id)
    return names


def used_at_once(node: ast.AST) -> set[str]:
    return {part.id for part in run_at_once(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def used(node: ast.stmt) -> set[str]:
    """The module-level names that a statement reads, now or when called. A local of the same name is not one."""
    try:
        tables = [symtable.symtable(ast.unparse(node), "reply", "exec")]
    except (SyntaxError, RecursionError, ValueError):  # `unparse` fails on a deep tree, or a very long number.
        return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    names = used_at_once(node)
    for table in tables:
        tables += table.get_children()
        names |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return names


def called_at_once(node: ast.AST) -> set[str]:
    """The last part of the name of each function that a statement calls."""
    functions = (part.func for part in run_at_once(node) if isinstance(part, ast.Call))
    return {getattr(function, "id", None) or getattr(function, "attr", "") for function in functions}


def fingerprint(node: ast.AST) -> tuple[object, ...]:
    """Equal for equal trees, wherever they stand."""
    marks: list[object] = []
    for part in ast.walk(node):
        marks.append(type(part))
        for _, value in ast.iter_fields(part):
            values = value if isinstance(value, list) else [value]
            marks.append(tuple(type(one) if isinstance(one, ast.AST) else (type(one), one) for one in values))
    return tuple(marks)


def role(node: ast.stmt) -> str:
    """What tells apart definitions of one name: a property's setter from its getter, an overload from the rest."""
    for decorator in getattr(node, "decorator_list", ()):
        last = ast.unparse(decorator).rpartition(".")[2]
        if last in ("setter", "deleter") or last.startswith("register"):
            return last
        if last == "overload" and isinstance(node, FUNCTIONS):
            return f"overload({ast.unparse(node.args)})"
    return ""


def rebinds(node: ast.stmt) -> bool:
    """`f = cache(f)` builds on a definition, and is no new version of it."""
    return isinstance(node, ast.Assign) and bool(bound(node) & used_at_once(node))


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in used_at_once(node.test)
