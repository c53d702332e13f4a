"""Freeze a protocol by the hash of its settings. From then on a changed one needs a new name."""

from __future__ import annotations

from collections.abc import Sequence

from engine.api import InputError
from engine.cli.arguments import Parser, composer_of
from engine.planning import freezing
from engine.planning.building import build, construct
from engine.planning.settings import Protocol
from engine.printing import plain


def freeze(arguments: Sequence[str]) -> int:
    parser = Parser("freeze", __doc__)
    parser.add_argument("name", metavar="PROTOCOL")
    options = parser.read(arguments)
    if options.overrides:
        raise InputError(f"a protocol is frozen as its file stands, so {options.overrides[0]} cannot apply")
    composed, *others = composer_of(options).sweep([f"protocol={options.name}"], complete=False)
    if others:
        raise InputError("freeze one protocol at a time")
    for language, config in construct(Protocol, composed.values["protocol"], "protocol").evaluators.items():
        build(config, f"protocol.evaluators.{language}")  # A typo could never be mended afterwards.
    name = composed.choices["protocol"]
    print(plain(f"{name} is frozen by {freezing.freeze(composed)}. Keep that file with the protocol's own."))
    return 0
