"""A study that stops early: what it runs, and that nothing but its results bears on its decisions."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from itertools import groupby

import pytest

import graphlift
from engine.analysis.settings import Analysis
from engine.api import InputError
from engine.planning.sweep import Composer
from engine.preregistration.batches import batches_of
from engine.preregistration.findings import findings_of
from engine.store.writer import StoreFailed, Writer
from tests.engine.execution.test_cluster import APART
from tests.support.commands import ROOT
from tests.support.marking import FAIL, PASS, task_of, write_tasks
from tests.support.server import error

TASKS = [f"t{n}" for n in range(30)]
BATCHES = batches_of(TASKS, 3, 0)
SOLVES = {"mistral:7b": set(), "llama3.1:8b": set(TASKS), "qwen2.5:7b": {*BATCHES[0][:4], *BATCHES[1][:8]}}
"""So llama is higher than mistral at the first look, and qwen at the second."""
DECISIONS = [[("llama", 10, "higher", True), ("qwen", 10, "inconclusive", False)], [("qwen", 20, "higher", True)]]
RUN = {"mistral": {*BATCHES[0], *BATCHES[1]}, "llama": set(BATCHES[0]), "qwen": {*BATCHES[0], *BATCHES[1]}}


@pytest.fixture(autouse=True)
def composed_once(monkeypatch, known={}, sweep=Composer.sweep):  # noqa: B006
    """Hydra would be most of these tests' time."""

    def remembered(self, overrides, **options):
        key = (*overrides, *options.items())
        return known.get(key) or known.setdefault(key, sweep(self, overrides, **options))

    monkeypatch.setattr(Composer, "sweep", remembered)


@pytest.fixture
def study(cli, server, without_mlflow, monkeypatch):
    """Three models on one Ollama, which serves one at a time. `down` holds the calls that it fails."""
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    monkeypatch.setattr("os.fsync", lambda _: None)

    def answer(request):
        model, task = request.body["model"], task_of(request)
        return error(500, "down") if (model, task) in run.down else PASS if task in SOLVES[model] else FAIL

    def run(*overrides, status=0, command="-m"):
        keys = {override.partition("=")[0] for override in overrides}
        return cli(command, *(one for one in run.given if one.partition("=")[0] not in keys), *overrides, status=status)

    server.answer, run.down = answer, set()
    run.given = ["model=mistral,llama,qwen", "model.retries=0", *write_tasks(cli.folder, 30), "analysis.looks=3"]
    return run


def decisions(cli):
    (schedule,) = cli.study().schedules.values()
    return [
        [
            (one.cells[0].partition("/")[0].partition("[")[0], one.tasks, one.verdict, one.stops)
            for one in look.decisions
        ]
        for look in schedule.taken
    ]


def tasks_run(cli):
    rows = sorted(cli.rows(), key=lambda row: row["model"])
    return {name.partition("[")[0]: {row["task"] for row in some} for name, some in groupby(rows, lambda r: r["model"])}


def test_order_is_the_seeds_alone():
    assert batches_of("edcba", 2, 0) == batches_of("abcde", 2, 0) == (("c", "d"), ("e", "b", "a"))
    assert batches_of(TASKS, 3, 1) != BATCHES
    with pytest.raises(InputError, match="3 looks take as many tasks"):
        batches_of("ab", 3, 0)


def test_each_comparison_stops_when_decided_and_its_baseline_goes_on_for_the_other(cli, server, study):
    said = study()
    assert (decisions(cli), tasks_run(cli)) == (DECISIONS, RUN)
    turns = [model for model, _ in groupby(request.body["model"] for request in server.requests)]
    assert turns == [*SOLVES, "mistral:7b", "qwen2.5:7b"]
    assert "higher (stopped at look 1 of 3)" in said.out and "have not run" not in said.err

    llama, qwen = graphlift.open_study("default").comparisons()
    assert [(one["n_tasks"], one["look"], one["stopped_early"], one["warnings"]) for one in (llama, qwen)] == [
        (10, 1, True, []),
        (20, 2, True, []),
    ]
    assert llama["p"] == pytest.approx(9 * 2**-9, rel=1e-3)  # The first of three looks spends a ninth of the error.

    written = cli.study().ledger.count
    assert "50 done, 0 to run" in study().err
    assert (cli.study().ledger.count, len(server.requests)) == (written, 50)
    assert "unscored" not in cli("report").out
    assert "spared 40 of 90 trials" in (cli.study().folder / "report/report.md").read_text()
    assert "had looks" in cli("export").err

    # Another metric is judged where the study stopped, and the looks cannot be wished away.
    (solved,) = findings_of(cli.study(), Analysis("solved"))
    assert [one.result.p for one in solved.comparisons] == [llama["p"], qwen["p"]]
    with pytest.raises(InputError, match="must allow for the looks"):
        findings_of(cli.study(), Analysis(looks=1))
    assert "this command lacks llama" in study("model=mistral", status=2).err

    said = study("analysis.looks=1")
    assert tasks_run(cli) == {model: set(TASKS) for model in RUN}
    assert "were changed when some trials had a score" in said.out and "look 1" not in said.out


@pytest.mark.slow
def test_kills_change_no_decision(cli, server, study, monkeypatch):
    answer = server.answer

    def killing(request):
        if len(server.requests) == 15:
            process.kill()
        return answer(request)

    server.answer, process = killing, cli.start("-m", *study.given, env=os.environ | {"PYTHONPATH": str(ROOT)})
    process.communicate(timeout=300)
    assert process.returncode == -9
    assert "no verdict yet" in cli("report").out

    add = Writer.add
    for number in (1, 2):  # Between a batch's last trial and its look.

        def failing(self, kind, body, number=number):
            if kind == "look" and body["number"] == number:
                raise StoreFailed("the disk is gone")
            add(self, kind, body)

        with monkeypatch.context() as patch:
            patch.setattr(Writer, "add", failing)
            study(status=1)
    assert "so far, look 1 of 3" in cli("report").out
    study()
    assert (decisions(cli), tasks_run(cli)) == (DECISIONS, RUN)


def test_look_waits_for_errors_that_could_change_it(cli, study):
    study.down = {("llama3.1:8b", BATCHES[0][0])}
    assert "Look 1 of 3 waits: 1 trial in error" in study(status=1).err
    assert (decisions(cli), tasks_run(cli)) == ([], {model: set(BATCHES[0]) for model in RUN})

    study.down = set()
    study()
    assert (decisions(cli), tasks_run(cli)) == (DECISIONS, RUN)


def test_errors_that_last_or_cannot_matter_hold_nothing_up_and_leave_no_trace_once_mended(cli, study):
    study.down = {("qwen2.5:7b", BATCHES[0][-1]), ("llama3.1:8b", BATCHES[0][0])}
    study(status=1)
    assert "waits" not in study(status=1).err
    assert decisions(cli)[1] == [("llama", 19, "higher", True), ("qwen", 19, "higher", True)]

    study.down = set()
    study()
    assert decisions(cli) == DECISIONS
    assert [one["n_tasks"] for one in graphlift.open_study("default").comparisons()] == [10, 20]
    assert tasks_run(cli)["llama"] == RUN["qwen"]  # What was bought is kept, though the comparison does not use it.


def test_budget_holds_over_the_batches(cli, server, study):
    priced = ["model.usd_per_million_out=500", "model.max_tokens=100", "allow_paid=true", "model.concurrency=1"]
    study.given = [*server.overrides, "condition=b0,source", *study.given[2:]]
    server.answer = lambda request: FAIL
    study(*priced, "budget_usd=0.45", status=1)
    assert 20 < len(server.requests) <= 45  # The first batch has 20, at a cent each.


def test_registration_fixes_margin_looks_and_order(cli, study):
    assert "a margin of 5 and 3 looks (order_seed=0)" in study("analysis.margin=5", command="register").out
    refusal = study("analysis.looks=1", "analysis.margin=8", "order_seed=1", status=2).err
    assert all(f"~ {key}: " in refusal for key in ("analysis.looks", "analysis.margin", "order_seed"))
    study()  # The margin goes unsaid.
    assert decisions(cli)[1] == DECISIONS[1]
    assert {one["exploratory"] for one in graphlift.open_study("default").comparisons()} == {""}

    assert "~ analysis.looks: 3 -> 2" in cli("amend", "analysis.looks=2", "--reason", "fewer").out
    assert {one["exploratory"] for one in graphlift.open_study("default").comparisons()} == {"amended after it began"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model=mistral"], "no comparison to stop"),
        (["model=mistral", "analysis.margin=100"], "must be below 100"),
    ],
)
def test_looks_that_cannot_be_taken_are_refused_before_any_call(server, study, overrides, message):
    assert message in study(*overrides, status=2).err
    assert not server.requests


def test_arm_that_has_stopped_leaves_an_agents_pairs(cli, without_mlflow):
    (cli.folder / "hints.md").write_text("Do nothing.\n")
    (cli.folder / "conf/condition").mkdir(parents=True)
    (cli.folder / "conf/condition/idle.yaml").write_text("defaults: [with_tools, _self_]\ninstructions: hints.md\n")
    (cli.folder / "agent.sh").write_text("grep -qs nothing - AGENTS.md || echo \"x = 'pass'\" >> code.py\n")
    given = ["-m", "model=agent_command", "model.command=[sh,agent.sh]", "condition=control,treatment,idle"]
    given += [*write_tasks(cli.folder, 4), "analysis.looks=2", "analysis.margin=90"]
    cli(*given)
    assert [
        (one["treatment"], one["verdict"], one["look"]) for one in graphlift.open_study("default").comparisons()
    ] == [
        ("treatment", "equivalent", 1),
        ("idle", "not estimable", 2),
    ]
    assert "10 done, 0 to run" in cli(*given).err
    assert [len(entry.body["order"]) for entry in cli.study().others if entry.kind == "pair"] == [3, 3, 2, 2]


@pytest.mark.slow
def test_ray_comes_to_the_same_decisions(cli):
    if not find_spec("ray"):
        pytest.skip("Ray is not installed")
    if not shutil.which("ip") or os.geteuid() or subprocess.run([*APART, "true"], capture_output=True).returncode:
        pytest.skip("a private network needs root, unshare and ip")
    for model, solved in SOLVES.items():
        rows = (json.dumps({"task": task, "reply": PASS if task in solved else FAIL}) + "\n" for task in TASKS)
        (cli.folder / model[:4]).write_text("".join(rows))
    run = [sys.executable, "-m", "engine", "-m", "model=replay", "model.path=mist,llam,qwen", "executor=ray"]
    run += [*write_tasks(cli.folder, 30), "analysis.looks=3"]
    script, variables = f"ip link set lo up && {shlex.join(run)}", {"HOME": str(cli.folder), "PYTHONPATH": str(ROOT)}
    variables["RAY_raylet_start_wait_time_s"] = "300"  # On a busy machine its own limit is too short.
    done = subprocess.run([*APART, "sh", "-c", script], capture_output=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    assert [[one[1:] for one in look] for look in decisions(cli)] == [[one[1:] for one in look] for look in DECISIONS]
    assert len(cli.rows()) == 50
