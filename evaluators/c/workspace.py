"""A C task's files: what is compiled, what a condition may know, and the cases that come with it."""

from __future__ import annotations

import posixpath

from engine.api import Brief, Files, InputError, Task, Tree
from evaluators.c.source import decode, pieces_of, words_of
from extractors.c.settings import SUFFIXES


def sources_of(task: Task, changes: Files) -> dict[str, bytes]:
    """A file that is deleted is among the changes as empty. C has no empty units, so it is left out."""
    changed = task.allowed(changes)
    files = {**task.start, **changed}
    return {path: data for path, data in files.items() if path.endswith(SUFFIXES) and changed.get(path) != b""}


def is_unchanged(task: Task, changes: Files) -> bool:
    """Comments and layout are no change."""
    edited = ((task.start.get(path, b""), data) for path, data in task.allowed(changes).items())
    return all(words_of(decode(before)) == words_of(decode(after)) for before, after in edited)


def exported_names(task: Task) -> set[str]:
    """What a candidate's files may define for others: it must not stand in for `free`, or for a sanitizer's hook."""
    files = sources_of(task, {})
    pieces = [(path, piece) for path, data in files.items() for piece in pieces_of(decode(data))]
    shared = (piece for path, piece in pieces if path.endswith(".h") or path in task.editable)
    return {name.removesuffix("()") for piece in shared for name in piece.names if " " not in name} | {*task.symbols}


def brief_of(task: Task) -> Brief:
    """Whoever is to make a file faster must see all of it."""
    text = decode(task.start.get(task.file, b""))
    targets = (piece.text.strip() for piece in pieces_of(text) if piece.names & set(task.symbols))
    source = text.strip() if task.type == "optimization" else "\n\n".join(targets)
    return task.brief(_open_files(task), source, tuple(visible_cases(task)))


def visible_cases(task: Task) -> dict[str, tuple[bytes, bytes]]:
    """Each `NAME.in`, with the `NAME.out` that the driver must print."""
    files, places = _open_files(task), (_visible_folder(task), *task.visible.ids, *task.regression.ids)
    cases = {}
    for path in sorted(files):
        if path.endswith(".in") and any(place in (".", path) or path.startswith(f"{place}/") for place in places):
            if (expected := files.get(path.removesuffix(".in") + ".out")) is None:
                raise InputError(f"{task.id}: the case {path} has no .out file beside it")
            cases[path] = (files[path], expected)
    return cases


def held_out_cases(task: Task) -> dict[str, bytes]:
    return {f"held_out/{path}": data for path, data in task.hidden.files.items() if path.endswith(".in")}


def _open_files(task: Task) -> Files:
    visible = {posixpath.join(_visible_folder(task), path): data for path, data in task.visible.files.items()}
    return Tree.of(task.start).overlaid(visible)


def _visible_folder(task: Task) -> str:
    return posixpath.join(posixpath.dirname(task.test_folder) or task.test_folder, "task_visible")
