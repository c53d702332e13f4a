"""What a project says of itself in its packaging files. None of them is run."""

from __future__ import annotations

import ast
import configparser
import contextlib
import email
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from engine.api import Files, InputError
from evaluators.python.source import decode, parse
from extractors.text import decode as decode_text

_LISTS = re.compile(r"(tests?/)?([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.(txt|in)")


@dataclass
class Declarations:
    name: str = ""
    version: str = ""
    required: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)
    """Extras, groups and lists of requirements: for tests, and also for documentation and linting."""
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    pytest_settings: str = ""


def declarations_of(files: Files) -> Declarations:
    found = Declarations()
    for read in (_pyproject, _ini_files, _setup_py, _pkg_info, _lists):
        read(files, found)
    return found


def text_of(files: Files, path: str) -> str:
    return decode_text(files.get(path, b""), "replace")


def _pyproject(files: Files, found: Declarations) -> None:
    try:
        settings = tomllib.loads(text_of(files, "pyproject.toml"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the repository's pyproject.toml is not valid TOML: {error}") from None
    project, poetry = _table(settings, "project"), _table(settings, "tool", "poetry")
    found.name, found.version = (str(project.get(key) or poetry.get(key) or "") for key in ("name", "version"))
    found.required += _strings(project.get("dependencies"))
    found.optional += _strings([project.get("optional-dependencies"), settings.get("dependency-groups")])
    found.optional += _strings(_table(settings, "tool", "uv").get("dev-dependencies"))
    for environment in _table(settings, "tool", "hatch", "envs"):
        found.optional += _strings(_table(settings, "tool", "hatch", "envs", environment).get("dependencies"))
    for name, wish in _table(poetry, "dependencies").items():
        optional = isinstance(wish, dict) and wish.get("optional")
        (found.optional if optional else found.required).extend([_from_poetry(name, wish)] * (name != "python"))
    groups = [_table(poetry, "group", group, "dependencies") for group in _table(poetry, "group")]
    for group in (_table(poetry, "dev-dependencies"), *groups):
        found.optional += [_from_poetry(name, wish) for name, wish in group.items()]
    groups_of_points = {group: _table(project, "entry-points", group) for group in _table(project, "entry-points")}
    found.entry_points = {"console_scripts": _table(project, "scripts"), **groups_of_points}
    found.pytest_settings = str(_table(settings, "tool", "pytest"))


def _from_poetry(name: str, wish: object) -> str:
    version = str(wish.get("version", "") if isinstance(wish, dict) else wish)
    if caret := re.fullmatch(r"\^(0\.)?(\d+)[\d.]*", version):
        return f"{name}>={version[1:]},<{caret[1] or ''}{int(caret[2]) + 1}"
    return name + (f"=={version}" if version[:1].isdigit() else version if version[:1] in "<>=!" else "")


def _ini_files(files: Files, found: Declarations) -> None:
    for path in ("setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini"):
        ini = configparser.ConfigParser(interpolation=None, strict=False)
        with contextlib.suppress(configparser.Error):
            ini.read_string(text_of(files, path))
        sections = {name: dict(ini[name]) for name in ini.sections()}
        found.name = found.name or _table(sections, "metadata").get("name", "")
        version = _table(sections, "metadata").get("version", "")
        found.version = found.version or (version if version[:1].isdigit() else "")
        found.required += _table(sections, "options").get("install_requires", "").split("\n")
        others = [_table(sections, "options").get("tests_require"), _table(sections, "testenv").get("deps")]
        for text in _strings([*others, sections.get("options.extras_require")]):
            found.optional += text.split("\n")
        found.pytest_settings += f" {sections.get('pytest', '')} {sections.get('tool:pytest', '')}"
    found.pytest_settings += f" {text_of(files, 'pytest.toml')}"


def _setup_py(files: Files, found: Declarations) -> None:
    try:
        nodes = list(ast.walk(parse(decode(files.get("setup.py", b"")))))
    except (SyntaxError, UnicodeError):
        return
    named = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    given = {}
    for call in (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup")):
        for keyword in call.keywords:
            with contextlib.suppress(ValueError, TypeError):
                given[keyword.arg] = ast.literal_eval(named.get(ast.unparse(keyword.value), keyword.value))
    found.name = found.name or str(given.get("name", ""))
    found.version = found.version or str(given.get("version", ""))
    found.required += _strings(given.get("install_requires"))
    found.optional += _strings([given.get("tests_require"), given.get("extras_require")])


def _pkg_info(files: Files, found: Declarations) -> None:
    """A source distribution records what its build worked out."""
    headers = email.message_from_string(text_of(files, "PKG-INFO"))
    found.name, found.version = headers.get("Name", found.name), headers.get("Version", found.version)
    for text in headers.get_all("Requires-Dist", []):
        if re.search(r";.*\bextra\b", text):
            found.optional.append(text.partition(";")[0])
        else:
            found.required.append(text)


def _lists(files: Files, found: Declarations) -> None:
    for path in filter(_LISTS.fullmatch, files):
        is_main = path == "requirements.txt" and not any(found.required) and not found.name
        lines = [re.split(r"\s#|\s--|\s\\", line)[0] for line in text_of(files, path).splitlines()]
        (found.required if is_main else found.optional).extend(lines)


def _table(values: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        values = values[key] if isinstance(values.get(key), dict) else {}
    return dict(values)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([part for key, part in value.items() if key != "include-group"])
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _strings(part)
