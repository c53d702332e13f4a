"""One task to fill in by hand."""

from __future__ import annotations

import json
import re
from pathlib import Path

from engine.api import InputError
from engine.reading import check, unknown
from engine.tasks.format import TaskFile, TaskSetFile
from engine.tasks.loading import TaskSet
from engine.tasks.saving import check_id, new_folder, save_set, write_files
from engine.tasks.snapshot import snapshot

_TARGET = """\
file: {file}  # the file in repo/ that a candidate changes
symbols: [{symbol}]  # what it writes there: a function, a class or Class.method
"""
_TASK = """\
type: {type}  # generation, repair, completion, refactoring, optimization or change
{target}\
prompt: |
  TODO: say what the code must do. The hidden tests may check nothing that this and the repository leave open.
"""
_TEST = """\
import pytest


def test_{name}():
    pytest.fail("TODO: {purpose}")
"""
_PURPOSES = {
    "hidden": "write tests that fail on the start state and pass on the reference",
    "visible": "write a test that a condition may read and run, or delete this folder",
}


def scaffold(out: Path, task: str, *, repo: Path | None, type: str, file: str | None, symbol: str | None) -> Path:
    """Add a task to a set, which is made first if there is none. Returns the task's folder."""
    check_id(task, "tasks new")
    if (out / "taskset.yaml").exists():
        if repo:
            raise InputError(f"{out}: has its repository already; leave out --repo")
        return _add(out, task, type, file, symbol)
    files = snapshot(repo).files if repo else {}
    folders = {path.partition("/")[0] for path in files}
    settings = TaskSetFile(
        name=out.resolve().name,
        language="python",
        source_roots=("src",) if "src" in folders else (".",),
        regression_tests=tuple(sorted(folders & {"tests", "test"})),
        requirements=(),
    )
    with new_folder(out) as draft:
        save_set(draft, settings, files)
        (draft / "repo").mkdir(exist_ok=True)
        _add(draft, task, type, file, symbol)
    return out / "tasks" / task


def _add(out: Path, task: str, type: str, file: str | None, symbol: str | None) -> Path:
    task_set, name = TaskSet(out), re.sub(r"\W|^(?=\d)", "_", task)
    if parts := task_set.settings.sets:
        raise InputError(f"{out}: only joins other sets; add the task to one of them, such as {out / parts[0]}")
    if type == "change":  # `file` is then only a start on the reference, and is not told to a candidate.
        files = {"task.yaml": _TASK.format(type=type, target="").encode()}
        for path in check(TaskFile, {"type": type, "prompt": "TODO", "editable": file}, "--file").editable:
            files[f"reference/{path}"] = task_set.repo.get(path, b"")
    else:
        file = file or f"{task_set.settings.source_roots[0]}/{name}.py"
        files = _with_target(task_set, type, file, symbol or name)
    for group, purpose in _PURPOSES.items():
        files[f"{group}/test_{name}.py"] = _TEST.format(name=name, purpose=purpose).encode()
    with new_folder(out / "tasks" / task) as draft:
        write_files(draft, files)
    return out / "tasks" / task


def _with_target(task_set: TaskSet, type: str, file: str, symbol: str) -> dict[str, bytes]:
    given = check(TaskFile, {"type": type, "file": file, "symbols": symbol, "prompt": "TODO"}, "tasks new")
    path = str(given.file)
    if path not in task_set.repo and given.type != "generation":
        raise InputError(f"--file: {unknown('path', path, task_set.repo)}; a {given.type} task needs its file")
    source = task_set.repo.get(path, b"")
    text = _TASK.format(type=given.type, target=_TARGET.format(file=json.dumps(path), symbol=json.dumps(symbol)))
    return {"task.yaml": text.encode(), f"start/{path}": source, f"reference/{path}": source}
