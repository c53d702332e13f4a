"""Arms that read a graph, on a task in Go."""

import asyncio
import json

import pytest
import yaml

from engine.planning.cells import cells_of
from engine.planning.identity import parts_of
from engine.planning.sweep import Composer
from engine.studies.querying import Asking
from engine.studies.retrieving import Retrieval, _first_prompt
from extractors.scip.tasks import ForTasks
from tests.support import indexers
from tests.support.languages import GO, JS_TAX, javascript, write_set

TILL = "package shop\n\n// Till knows the tax.\ntype Till struct{ Open bool }\n"
TILL += "\nfunc (t Till) Ring() int { return Total(1) }\n"


@pytest.fixture
def tasks(tmp_path):
    return f"task.path={write_set(tmp_path / 'set', 'go', GO | {'start': GO['start'] | {'till.go': TILL}})}"


def test_retrieval_shows_each_arm_the_graph_of_the_start_state(tasks, monkeypatch):
    indexers.require_indexers()
    prompts = {}

    async def kept(label, *others):
        prompts[label] = await _first_prompt(label, *others)
        return prompts[label]

    monkeypatch.setattr("engine.studies.retrieving._first_prompt", kept)
    overrides = [tasks, "sandbox=bubblewrap", "condition=bm25,source,kg,kg_nl,kg_source,ma_kg"]
    shown = asyncio.run(Retrieval.of(Composer().sweep(overrides, complete=False), [3000], Asking()).measure())
    assert [one.recall["changed_functions_seen"] for one in shown] == [1] * 6
    assert (
        '{"id":"Till.Ring","type":"method","in":"till.go","signature":"() int","calls":["cart.go.Total"]'
        in prompts["kg"]
    )
    assert "`Till` is a struct. It is found in till.go." in prompts["kg_nl"]
    assert not any("TestOne" in prompt for prompt in prompts.values())


def test_without_the_indexer_graph_arms_are_refused_and_their_controls_run(cli, tasks, monkeypatch):
    monkeypatch.setenv("GRAPHLIFT_INDEXERS", str(cli.folder / "none"))
    assert "source" in cli("retrieval", tasks, "sandbox=bubblewrap", "condition=bm25,source").out
    refused = cli("retrieval", tasks, "sandbox=bubblewrap", "condition=kg", status=None)
    assert refused.status
    assert "python -m extractors.languages install go" in refused.err


def test_an_indexers_version_counts_for_the_arms_that_it_serves(tasks, monkeypatch):
    cells = cells_of(Composer().sweep([tasks, "model=mistral", "condition=bm25,control,kg_source,treatment"]))

    def parts(version):
        monkeypatch.setattr(ForTasks, "version", lambda _: version)
        return [parts_of(cell, {}, {}) for cell in cells]

    assert [old != new for old, new in zip(parts("1"), parts("2"), strict=True)] == [False, False, True, True]


AGENT = """
import json, subprocess
server = subprocess.Popen(%r, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
    return "id" in message and json.loads(server.stdout.readline())["result"]
def ask(tool):
    return send(id=2, method="tools/call", params={"name": tool, "arguments": {}})["content"][0]["text"]
hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
send(id=1, method="initialize", params=hello)
send(method="notifications/initialized")
ask("snapshot")
old = open("cart.js").read()
open("cart.js", "w").write(old.replace("\\n  \\n", "\\n  sum = taxed(sum)\\n") + %r)
if "cart.js.total changed: now calls cart.js.taxed" not in ask("compare_snapshots"):
    open("cart.js", "w").write(old)
ask("snapshot")
"""


@pytest.mark.slow
@pytest.mark.usefixtures("without_mlflow")
def test_an_agents_graph_tools_follow_its_edits(cli):
    from engine.agents.base import GRAPH_COMMAND

    indexers.require_indexers()
    script = AGENT % (GRAPH_COMMAND, f"function taxed(sum) {{ return {JS_TAX} }}\n")
    (cli.folder / "conf/model").mkdir(parents=True)
    model = {"defaults": ["agent_command", "_self_"], "command": ["python", "-c", script]}
    (cli.folder / "conf/model/script.yaml").write_text(yaml.safe_dump(model))
    tasks = f"task.path={write_set(cli.folder / 'set', 'javascript', javascript())}"
    cli(
        tasks,
        "sandbox=bubblewrap",
        "model=script",
        "condition=treatment",
        "condition.enforcement=false",
        "repetitions=1",
    )
    (row,) = cli.rows()
    assert (row["outcome"], row["metrics"]["snapshots"], row["metrics"]["faithful"]) == ("solved", 2, 1), json.dumps(
        row
    )
