"""Make proven tasks from a repository with a pytest suite. It is not changed."""

from __future__ import annotations

import argparse
import asyncio
import pkgutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.api import Adapter, Environment, Files, InputError, Runtime
from engine.api.evaluators import Generator
from engine.cli.arguments import Parser, stored_sweep, user_path
from engine.cli.terminal import progress
from engine.commands import on_task_set
from engine.planning import proofs
from engine.planning.building import build, construct
from engine.planning.cells import settings_of
from engine.planning.environments import Environments, Setting
from engine.planning.identity import scoring_hash
from engine.planning.preparing import Sandboxes
from engine.planning.settings import Protocol
from engine.printing import plain
from engine.reading import check
from engine.sandboxes.base import Backend
from engine.sandboxes.building import without_builds
from engine.sandboxes.complaints import Unreachable
from engine.tasks.checkout import last_commit_day, last_version
from engine.tasks.format import EnvironmentFile, TaskSetFile
from engine.tasks.generation import Generation
from engine.tasks.loading import TaskSet
from engine.tasks.saving import new_folder, require_unused, save_set, write_yaml
from engine.tasks.snapshot import snapshot

LANGUAGE = "python"
RECORD = "generation.yaml"


def generate(arguments: Sequence[str]) -> int:
    options = _options(arguments)
    composed = stored_sweep(options)
    settings, protocol = settings_of(composed), construct(Protocol, composed[0].values["protocol"], "protocol")
    adapter: Adapter = build(protocol.evaluators.get(LANGUAGE), f"protocol.evaluators.{LANGUAGE}")
    if not adapter.generator:
        raise InputError(f"the protocol's evaluator for {LANGUAGE} generates no tasks")
    seed = settings.seed if options.seed is None else options.seed
    require_unused(options.out)
    repository = snapshot(options.repo)
    given = {"name": options.repo.resolve().name, "source_roots": options.source_root, "requirements": options.require}
    wishes = check(TaskSetFile, {**given, "regression_tests": options.tests}, "tasks generate")
    own = environment_of(options, "tasks generate")
    setting = asyncio.run(_setting(options, repository.files, wishes, own, adapter, protocol, settings.sandbox))
    environment, is_built = setting.environment, setting.environment.is_built
    files = without_builds(repository.files) if environment.install else repository.files
    generator: Generator = pkgutil.resolve_name(adapter.generator)(
        dict(files),
        seed=seed,
        source_roots=setting.source_roots,
        tests=wishes.regression_tests,
        requirements=() if is_built else wishes.requirements,
        detect_requirements=not (options.no_detect or is_built),
        **({"environment": environment} if is_built else {}),
        **({"cross_module": True} if options.cross_module else {}),
        **({"max_lines": options.max_lines} if options.max_lines else {}),
    )
    setting = replace(setting, source_roots=generator.source_roots)
    setting = setting if is_built else replace(setting, toolchain=generator.toolchain)
    found: dict[str, object] = {"source_roots": generator.source_roots, "requirements": generator.requirements}
    found |= {"environment": EnvironmentFile.of(environment)} if environment != Environment() else {}
    with new_folder(options.out) as folder:
        described = check(TaskSetFile, {"name": options.name or wishes.name, "language": LANGUAGE, **found}, "--name")
        save_set(folder, described, generator.files)
        generation = asyncio.run(_run(generator, setting, folder, options.count, adapter, protocol, settings.sandbox))
        unused = _unused(generation)
        if not generation.made:
            raise InputError(
                "\n".join(
                    [f"{options.repo}: no task can be made. Of its functions:", *tally(unused), *_advice(generator)]
                )
            )
        stale = dict.fromkeys(repository.files.keys() - files.keys(), "built from the source")
        left_out = {"tests": generator.tests_left_out, "functions": unused}
        left_out["files"] = {**repository.left_out, **stale, **generator.files_left_out}
        record = {"seed": seed, "asked_for": options.count, "made": len(generation.made)}
        write_yaml(folder / RECORD, record | {f"{k}_left_out": dict(sorted(v.items())) for k, v in left_out.items()})
    print(plain("\n".join(_summary(generation, unused, options.count, options.out))))
    return 0


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser("tasks generate", __doc__)
    parser.add_argument("repo", type=user_path, help="the repository's folder")
    parser.add_argument("--out", type=user_path, required=True, help="a new folder for the task set")
    parser.add_argument("--count", type=int, default=50, help="how many tasks to make (default: 50)")
    parser.add_argument("--seed", type=int, help="chooses the functions and the faults (default: 0)")
    parser.add_argument("--name", help="the set's name in results (default: the repository's folder)")
    parser.add_argument("--source-root", action="append", metavar="DIR", help="where imports start; may be repeated")
    parser.add_argument("--tests", action="append", metavar="PATH", help="use only these tests; may be repeated")
    parser.add_argument("--require", action="append", metavar="SPEC", help="a further requirement; may be repeated")
    parser.add_argument("--no-detect", action="store_true", help="install only what --require names")
    parser.add_argument("--cross-module", action="store_true", help="use only functions that need another module")
    parser.add_argument("--max-lines", type=int, metavar="N", help="use only functions of at most this many lines")
    add_environment_flags(parser, "the last commit")
    options = parser.read(arguments)
    if options.no_detect and (options.python or options.date):
        raise InputError("--no-detect tests on Graphlift's own Python and pytest, so it takes no --python or --date")
    for flag, number in (("--count", options.count), ("--max-lines", options.max_lines)):
        if number is not None and number < 1:
            raise InputError(f"{flag} must be at least 1, not {number}")
    return options


def add_environment_flags(parser: Parser, commit: str) -> None:
    parser.add_argument("--python", default="", metavar="X.Y", help="the version to test on (default: the project's)")
    parser.add_argument("--date", default="", metavar="DAY", help=f"of the packages (default: of {commit})")
    parser.add_argument("--variable", action="append", type=_pair, default=[], metavar="NAME=VALUE", help="for tests")
    parser.add_argument("--setup", action="append", metavar="COMMAND", help="to run before the tests; may be repeated")


def environment_of(options: argparse.Namespace, command: str) -> EnvironmentFile:
    keys = {"python": options.python, "date": options.date, "setup": options.setup}
    return check(EnvironmentFile, {**keys, "variables": dict(options.variable)}, command)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


async def _setting(
    options: argparse.Namespace,
    files: Files,
    wishes: TaskSetFile,
    own: EnvironmentFile,
    adapter: Adapter,
    protocol: Protocol,
    backend: Backend,
) -> Setting:
    """A repository that asks for nothing runs on Graphlift's own pytest, which takes no network."""
    setting = Setting(Environment(), wishes.source_roots)
    if not options.no_detect and hasattr(adapter, "project"):
        project, is_asked = adapter.project(files, wishes.source_roots), bool(own.python or own.date)
        try:
            if is_asked or project.is_package or project.optional or project.toolchain.requirements:
                setting = await Environments(adapter, Sandboxes(backend), protocol.limits).of(
                    files,
                    own.date or last_commit_day(options.repo),
                    python=own.python,
                    requirements=wishes.requirements,
                    source_roots=wishes.source_roots,
                    version=last_version(options.repo),
                    variables=own.variables,
                )
        except Unreachable as error:
            if is_asked:
                raise
            setting = replace(setting, notes=(f"The project is not installed, since {str(error).partition(' uv')[0]}",))
    for note in setting.notes:
        print(plain(note), file=sys.stderr)
    variables = {**setting.environment.variables, **own.variables}
    return replace(setting, environment=replace(setting.environment, variables=variables, setup=own.setup))


def _advice(generator: Generator) -> list[str]:
    return [advice] if (advice := getattr(generator, "advice", "")) else []


async def _run(
    generator: Generator,
    setting: Setting,
    folder: Path,
    count: int,
    adapter: Adapter,
    protocol: Protocol,
    backend: Backend,
) -> Generation:
    sandboxes = Sandboxes(backend)
    sandbox = await sandboxes.prepared(setting.toolchain, setting.environment, setting.source_roots)
    runtime = Runtime(sandbox, protocol.limits)
    source = scoring_hash(adapter)
    prove = partial(proofs.prove, adapter=adapter, runtime=runtime, evaluator=source, anew=True)
    with progress("Running the tests", generator.survey_steps) as advance:
        await generator.survey(runtime, advance)
    with progress("Making tasks", count) as advance:
        generation = Generation(generator, runtime, TaskSet(folder), prove, advance)
        await generation.run(count, sandboxes.machine.slots)
    return generation


def _unused(generation: Generation) -> dict[str, str]:
    """The functions that can give no task, or were tried and gave none, with why."""
    tried = {name: why for (_, name), why in sorted(generation.refused.items(), reverse=True)}
    reasons = {**generation.generator.functions_left_out, **tried}
    return {name: why for name, why in reasons.items() if name not in generation.made}


def _summary(generation: Generation, unused: Mapping[str, str], count: int, out: Path) -> list[str]:
    made = Counter(task.type for task in generation.made.values())
    counts = {type: made[type] for type in sorted(generation.generator.candidates)}
    lines = [f"Made {made.total()} proven tasks in {out}: {', '.join(f'{n} {type}' for type, n in counts.items())}."]
    if max(counts.values()) - min(counts.values()) > 1:
        lines.append(f"The types are uneven: no function was left for {min(counts, key=counts.__getitem__)}.")
    if made.total() < count:
        lines += [f"Only {made.total()} of the {count} asked for can be made. Of the other functions:", *tally(unused)]
    if tests := generation.generator.tests_left_out:
        lines += ["Tests that are left out:", *tally(tests), *_advice(generation.generator)]
    return [*lines, f"{out / RECORD} lists all that is left out. Run a study with:", f"  {on_task_set(out)}"]


def tally(reasons: Mapping[str, str]) -> list[str]:
    """How often each reason occurs, with examples. What follows a colon in a reason is detail."""
    names: dict[str, list[str]] = {}
    for name, why in sorted(reasons.items()):
        names.setdefault(why.partition(": ")[0], []).append(name)
    return [
        f"  {len(found):>4}  {why} ({', '.join(name[:80] for name in found[:2])}{', ...' * (len(found) > 2)})"
        for why, found in sorted(names.items(), key=lambda item: -len(item[1]))
    ]
