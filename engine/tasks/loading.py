"""A task set's folder, read as far as its hashes. The files stay on the disk until they are used."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

from engine.api import Environment, Files, InfrastructureError, InputError, Task, Tests, Tree
from engine.api.editable import EVERYTHING
from engine.api.trees import Blob
from engine.hashing import sha256
from engine.reading import MB, check, choose, read_bytes, read_yaml, unknown
from engine.tasks import harbor, manifest
from engine.tasks.format import EnvironmentFile, TaskFile, TaskSetFile, TreesFile
from engine.tasks.states import StateReader, difference

MAX_SOURCE_BYTES = 2 * MB
MAX_FILE_BYTES = 20 * MB
MAX_FOLDER_BYTES = 200 * MB
FILES_KEPT = 4096
TASK_FOLDERS = ("start", "visible", "hidden", "reference", "known_bad", "alternative", "scoring")

# History, bytecode and installed copies may hold an answer, so they never reach a workspace.
LEFT_OUT = re.compile(r"\.(git|hg|svn|tox|nox|DS_Store|\w+_cache)|__pycache__|.*\.(py[co]|orig|swp)|.*~")


def load_tasks(folder: Path, only: Sequence[str] | None = None) -> tuple[Task, ...]:
    """The tasks of a set, or those named, in the order of their ids."""
    places = places_of(folder)
    ids = sorted(places, key=_natural)
    if only is not None:
        if not only:
            raise InputError("task.only is empty; name at least one task, or leave it out")
        wanted = {choose("task", name, ids) for name in only}
        ids = [name for name in ids if name in wanted]
    return tuple(places[name].task() for name in ids)


@dataclass(frozen=True)
class Place:
    """Where a task is kept."""

    id: str
    folder: Path
    holder: TaskSet
    joined_as: str = ""
    """The name of the set that joins its own with others."""

    def task(self) -> Task:
        task = self.holder.task(self.folder)
        if not self.joined_as:
            return task
        is_named = any(tag.lower().startswith("repo:") for tag in task.tags)
        tags = task.tags if is_named else (*task.tags, f"repo:{task.task_set}")
        return replace(task, id=self.id, task_set=self.joined_as, tags=tags)


def places_of(folder: Path) -> dict[str, Place]:
    """By the tasks' ids."""
    reader = _opened(folder)
    return _joined(folder, reader) if reader.settings.sets else _own(folder, reader)


def _opened(folder: Path) -> TaskSet:
    if not (folder / "taskset.yaml").is_file():
        reason = "it has no taskset.yaml" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder}: not a task set: {reason}")
    return TaskSet(folder)


def _own(folder: Path, reader: TaskSet) -> dict[str, Place]:
    folders = [path for path in reader.entries(folder / "tasks") if path.is_dir() and not path.name.startswith(".")]
    if not folders:
        raise InputError(f"{folder / 'tasks'}: holds no task")
    return {path.name: Place(path.name, path, reader) for path in folders}


def _joined(folder: Path, whole: TaskSet) -> dict[str, Place]:
    """Each task stays as its own set has it. The tasks of a cell share one evaluator, so the sets must too."""
    if (folder / "tasks").exists():
        raise InputError(f"{folder / 'tasks'}: a set that lists `sets` has no tasks of its own; move them into one")
    places: dict[str, Place] = {}
    kinds: dict[str, str] = {}
    for part in whole.settings.sets:
        reader = _opened(whole.inside(folder / part))
        if reader.settings.sets:
            raise InputError(f"{whole.where}: {part} joins other sets itself; move those here, and list them")
        kinds["Harbor's format" if reader.settings.harbor else reader.settings.language] = part
        for place in _own(folder / part, reader).values():
            if (name := f"{part}-{place.id}") in places:
                raise InputError(f"{whole.where}: two tasks would both be called {name}; list each set once")
            places[name] = replace(place, id=name, joined_as=whole.settings.name)
    if len(kinds) > 1:
        found = ", and ".join(f"{part} is in {kind}" for kind, part in kinds.items())
        raise InputError(f"{whole.where}: only sets of one language can be joined, but {found}")
    return places


@dataclass(frozen=True)
class _Versions:
    """A task's start state, and what its reference and its scoring lay over that or remove."""

    start: Tree
    reference: Tree
    deleted: tuple[str, ...]
    scoring: Tree
    scoring_deleted: tuple[str, ...] = ()


class TaskSet:
    """A set's settings and repository, read once for all of its tasks."""

    def __init__(self, folder: Path) -> None:
        self.root = folder.resolve()
        self.where = self.inside(folder / "taskset.yaml")
        self.settings = check(TaskSetFile, read_yaml(self.where), self.where)
        self.repo = self.files(folder / "repo")
        self.hidden = self.files(folder / "hidden")
        """What the hidden folders of all its tasks share."""

    def task(self, folder: Path) -> Task:
        choices = self.settings.harbor
        task = harbor.read_task(folder, self.settings.name, choices) if choices else self._task(folder)
        if (recorded := self.inside(folder / manifest.NAME)).exists():
            return replace(task, drift=manifest.drift(task, read_bytes(recorded, MAX_FILE_BYTES)))
        return task

    def _task(self, folder: Path) -> Task:
        where = self.inside(folder / "task.yaml")
        given = check(TaskFile, read_yaml(where), where)
        for entry in self.entries(folder):
            if entry.is_dir() and entry.name not in TASK_FOLDERS and not entry.name.startswith("."):
                raise InputError(f"{folder}: {unknown('folder', entry.name, TASK_FOLDERS)}")
        start, visible, hidden, reference, known_bad, alternative, scoring = (
            self.files(folder / one) for one in TASK_FOLDERS
        )
        if not given.trees:
            versions = _Versions(self.repo.overlaid(start), reference, given.deleted, scoring)
        elif start or reference or scoring or given.deleted:
            raise InputError(f"{where}: `trees` stands in for start/, reference/, scoring/ and `deleted`; keep one")
        else:
            versions = self._from_trees(given.trees)
        state, target = versions.start, (given.file,) if given.file else ()
        everything = state.overlaid(versions.reference).overlaid(versions.scoring)
        regression = self.settings.regression_tests if given.regression is None else given.regression
        roots = given.source_roots or self.settings.source_roots
        _require(where if given.source_roots else self.where, roots, everything)
        _require(self.where, self.settings.regression_tests, everything)
        _require(where, (*target, *given.visible, *given.hidden, *regression), everything)
        _require(where, given.deleted, state)
        if given.file and len(state.get(given.file, b"")) > MAX_SOURCE_BYTES:
            raise InputError(f"{where}: {given.file} is over the limit of {MAX_SOURCE_BYTES // MB} MB")
        return Task(
            id=folder.name,
            task_set=self.settings.name,
            type=given.type,
            language=self.settings.language,
            prompt=given.prompt,
            file=given.file or "",
            symbols=given.symbols,
            editable=tuple(dict.fromkeys((*target, *given.editable))) or EVERYTHING,
            source_roots=roots,
            requirements=self.settings.requirements,
            tags=given.tags,
            start=state,
            visible=Tests(visible, given.visible),
            hidden=Tests(self.hidden.overlaid(hidden), given.hidden),
            regression=Tests(ids=regression),
            test_folder=_test_folder(self.settings.regression_tests, state),
            reference=versions.reference,
            known_bad=known_bad,
            alternative=alternative,
            environment=_environment(self.settings.environment, given.environment),
            deleted=versions.deleted,
            scoring_files=versions.scoring if versions.scoring else {},
            scoring_deleted=versions.scoring_deleted,
            commit=given.commit,
        )

    def _from_trees(self, trees: TreesFile) -> _Versions:
        start = self.states.tree(trees.start)
        scoring, scoring_deleted = difference(start, self.states.tree(trees.tests or trees.start))
        reference, deleted = difference(start, self.states.tree(trees.reference))
        deleted = tuple(path for path in deleted if path not in scoring_deleted)
        return _Versions(start, reference.without(scoring), deleted, scoring, scoring_deleted)

    @cached_property
    def states(self) -> StateReader:
        return StateReader(self.root, LEFT_OUT.fullmatch, MAX_FILE_BYTES)

    def files(self, folder: Path) -> Tree:
        files, size = {}, 0
        for path in self.walk(folder, ()):
            # A link from the start state into a task's answers would hand them to the condition.
            if folder.name in ("repo", "start", "visible") and self.holds_answers(path):
                raise InputError(f"{path}: links to a hidden test or a solution")
            hashed = sha256(data := read_bytes(path, MAX_FILE_BYTES))
            files[path.relative_to(folder).as_posix()] = Blob(hashed, partial(_content, str(path.absolute()), hashed))
            if (size := size + len(data)) > MAX_FOLDER_BYTES:
                raise InputError(f"{folder}: holds more than the limit of {MAX_FOLDER_BYTES // MB} MB")
        return Tree(files)

    def holds_answers(self, path: Path) -> bool:
        parts = path.resolve().relative_to(self.root).parts
        return parts[0] in ("hidden", "states") or (
            parts[0] == "tasks" and len(parts) > 2 and parts[2] in TASK_FOLDERS[2:]
        )

    def walk(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if folder.resolve() in above:
            raise InputError(f"{folder}: links to a folder above itself")
        for path in self.entries(folder):
            if not path.is_dir():
                yield self.inside(path)
            elif not (path / "pyvenv.cfg").exists():
                yield from self.walk(path, (*above, folder.resolve()))

    def entries(self, folder: Path) -> list[Path]:
        if not self.inside(folder).is_dir():
            return []
        return [self.inside(path) for path in sorted(folder.iterdir()) if not LEFT_OUT.fullmatch(path.name)]

    def inside(self, path: Path) -> Path:
        try:
            if path.is_symlink() and not path.resolve().is_relative_to(self.root):
                raise InputError(f"{path}: this link leaves the task set; copy in what it points to")
        except (RuntimeError, OSError):
            raise InputError(f"{path}: this link leads nowhere") from None
        return path


@lru_cache(FILES_KEPT)
def _content(path: str, hashed: str) -> bytes:
    with contextlib.suppress(InputError):
        if sha256(data := read_bytes(Path(path), MAX_FILE_BYTES)) == hashed:
            return data
    raise InfrastructureError(f"{path}: was changed or removed while the study ran; run it again")


def _environment(of_set: EnvironmentFile, of_task: EnvironmentFile) -> Environment:
    """A task's keys stand in for the set's, but for `variables`, which are merged."""
    merged = of_set.model_dump() | of_task.model_dump(exclude_unset=True)
    merged["variables"] = of_set.variables | of_task.variables
    return Environment(**merged)


def _require(where: Path, names: Iterable[str], files: Files) -> None:
    for path in {name.partition("::")[0] for name in names} - {"."}:
        if path not in files and not _is_folder(path, files):
            known = {*files, *map(posixpath.dirname, files)} - {""}
            raise InputError(f"{where}: {unknown('path', path, known)}")


def _is_folder(path: str, files: Files) -> bool:
    return any(name.startswith(f"{path}/") for name in files)


def _test_folder(regression_tests: Sequence[str], files: Files) -> str:
    paths = [name.partition("::")[0] for name in regression_tests]
    folders = [*(posixpath.dirname(path) if path in files else path for path in paths), "tests", "test"]
    return next((folder for folder in folders if _is_folder(folder, files)), "")


def _natural(name: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
