"""Describes what a program can use of Graphlift, in the form of tests/data/release-1/surface.json."""

import argparse
import dataclasses
import inspect
import pkgutil
from unittest import mock

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from engine.cli.main import main
from tests.support.commands import ROOT

_PACKAGES = ("engine", "extractors", "conditions", "evaluators")


def describe(name):
    """A function's parameters; of a class also its bases, members and methods, and those that a subclass must write."""
    thing = pkgutil.resolve_name(name)
    if inspect.isfunction(thing):
        return {"parameters": _parameters(thing)}
    if not inspect.isclass(thing):
        return {}
    ours = [base for base in thing.__mro__ if base.__module__.split(".")[0] in _PACKAGES]
    public = sorted({n for base in ours for n in (*vars(base), *inspect.get_annotations(base)) if n[0] != "_"})
    methods = [name for name in public if _is_method(getattr(thing, name, None))]
    is_built = dataclasses.is_dataclass(thing) or any({"__init__", "__new__"} & set(vars(base)) for base in ours)
    return {
        "parameters": _parameters(thing) if is_built and not getattr(thing, "_is_protocol", False) else [],
        "caught_as": [base.__name__ for base in thing.__mro__[1:] if issubclass(base, Exception)],
        "members": [name for name in public if name not in methods],
        "methods": {name: _parameters(getattr(thing, name)) for name in methods},
        "coroutines": [name for name in methods if inspect.iscoroutinefunction(getattr(thing, name))],
        "abstract": sorted(getattr(thing, "__abstractmethods__", ())),
    }


def _is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


def _parameters(function):
    """`name` is required and `name=` has a default. Those after `*` are given by keyword."""
    words = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            words.append(one.name + "=" * (one.default is not one.empty))
    return words


def settings(choice):
    """The keys and defaults that `GROUP=NAME` gives its group, or with no choice those of the top level."""
    GlobalHydra.instance().clear()
    with initialize_config_dir(str(ROOT / "conf"), version_base=None):
        values = OmegaConf.to_container(compose("config", [choice] if choice else []))
    if choice:
        return dict(_flat(values[choice.partition("=")[0]]))
    return dict(_flat({key: value for key, value in values.items() if not (ROOT / "conf" / key).is_dir()}))


def _flat(values, prefix=""):
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class _Parsing(BaseException):
    pass


def arguments(command):
    """The flags and positional arguments of a command, read from its parser just before that would parse."""

    def stop(parser, *_, **__):
        raise _Parsing(parser)

    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop):
            main(command.split())
    except _Parsing as stopped:
        actions = stopped.args[0]._actions
    else:
        raise AssertionError(f"there is no command {command}")
    return {
        "positional": [_argument(action) for action in actions if not action.option_strings],
        "flags": {flag: _argument(action) for action in actions for flag in action.option_strings},
    }


def _argument(action):
    return {"values": action.nargs, "required": action.required, "choices": sorted(action.choices or ())}
