"""The YAML of a task set."""

from __future__ import annotations

import posixpath
import re
from dataclasses import asdict
from datetime import date
from typing import Annotated, Any, Literal, Self

from packaging.requirements import Requirement
from packaging.version import Version
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from engine.api import Environment, InputError
from engine.reading import choose

TASK_TYPES = ("generation", "repair", "completion", "refactoring", "optimization", "change")


def _listed(value: Any) -> Any:
    return () if value is None else [value] if isinstance(value, str) else value


def _inside(value: str) -> str:
    """A relative path, or a test id that starts with one."""
    path, separator, test = value.partition("::")
    path = posixpath.normpath(path.replace("\\", "/"))
    if re.match(r"/|\.\.(/|$)|[A-Za-z]:/", path):
        raise InputError(f"the path {value!r} leaves the task set; give it relative to repo/")
    return path + separator + test


def _folder(value: str) -> str:
    name = posixpath.normpath(value.replace("\\", "/"))
    if "/" in name or name in (".", ".."):
        raise InputError(f"{value!r} is not the name of a folder beside this file; move the set there")
    return name


def _requirement(value: str) -> str:
    Requirement(value)
    return value


def _python(value: str) -> str:
    if value == "3.1":  # YAML reads 3.10 as a number.
        return "3.10"
    if not re.fullmatch(r"|3\.([6-9]|[1-9]\d)|/.+", value):
        raise InputError(f"{value!r} is no Python to run on; give 3.6 or later, with two parts, or a path in `image`")
    return value


def _day(value: Any) -> str:
    return date.fromisoformat(str(value).strip()[:10]).isoformat() if value else ""


Text = Annotated[str, Field(min_length=1)]
Inside = Annotated[Text, AfterValidator(_inside)]
Paths = Annotated[tuple[Inside, ...], BeforeValidator(_listed)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Folders = Annotated[tuple[Annotated[Text, AfterValidator(_folder)], ...], BeforeValidator(_listed)]
TreeId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
Requirements = Annotated[tuple[Annotated[Text, AfterValidator(_requirement)], ...], BeforeValidator(_listed)]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)


class EnvironmentFile(_File):
    requirements: Requirements = ()
    image: str = ""
    variables: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Annotated[str, Field(pattern=r"^[^\x00]*$")]] = {}
    setup: Names = ()
    test_command: str = ""
    python: Annotated[str, AfterValidator(_python)] = ""
    date: Annotated[str, BeforeValidator(_day)] = ""
    install: bool = False
    pinned: bool = False
    version: Annotated[str, AfterValidator(lambda value: value and str(Version(value)))] = ""

    @classmethod
    def of(cls, environment: Environment) -> EnvironmentFile:
        return cls(**{key: value for key, value in asdict(environment).items() if value})


class HarborFile(_File):
    """For a set whose tasks are Harbor's folders."""

    network: Literal["tests", "all", "none"] = "tests"
    """Who has the network, where a task allows it."""
    build: bool = False
    """Build a task's Dockerfile even if it names a ready image."""


class TaskSetFile(_File):
    name: Text
    language: Annotated[Text, AfterValidator(str.lower)] = "python"
    source_roots: Paths = (".",)
    regression_tests: Paths = ()
    requirements: Requirements = ()
    environment: EnvironmentFile = EnvironmentFile()
    harbor: HarborFile | None = None
    sets: Folders = ()
    """Sets in folders beside this file, which it joins into one."""

    @model_validator(mode="after")
    def _joins_only(self) -> Self:
        if self.sets and (others := sorted(self.model_fields_set - {"name", "sets"})):
            raise InputError(f"`{others[0]}` cannot stand beside `sets`; give it in the taskset.yaml of each set")
        return self


class TreesFile(_File):
    """Whole git trees in the set's `states` folder."""

    start: TreeId
    reference: TreeId
    """What differs from `start`, and not in `tests` too, is the reference."""
    tests: TreeId | None = None
    """What differs from `start` is laid over a candidate to score it."""


class TaskFile(_File):
    type: Annotated[Text, AfterValidator(lambda value: choose("type", value, TASK_TYPES))]
    file: Inside | None = None
    symbols: Names = ()
    prompt: Text
    editable: Paths = ()
    """Files that a candidate may change beside `file`. In a `change` task they are globs, and none means all."""
    visible: Paths = ()
    hidden: Paths = ()
    regression: Paths | None = None
    """Stands in for the set's `regression_tests`."""
    tags: Names = ()
    environment: EnvironmentFile = EnvironmentFile()
    source_roots: Paths | None = None
    """Stands in for the set's."""
    deleted: Paths = ()
    """Files that the reference removes."""
    commit: str = ""
    trees: TreesFile | None = None
    """Stands in for `repo/` and the task's `start/`, `reference/` and `scoring/`."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type == "change" and (self.file or self.symbols):
            raise InputError("a change task has no `file` or `symbols`; limit what may change with `editable`")
        if self.type != "change" and (missing := "file" if not self.file else "" if self.symbols else "symbols"):
            raise InputError(f"{missing!r} is missing; only a task of type change does without it")
        if self.type != "change" and (self.deleted or self.trees):
            raise InputError("`deleted` and `trees` are for tasks of type change")
        return self
