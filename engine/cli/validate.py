"""Prove a task set: each start state fails, each reference passes, each known-bad solution fails."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence

from engine.api import Proof, Task
from engine.cli.arguments import Parser, stored_sweep
from engine.cli.terminal import progress
from engine.planning.cells import Suite, settings_of, suites_of, task_choice
from engine.planning.preparing import Sandboxes, prove_tasks
from engine.planning.sweep import Composed
from engine.printing import plain
from engine.tasks import manifest
from engine.tasks.loading import places_of
from engine.writing import write_atomically


def validate(arguments: Sequence[str]) -> int:
    parser = Parser("validate", __doc__)
    parser.add_argument("--write-manifests", action="store_true", help="first record the hashes of each task's files")
    options = parser.read(arguments)
    composed = stored_sweep(options)
    if options.write_manifests:
        _write_manifests(composed)
    suites = list(dict.fromkeys(suites_of(composed)))
    return asyncio.run(_validate(suites, Sandboxes(settings_of(composed).sandbox)))


def _write_manifests(composed: Sequence[Composed]) -> None:
    for one, suite in zip(composed, suites_of(composed), strict=True):
        places = places_of(task_choice(one.values).folder)
        for task in suite.tasks:
            write_atomically(places[task.id].folder / manifest.NAME, manifest.text_of(task))


async def _validate(suites: list[Suite], sandboxes: Sandboxes) -> int:
    failed = 0
    for suite in suites:
        with progress("Proving tasks", len(suite.tasks), each=False) as advance:
            proofs = await prove_tasks(suite, sandboxes, advance, anew=True)
        for task, proof in zip(suite.tasks, proofs, strict=True):
            for line in list(_failures(suite, task, proof)) or [_proven(task, proof)]:
                print(plain(line))
        proven, name = sum(not (proof.problems or proof.known_faults) for proof in proofs), suite.tasks[0].task_set
        print(plain(f"{name}: {proven} of {len(proofs)} tasks proven under protocol {suite.protocol_label}"))
        failed += len(proofs) - proven
    return 1 if failed else 0


def _failures(suite: Suite, task: Task, proof: Proof) -> Iterator[str]:
    yield from (f"FAILED  {task.id}: {problem}" for problem in (*proof.problems, *proof.known_faults))
    for fault in suite.protocol.known_faults:
        if proof.known_faults and (fault.task_set, fault.task) == (task.task_set, task.id):
            yield f"        {suite.protocol_label} declares this known fault, so it still runs: {fault.reason}"


def _proven(task: Task, proof: Proof) -> str:
    if task.environment.container:
        return f"proven  {task.id}: reward {(proof.start_points or 0) / 100:g} with nothing done, 1 after its solution"
    if task.language != "python" and task.type != "change":
        points = "" if proof.start_points is None else f"; the untouched source would collect {proof.start_points:g}"
        return f"proven  {task.id}: {len(proof.hidden)} hidden, {len(proof.visible)} visible{points}"
    to_gain = len(set(proof.hidden) & set(proof.failing_at_start))
    others = f"{len(proof.visible)} visible, {len(proof.regression)} regression"
    return f"proven  {task.id}: {len(proof.hidden)} hidden ({to_gain} to gain), {others}"
