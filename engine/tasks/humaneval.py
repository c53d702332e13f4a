"""HumanEval's format -> a task set."""

from __future__ import annotations

import ast
import warnings
from dataclasses import dataclass, fields
from pathlib import Path

from engine.api import InputError
from engine.json_lines import read_rows
from engine.reading import MB
from engine.tasks.format import TaskFile, TaskSetFile
from engine.tasks.saving import check_id, new_folder, save_set, save_task

MAX_FILE_BYTES = 200 * MB
FILE = "solution.py"

# The check stands in a module of its own, where pytest takes nothing that `import *` brings for a test.
_TEST = """\
import random


def test_check():
    random.seed(0)  # Some checks draw their inputs.
    import solution

    from .problem import check

    check(solution.{entry_point})
"""


@dataclass(frozen=True)
class _Problem:
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str


def import_humaneval(file: Path, out: Path, name: str) -> int:
    """Write a task for each problem, and return how many there are."""
    seen: set[str] = set()
    with new_folder(out) as folder:
        save_set(folder, TaskSetFile(name=name, language="python"), {})
        for where, row in read_rows(file, MAX_FILE_BYTES):
            problem = _problem(row, where)
            task = check_id(problem.task_id.strip().replace("/", "-"), where)
            if task.lower() in seen:
                raise InputError(f"{where}: the task {problem.task_id!r} stands twice")
            seen.add(task.lower())
            _save(folder / "tasks" / task, problem, where)
        if not seen:
            raise InputError(f"{file}: holds no problem")
    return len(seen)


def _problem(row: dict[str, object], where: str) -> _Problem:
    values = {}
    for key in (field.name for field in fields(_Problem)):
        if key not in row:
            raise InputError(f"{where}: {key!r} is missing; its keys are {', '.join(map(repr, row))}")
        value = row[key]
        if not isinstance(value, str) and not (key == "task_id" and isinstance(value, int)):
            raise InputError(f"{where}: {key!r} must be text")
        values[key] = str(value).replace("\r\n", "\n")
    return _Problem(**values)


def _save(folder: Path, problem: _Problem, where: str) -> None:
    name, reference = problem.entry_point, problem.prompt + problem.canonical_solution
    _parse(reference, f"{where}: the prompt with its canonical_solution")
    if not any(getattr(node, "name", "") == "check" for node in _parse(problem.test, f"{where}: the test").body):
        raise InputError(f"{where}: the test does not define check(candidate)")
    above, function = _split(problem, where)
    prompt = f"Complete the function {name}, so that it does what its docstring says."
    if above.strip():
        prompt += f"\n\nThe file holds this above it:\n\n```python\n{above.strip()}\n```"
    # The check has its own copy of the prompt's helpers, so that a candidate cannot pass by changing them.
    check = f"{above.strip()}\n\n\nfrom solution import {name}\n\n\n{problem.test.strip()}\n".lstrip()
    save_task(
        folder,
        TaskFile(type="completion", file=FILE, symbols=(name,), prompt=prompt),
        start={FILE: (above + function).encode()},
        hidden={"problem.py": check.encode(), "test_check.py": _TEST.format(entry_point=name).encode()},
        reference={FILE: reference.encode()},
    )


def _split(problem: _Problem, where: str) -> tuple[str, str]:
    """What the prompt holds above its function, and the function with a body that is still to be written."""
    body = next((line for line in problem.canonical_solution.split("\n") if line.strip()), "")
    indent = body[: len(body) - len(body.lstrip())] or "    "
    text = f"{problem.prompt.rstrip()}\n{indent}raise NotImplementedError\n"
    function = _parse(text, f"{where}: the prompt, with a body added,").body[-1]
    if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or function.name != problem.entry_point:
        raise InputError(f"{where}: the prompt does not end with the function {problem.entry_point!r}")
    # A reply replaces the whole body, so an import that the prompt makes there moves to the module.
    imports = [node for node in function.body if isinstance(node, ast.Import | ast.ImportFrom)]
    others = [node for node in function.body[:-1] if node not in imports]
    if not all(isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) for node in others):
        raise InputError(f"{where}: the prompt holds part of the body of {function.name}; it must end at the docstring")
    first = min(node.lineno for node in (function, *function.decorator_list)) - 1
    moved = {line for node in imports for line in range(node.lineno - 1, node.end_lineno or 0)}
    lines = [line + "\n" for line in text.split("\n")[:-1]]
    above = "".join([*lines[:first], *(f"{ast.unparse(node)}\n\n\n" for node in imports)])
    return above, "".join(line for number, line in enumerate(lines) if number >= first and number not in moved)


def _parse(text: str, what: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{what} is not valid Python: {error}") from None
