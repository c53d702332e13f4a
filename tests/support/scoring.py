"""The Python adapter in a real sandbox, without a study around it."""

import asyncio

from engine.api import Candidate, Limits, Runtime
from engine.planning import proofs
from engine.planning.identity import scoring_hash
from engine.tasks.loading import load_tasks
from evaluators.python.adapter import PythonAdapter
from tests.support.commands import ROOT

ADAPTER = PythonAdapter()
TINY = {task.id: task for task in load_tasks(ROOT / "tests/data/tiny")}


class Scorer:
    def __init__(self, backend, limits=None):
        self.loop = asyncio.Runner()
        toolchain = ADAPTER.toolchain(TINY["split-bill"])
        self.sandbox = self.loop.run(backend.open(toolchain, backend.machine()))
        self.rig = Runtime(self.sandbox, limits or Limits())

    def run(self, execution):
        return self.loop.run(self.sandbox.run(execution))

    def prove(self, task):
        return self.loop.run(proofs.prove(task, ADAPTER, Runtime(self.sandbox, Limits()), scoring_hash(ADAPTER)))

    def score(self, task, answer):
        """The verdict on a reply or a candidate."""
        task = TINY.get(task) if isinstance(task, str) else task
        candidate = ADAPTER.apply(ADAPTER.brief(task), answer, Candidate()) if isinstance(answer, str) else answer
        return self.loop.run(ADAPTER.evaluate(task, self.prove(task), candidate, self.rig))

    def close(self):
        self.loop.close()
