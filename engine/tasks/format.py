"""The YAML of a task set."""

from __future__ import annotations

import posixpath
import re
from typing import Annotated, Any

from packaging.requirements import Requirement
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from engine.api import InputError
from engine.reading import choose

TASK_TYPES = ("generation", "repair", "completion", "refactoring", "optimization")


def _listed(value: Any) -> Any:
    return () if value is None else [value] if isinstance(value, str) else value


def _inside(value: str) -> str:
    """A relative path, or a test id that starts with one."""
    path, separator, test = value.partition("::")
    path = posixpath.normpath(path.replace("\\", "/"))
    if re.match(r"/|\.\.(/|$)|[A-Za-z]:/", path):
        raise InputError(f"the path {value!r} leaves the task set; give it relative to repo/")
    return path + separator + test


def _requirement(value: str) -> str:
    Requirement(value)
    return value


Text = Annotated[str, Field(min_length=1)]
Inside = Annotated[Text, AfterValidator(_inside)]
Paths = Annotated[tuple[Inside, ...], BeforeValidator(_listed)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Requirements = Annotated[tuple[Annotated[Text, AfterValidator(_requirement)], ...], BeforeValidator(_listed)]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)


class EnvironmentFile(_File):
    requirements: Requirements = ()
    image: str = ""
    variables: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Annotated[str, Field(pattern=r"^[^\x00]*$")]] = {}
    setup: Names = ()
    test_command: str = ""


class TaskSetFile(_File):
    name: Text
    language: Annotated[Text, AfterValidator(str.lower)] = "python"
    source_roots: Paths = (".",)
    regression_tests: Paths = ()
    requirements: Requirements = ()
    environment: EnvironmentFile = EnvironmentFile()


class TaskFile(_File):
    type: Annotated[Text, AfterValidator(lambda value: choose("type", value, TASK_TYPES))]
    file: Inside
    symbols: Annotated[Names, Field(min_length=1)]
    prompt: Text
    editable: Paths = ()
    """Files that a candidate may change beside `file`."""
    visible: Paths = ()
    hidden: Paths = ()
    regression: Paths | None = None
    """Stands in for the set's `regression_tests`."""
    tags: Names = ()
    environment: EnvironmentFile = EnvironmentFile()
