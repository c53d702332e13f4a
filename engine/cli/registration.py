"""Fixing a study's design before it runs, and changing it in the open."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import dataclasses
import difflib
import re
import shlex
from collections.abc import Iterator, Sequence

from engine.analysis.metrics import METRICS
from engine.analysis.planned import unmatched
from engine.analysis.power import design_warnings
from engine.analysis.settings import Analysis
from engine.analysis.wording import count
from engine.api import InputError
from engine.cli.arguments import Parser, composer_of, stored_settings
from engine.planning.cells import Cell, cells_of, settings_of
from engine.planning.preparing import identify, records_of
from engine.planning.settings import Settings, key_of
from engine.preregistration import document
from engine.preregistration.design import Design
from engine.preregistration.standing import Standing
from engine.printing import plain, say
from engine.store.study import Study, study_names
from engine.store.writer import Writer, writing

LOCAL_KEYS = ("store", "sandbox", "executor", "allow_paid", "budget_usd")
"""They shape no design, so a registration does not keep them."""


def register(arguments: Sequence[str]) -> int:
    """Write a sweep's design to preregistrations/STUDY.yaml. A run of that study which deviates is then refused."""
    options = Parser("register", register.__doc__).read(arguments)
    design, settings = _design(options, options.overrides)
    with _opened(settings) as (standing, writer):
        if standing.design and standing.design != design.pinned_like(standing.design):
            raise InputError(
                f"the study {settings.study!r} is registered already; change it with `amend --reason TEXT`"
            )
        if not standing.versions:
            version = document.following(settings.study, (), design, _portable(options.overrides), "")
            standing = dataclasses.replace(standing, versions=(version,))
        _save(standing, writer, "Registered")
    return 0


def amend(arguments: Sequence[str]) -> int:
    """Append a change to a study's registration. The overrides are laid over those that it was registered with."""
    parser = Parser("amend", amend.__doc__)
    parser.add_argument("--reason", metavar="TEXT", required=True, help="why the design changes; reports show it")
    parser.add_argument("--replace", action="store_true", help="take these overrides alone as the new design")
    options = parser.read(arguments)
    if not options.reason.strip():
        parser.error("--reason must say why the design changes")
    settings = stored_settings(_where(options))
    with _opened(settings) as (standing, writer):
        if not standing.versions:
            raise InputError(f"{document.path_of(settings.study)}: there is no registration to amend; `register` first")
        overrides = _laid_over(() if options.replace else standing.versions[-1].overrides, options.overrides)
        say(f"The design is now that of: {shlex.join(_portable(overrides))}")
        design = _design(options, overrides)[0].pinned_like(standing.versions[-1].design)
        version = document.following(settings.study, standing.versions, design, _portable(overrides), options.reason)
        if not version.changes:
            raise InputError("nothing differs from the registration. To drop an override, give the rest with --replace")
        print(plain("\n".join(version.changes)))
        _save(dataclasses.replace(standing, versions=(*standing.versions, version)), writer, "Amended")
    return 0


@contextlib.contextmanager
def _opened(settings: Settings) -> Iterator[tuple[Standing, Writer | None]]:
    """A study that has not run gets no ledger yet, so that a mistaken registration can simply be deleted."""
    study = Study(settings.store_path, settings.study)
    if settings.study not in study_names(settings.store_path) or not study.cells:
        yield Standing.of(study), None
        return
    with writing(settings.store_path, settings.study) as writer:
        yield Standing.of(writer.study), writer


def _save(standing: Standing, writer: Writer | None, done: str) -> None:
    design, path = standing.versions[-1].design, document.path_of(standing.study.name)
    if not path.exists() or document.read(path).versions != list(standing.versions):
        document.write(standing.study.name, standing.versions)
    if scored := standing.scored_before(len(standing.versions) - 1):
        say(f"warning: {count(scored, 'trial')} had a score already. What this settles about them is exploratory.")
    if writer:
        standing.record(writer)
    sizes = f"{count(len(design.cells), 'cell')} and {count(len(design.pairs), 'comparison')} in {design.metric}"
    print(plain(f"{done}: {sizes}. Commit {path} before the study {'goes on' if scored else 'runs'}."))


def _design(options: argparse.Namespace, overrides: Sequence[str]) -> tuple[Design, Settings]:
    composed = composer_of(options).sweep(overrides)
    cells, settings = cells_of(composed), settings_of(composed)
    design = asyncio.run(_pinned(cells, settings, _checked(settings.analysis)))
    if absent := unmatched(design.lanes, settings.analysis):
        raise InputError(f"analysis.comparisons: the sweep lacks the arms of {absent[0]!r}")
    for lane in design.lanes:
        for warning in design_warnings(lane, settings.analysis):
            say(f"warning: {warning}")
    return design, settings


async def _pinned(cells: Sequence[Cell], settings: Settings, analysis: Analysis) -> Design:
    for cell in cells:
        cell.model.check([task.id for task in cell.tasks], settings.repetitions)
    pins, problems = await identify(cells)
    for cell in cells:
        await cell.model.close()
    for problem in problems:
        say(f"warning: a model cannot be asked for its digest, so only its settings are fixed now: {problem}")
    unpinned = [cell.label for cell in cells if id(cell.model) not in pins]
    return Design.of(records_of(cells, settings, pins), analysis, unpinned)


def _checked(analysis: Analysis) -> Analysis:
    """Which metrics an evaluator records is not known before it runs, so only a near miss can be refused."""
    if analysis.metric.lower() in METRICS:
        return dataclasses.replace(analysis, metric=analysis.metric.lower())
    if nearest := difflib.get_close_matches(analysis.metric.lower(), METRICS, n=1, cutoff=0.8):
        raise InputError(f"analysis.metric: unknown metric {analysis.metric!r} (did you mean {nearest[0]!r}?)")
    say(f"warning: {analysis.metric!r} is no built-in metric, so the trials must record it")
    return analysis


def _where(options: argparse.Namespace) -> argparse.Namespace:
    """Only what names the study: `model.name=X` may make sense with the registered overrides alone."""
    overrides = [one for one in options.overrides if key_of(one) in ("study", "store", "experiment")]
    return argparse.Namespace(**vars(options) | {"overrides": overrides})


def _laid_over(registered: Sequence[str], given: Sequence[str]) -> list[str]:
    """Another choice in a group, such as `model=`, also ends the settings that went with the one before."""
    keys = {key_of(one) for one in given}
    chosen_anew = {key_of(one) for one in given if one not in registered}
    return [
        *(one for one in registered if key_of(one) not in keys and key_of(one).split(".")[0] not in chosen_anew),
        *given,
    ]


def _portable(overrides: Sequence[str]) -> list[str]:
    """Fit to be committed: an address may hold a key."""
    kept = [one for one in overrides if key_of(one).split(".")[0] not in LOCAL_KEYS]
    return [re.sub(r"(?<=://)[^/]*@|\?[^,'\"]*", "", one) if "://" in one else one for one in kept]
