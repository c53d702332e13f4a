"""`with_tools`, from a user's own folder: a small real server, a small real agent, and a scripted model."""

import json
import shutil

import pytest

from engine.api import estimate_tokens
from tests.support.agents import FIX
from tests.support.own_tools import LISTER, TOOLS, Bench

SECRET = 'made-up "secret" of this test'


@pytest.fixture
def bench(cli, tiny, server, without_mlflow):
    return Bench(cli, tiny, server)


@pytest.mark.slow
def test_server_is_set_up_once_on_what_the_agent_may_see_and_each_call_is_counted(bench, cli):
    bench.condition(mcp_servers={"lister": LISTER})
    bench.script = ["lister files", "lister fail", "lister probe", f"sh {FIX.strip()}", "sh cat tests/test_bills.py"]
    rows = bench.run("repetitions=2", "task.only=null")

    listings = {(row["task"], bench.results(row)[0]) for row in rows["mine"]}
    assert len(listings) == len({text for _, text in listings}) == 2
    for row in rows["mine"]:
        listed, _, probed, _, test_file = bench.results(row)
        assert "src/bills.py" in listed and "hidden" not in listed and "AGENTS.md" not in listed
        now, when_indexed = json.loads(probed)["stale"]
        assert str(now) == when_indexed and "Changed by the set-up" not in test_file
        assert "/workspace" not in json.loads(probed)["environment"].get("PYTHONPATH", "")
        assert "index" not in bench.artifact(row, "patch.diff") and "tests/" not in bench.artifact(row, "patch.diff")
        assert "Ask `files` before you read any." in bench.artifact(row, "calls.json")
        counts = row["metrics"]
        assert [counts[name] for name in ("mcp_calls", "mcp_errors", "not_shown")] == [3, 1, 0]
        assert [counts[f"mcp_calls.lister.{tool}"] for tool in ("files", "crash")] == [1, 0]
        assert counts["mcp_tokens.lister.files"] == estimate_tokens(listed)
    times = {(row["task"], row["metrics"]["setup_seconds"]) for row in rows["mine"]}
    assert len(times) == 2 and min(seconds for _, seconds in times) >= 0.05
    assert {(row["metrics"]["mcp_calls"], bench.results(row)[0]) for row in rows["control"]} == {(0, "no such server")}
    prompts = [{bench.artifact(row, "prompt.txt") for row in some} for some in rows.values()]
    assert prompts[0] == prompts[1]

    cli("report", "--out", "report")
    report = (cli.folder / "report/report.md").read_text()
    assert "called a tool in 4 of 4 trials (100%), with 3.0 calls a trial. Its set-up took" in report
    assert "the effect of offering" in report and "| lister.crash | [0 of 4 trials (0%)]" in report


@pytest.mark.slow
def test_other_arms_find_nothing_of_the_tool_and_all_arms_run_as_one_group(bench, cli):
    shutil.copy(TOOLS / "server.py", "other.py")
    (cli.folder / "NOTES.md").write_text("Mind the pennies.")
    bench.condition(mcp_servers={"lister": LISTER}, instructions="NOTES.md")
    bench.condition("other", mcp_servers={"other": {"command": "python other.py"}})
    bench.script = [f"sh ls -d {cli.folder}/* index ~/made ~/.local/bin/*-mcp; cat AGENTS.md"]
    rows = bench.run(conditions="control,mine,other")
    seen = {name: bench.results(row)[0] for name, (row,) in rows.items()}
    found = {name: [line for line in text.splitlines() if "No such file" not in line] for name, text in seen.items()}
    assert found["control"] == []
    assert {f"{cli.folder}/server.py", "index", "Mind the pennies."} < {*found["mine"]}
    assert "other.py" not in seen["mine"] and "other-mcp" not in seen["mine"]
    assert f"{cli.folder}/other.py" in found["other"] and "lister" not in seen["other"]
    assert sorted(row["metrics"]["position_in_pair"] for (row,) in rows.values()) == [1, 2, 3]
    said = cli("doctor", *bench.overrides, "condition=control,mine,other").out
    assert "control cannot reach lister, other; mine cannot reach other; other cannot reach lister" in said
    assert "lister offers 4 tools (files, probe, crash, fail) and 32 characters of instructions" in said


@pytest.mark.slow
def test_edit_to_the_code_or_the_instructions_outdates_results_and_a_new_key_does_not(bench, cli, monkeypatch):
    (cli.folder / "server.py").write_text(f"import helper\n{(TOOLS / 'server.py').read_text()}")
    (cli.folder / "helper.py").write_text("")
    (cli.folder / "NOTES.md").write_text("One.\nTwo.\n")
    monkeypatch.setenv("MY_TOKEN", SECRET)
    lister = {"command": "python server.py", "env": {"API_TOKEN": "${oc.env:MY_TOKEN}"}}
    bench.condition(mcp_servers={"lister": lister}, instructions="NOTES.md")
    bench.run(conditions="mine")
    monkeypatch.setenv("MY_TOKEN", "another made-up secret")
    bench.run(conditions="mine")
    assert "0 to run" in bench.said.err
    for file, part in (("helper.py", "condition servers"), ("NOTES.md", "condition instructions")):
        (cli.folder / file).write_text("# Edited.")
        bench.run(conditions="mine")
        assert "1 to run" in bench.said.err and part in bench.said.err


def test_edit_during_a_run_is_an_error(bench, cli, server):
    bench.condition(mcp_servers={"lister": {"command": "python server.py"}})
    server.answer = lambda request: str((cli.folder / "server.py").write_text("# Edited."))
    (row,) = bench.run(conditions="mine", status=1)["mine"]
    assert "not as they were when the run was planned" in row["error"]


def test_secret_reaches_the_server_and_nothing_that_is_kept(bench, cli):
    bench.condition(mcp_servers={"lister": LISTER | {"env": {"DEPTH": 1, "PLACE": "postgres://me:word@db/x"}}})
    given = [f"+condition.mcp_servers.lister.env.API_TOKEN='{SECRET}'", "condition.mcp_servers.lister.env.DEPTH=2"]
    bench.script = ["lister probe", "lister crash"]
    cli("register", *bench.overrides, "condition=mine", *given)
    (row,) = bench.run(*given, conditions="mine", status=1)[
        "mine[mcp_servers.lister.env.API_TOKEN=(hidden),mcp_servers.lister.env.DEPTH=2]"
    ]
    assert row["error"].endswith("lister died with status 1: out of cheese, with (hidden)")
    assert "made-up" in json.dumps(bench.server.requests[-1].body)
    kept = [file for folder in ("mlruns", "preregistrations") for file in (cli.folder / folder).rglob("*")]
    assert not [file for file in kept if file.is_file() and b"of this test" in file.read_bytes()]
    assert "me:word" not in bench.artifact(row, "config.yaml")


def test_tool_that_the_model_was_never_offered_is_an_error(bench):
    bench.condition(mcp_servers={"lister": {"command": "python server.py", "env": {"PAGED": 1}}})
    (row,) = bench.run(conditions="mine", status=1)["mine"]
    assert row["error"].endswith("never offered crash, fail of the MCP server lister")


def test_instructions_that_never_reached_the_model_are_told_in_the_results(bench, cli):
    (cli.folder / "NOTES.md").write_text("Mind the pennies.")
    bench.condition(instructions="NOTES.md")
    (row,) = bench.run("model.command=[python,agent.py,--hide]", conditions="mine")["mine"]
    assert row["metrics"]["not_shown"] == 1 and "never reached the model" in " ".join(bench.said.out.split())


@pytest.mark.parametrize(
    ("lister", "message"),
    [
        ({"command": ["python", "-c", "import absent"]}, "No module named 'absent'"),
        ({"command": "python server.py", "env": {"TOOLS": ""}}, "lister starts, but offers no tool"),
        (LISTER | {"setup": "echo no disk; exit 3"}, "the set-up of the MCP server lister failed: no disk"),
        (LISTER | {"setup": "sleep 60", "setup_seconds": 0.2}, "did not end in 0.2 seconds"),
        ({"command": "absent-program", "install": "pip install it"}, "To install it: pip install it"),
        (LISTER | {"mounts": ["."]}, "that would show the task set"),
        (LISTER | {"mounts": ["absent"]}, "absent does not exist"),
        (LISTER | {"writes": ["tests/"]}, "tab-total holds tests/"),
        (LISTER | {"mount": "x"}, "mount"),
    ],
)  # fmt: skip
def test_server_that_cannot_serve_stops_the_study_before_any_call(bench, server, lister, message):
    bench.condition(mcp_servers={"lister": lister})
    said = bench.cli("-m", *bench.overrides, "condition=control,mine", status=None)
    assert said.status and message in said.err and not server.requests


def test_each_part_can_be_given_alone(bench, cli):
    (cli.folder / "NOTES.md").write_text("Mind the pennies.")
    bench.condition(mcp_servers={"lister": LISTER}, instructions="NOTES.md")
    bench.script = ["lister fail", "sh cat AGENTS.md"]
    rows = bench.run("condition.give=[],[mcp_servers],[instructions]", conditions="mine")
    seen = {name: bench.results(row) for name, (row,) in rows.items()}
    assert {name: (tool == "no", "pennies" in told) for name, (tool, told) in seen.items()} == {
        "mine[give=[]]": (False, False),
        'mine[give=["mcp_servers"]]': (True, False),
        'mine[give=["instructions"]]': (False, True),
    }


@pytest.mark.slow
def test_server_that_stops_answering_is_an_error_and_no_timeout_of_the_arm(bench):
    bench.condition(mcp_servers={"lister": LISTER | {"env": {"TOOLS": "hang"}}})
    bench.script = ["lister hang"]
    (row,) = bench.run("model.timeout_seconds=6", conditions="mine", status=1)["mine"]
    assert row["status"] == "error" and "lister was called, and gave no answer" in row["error"]
