"""Hydra, set up to search the user's `conf/` first and to read YAML as the rest of the engine does.

This is the one module that imports Hydra's private names. pyproject.toml holds Hydra to one minor version for them.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from pathlib import Path

# The public `initialize` and `compose` work through one instance for the whole process, which may be the caller's
# own and in use on another thread. These two are what they build, and have public base classes.
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl

# For --cfg, --info and Hydra's other flags. The public `hydra.main` takes them from sys.argv, and runs the job itself.
from hydra._internal.hydra import Hydra as Hydra
from hydra._internal.utils import get_args_parser as get_args_parser
from hydra.core.config_loader import ConfigLoader
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.plugins.config_source import ConfigLoadError, ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from engine import folders
from engine.api import InputError
from engine.reading import MAX_YAML_BYTES, parse_yaml, read_text

_REGISTERING = threading.Lock()


def config_folders(extra: Sequence[str | None]) -> tuple[Path, ...]:
    """In the order in which they are searched."""
    given = [Path(folder).resolve() for folder in extra if folder]
    for folder in given:
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such config folder")
    return tuple(filter(Path.is_dir, dict.fromkeys([*given, Path("conf").resolve(), folders.shipped("conf")])))


def config_loader(searched: Sequence[Path]) -> ConfigLoader:
    """A loader of our own. It adds our two kinds of source to Hydra's plugins, and replaces nothing of the caller's."""
    with _REGISTERING:
        Plugins.instance().register(_Source)
        Plugins.instance().register(StructuredConfigSource)
        if not any(map(OmegaConf.has_resolver, ("now", "hydra", "python_version"))):
            setup_globals()
    search = ConfigSearchPathImpl()
    for folder in searched:
        search.append("main" if folder == folders.shipped("conf") else "user", f"graphlift://{folder}")
    search.append("hydra", "pkg://hydra.conf")
    search.append("store", "structured://")
    search.append("schema", f"empty://{os.devnull}")
    return ConfigLoaderImpl(search)


class _Source(ConfigSource):
    """A folder. Hydra's own source misses a `# @package` line after a byte order mark, and has no limits."""

    @staticmethod
    def scheme() -> str:
        return "graphlift"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return os.path.isdir(Path(self.path, config_path))  # noqa: PTH112 (pathlib raises on a name that is too long)

    def is_config(self, config_path: str) -> bool:
        return os.path.isfile(self._file(config_path))  # noqa: PTH113

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        names: list[str] = []
        for path in Path(self.path, config_path).iterdir():
            self._list_add_result(names, str(path), path.name, results_filter)
        return sorted(set(names))

    def load_config(self, config_path: str) -> ConfigResult:
        if not (path := self._file(config_path)).exists():
            raise ConfigLoadError(f"Config not found : {path}")
        text = read_text(path, MAX_YAML_BYTES)
        parse_yaml(text, path)
        try:
            config = OmegaConf.create(text)
        except OmegaConfBaseException as error:
            raise InputError(f"{path}: {str(error).splitlines()[0]} (write \\${{ for the text ${{)") from None
        header = self._get_header_dict(text)
        if header["package"] == "_group_":  # The default. Hydra knows it only under a caller's `version_base` of 1.1.
            header["package"] = None
        return ConfigResult(self.provider, self.full_path(), config, header)

    def _file(self, config_path: str) -> Path:
        return Path(self.path, self._normalize_file_name(config_path))


class StructuredConfigSource(_Source):
    """Holds nothing. Hydra merges into each file what its last source has under the same name, and wants a class of
    this name there. Its own would merge a caller's `ConfigStore.store("config", ...)` into our config.yaml.
    """

    @staticmethod
    def scheme() -> str:
        return "empty"
