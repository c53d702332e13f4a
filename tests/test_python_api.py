"""`import graphlift`, with the manual's example."""

import asyncio
import math
import re
import signal
import subprocess
import sys
import threading

import pytest

import graphlift
from tests.support.answers import right_answer
from tests.support.commands import ROOT
from tests.support.server import Raw


@pytest.fixture
def sweep(cli, server, tiny):
    server.answer = lambda request: right_answer(request.prompt)
    model = ["model=openai_compatible", "model.name=m", f"model.base_url={server.url}/v1"]
    return [*model, f"task.path={tiny}", "sandbox=bubblewrap", "repetitions=1", "condition=b0,source"]


@pytest.mark.slow
def test_example_of_the_manual_runs(cli, server, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    reference = ROOT / "fixtures/storefront/tasks/repair-duplicate-email/reference/src/user_service.py"
    right = f"```python\n{reference.read_text()}```"
    server.answer = lambda request: right if "From the repository" in request.prompt else "I cannot tell."
    monkeypatch.setenv("OLLAMA_HOST", server.url)

    done = subprocess.run([sys.executable, "-c", example], cwd=cli.folder, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert re.search(r"b0 +0.0\nsource +100.0", done.stdout)
    assert "source not estimable None None" in done.stdout
    assert done.stdout.endswith("mlruns/studies/pilot/report/report.html\n")


def test_runs_inside_an_event_loop_and_gives_what_the_command_line_does(cli, server, sweep, capsys):
    async def cell_of_a_notebook():
        return graphlift.run(*sweep)

    study = asyncio.run(cell_of_a_notebook())

    assert capsys.readouterr().out == ""
    assert study.rows() == cli.rows() and len(cli.mlflow_runs()) == 4
    frame = study.to_pandas()
    assert frame["score"].tolist() == [100] * 4
    assert frame["evidence_shown"].tolist() == [row["metrics"]["evidence_shown"] for row in study.rows()]
    assert "0 to run" in cli("-m", *sweep).err


def test_trials_in_error_raise_and_have_no_score(cli, server, sweep):
    server.answer = lambda r: Raw({}, 400) if "Add split_bill" in r.prompt else right_answer(r.prompt)

    with pytest.raises(graphlift.TrialsFailed, match="2 trial") as failure:
        graphlift.run(*sweep)

    scores = failure.value.study.to_pandas().set_index(["task", "condition"])["score"]
    assert math.isnan(scores["split-bill", "b0"]) and scores["tab-total", "b0"] == 100
    assert failure.value.study.comparisons()[0]["missing"] == 2


def test_module_that_is_edited_between_two_runs_is_the_one_that_runs(cli, sweep):
    source = (ROOT / "examples/best_of_n/best_of_n.py").read_text()
    sweep = [*sweep[:-1], "condition._target_=in_a_notebook.BestOfN", "task.only=split-bill"]
    scores = []
    for text in (source, source.replace("return best", "return Attempt()")):
        (cli.folder / "in_a_notebook.py").write_text(text)
        scores += [row["score"] for row in graphlift.run(*sweep).rows()]

    assert scores == [100, 0]


def test_bad_input_raises(cli):
    with pytest.raises(graphlift.InputError, match="did you mean 'source'"):
        graphlift.run("condition=sourse")
    with pytest.raises(graphlift.InputError, match="absent"):
        graphlift.open_study("absent")


def test_interrupt_stops_the_run_and_frees_the_study(cli, server, sweep):
    released, first = threading.Event(), threading.Lock()

    def interrupt(request):
        if first.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(60)
        return right_answer(request.prompt)

    server.answer = interrupt
    with pytest.raises(KeyboardInterrupt):
        graphlift.run(*sweep)
    released.set()

    assert [row["score"] for row in graphlift.run(*sweep).rows()] == [100] * 4
