"""The real Codex binary, inside the real boundary, driven by a scripted server on loopback."""

import json
import re

import pytest

from engine.agents.codex import Codex
from extractors.c import ToolError
from extractors.c.joern.tools import jar_folder, locate
from tests.support.agents import FIX, Play, codex_program, graph, say, shell, write
from tests.support.commands import ROOT
from tests.support.server import Raw

TASK = ROOT / "fixtures/telemetry/tasks/task1"
KEY = "sk-made-up-for-this-test"


@pytest.fixture
def codex(server, without_mlflow):
    return [
        f"model.program={codex_program()}",
        f"model.base_url={server.url}/v1",
        "allow_paid=true",
        "sandbox=bubblewrap",
    ]


def report_text(cli, study="default"):
    cli("report", f"study={study}", "--out", "report")
    return (cli.folder / "report/report.md").read_text()


@pytest.mark.slow
def test_a_whole_pair_on_c(cli, server, codex, monkeypatch, tmp_path):
    settings = tmp_path / "codex-home"
    settings.mkdir()
    (settings / "AGENTS.md").write_text("The user's own instructions.")
    monkeypatch.setenv("CODEX_HOME", str(settings))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    solve = write("src/ingest.c", (TASK / "reference/src/ingest.c").read_text())
    places = (ROOT / "engine", TASK / "reference", TASK / "hidden", cli.folder / "mlruns", settings, jar_folder())
    names = "-name invariants.yaml -o -name generate.py -o -name ledger.jsonl -o -name 'joern*' -o -name graph-mcp"
    control = [
        shell(f"ls -d {' '.join(map(str, places))} AGENTS.md .codex"),
        shell(
            f"find / /home /opt /tmp /workspace -xdev \\( {names} \\) -not -path '/usr/lib/*' 2>/dev/null; echo none"
        ),
        shell("command -v joern joern-parse graphlift graph-mcp; python -m engine mcp .; env"),
        graph("list_functions"),
        solve,
        shell("run-tests && make test"),
    ]
    treatment = [
        solve,
        graph("snapshot"),
        graph("callers", function="validate_record"),
        solve,
        graph("compare_snapshots"),
        say("Done, I think."),
        graph("snapshot"),
        say("Flattened."),
    ]
    server.answer = play = Play(control=control, treatment=treatment)
    cli("run-pair", "task1", "--order-seed", 3, *codex)
    rows = {row["condition"]: row for row in cli.rows()}

    assert play.result("control", 0).count("No such file") == len(places) + 2
    assert play.result("control", 1).endswith("Output:\nnone\n")
    assert re.search(r"Output:\n\S+: No module named engine", play.result("control", 2))
    assert "unsupported call" in play.result("control", 3)
    assert re.search(r"(\d+) of \1 tests pass.*All tests pass", play.result("control", 5), re.DOTALL)

    assert "blocked by PreToolUse hook" in play.result("treatment", 0)
    assert re.search(r"src/ingest.c:\d+: in ingest_record: .*validate_record", play.result("treatment", 2))
    assert "drain_held added" in play.result("treatment", 4)
    assert "no snapshot of the source as it is now" in json.dumps(play.requests["treatment"][6].body["input"][-1])

    first = {arm: requests[0].body for arm, requests in play.requests.items()}
    assert first["control"]["input"][-1]["content"] == first["treatment"]["input"][-1]["content"]
    assert [(body["model"], body["reasoning"]["effort"]) for body in first.values()] == [("gpt-5.5", "high")] * 2
    assert ["post_dominates" in json.dumps(body["tools"]) for body in first.values()] == [False, True]
    everything = json.dumps([request.body for request in server.requests])
    assert "user's own instructions" not in everything and KEY not in everything
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}

    assert [(row["score"], row["solved"]) for row in rows.values()] == [(100, True)] * 2
    assert (rows["treatment"]["metrics"]["hook_blocks"], rows["treatment"]["tokens_in"]) == (2, 8000)
    study = cli.study()
    (pair,) = (entry.body for entry in study.others if entry.kind == "pair")
    assert {row["metrics"]["evaluator_seed"] for row in rows.values()} == {pair["evaluator_seed"]}
    record = study.latest[rows["treatment"]["trial"]].record
    assert '"mcp_tool_call"' in study.artifact(record, "events.jsonl")
    assert study.artifact(record, "final_message.txt") == "Flattened."
    assert "hook PreToolUse blocked" in cli("show", record.trial).out
    assert "served by the same graph back end, builtin" in report_text(cli)


@pytest.mark.slow
def test_graphflow_is_served_by_joern_and_a_lapse_costs_only_fidelity(cli, server, codex):
    try:
        locate()
    except ToolError as error:
        pytest.skip(str(error))
    assert "2 cell(s), 10 trial(s)" in cli("plan", "experiment=graphflow", *codex).out
    solve = write("src/ingest.c", (TASK / "reference/src/ingest.c").read_text())
    ask = graph("dominates", function="ingest_record", a="entry", b="validate_record")
    server.answer = play = Play(control=[solve], treatment=[graph("snapshot"), ask, solve])
    cli("-m", "experiment=graphflow", "task.only=[task1]", *codex)
    control, treatment = cli.rows("study=graphflow")
    assert "Yes: every path" in play.result("treatment", 1)
    assert (control["score"], treatment["score"], treatment["solved"]) == (100, 95, True)
    assert treatment["metrics"]["score_without_fidelity"] == control["metrics"]["score_without_fidelity"] == 95
    assert treatment["metrics"]["hook_blocks"] == 3
    report = report_text(cli, "graphflow")
    assert re.search(r"-5\.0 points \(.*\) with fidelity, and \+0\.0 points \(.*\) without it", report)
    assert "same graph back end" not in report and "lacks the evidence of its snapshots in 1 of 1" in report


@pytest.mark.slow
def test_hooks_hold_for_a_model_that_calls_its_tools_from_code(cli, tiny, server, codex):
    def run(tool, argument):
        return {
            "type": "custom_tool_call",
            "name": "exec",
            "input": f"text(await tools.{tool}({json.dumps(argument)}))",
        }

    edit, snapshot = run("exec_command", {"cmd": FIX}), run("mcp__graph__snapshot", {})
    server.answer = play = Play(treatment=[edit, snapshot, edit, snapshot])
    cli("run-pair", "tab-total", f"task.path={tiny}", "condition=treatment", "model.name=gpt-6.2-sol", *codex)
    assert "blocked by PreToolUse hook" in play.result("treatment", 0)
    assert [(row["score"], row["metrics"]["faithful"]) for row in cli.rows()] == [(100, 1)]


@pytest.mark.slow
def test_a_codex_that_skips_its_hooks_or_loses_its_model_is_an_error(cli, tiny, server, codex, monkeypatch):
    monkeypatch.setattr("engine.agents.codex._FLAGS", ("--json", "--skip-git-repo-check"))
    server.answer = Play(control=[shell(FIX), Raw({"error": "no such parameter"}, 400)], treatment=[shell(FIX)])
    cli("run-pair", "tab-total", f"task.path={tiny}", *codex, status=1)
    control, treatment = cli.rows()
    assert "no such parameter" in control["error"] and "never called its hooks" in treatment["error"]


def test_a_codex_that_cannot_start_is_an_error(cli, tiny, server, codex, monkeypatch):
    config = Codex._config
    monkeypatch.setattr(Codex, "_config", lambda self: config(self) | {"setting_of_another_version": 1})
    cli("run-pair", "tab-total", f"task.path={tiny}", "condition=control", *codex, status=1)
    assert "setting_of_another_version" in cli.rows()[0]["error"] and not server.requests
