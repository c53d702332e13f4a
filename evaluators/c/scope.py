"""Whether a change stays within the allowed files and functions, and within its size."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher

import yaml

from engine.api import Files, InputError, Task
from evaluators.c.source import code_lines, decode, pieces_of, words_of
from evaluators.c.workspace import sources_of

WORDS_A_LINE = 40
"""A longer line counts as several, or any change would fit on one."""


def line_limit(task: Task) -> int:
    try:
        given = yaml.safe_load(task.hidden.files["scope.yaml"])
    except (yaml.YAMLError, ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or list(given) != ["changed_lines"] or type(given["changed_lines"]) is not int:
        raise InputError(f"{task.id}: hidden/scope.yaml must hold one setting, as in `changed_lines: 100`")
    return given["changed_lines"]


def changed_lines(task: Task, changes: Files) -> int:
    """Lines of code added and removed. Comments, blank lines and indentation do not count."""
    count = 0
    for path, changed in task.allowed(changes).items():
        before, after = (code_lines(decode(data)) for data in (task.start.get(path, b""), changed))
        for tag, *span in SequenceMatcher(None, before, after, autojunk=len(after) > 2000).get_opcodes():
            lines = [*before[span[0] : span[1]], *after[span[2] : span[3]]] if tag != "equal" else []
            count += sum(-(-len(line) // WORDS_A_LINE) for line in lines)
    return count


def trespasses(task: Task, changes: Files) -> Iterator[str]:
    in_use = {word for data in sources_of(task, {}).values() for word in words_of(decode(data))}
    for path, data in changes.items():
        if path in task.editable:
            yield from _in_file(task, decode(task.start.get(path, b"")), decode(data), in_use)
        elif data != task.start.get(path):
            yield f"{path} may not be changed"
    if (count := changed_lines(task, changes)) > (limit := line_limit(task)):
        yield f"{count} lines are added or removed, and the limit is {limit}"


def _in_file(task: Task, before: str, after: str, in_use: set[str]) -> Iterator[str]:
    old, new = pieces_of(before), pieces_of(after)
    fixed = [piece for piece in old if piece.kind != "prototype" and not piece.names & set(task.symbols)]
    for piece in fixed:
        versions = {one.words for one in new if one.names & piece.names}
        # A private definition may go when its last user does.
        if versions - {one.words for one in fixed} or (piece.kind == "function" and not (versions or piece.is_static)):
            yield f"{', '.join(sorted(piece.names))} may not be changed"
    kept = {word for piece in fixed for word in piece.words} & in_use
    for name in {name for one in new if one.directive == "define" for name in one.names} & kept:
        if not any(name in piece.names for piece in old):
            yield f"the macro {name} would change code that is outside the task"
