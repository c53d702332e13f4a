"""The tasks and repetitions needed to find an effect: from a pilot (study=NAME), or from stated assumptions."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence

from engine.analysis import wording
from engine.analysis.findings import Findings
from engine.analysis.power import MOST_TASKS, Noise, noise_of, tasks_needed
from engine.analysis.statistics import ALPHA
from engine.api import InputError
from engine.cli.arguments import Parser, stored_settings
from engine.cli.terminal import print_table
from engine.preregistration.findings import analysis_of, findings_of, overlaid
from engine.printing import plain, say
from engine.store.study import Study, study_names

REPETITIONS = (1, 2, 3, 5, 10, 20)


def power(arguments: Sequence[str]) -> int:
    options = _options(arguments)
    if options.sd_task is not None:
        # Each of the two arms brings its own noise to a repetition's difference.
        noise = Noise(options.sd_task**2, 2 * options.sd_trial**2)
        print(
            f"Assumed: the effect has an SD of {options.sd_task:g} over tasks, and a trial one of {options.sd_trial:g}."
        )
        _print_designs([noise], options, options.comparisons or 1)
        return 0
    usable = [_print_pilot(findings, options) for findings in _pilot(options) if findings.comparisons]
    if not any(usable):
        raise InputError(
            "the noise is not estimable: a pilot needs two arms whose difference varies over two tasks or more. "
            "State it instead, with --sd-task and --sd-trial"
        )
    return 0


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser("power", __doc__)
    parser.add_argument("--effect", type=float, default=10, help="the difference to find (default: 10 points)")
    parser.add_argument("--power", type=float, default=0.8, help="the chance of finding it (default: 0.8)")
    parser.add_argument(
        "--comparisons", type=int, metavar="N", help="how many are planned (default: the pilot's, or 1)"
    )
    parser.add_argument("--sd-task", type=float, metavar="SD", help="how much the true effect varies over tasks")
    parser.add_argument("--sd-trial", type=float, metavar="SD", help="how much one arm varies when a task is repeated")
    options = parser.read(arguments)
    sds = [sd for sd in (options.sd_task, options.sd_trial) if sd is not None]
    if not 0 < abs(options.effect) < math.inf:
        parser.error("--effect must be a number other than 0")
    if not ALPHA < options.power < 1:
        parser.error(f"--power must be between {ALPHA} and 1, such as 0.8")
    if options.comparisons is not None and not 1 <= options.comparisons <= 10_000:
        parser.error("--comparisons must be from 1 to 10,000")
    if sds and (len(sds) < 2 or not all(0 <= sd < 1e100 for sd in sds) or max(sds) < 1e-9):
        parser.error("--sd-task and --sd-trial go together; neither may be negative, and one must be above 0")
    if sds and options.named & {"study", "experiment"}:
        parser.error("give a pilot study or --sd-task and --sd-trial, not both")
    return options


def _pilot(options: argparse.Namespace) -> list[Findings]:
    settings = stored_settings(options)
    if not study_names(settings.store_path):
        raise InputError(
            f"{settings.store_path}: holds no pilot study. Run one, or state the noise: --sd-task 15 --sd-trial 30"
        )
    study = Study.existing(settings.store_path, settings.study)
    return findings_of(study, overlaid(analysis_of(study), settings.analysis, options.overrides))


def _print_pilot(findings: Findings, options: argparse.Namespace) -> bool:
    """Whether the lane told anything."""
    for gap in wording.gaps(findings.comparisons):
        say(f"warning: {gap}")
    metric, noises, rows = findings.lane.metric, [], []
    for comparison in findings.comparisons:
        sds = [wording.NOT_ESTIMABLE] * 2
        if noise := noise_of(comparison.pair):
            noises.append(noise)
            sds[0] = wording.number(math.sqrt(noise.between_tasks), metric)
            if noise.between_repetitions is not None:
                sds[1] = wording.number(math.sqrt(noise.between_repetitions / 2), metric)
        rows.append((comparison.pair.label, comparison.result.difference.n, *sds))
    print(plain(f"The pilot's noise in {metric.name}: {findings.lane.title}"))
    print_table(("comparison", "tasks", "SD over tasks", "SD of a trial"), rows, text_columns=1)
    if noises:
        _print_designs(noises, options, options.comparisons or len(findings.comparisons))
        print("These are for the noisiest comparison. A small pilot gives only a rough idea of the noise.")
    return bool(noises)


def _print_designs(noises: Sequence[Noise], options: argparse.Namespace, comparisons: int) -> None:
    repeated = all(noise.between_repetitions is not None for noise in noises)
    rows = []
    for repetitions in REPETITIONS if repeated else (1,):
        sd = max(noise.sd(repetitions) for noise in noises)
        tasks = tasks_needed(options.effect, sd, options.power, comparisons)
        rows.append(
            (repetitions, *((f"{tasks:,}", f"{tasks * repetitions:,}") if tasks else (f">{MOST_TASKS:,}", "-")))
        )
    print(
        f"To find a difference of {options.effect:g} with {options.power:.0%} power, at a Holm's p of {ALPHA} "
        f"over {wording.count(comparisons, 'comparison')}:"
    )
    print_table(("repetitions", "tasks", "trials for each arm"), rows, text_columns=0)
    if not repeated:
        print("The pilot has one repetition, so it cannot tell what more of them would save.")
