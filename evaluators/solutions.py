"""What must hold of a task's prompt and solutions, in any language, before one of them is run."""

from __future__ import annotations

from collections.abc import Iterator

from engine.api import Files, Task

NO_REFERENCE = "it has no reference solution: put the changed files in reference/"


def solutions_of(task: Task) -> dict[str, Files]:
    """Those that the task has, by the name of their folder."""
    solutions = {"reference": task.reference, "alternative": task.alternative, "known_bad": task.known_bad}
    return {name: files for name, files in solutions.items() if files}


def solved_file(task: Task) -> bytes:
    """The target file as the reference leaves it."""
    return task.reference.get(task.file, task.start.get(task.file, b""))


def check_task(task: Task) -> Iterator[str]:
    if task.prompt.startswith("TODO:"):
        yield "its prompt is still to be written"
    for name, files in solutions_of(task).items():
        for path, data in files.items():
            if path not in task.editable and data != task.start.get(path):
                yield f"{name}/ changes {path}, which a candidate may not: list it under `editable`"
    solution = task.reference.get(task.file)
    readable = {**task.start, **{f"visible/{path}": data for path, data in task.visible.files.items()}}
    for path, data in readable.items():
        if data and data == solution and path != task.file:
            yield f"{path} is a copy of the reference, which a condition could read"
