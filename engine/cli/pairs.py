"""Short spellings of the sweep that pairs an agent's control and treatment."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from engine.api import InputError
from engine.cli.arguments import Parser
from engine.cli.run import run

DEFAULTS = {"model": "codex", "task": "telemetry", "condition": "control,treatment"}


def run_pair(arguments: Sequence[str]) -> int:
    parser = Parser("run-pair", "Run one task once in both arms.")
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("--order-seed", type=int, metavar="N", help="seeds the coin that orders the arms")
    options = parser.read(arguments)
    return _sweep(options, {"task.only": f"[{options.task}]", "order_seed": options.order_seed})


def run_suite(arguments: Sequence[str]) -> int:
    parser = Parser("run-suite", "Run every task in both arms.")
    parser.add_argument("--repetitions", type=int, metavar="N", help="pairs on each task; 1 by default")
    parser.add_argument("--seed", type=int, metavar="N", help="the study's seed")
    options = parser.read(arguments)
    return _sweep(options, {"repetitions": options.repetitions, "seed": options.seed})


def _sweep(options: argparse.Namespace, flags: dict[str, object]) -> int:
    flags = {key: value for key, value in flags.items() if value is not None}
    if twice := sorted(options.named & flags.keys()):
        raise InputError(f"{twice[0]} is given twice: as an override, and as an argument of this command")
    defaults = {} if "experiment" in options.named else {**DEFAULTS, "repetitions": "1"}
    spelled = [f"{key}={value}" for key, value in (defaults | flags).items() if key not in options.named]
    configs = [
        f"--{name.replace('_', '-')}={v}" for name in ("config_dir", "config_name") if (v := vars(options)[name])
    ]
    return run(["-m", *configs, *spelled, *options.overrides])
