"""A chat model under an agent arm, in a real boundary and through the whole engine."""

import json
import pickle
import shutil
import threading

import pytest

from engine.agents.loop.agent import SKILLS
from engine.agents.loop.conversation import DROPPED
from engine.agents.loop.toolbox import UNCHANGED
from engine.execution.cluster.wire import pack_cells
from engine.planning.agent_checks import warnings_of
from engine.planning.cells import cells_of, settings_of
from engine.planning.plan import ReadyCell
from engine.planning.preparing import records_of
from engine.planning.sweep import Composer
from tests.support.loop import FIX, Player, results, shell
from tests.support.own_tools import LISTER, TOOLS
from tests.support.server import STALL, Raw, completion, error

SNAPSHOT = ("mcp__graph__snapshot", {})


@pytest.fixture
def loop(cli, tiny, server, without_mlflow):
    """Runs a script on tab-total, and gives the last row."""
    given = [*server.overrides, f"task.path={tiny}", "task.only=[tab-total]", "repetitions=1", "sandbox=bubblewrap"]

    def run(steps, *overrides, status=0):
        server.answer = steps if callable(steps) else Player(*steps)
        run.said = cli(*run.command, *overrides, status=status)
        return cli.rows()[-1]

    def artifact(row, name):
        study = cli.study()
        return study.artifact(study.latest[row["trial"]].record, name)

    run.command, run.artifact = ["-m", *given, "condition=control"], artifact
    return run


@pytest.mark.parametrize(
    "model",
    [("model=qwen",), ("model=anthropic", "model.key_required=false", "allow_paid=true"), (), ("loop.calls=text",)],
)
def test_model_reads_edits_and_tests_and_leaves_an_agents_transcript(loop, cli, server, model):
    look = [("list_files", {}), ("read_file", {"path": "src/bills.py", "end": 12}), ("search", {"pattern": "total"})]
    server.models["scripted"] = "d"
    row = loop([look, FIX, ("run_tests", {}), "Voided items are left out."], *model)
    assert (row["score"], row["llm_calls"], len(server.requests)) == (100, 4, 4)
    assert row["seeded"] == ("model=qwen" in model)
    counts = {name: row["metrics"][name] for name in ("tool_calls", "malformed_calls", "test_runs", "text_form")}
    assert counts == {"tool_calls": 5, "malformed_calls": 0, "test_runs": 1, "text_form": "loop.calls=text" in model}
    calls = json.loads(loop.artifact(row, "calls.json"))
    assert [[one["role"] for one in call["messages"]] for call in calls[:3]] == [
        ["system", "user"],
        ["tool"] * 3,
        ["tool"],
    ]
    assert [one["call_id"] for one in calls[1]["messages"]] == [one["id"] for one in calls[0]["reply"]["tool_calls"]]
    assert "run_tests" in calls[0]["offered"] and calls[0]["reply"]["sent"] and not calls[1]["reply"]["sent"]
    assert "1 of 1 tests pass" in json.dumps(server.requests[-1].body)
    assert loop.artifact(row, "final_message.txt") == "Voided items are left out."
    assert "test_total_hidden" not in json.dumps(server.requests[-1].body)


def test_treatment_has_the_graph_its_instructions_and_its_hooks_beside_a_chat_arm(loop, cli, server):
    script = Player(FIX, ("snapshot", {}), ("mcp__graph__callers", {"function": "total"}), FIX, "Done.", SNAPSHOT)
    loop(lambda seen: script(seen) if "tools" in seen.body else "No.", "condition=b0,control,treatment")
    rows = {row["condition"]: row for row in cli.rows()}
    assert {name: row["score"] for name, row in rows.items()} == {"b0": 0, "control": 100, "treatment": 100}
    assert {row["model"] for row in rows.values()} == {"openai_compatible[name=scripted]"}
    used = rows["treatment"]["metrics"]
    assert (used["hook_blocks"], used["snapshots"], used["faithful"]) == (2, 2, 1)
    assert rows["control"]["metrics"]["pair"] == used["pair"] and rows["control"]["metrics"]["malformed_calls"] == 2
    for request in (one for one in server.requests if "tools" in one.body):
        is_told = "How to work in this repository" in request.body["messages"][0]["content"]
        assert is_told == ("mcp__graph__callers" in json.dumps(request.body["tools"]))


@pytest.mark.slow
def test_killed_run_resumes_without_asking_again_though_its_commands_print_the_time(loop, cli, server):
    script, reached = Player(shell("date +%N; mktemp"), FIX, shell("pytest -q; ls -l --full-time")), threading.Event()
    server.answer = lambda request: (reached.set(), STALL)[1] if len(results(request)) == 3 else script(request)
    with cli.start(*loop.command) as process:
        reached.wait(120)
        process.kill()
    assert len(server.requests) == 4
    row = loop(script)
    assert (row["score"], row["llm_calls"], len(server.requests)) == (100, 4, 5)
    assert server.requests[4].body == server.requests[3].body
    assert loop(script, "loop.max_steps=60")["score"] == 100 and len(server.requests) == 5


def test_stored_result_is_not_told_of_files_that_turned_out_otherwise(loop, server):
    steps = [shell("date +'# %N' | tee -a src/bills.py"), error(400, "no")]
    assert loop(steps, status=1)["status"] == "error"
    row = loop(steps[:1])
    first, again = (results(request)[0].split("\n")[0] for request in server.requests[1:])
    assert first != again and again in loop.artifact(row, "patch.diff")


@pytest.mark.parametrize("answer", [error(400, "m does not support tools"), "I have no tools."])
def test_model_without_native_calls_gets_the_text_form_for_the_whole_study(loop, cli, server, answer):
    script = Player(FIX)
    loop(lambda seen: answer if "tools" in seen.body else script(seen), "repetitions=2", "model.concurrency=1")
    assert [(row["score"], row["metrics"]["text_form"], row["llm_calls"]) for row in cli.rows()] == [(100, 1, 2)] * 2
    assert sum("tools" in request.body for request in server.requests) == 1 + isinstance(answer, str)
    row = loop(lambda seen: answer, "loop.calls=native", status=1)
    assert row["status"] == "error" and "loop.calls=text" in row["error"]


def test_model_that_can_call_tools_and_answers_with_code_is_told_once(loop, server):
    row = loop(lambda seen: Player(("ready", {}))(seen) if "`ready`" in seen.prompt else "```python\npass\n```")
    assert (row["outcome"], row["llm_calls"], row["metrics"]["text_form"]) == ("unchanged", 2, 0)
    assert server.requests[-1].prompt == UNCHANGED


def test_malformed_calls_are_answered_and_counted_until_too_many_come_in_a_row(loop, server):
    cut = completion("", "length", tool_calls=[{"id": "x", "function": {"name": "shell", "arguments": "{}"}}])
    wrong = [("read_fil", {}), ("read_file", '{"path": '), ("read_file", {"file": "a"}), cut]
    row = loop([[wrong[0]] * 5, FIX, *wrong, error(500, "error parsing tool call: raw='{'")])
    assert (row["score"], row["outcome"], row["metrics"]["malformed_calls"]) == (100, "bad_tool_call", 10)
    told = json.dumps(server.requests[-1].body)
    assert all(
        words in told for words in ("did you mean 'read_file'", "cannot be read", "`path` is missing", "was cut")
    )


def test_steps_output_and_time_are_limited_and_the_model_is_told(loop, server):
    steps = [shell("seq 5000"), shell("echo begun; sleep 60"), FIX, shell("true")]
    row = loop(steps, "loop.max_steps=3", "loop.max_output=500", "loop.command_seconds=1")
    assert (row["score"], row["outcome"], row["llm_calls"], row["metrics"]["results_cut"]) == (100, "call_limit", 3, 1)
    long, late = results(server.requests[-1])
    assert len(long) < 550 and long.startswith("1\n2") and "characters left out" in long and "\n5000\n" in long
    assert late == "begun\n[Stopped after 1 seconds.]"
    assert "loop.max_steps=3" in row["model"]


@pytest.mark.slow
def test_history_that_no_longer_fits_loses_old_results_in_plain_sight_or_ends_the_run(loop, server):
    steps, small = [*[shell("seq 1000")] * 5, FIX], ("model.window=3500", "model.max_tokens=500")
    row = loop(steps, *small)
    told = results(server.requests[-1])
    assert row["score"] == 100 and told[0] == DROPPED and "1000" in told[-2]
    forgotten = sum(call["forgotten"] for call in json.loads(loop.artifact(row, "calls.json")))
    assert row["metrics"]["results_dropped"] == told.count(DROPPED) == forgotten
    assert row["metrics"]["history_cuts"] > 0

    def refusing(seen):
        is_long = sum(map(len, results(seen))) > 5000
        return error(400, "the prompt is too long: 40000 tokens > 32768") if is_long else Player(*steps)(seen)

    assert loop(refusing, "loop.max_output=3000")["score"] == 100
    row = loop(refusing, "loop.max_output=3000", "loop.when_full=stop")
    assert (row["outcome"], row["metrics"]["results_dropped"]) == ("window_exceeded", 0)


def test_window_too_small_to_begin_in_and_a_servers_fault_are_errors(loop):
    row = loop([FIX], "model.window=300", "model.max_tokens=100", status=1)
    assert row["status"] == "error" and "model.window=300" in row["error"]
    row = loop([FIX, Raw("down", 503)], "model.retries=0", status=1)
    assert (row["status"], row["llm_calls"]) == ("error", 1)


def test_budget_holds(loop, server):
    row = loop([shell("true")] * 40, "model.usd_per_million_in=100", "allow_paid=true", "budget_usd=0.5", status=1)
    assert row["outcome"] == "budget" and 0 < row["cost_usd"] <= 0.5


def test_model_that_kills_its_tools_is_scored_on_what_it_left(loop):
    assert loop([FIX, shell("kill -9 $PPID")])["score"] == 100


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["model=smol", "loop.calls=native"], "has no native tool calls"),
        (["model=qwen", "loop.calls=txet"], "did you mean 'text'"),
        (["model=qwen", "loop.max_steps=0"], "loop.max_steps"),
        (["model=replay", "model.path=replies.jsonl"], "use a chat model"),
    ],
)
def test_what_cannot_run_is_refused_at_planning(cli, overrides, words):
    assert words in cli("plan", "condition=control", *overrides, status=2).err


@pytest.mark.slow
def test_users_server_instructions_and_skills_reach_the_model_and_a_death_is_an_error(loop, cli, server):
    shutil.copytree(TOOLS, cli.folder, dirs_exist_ok=True)
    (cli.folder / "NOTES.md").write_text("Mind the pennies.")
    (skill := cli.folder / "skills/sums").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: sums\ndescription: For adding up.\n---\nAdd from the left.\n")
    servers = {"lister": LISTER | {"env": {"API_TOKEN": "a made-up secret", "PAGED": "1"}}}
    mine = {"defaults": ["with_tools", "_self_"], "mcp_servers": servers, "instructions": "NOTES.md"}
    (cli.folder / "conf/condition").mkdir(parents=True, exist_ok=True)
    (cli.folder / "conf/condition/mine.yaml").write_text(json.dumps(mine | {"skills": "skills"}))
    calls = [
        ("mcp__lister__files", {}),
        ("fail", {}),
        ("probe", {}),
        ("read_file", {"path": f"{SKILLS}/sums/SKILL.md"}),
    ]
    row = loop([calls, FIX], "condition=mine")
    counts = [row["metrics"][name] for name in ("mcp_calls", "mcp_errors", "not_shown", "skills_read")]
    assert (row["score"], counts) == (100, [3, 1, 0, 1])
    system, (listed, failed, *_) = server.requests[0].body["messages"][0]["content"], results(server.requests[-1])
    assert all(text in system for text in ("Ask `files` before", "Mind the pennies.", "SKILL.md): For adding up."))
    assert "src/bills.py" in listed and failed == "Error: no"
    assert "a made-up secret" not in (cli.study().folder / "replies.jsonl").read_text()
    row = loop([("crash", {})], "condition=mine", "seed=1", status=1)
    assert row["status"] == "error" and "lister died" in row["error"] and "out of cheese" in row["error"]
    hangs = ("condition.mcp_servers.lister.env.API_TOKEN=''", "+condition.mcp_servers.lister.env.TOOLS='hang files x'")
    row = loop([("hang", {})], "condition=mine", *hangs, "loop.command_seconds=1", status=1)
    assert "lister did not answer hang in 1 seconds" in row["error"]


def test_a_servers_failure_is_not_told_again_to_the_run_that_replaces_it(loop, server, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("extractors.mcp.server.GraphServer._look", full)
        assert loop([SNAPSHOT], "condition=treatment", status=1)["status"] == "error"
    row = loop([SNAPSHOT], "condition=treatment")
    assert row["status"] == "scored" and "No space" not in loop.artifact(row, "calls.json")


def test_loop_and_chat_arms_share_one_model_on_a_node_and_a_small_window_is_named(cli):
    composed = Composer().sweep(["model=qwen", "condition=b0,treatment", "loop.max_steps=7"])
    cells = cells_of(composed)
    assert "model.window=16384" in next(warnings_of(cells))
    records = records_of(cells, settings_of(composed), {})
    ready = [ReadyCell(cell, (), record) for cell, record in zip(cells, records, strict=True)]
    chat, agent = (one.cell for one in pickle.loads(pack_cells(ready)))
    assert chat.model is agent.model is agent.loop.chat and agent.loop.max_calls == 7 and not chat.agent
