"""The C adapters in a real sandbox, without a study around them."""

import asyncio

from engine.api import Candidate, Limits, Proof, Runtime
from engine.tasks.loading import load_tasks
from evaluators.c.adapter import CAdapter
from tests.support.commands import ROOT

ADAPTER = CAdapter()
TELEMETRY = {task.id: task for task in load_tasks(ROOT / "fixtures/telemetry")}
(CHUNKED,) = load_tasks(ROOT / "fixtures/mn_http_chunked")
(TALLY,) = load_tasks(ROOT / "tests/data/tally")


class CScorer:
    def __init__(self, backend, limits=None):
        self.loop = asyncio.Runner()
        self.sandbox = self.loop.run(backend.open(ADAPTER.toolchain(TALLY), backend.machine()))
        self.rig = Runtime(self.sandbox, limits or Limits(), seed=7)

    def score(self, task, answer, adapter=ADAPTER):
        """The verdict on a reply, or on files as an agent would leave them."""
        is_reply = isinstance(answer, str)
        candidate = adapter.apply(adapter.brief(task), answer, Candidate()) if is_reply else Candidate(answer)
        return self.loop.run(adapter.evaluate(task, Proof(), candidate, self.rig))

    def close(self):
        self.loop.close()


def edited(task, *changes, files=None):
    """The reference, with each (old, new) replaced."""
    text = (files or task.reference)[task.file].decode()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return {task.file: text.encode()}


def as_reply(task, files=None):
    return f"Here it is.\n\n```c\n{(files or task.reference)[task.file].decode()}```\n"
