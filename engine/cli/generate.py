"""Make proven tasks from a repository with a pytest suite. It is not changed."""

from __future__ import annotations

import argparse
import asyncio
import pkgutil
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from engine.api import Adapter, InputError, Runtime
from engine.api.evaluators import Generator
from engine.cli.arguments import Parser, stored_sweep, user_path
from engine.cli.terminal import progress
from engine.planning import proofs
from engine.planning.building import build, construct
from engine.planning.cells import settings_of
from engine.planning.identity import scoring_hash
from engine.planning.settings import Protocol
from engine.printing import plain
from engine.reading import check
from engine.sandboxes.base import Backend
from engine.tasks.format import TaskSetFile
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
    generator: Generator = pkgutil.resolve_name(adapter.generator)(
        repository.files,
        seed=seed,
        source_roots=wishes.source_roots,
        tests=wishes.regression_tests,
        requirements=wishes.requirements,
        detect_requirements=not options.no_detect,
    )
    found = {"source_roots": generator.source_roots, "requirements": generator.requirements}
    with new_folder(options.out) as folder:
        described = check(TaskSetFile, {"name": options.name or wishes.name, "language": LANGUAGE, **found}, "--name")
        save_set(folder, described, generator.files)
        generation = asyncio.run(_run(generator, folder, options.count, adapter, protocol, settings.sandbox))
        unused = _unused(generation)
        if not generation.made:
            raise InputError("\n".join([f"{options.repo}: no task can be made. Of its functions:", *_tally(unused)]))
        left_out = {"tests": generator.tests_left_out, "functions": unused}
        left_out["files"] = {**repository.left_out, **generator.files_left_out}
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
    options = parser.read(arguments)
    if options.count < 1:
        raise InputError(f"--count must be at least 1, not {options.count}")
    return options


async def _run(
    generator: Generator, folder: Path, count: int, adapter: Adapter, protocol: Protocol, backend: Backend
) -> Generation:
    machine = backend.machine()
    runtime = Runtime(await backend.open(generator.toolchain, machine), protocol.limits)
    source = scoring_hash(adapter)
    prove = partial(proofs.prove, adapter=adapter, runtime=runtime, evaluator=source, anew=True)
    with progress("Running the tests", generator.survey_steps) as advance:
        await generator.survey(runtime, advance)
    with progress("Making tasks", count) as advance:
        generation = Generation(generator, runtime, TaskSet(folder), prove, advance)
        await generation.run(count, machine.slots)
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
        lines += [f"Only {made.total()} of the {count} asked for can be made. Of the other functions:", *_tally(unused)]
    if tests := generation.generator.tests_left_out:
        lines += ["Tests that are left out:", *_tally(tests)]
    return [*lines, f"{out / RECORD} lists all that is left out. Run a study with:", f"  {command_on_set('', out)}"]


def _tally(reasons: Mapping[str, str]) -> list[str]:
    """How often each reason occurs, with examples. What follows a colon in a reason is detail."""
    names: dict[str, list[str]] = {}
    for name, why in sorted(reasons.items()):
        names.setdefault(why.partition(": ")[0], []).append(name)
    return [
        f"  {len(found):>4}  {why} ({', '.join(name[:80] for name in found[:2])}{', ...' * (len(found) > 2)})"
        for why, found in sorted(names.items(), key=lambda item: -len(item[1]))
    ]


def command_on_set(name: str, task_set: Path) -> str:
    return " ".join(filter(None, ["python -m engine", name, shlex.quote(f"task.path={task_set}")]))
