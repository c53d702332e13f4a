"""Every run proves its tasks first. A proof is kept until the task, the evaluator or the toolchain changes."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from dataclasses import replace

from engine import folders
from engine.api import Adapter, InputError, Proof, Runtime, Task
from engine.hashing import digest
from engine.planning.settings import KnownFault
from engine.store.records import from_plain, to_plain
from engine.writing import write_atomically


async def prove(
    task: Task,
    adapter: Adapter,
    runtime: Runtime,
    evaluator: str,
    *,
    anew: bool = False,
    declared: Sequence[KnownFault] = (),
) -> Proof:
    """`evaluator` is the adapter's `scoring_hash`, with its settings if they bear on a proof."""
    faults = [fault for fault in declared if (fault.task_set, fault.task) == (task.task_set, task.id)]
    name = digest(task, evaluator, faults, runtime.limits, runtime.sandbox.identity)
    path = folders.cache("proofs") / f"{name}.json"
    with contextlib.suppress(OSError, ValueError):
        if not anew:
            return from_plain(Proof, json.loads(path.read_bytes()))
    try:
        proof = await adapter.prove(task, runtime)
    except InputError as error:
        proof = Proof(problems=(str(error).removeprefix(f"{task.id}: "),))
    known = tuple(problem for problem in proof.problems if any(fault.symptom in problem for fault in faults))
    problems = (*(problem for problem in proof.problems if problem not in known), *_drift(task))
    proof = replace(proof, problems=problems, known_faults=known)
    with contextlib.suppress(OSError):
        if proof.problems:
            path.unlink(missing_ok=True)
        else:
            write_atomically(path, json.dumps(to_plain(proof)).encode(), durable=False)
    return proof


def _drift(task: Task) -> list[str]:
    named = ", ".join(task.drift[:3]) + ", ..." * (len(task.drift) > 3)
    return [f"it differs from its manifest in {named}; if that is meant, run validate --write-manifests"] * bool(named)
