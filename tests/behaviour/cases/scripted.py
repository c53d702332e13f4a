"""A model and an adapter whose results are fixed, so that prompts depend on no client, reader or test run."""

from dataclasses import dataclass

import yaml

from engine.api import Candidate, Feedback, Proof, Reply, Toolchain, Verdict, WindowExceeded
from engine.models.base import Model
from tests.behaviour.cases.studies import ADAPTERS, config, target
from tests.behaviour.goldens import DATA

SCRIPT = yaml.safe_load((DATA / "script.yaml").read_text(encoding="utf-8"))

_graphs = {}


@dataclass(kw_only=True)
class ScriptedModel(Model):
    name: str = "scripted"
    refuses_over: int = 1_000_000
    """Characters in a prompt."""

    @property
    def provider(self):
        return "script"

    async def complete(self, request):
        if sum(len(message.content) for message in request.messages) > self.refuses_over:
            raise WindowExceeded("too long")
        replies = SCRIPT["replies"][request.task]
        text = replies.get(request.step, replies.get(request.step.partition("-")[0], "DONE"))
        finish = "length" if request.step == "cut" else "stop"
        return Reply(text, finish, sent={"max_tokens": request.max_tokens})


@dataclass(frozen=True)
class ScriptedAdapter:
    """It has the language's own brief and graph. A reply is the name of a candidate in the script."""

    language: str
    shapes_attempts, generator = (), ""

    def toolchain(self, task):
        return Toolchain()

    def brief(self, task):
        return ADAPTERS[self.language].brief(task)

    def graph(self, brief):
        key = tuple(brief.files.items())
        return _graphs.get(key) or _graphs.setdefault(key, ADAPTERS[self.language].graph(brief))

    def apply(self, brief, reply, base):
        code = f"# {reply}{f', after {base.code.splitlines()[0][2:]}' if base.code else ''}\nthe(code)"
        if reply == "broken":
            return Candidate(code=code, found=reply, syntax_error="it is not closed")
        return Candidate({brief.file: code.encode()}, code, reply) if reply in SCRIPT["feedback"] else Candidate()

    async def prove(self, task, rig):
        return Proof(hidden=("hidden",), visible=("a", "b", "c"), failing_at_start=("hidden",))

    async def feedback(self, task, proof, candidate, rig, *, leak):
        passed, output = SCRIPT["feedback"].get(candidate.found, (0, "Nothing ran."))
        return Feedback(passed, 3, output)

    async def evaluate(self, task, proof, candidate, rig):
        return Verdict(0.0, False, "failed", 0, 1)

    def audit(self, task, graph, evidence, prompts):
        return {}


def model(**settings):
    return config("model", scripted=target(ScriptedModel, **settings))


def protocol(language, **settings):
    evaluators = {language: target(ScriptedAdapter, language=language)}
    return config("protocol", scripted={"feedback": "visible", "max_calls": 40, "evaluators": evaluators, **settings})
