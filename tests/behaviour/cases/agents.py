"""What an agent finds in its boundary, and what the graph tools answer it."""

import re
import shutil
from pathlib import Path

from tests.behaviour.cases import scripted
from tests.behaviour.cases.studies import config, run
from tests.behaviour.goldens import DATA, Case, as_lines
from tests.support.server import Raw, ScriptedServer

SHIPPED = ("control", "treatment")
VARIANTS = {
    "told": {"tools": False, "enforcement": False},
    "enforced": {"tools": False},
}

_COUNTS = ("test_runs", "graph_calls", "snapshots", "hook_calls", "hook_blocks", "faithful")
_COMMAND = (
    "model=agent_command",
    "model.command=[./agent.py,--curious,'{model}','{model_url}','{reasoning_effort}','{mcp_config}']",
    "+model.environment.HOOK='{hook}'",
    "+model.hook_files.hooks='{hook}'",
)
_CODEX = ("model=codex", "model.program=./agent.py", "allow_paid=true")


def agents():
    Path(shutil.copy(DATA / "agent.py", ".")).chmod(0o755)
    config("condition", **{name: {"defaults": ["treatment", "_self_"], **one} for name, one in VARIANTS.items()})
    yield from _runs("agent_command", "python", "total", _COMMAND, SHIPPED)
    yield from _runs("agent_command", "c", "one-exit", _COMMAND, SHIPPED)
    yield from _runs("codex", "python", "split", _CODEX, (*SHIPPED, *VARIANTS))


def _runs(agent, language, task, overrides, conditions):
    with ScriptedServer() as server:
        response = Raw({"output": [], "usage": {"input_tokens": 1, "output_tokens": 1}})
        server.answer = lambda request: "Yes." if "chat" in request.path else response
        model = (*overrides, "model.name=served", f"model.base_url={server.url}/v1")
        arms = f"condition={','.join(conditions)}"
        trials = run(language, *model, arms, f"task.only=[{task}]", scripted.protocol(language), "sandbox=local")
    for trial in trials:
        turn = int(trial.row["metrics"]["position_in_pair"]) - 1
        chat, last = server.requests[2 * turn : 2 * turn + 2]
        seen, answers = last.body.pop("seen"), last.body.pop("answers")
        seen["$PYTHONPATH"] = re.sub(r":(?!/workspace)[^:]*", "", seen["$PYTHONPATH"])
        seen |= {f"sent to {request.path}": request.body for request in (chat, last)}
        seen["taken"] = sorted(trial.read("attempt")["candidate"]["files"])
        seen["counts"] = {name: trial.row["metrics"][name] for name in _COUNTS}
        name = f"{agent} under {trial.row['condition']} on {task}"
        yield Case(f"set-up of {name}", as_lines(seen), "agent set-up", ("task brief",))
        if answers:
            yield Case(f"tools of {name}", as_lines(answers), "graph tools", ("task brief", "agent set-up"))
