"""The real CodeGraph and graphify, and a user's own tool, under the real Claude Code and the tool loop."""

import json
import os
import re
from pathlib import Path

import pytest

from engine.agents.history import messages_of
from engine.agents.offers import offered
from tests.support.agents import FIX
from tests.support.any_agent import answer, program_of
from tests.support.loop import Player
from tests.support.own_tools import LISTER, Bench, program

QUESTIONS = {
    "codegraph_explore": {"query": "Tab total"},
    "query_graph": {"question": "Tab total"},
    "files": {},
    "snapshot": {},
}
LOOK = "ls -A; command -v codegraph || command -v graphify"
SKILL = "---\nname: pennies\ndescription: How money is counted here.\n---\nCount whole cents, and never round them.\n"


def model(request):
    """Asks the arm's tool if it has one, reads the skill if it is told of one, looks around, and solves the task."""
    names, is_loop = offered(request.body), request.path == "/api/chat"
    asks = [(name, given) for tool, given in QUESTIONS.items() for name in names if name.endswith(f"_{tool}")]
    asks = [(name, {}) for name in names if name == "snapshot"] or [one for one in asks if one[0] != "list_files"]
    shell = "shell" if is_loop else "Bash"
    reads = ["cat ~/skills/pennies/SKILL.md ~/.claude/skills/pennies/SKILL.md"] * (
        "pennies" in json.dumps(request.body)
    )
    steps = [*asks[:1], (shell, {"command": "; ".join([*reads, LOOK, FIX])}), *asks[:1]]
    if is_loop:
        return Player(*steps)(request)
    turn = sum(one.role == "tool" for one in messages_of(request.body))
    return answer(request, "Going on.", (f"call_{turn}", *steps[turn]) if steps[turn:] else None)


@pytest.mark.slow
def test_several_tools_against_one_control_on_two_agents(cli, tiny, server, without_mlflow, monkeypatch):
    folders = [str(Path(program(name)).parent) for name in ("codegraph", "graphify")]
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], *folders]))
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    bench, server.answer = Bench(cli, tiny, server), model
    (skill := cli.folder / "skills/pennies/SKILL.md").parent.mkdir(parents=True)
    skill.write_text(SKILL)
    bench.condition("my_tool", mcp_servers={"lister": LISTER}, skills="skills")
    claude = {
        "defaults": ["claude_code", "_self_"],
        "program": program_of("claude_code"),
        "base_url": f"{server.url}/v1",
    }
    (cli.folder / "conf/model").mkdir()
    (cli.folder / "conf/model/claude.yaml").write_text(json.dumps(claude))
    arms = "condition=control,treatment,codegraph,graphify,my_tool"
    rest = ("task.only=[tab-total]", "repetitions=1", "allow_paid=true", "sandbox=bubblewrap")
    said = cli("-m", "model=claude,qwen", f"task.path={tiny}", arms, *rest).out

    rows = cli.rows()
    assert len(rows) == 10 and len({*re.findall(r"\S+: \w+ vs control", said)}) == 8
    for row in rows:
        calls, arm, counts = json.loads(bench.artifact(row, "calls.json")), row["condition"], row["metrics"]
        told = [one["content"] for call in calls for one in call["messages"] if one["role"] == "tool"]
        assert row["solved"] and not counts.get("not_shown") and not counts["mcp_errors"], (row["model"], arm)
        assert bench.artifact(row, "patch.diff").count("+++") == 1
        assert counts["mcp_calls"] == 2 * (arm != "control") and counts.get("skills_read", 0) == (arm == "my_tool")
        look = told[arm != "control"]
        assert (".codegraph" in look, "graphify" in look, "/bin/" in look) == (
            arm == "codegraph",
            arm == "graphify",
            False,
        )
        if arm in ("codegraph", "graphify"):
            assert "bills.py" in told[0] and "test_total_hidden" not in told[0] and counts["setup_seconds"] > 0
