"""Agents that are shell scripts, on the two-task set."""

import asyncio
import json
from functools import cache
from types import SimpleNamespace

import pytest

from engine.agents.boundary import Boundary
from engine.agents.command import AgentCommand
from engine.agents.session import Session, TrialContext
from engine.api import Equipment, InfrastructureError, Toolchain
from engine.execution.budget import Budget
from engine.execution.gateway import Gateway
from engine.sandboxes.machine import Machine
from engine.store.transcripts import Transcript
from engine.store.writer import writing
from engine.tasks.loading import load_tasks
from evaluators.python.workspace import brief_of
from tests.support.commands import ROOT


@cache
def brief_and_boundary():
    (task,) = load_tasks(ROOT / "tests/data/tiny", ("tab-total",))
    return brief_of(task), Boundary(Toolchain(), 16)


@pytest.fixture
def session(cli):
    """One run of a command on tab-total, in a real boundary and through a real gateway, with no study around it."""

    async def run(*command, equipment=Equipment(), **settings):  # noqa: B008
        model, log, machine = AgentCommand(name="agent", command=command, **settings), Transcript(), Machine(1)
        with writing(cli.folder, "default") as writer:
            gateway = Gateway([model.model], writer, Budget(None, 0), machine)
            context = TrialContext(model, *brief_and_boundary(), machine, gateway, None)
            try:
                made, error = await Session(context, "", equipment, log).run(), ""
            except InfrastructureError as fault:
                made, error = None, str(fault)
        return SimpleNamespace(
            made=made, error=error, log=log, said=log.files["stdout.txt"], spent=gateway.budget.spent
        )

    return lambda *command, **settings: asyncio.run(run(*command, **settings))


@pytest.fixture
def agent(cli, tiny, without_mlflow):
    """Runs a script as `agent_command` on one task, and gives the rows by condition."""

    def run(script, *overrides, status=0, name="agent.sh"):
        (cli.folder / name).write_text(script)
        command = f"model.command=[{'python' if name.endswith('.py') else 'sh'},{name}]"
        given = ["model=agent_command", command, f"task.path={tiny}", "sandbox=bubblewrap"]
        run.said = cli("run-pair", "tab-total", *given, *overrides, status=status)
        return {row["condition"]: row for row in cli.rows()} if "trial(s)" in run.said.err else {}

    def artifact(row, name):
        study = cli.study()
        return study.artifact(study.latest[row["trial"]].record, name)

    run.artifact = artifact
    run.notes = lambda row: json.loads(artifact(row, "attempt.json"))["evidence"]["notes"]
    return run
