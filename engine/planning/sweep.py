"""Overrides -> one resolved config for each cell. Hydra composes; the engine runs the cells itself."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from engine.api import InputError
from engine.planning.config_files import config_folders, config_loader
from engine.reading import choose, unknown

GROUPS = ("model", "condition", "task", "protocol", "sandbox", "executor", "experiment")
TEXT_KEYS = ("study", "store", "task.path", "model.path")
"""Their values are taken as typed: no interpolation, no number, no list."""


@dataclass(frozen=True)
class Composed:
    """One cell's config."""

    overrides: tuple[str, ...]
    values: dict[str, Any]
    choices: dict[str, str]
    """The file chosen in each group."""
    changes: dict[str, dict[str, Any]]
    """By group, the settings that differ from that file's."""
    unchanged: dict[str, Any] = field(default_factory=dict)
    """By group, that file's own settings: without overrides, and with interpolations as they are written."""
    folders: tuple[Path, ...] = ()
    """The config folders, in the order in which they were searched."""


class Composer:
    def __init__(self, config_dirs: Sequence[str | None] = (), config_name: str | None = None) -> None:
        self.folders, self.name = config_folders(config_dirs), config_name or "config"
        self.loader = config_loader(self.folders)
        self.parser = OverridesParser.create(config_loader=self.loader)
        self._compose = cache(self._compose_anew)

    def sweep(self, overrides: Sequence[str], *, multirun: bool = True, complete: bool = True) -> list[Composed]:
        """The cells of a command. Unless `complete`, a value that must be set may be left unset."""
        given = self.tidy(overrides, multirun=multirun)
        if not multirun and (swept := next((o for o in given if o.is_sweep_override()), None)):
            raise InputError(f"{swept.input_line} names several values; add -m to run them all")
        cells = [cell for grid in self._grids(given) for cell in _combinations(self._merged(grid, given))]
        return [
            self._cell(cell, complete)
            for cell in dict.fromkeys(tuple(sorted(cell, key=_groups_first)) for cell in cells)
        ]

    def tidy(self, overrides: Sequence[str], *, multirun: bool) -> list[Override]:
        """Parse overrides as people type them."""
        return [self._parse(str(override), multirun) for override in overrides]

    def _parse(self, text: str, multirun: bool) -> Override:
        key, equals, value = text.partition("=")
        bare = key.lstrip("+")
        if not equals and not key.startswith("~"):
            raise InputError(f"{text!r} is no override; write KEY=VALUE")
        if bare in TEXT_KEYS and value not in ("", "null"):
            several = multirun and bare.endswith(".path") and not Path(value).exists()
            values = re.findall(r"""'[^']*'|"[^"]*"|[^,]+""", value) if several else [value]
            text = f"{key}={','.join(_quoted(_unquoted(item), literally=True) for item in values)}"
        elif bare in GROUPS and value != "null" and re.fullmatch(r"[\w\-., ]+", value):
            options = self.loader.get_group_options(bare)
            text = f"{bare}={','.join(_option(choose(bare, name, options)) for name in value.split(','))}"
        try:
            return self.parser.parse_overrides([text])[0]
        except HydraException:
            pass
        try:  # Hydra wants quotes around much that is plain text to anyone else, such as é or (.
            listed = re.fullmatch(r"\[([^][{}]*)\]", value)
            if value.startswith(("[", "{")) and not listed:
                raise HydraException
            items = ",".join(_quoted(_unquoted(item.strip())) for item in listed[1].split(",")) if listed else ""
            return self.parser.parse_overrides([f"{key}={f'[{items}]' if listed else _quoted(value)}"])[0]
        except HydraException:
            raise InputError(f"cannot read the override of {key!r}; check its quotes and brackets") from None

    def _grids(self, given: list[Override]) -> list[list[str]]:
        """The sweeps that the config itself declares, in `sweeps` or in Hydra's `hydra.sweeper.params`."""
        grids = []
        for experiment in _combinations([o for o in given if o.key_or_group == "experiment"]):
            config = self._compose(experiment)
            declared = _plain(config).get("sweeps") or [config.hydra.sweeper.get("params") or {}]
            if not isinstance(declared, list) or not all(hasattr(grid, "items") for grid in declared):
                raise InputError("`sweeps` must be a list of `key: values` mappings")
            grids += [[*experiment, *(f"{key}={_values(v)}" for key, v in grid.items())] for grid in declared]
        return grids

    def _merged(self, grid: list[str], given: list[Override]) -> list[Override]:
        return [*self.tidy(grid, multirun=True), *(o for o in given if o.key_or_group != "experiment")]

    def _cell(self, overrides: tuple[str, ...], complete: bool) -> Composed:
        config = self._compose(overrides)
        choices = {group: str(config.hydra.runtime.choices.get(group)) for group in GROUPS}
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key not in ("hydra", "sweeps")])
        try:
            values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=complete)
        except MissingMandatoryValue as error:
            raise InputError(f"{error.full_key} must be set: add {error.full_key}=...") from None
        except OmegaConfBaseException as error:
            raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
        changes, unchanged = {}, {}
        for group in ("model", "condition", "protocol"):
            if not isinstance(values.get(group), dict):
                raise InputError(f"the config has no {group}; add {group}=...")
            file = self._compose((), f"{group}/{choices[group]}").get(group) if choices[group] != "None" else {}
            unchanged[group] = _plain(file)
            before, raw, after = (dict(_leaves(_plain(part))) for part in (file, own[group], values[group]))
            changes[group] = {key: after.get(key) for key in raw | before if raw.get(key, ...) != before.get(key, ...)}
        return Composed(overrides, values, choices, changes, unchanged, self.folders)

    def _compose_anew(self, overrides: tuple[str, ...], name: str | None = None) -> DictConfig:
        try:
            return self.loader.load_configuration(name or self.name, list(overrides), RunMode.RUN)
        except MissingConfigException as error:
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            raise InputError(unknown(group or "config", option, error.options or ())) from None
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            if not all(map(_is_group, overrides)):
                self._find_misspelt_key(overrides)
            raise InputError(str(error).strip().splitlines()[0]) from None

    def _find_misspelt_key(self, overrides: tuple[str, ...]) -> None:
        config = self._compose(tuple(filter(_is_group, overrides)))
        for key in (override.partition("=")[0] for override in overrides if override[0] not in "+~"):
            node = _plain(config)
            walked: list[str] = []
            for part in key.split(".") if key not in GROUPS else ():
                if isinstance(node, dict) and part not in node:
                    valid = [".".join([*walked, name]) for name in (*node, *(() if walked else GROUPS))]
                    owner = (
                        f"{walked[0]}={config.hydra.runtime.choices[walked[0]]}: "
                        if walked and walked[0] in GROUPS
                        else ""
                    )
                    raise InputError(f"{owner}{unknown('key', key, valid)}") from None
                node, walked = node.get(part) if isinstance(node, dict) else None, [*walked, part]


def _combinations(overrides: list[Override]) -> Iterator[tuple[str, ...]]:
    """One value for each key, in every way. Of two overrides of a key, the later counts."""
    values = {}
    for override in overrides:
        key, swept = override.get_key_element(), override.is_sweep_override()
        if swept and not override.is_discrete_sweep():
            raise InputError(f"{override.input_line} has no list of values; name them, as in {key}=0.1,0.5")
        texts = override.sweep_string_iterator() if swept else [override.get_value_element_as_str()]
        values[key] = [f"{key}={text}" for text in texts]
    return product(*values.values())


def _is_group(override: str) -> bool:
    return override.partition("=")[0].lstrip("+") in GROUPS


def _groups_first(override: str) -> tuple[bool, str]:
    return not _is_group(override), override.partition("=")[0] if _is_group(override) else ""


def _values(value: object) -> str:
    if isinstance(value, list):
        return ",".join(f"[{_values(item)}]" if isinstance(item, list) else _values(item) for item in value)
    return "null" if value is None else str(value)


def _option(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w.\-]*", name, re.ASCII) else _quoted(name)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _quoted(text: str, *, literally: bool = False) -> str:
    if literally:
        text = re.sub(r"(\\*)\$\{", lambda match: f"{match[1] * 2}\\${{", text)
    return QuotedString(text, Quote.single).with_quotes()


def _plain(config: Any) -> Any:
    return OmegaConf.to_container(config) if OmegaConf.is_config(config) else config


def _leaves(values: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in (values or {}).items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
