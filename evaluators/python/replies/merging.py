"""Putting the chosen statements into the module, and leaving the rest of it as it was."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from pathlib import PurePosixPath

from engine.api import Brief
from evaluators.python import names
from evaluators.python.replies.choosing import Choice
from evaluators.python.replies.placing import Item
from evaluators.python.replies.traits import members
from evaluators.python.source import Source
from evaluators.replies import left_out


def merge(brief: Brief, module: Source, choice: Choice) -> Source:
    imports = [item for item in choice.items if isinstance(item.node, names.IMPORTS) and not item.owner]
    others = [item for item in choice.items if item not in imports]
    new = [item for item in others if not item.path or not module.find(item.path, names.role(item.node))]
    original = module
    sharing = [item for item in others if item not in new and _shares_assignment(module, item)]
    for item in others:
        if item not in new and item not in sharing:
            module = _replace(module, item, keep_decorators=brief.type == "completion")
    for item in reversed(sharing):  # Each goes right after the assignment, so this keeps the reply's order.
        module = _override(module, item)
    added = {name for item in new if not item.owner for name in names.touched(item.node)}
    for item in new:
        in_order = brief.type == "change"
        module = _add_member(module, item, in_order=in_order) if item.owner else _add(module, item, added)
    for item in imports:
        if _imports_from_itself(item.node, brief, module):
            choice.left_out.append(left_out("It imports from the file that it would go in", item.piece.at("")))
        else:
            module = _add_import(brief, module, original, item, choice)
    return module


def _shares_assignment(module: Source, item: Item) -> bool:
    """Whether the module sets the name together with others, as in `low, high = 1, 9`, which the reply leaves alone."""
    old = module.find(item.path, names.role(item.node))
    return isinstance(old, ast.Assign) and bool(names.touched(old) - names.touched(item.node))


def _override(module: Source, item: Item) -> Source:
    old = module.find(item.path, names.role(item.node))
    assert old
    line, column = end = module.end(old)
    is_crowded = module.shares_line(old) or module.lines[line][column:].lstrip().startswith(";")
    if is_crowded and not isinstance(item.node, names.DEFINITIONS):
        return module.splice(end, end, f"; {ast.unparse(item.node)}")
    return module.insert(line + 1, item.piece.at(module.indent(old)))


def _replace(module: Source, item: Item, *, keep_decorators: bool) -> Source:
    old, new = module.find(item.path, names.role(item.node)), item.node
    assert old
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        return _replace_header(module.opened(item.path), item, new)
    text = item.piece.at(module.indent(old))
    # A completion asks for a body, so a decorator that the reply leaves out was not its to remove.
    if keep_decorators and getattr(old, "decorator_list", None) and not getattr(new, "decorator_list", None):
        text = "\n".join([*module.lines[module.start(old)[0] : old.lineno - 1], text])
    return module.replace(old, text)


def _replace_header(module: Source, item: Item, new: ast.ClassDef) -> Source:
    """A class is merged member by member. Of its header, only the parts that the reply gives are changed."""
    old = module.scope(item.path)
    assert isinstance(old, ast.ClassDef)
    before, after = copy.copy(old), copy.copy(old)
    before.body = after.body = [ast.Pass()]
    after.decorator_list = new.decorator_list or old.decorator_list
    if new.bases or new.keywords:
        after.bases, after.keywords = new.bases, new.keywords
    if names.fingerprint(before) == names.fingerprint(after):
        return module
    header = f"\n{module.indent(old)}".join(ast.unparse(after).split("\n")[:-1])
    return module.splice(module.start(old), module.start(old.body[0]), f"{header}\n{module.indent(old.body[0])}")


def _add_member(module: Source, item: Item, *, in_order: bool) -> Source:
    module = module.opened(item.owner)
    owner = module.scope(item.owner)
    assert owner
    place = _place(owner.body, item.node, names.bound(item.node), names.used_at_once)
    if in_order and isinstance(item.node, ast.Assign | ast.AnnAssign):
        place = next(_beside_neighbour(owner.body, item), place)
    return _insert(module, owner.body, place, item.piece.at(module.indent(owner.body[0])), gap="\n")


def _beside_neighbour(body: list[ast.stmt], item: Item) -> Iterator[int]:
    """The places next to the fields that the reply has around it. Their order is that of a dataclass's arguments."""
    classes = (part for part in ast.walk(item.piece.source.tree) if isinstance(part, ast.ClassDef))
    given = next((part.body for part in classes if item.node in part.body), [item.node])
    at = given.index(item.node)
    for neighbours, offset in ((given[:at][-1:], 1), (given[at + 1 : at + 2], 0)):
        fields = (one for one in neighbours if isinstance(one, ast.Assign | ast.AnnAssign))
        yield from (n + offset for one in fields for n, node in enumerate(body) if names.bound(node) & names.bound(one))


def _add(module: Source, item: Item, added: set[str]) -> Source:
    body = module.tree.body
    new = {node for node in body if names.touched(node) & added and not isinstance(node, names.IMPORTS)}
    place = _place(body, item.node, added, lambda node: set() if node in new else names.used(node))
    return _insert(module, body, place, item.piece.at(""), gap="\n\n")


def _place(body: list[ast.stmt], node: ast.stmt, provides: set[str], uses: names.Uses) -> int:
    """Before the first statement that uses the new names, yet after all that the statement needs as it runs."""
    users = (n for n, other in enumerate(body) if names.is_main_guard(other) or uses(other) & provides)
    needs = names.used_at_once(node) | names.touched(node)
    after = (n + 1 for n, other in enumerate(body) if names.touched(other) & needs and not names.is_main_guard(other))
    return max([next(users, len(body)), *after])


def _insert(module: Source, body: list[ast.stmt], place: int, text: str, gap: str) -> Source:
    if place == 0 and body:
        return module.insert(module.start(body[0])[0], text + gap)
    return module.insert(module.end(body[place - 1])[0] + 1 if body else len(module.lines) - 1, gap + text)


def _imports_from_itself(node: ast.stmt, brief: Brief, module: Source) -> bool:
    """`from bills import Tab`, in a reply that goes into bills.py."""
    own = PurePosixPath(brief.file.removesuffix("/__init__.py")).with_suffix("").parts
    if not isinstance(node, ast.ImportFrom) or not node.module or node.names[0].asname:
        return False
    parts = tuple(node.module.split("."))
    has = {"*", *(name for other in module.tree.body for name in names.bound(other))}
    return (
        own[-len(parts) :] == parts
        and node.names[0].name in has
        and (bool(node.level) or "/".join(own[: -len(parts)]) in ("", *brief.source_roots))
    )


def _add_import(brief: Brief, module: Source, original: Source, item: Item, choice: Choice) -> Source:
    (name,), meaning = names.bound(item.node), _meanings(item.node)
    binders = [node for node in original.tree.body if name in names.bound(node)]
    if any(meaning <= _meanings(node) for node in binders):
        return module
    submodule = isinstance(item.node, ast.Import) and all(isinstance(node, ast.Import) for node in binders)
    is_the_change = brief.type == "change" and not any(name in names.used(one.node) for one in choice.items)
    if binders and not (submodule or is_the_change) and _others_rely_on(name, original, choice):
        return _import_locally(module, item, name, choice)
    body = module.tree.body
    place = int(ast.get_docstring(module.tree) is not None)
    if getattr(item.node, "module", "") != "__future__":
        while place < len(body) and isinstance(body[place], names.IMPORTS):
            place += 1
        place = max([place, *(n + 1 for n, node in enumerate(body) if name in names.bound(node))])
    return _insert(module, body, place, item.piece.at(""), gap="")


def _meanings(node: ast.stmt) -> set[tuple[object, ...]]:
    origin = (node.level, node.module) if isinstance(node, ast.ImportFrom) else ()
    return {(*origin, alias.name, alias.asname) for alias in node.names} if isinstance(node, names.IMPORTS) else set()


def _others_rely_on(name: str, module: Source, choice: Choice) -> bool:
    return any(
        name in names.used(node) and not any((*owner, bound) in choice.restated for bound in names.bound(node))
        for owner, node in members(module.tree)
        if not isinstance(node, ast.ClassDef)
    )


def _import_locally(module: Source, item: Item, name: str, choice: Choice) -> Source:
    """Give the reply's functions their meaning of a name, where the rest of the module has another.

    A model that cannot see the module's `import datetime` may well write `from datetime import datetime`.
    """
    for user in choice.items:
        merged_class = isinstance(user.node, ast.ClassDef) and any(i.owner == user.path for i in choice.items)
        if merged_class or not isinstance(user.node, names.DEFINITIONS):
            continue
        inner = members(user.node, user.path) if isinstance(user.node, ast.ClassDef) else [(user.owner, user.node)]
        for owner, node in inner:
            if isinstance(node, names.FUNCTIONS) and name in names.used(node):
                path, role = (*owner, node.name), names.role(node)
                module = module.opened(path, role)
                function = module.find(path, role)
                assert isinstance(function, names.FUNCTIONS)
                place = int(ast.get_docstring(function) is not None)
                module = _insert(module, function.body, place, item.piece.at(module.indent(function.body[0])), "")
    return module
