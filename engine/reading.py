"""Reading files as people write them, and saying clearly what is wrong when that fails."""

from __future__ import annotations

import difflib
import logging
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from engine.api import InputError
from extractors.text import decode

MB = 1024 * 1024
MAX_YAML_BYTES = 4 * MB
MAX_YAML_DEPTH = 40
MAX_YAML_VALUES = 200_000

Schema = TypeVar("Schema", bound=BaseModel)
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def unknown(what: str, given: object, valid: Iterable[str]) -> str:
    """Name a wrong value and the nearest right one."""
    names = {name.lower(): name for name in valid}
    if nearest := difflib.get_close_matches(str(given).lower(), names, n=1, cutoff=0.55):
        return f"unknown {what} {given!r} (did you mean {names[nearest[0]]!r}?)"
    listed = sorted(names.values())
    choices = ", ".join(listed[:12]) + (", ..." if len(listed) > 12 else "")
    return f"unknown {what} {given!r} ({f'choose from {choices}' if listed else 'there are none'})"


def choose(what: str, given: object, valid: Iterable[str]) -> str:
    """The valid name that was meant, in any letter case."""
    names = list(valid)
    if str(given) in names:
        return str(given)
    matches = [name for name in names if name.lower() == str(given).strip().lower()]
    if len(matches) != 1:
        raise InputError(unknown(what, given, names))
    return matches[0]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a regular file")
        if (size := path.stat().st_size) > limit:
            raise InputError(f"{path}: {size / MB:.1f} MB is over the limit of {limit / MB:g} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path, limit: int) -> str:
    return decode_text(read_bytes(path, limit), path)


def decode_text(data: bytes, path: Path) -> str:
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None


def read_yaml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_YAML_BYTES)
    values = parse_yaml(text, path)
    for line, key, comment in _lost_to_comments(text):
        advice = f"Put the text in quotes, or indented below `{key}: |`"
        logging.getLogger("graphlift").warning(
            f"{path}: line {line}: YAML takes {comment[:60]!r} for a comment, so it is no part of the {key}. {advice}"
        )
    return values


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    try:
        _check_size(text, path)
        value = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # The scanner reads ahead, and has a limit of its own.
            raise _too_deep(path) from None
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{path}: {line}not valid YAML: {error.problem} {error.context or ''}".strip()) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(value, dict | None):
        raise InputError(f"{path}: expected `key: value` lines, not a {type(value).__name__}")
    return value or {}


def check(schema: type[Schema], values: Mapping[str, Any], where: object) -> Schema:
    """Validate what was read. A misspelt key is reported before the missing one that it causes."""
    for key in values:
        if key not in schema.model_fields:
            raise InputError(f"{where}: {unknown('key', key, schema.model_fields)}")
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}") from None
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def explain(error: ValidationError) -> str:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        return f"{key!r} is missing"
    message = first["msg"].removeprefix("Value error, ")
    return f"{key + ': ' if key else ''}{message[0].lower()}{message[1:]} (got {first['input']!r:.80})"


class _Loader(_SafeLoader):  # type: ignore[misc]
    """Refuses a key that stands twice, where YAML would let the last win, and leaves dates as text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, Hashable):
                if key.value in seen:
                    problem = f"the key {key.value!r} stands twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _lost_to_comments(text: str) -> Iterator[tuple[int, str, str]]:
    """The line, the key and the comment, wherever ` #` seems to cut an unquoted text and not to remark on it.

    In a prompt that is any comment. In other prose it is one like `#12`, with no space after the sign.
    """
    if "#" not in text or not isinstance(root := yaml.compose(text, _SafeLoader), yaml.MappingNode):
        return
    lines = re.split("[\n\x85\u2028\u2029]", text.lstrip("\ufeff"))  # As YAML counts them.
    for key, value in root.value:
        if not isinstance(value, yaml.ScalarNode) or value.style or not (key.value == "prompt" or " " in value.value):
            continue
        first, last = key.end_mark.line, value.end_mark.line
        indented = takewhile(lambda n: not lines[n][:1].strip(), range(last + 1, len(lines)))
        for number in (*range(first, last + 1), *indented):
            if comment := re.search(r"(?<=\s)#.*", lines[number]):
                if key.value == "prompt" or comment[0][1:2].strip():
                    yield number + 1, key.value, comment[0]
                break


def _too_deep(path: Path) -> InputError:
    return InputError(f"{path}: nested deeper than the limit of {MAX_YAML_DEPTH} levels")


def _check_size(text: str, path: Path) -> None:
    """Measure from the event stream, which takes no recursion and expands no alias."""
    values = 0
    open_collections: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, _SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            anchored[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_collections):
                raise InputError(f"{path}: the alias *{event.anchor} holds itself")
            values += anchored.get(event.anchor, 0)
        values += 1
        if len(open_collections) > MAX_YAML_DEPTH:
            raise _too_deep(path)
        if values > MAX_YAML_VALUES:
            raise InputError(f"{path}: holds more than the limit of {MAX_YAML_VALUES:,} values")
