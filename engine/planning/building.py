"""Config -> objects, with every key and value checked against the class that `_target_` names."""

from __future__ import annotations

import inspect
import pkgutil
import sys
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from engine.api import InputError
from engine.reading import choose, explain, unknown

T = TypeVar("T")


def build(config: Any, where: str) -> Any:
    if not isinstance(config, Mapping) or not isinstance(config.get("_target_"), str):
        raise InputError(f"{where}: `_target_` must name a class, as in `my_module.MyClass`")
    if str(Path.cwd()) not in sys.path:  # `python -m` finds a user's own code here; so should every other way in.
        sys.path.append(str(Path.cwd()))
    try:
        target = pkgutil.resolve_name(config["_target_"])
    except Exception as error:
        raise InputError(f"{where}: cannot load {config['_target_']}: {error!r}") from None
    return construct(target, {key: value for key, value in config.items() if key != "_target_"}, where)


def construct(target: Callable[..., T], values: Any, prefix: str) -> T:
    where = prefix or "config"
    if not isinstance(values, Mapping):
        raise InputError(f"{where}: expected `key: value` settings")
    parameters = inspect.signature(target).parameters
    named = {name: p for name, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        for key in values.keys() - named.keys():
            raise InputError(f"{where}: {unknown('key', key, named)}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in values:
            raise InputError(f"{where}: {name!r} is missing")
    hints = _hints(target)
    arguments = {
        key: _value(value, hints.get(key, Any), f"{prefix}.{key}".lstrip(".")) for key, value in values.items()
    }
    try:
        return target(**arguments)
    except (InputError, ValueError) as error:
        raise InputError(f"{where}: {error}") from None


def _value(value: Any, hint: Any, where: str) -> Any:
    if isinstance(value, Mapping) and "_target_" in value:
        return build(value, where)
    if typing.get_origin(hint) is Literal:
        try:
            return choose("value", value, typing.get_args(hint))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if isinstance(value, Mapping) and hasattr(hint, "__dataclass_fields__"):
        return construct(hint, value, where)
    if isinstance(value, bool) and hint is not Any and "bool" not in str(hint):
        raise InputError(f"{where}: cannot be {str(value).lower()}")
    try:
        config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False)
        return TypeAdapter(hint, config=config).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}") from None
    except PydanticUserError:
        return value


def _hints(target: Any) -> dict[str, Any]:
    source = target if hasattr(target, "__dataclass_fields__") or not inspect.isclass(target) else target.__init__
    try:
        return typing.get_type_hints(source, include_extras=True)
    except (NameError, TypeError):  # A hint that only a type checker can resolve.
        return {}
