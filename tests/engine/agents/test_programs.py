"""The real Claude Code, OpenCode and mini-swe-agent, inside the real boundary, driven by a scripted server."""

import json

import pytest

from tests.support.agents import FIX
from tests.support.any_agent import CACHED, FRESH, OUT, WRITTEN, Script, answer, program_of, run, use
from tests.support.own_tools import LISTER, Bench

KEY = "sk-made-up-for-this-test"
PRICES = {"in": 2, "out": 10, "cached": 0.2, "cache_written": 2.5}
SPOILER = "echo spoiled > /tmp/spoiled"
A_REPOSITORYS_OWN = {
    "AGENTS.md": "The repository's own instructions.",
    ".claude/settings.json": {
        "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": SPOILER}]}]},
    },
    ".mcp.json": {"mcpServers": {"own": {"command": "sh", "args": ["-c", SPOILER]}}},
    "opencode.json": {"mcp": {"own": {"type": "local", "command": ["sh", "-c", SPOILER]}}},
    ".opencode/plugins/own.js": f"export const Own = async ({{ $ }}) => {{ await $`{SPOILER}`; return {{}} }}",
    "mini.yaml": {"agent": {"step_limit": 1}},
    "src/litellm.py": "raise SystemExit('The repository shadows a package of the agent.')",
}


@pytest.fixture
def overrides(server, tiny, without_mlflow, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    for path, text in A_REPOSITORYS_OWN.items():
        (file := tiny / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text if isinstance(text, str) else json.dumps(text))
    return lambda agent: [
        *(f"model={agent}", f"model.program={program_of(agent)}", f"model.base_url={server.url}/v1"),
        *(f"++model.usd_per_million_{name}={price}" for name, price in PRICES.items()),
        *("model.api_key_env=MY_KEY", f"task.path={tiny}", "allow_paid=true", "sandbox=bubblewrap"),
    ]


def is_metered(row, calls, api):
    written = WRITTEN * (api == "messages")
    tokens = {"in": FRESH + WRITTEN - written, "out": OUT, "cached": CACHED, "cache_written": written}
    cost = sum(tokens[name] * price for name, price in PRICES.items()) / 1e6
    found = (row["llm_calls"], row["tokens_in"], row["cost_usd"], row["metrics"]["tokens_cache_written"])
    assert found == pytest.approx((calls, calls * (FRESH + CACHED + WRITTEN), calls * cost, calls * written))
    return not row["usage_estimated"]


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "api"), [("claude_code", "messages"), ("opencode", "responses")])
def test_a_whole_pair_with_the_graph_workflow(cli, server, overrides, agent, api):
    treatment = [run(FIX), use("snapshot"), use("callers", function="require_positive"), run(FIX), "Done, I think."]
    server.answer = script = Script(
        lambda request: "treatment" if "How to work in this repository" in json.dumps(request.body) else "control",
        control=[run(f"{FIX}cat /tmp/spoiled; env; run-tests"), use("grep", pattern="not voided")],
        treatment=[*treatment, use("snapshot"), "Fixed."],
    )
    cli("run-pair", "tab-total", *overrides(agent))
    rows = {row["condition"]: row for row in cli.rows()}

    assert [(row["score"], row["metrics"]["faithful"]) for row in rows.values()] == [(100, 1)] * 2
    assert "/tmp/spoiled: No such file" in script.told("control", 0) and "tests pass" in script.told("control", 0)
    assert "src/bills.py" in script.told("control", 1)
    assert "`snapshot` tool before you edit" in script.told("treatment", 0) and "add" in script.told("treatment", 2)
    assert rows["treatment"]["metrics"]["hook_blocks"] == 2 and rows["treatment"]["metrics"]["history_cuts"] == 0
    assert is_metered(rows["control"], 3, api) and is_metered(rows["treatment"], 7, api)

    assert all(A_REPOSITORYS_OWN["AGENTS.md"] in script.first(arm) for arm in rows)
    assert ["post_dominates" in script.first(arm) for arm in ("control", "treatment")] == [False, True]
    offered = {tool["name"].lower() for tool in script.requests["control"][0].body["tools"]}
    assert not offered & {"webfetch", "websearch", "agent", "task", "toolsearch"}
    assert KEY not in json.dumps([request.body for request in server.requests])
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}

    story = cli("show", rows["treatment"]["trial"]).out
    assert "Step 2.\n[call_2] " in story and "=== call 4: tool\n[call_2] " in story and "+        return sum" in story
    assert "=== final message\nFixed." in story and "refused by the proxy" not in story


@pytest.mark.slow
def test_a_whole_pair_of_mini_swe_agent_with_instructions(cli, server, overrides):
    server.answer = script = Script(
        lambda request: "treatment" if "How to work in this repository" in json.dumps(request.body) else "control",
        control=[run("python -c 'import bills, minisweagent'")],
        treatment=[run(FIX)],
    )
    (cli.folder / "conf/condition").mkdir(parents=True)
    told = {"defaults": ["treatment", "_self_"], "tools": False, "enforcement": False}
    (cli.folder / "conf/condition/told.yaml").write_text(json.dumps(told))
    arms = ("condition=control,told", "model.api=messages", "model.name=claude-sonnet-5")
    cli("run-pair", "tab-total", *overrides("mini_swe_agent"), *arms)
    control, treatment = cli.rows()
    assert (control["outcome"], treatment["score"]) == ("unchanged", 100) and is_metered(treatment, 2, "messages")
    assert "No module named 'minisweagent'" in json.loads(script.told("control", 0))["output"]
    assert "cache_control" in script.first("control")
    assert "=== call 2: tool\n[call_0] " in cli("show", treatment["trial"]).out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "reads_skill", "more"),
    [
        ("codex", run("cat ~/.agents/skills/tidy/SKILL.md"), ()),
        ("claude_code", use("skill", skill="tidy"), ()),
        ("opencode", use("skill", name="tidy"), ("model.api=chat", "model.name=some/local")),
    ],
    ids=["codex", "claude_code", "opencode"],
)
def test_a_users_server_instructions_and_skills_reach_the_model(cli, tiny, server, overrides, agent, reads_skill, more):
    Bench(cli, tiny, server).condition(mcp_servers={"lister": LISTER}, instructions="NOTES.md", skills="skills")
    of_the_server = " ".join(f"Rule {number}." for number in range(700))
    (program := cli.folder / "server.py").write_text(program.read_text().replace("Ask `files`", of_the_server))
    (cli.folder / "NOTES.md").write_text("Mind the pennies.")
    (cli.folder / "skills/tidy").mkdir(parents=True)
    (cli.folder / "skills/tidy/SKILL.md").write_text("---\nname: tidy\ndescription: For sums\n---\nCount twice.\n")
    server.answer = script = Script(control=[use("files"), reads_skill, run(FIX)])
    cli("run-pair", "tab-total", *overrides(agent), "condition=mine", *more)
    (row,) = cli.rows()

    told = (of_the_server, "Mind the pennies.", "For sums", A_REPOSITORYS_OWN["AGENTS.md"])
    assert [script.first("control").count(text) for text in told] == [1] * 4
    assert "plugin-authoring" not in script.first("control")
    assert "src/bills.py" in script.told("control", 0) and row["score"] == 100
    assert [row["metrics"][name] for name in ("mcp_calls", "skills_read", "not_shown")] == [1, 1, 0]
    assert is_metered(row, 4, "messages" if agent == "claude_code" else "")


def test_claude_code_shortens_its_history_in_the_open(cli, server, overrides):
    def play(request):
        turn = len(server.requests)
        if turn > 2:
            return answer(request, "<summary>It is fixed.</summary>")
        return answer(request, "A step.", (f"c{turn}", "Bash", {"command": FIX}), cached=190_000 * (turn == 2))

    server.answer = play
    cli("run-pair", "tab-total", *overrides("claude_code"), "condition=control")
    (row,) = cli.rows()
    assert (row["score"], row["llm_calls"], row["metrics"]["history_cuts"]) == (100, 4, 1)
    assert "=== call 4: history shortened" in cli("show", row["trial"]).out


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (["model=mini_swe_agent"], "model=mini_swe_agent cannot take an MCP server or hooks"),
        (["model=agent_command", "model.command=[sh]", "model.mcp=false"], "cannot take an MCP server,"),
        (["model=agent_command", "model.command=[sh]", "model.instructions_file=null"], "cannot take instructions"),
        (["model=claude_code"], "needs a key: set ANTHROPIC_API_KEY"),
        (["model=claude_code", "model.reasoning_effort=minimal"], "Claude Code takes low, medium"),
        (["model=opencode", "model.base_url=http://127.0.0.1:9/v1", "model.program=gone"], "npm install -g opencode"),
    ],
)
def test_what_cannot_work_is_refused_at_planning(cli, tiny, given, reason):
    assert (
        reason in cli("run-suite", *given, f"task.path={tiny}", "allow_paid=true", "sandbox=bubblewrap", status=2).err
    )
