"""Results that could vanish, or be taken for what they are not."""

import shutil

import pytest

import graphlift
from tests.support.answers import right_answer

pytestmark = pytest.mark.usefixtures("without_mlflow")


@pytest.fixture
def model(server):
    server.answer = lambda request: right_answer(request.prompt)
    chosen = ["model=openai_compatible", "model.name=m", f"model.base_url={server.url}/v1"]
    return ["-m", *chosen, "sandbox=bubblewrap", "repetitions=1"]


@pytest.mark.parametrize("condition", ["b0", "source"])
@pytest.mark.parametrize("change", ["fewer tasks", "another prompt"])
def test_second_task_set_of_the_same_name_is_refused(cli, model, tiny, change, condition):
    cli(*model, f"task.path={tiny}")
    other, rows = shutil.copytree(tiny, cli.folder / "other"), cli.rows()
    if change == "fewer tasks":
        shutil.rmtree(other / "tasks/tab-total")
    else:
        with (other / "tasks/tab-total/task.yaml").open("a") as file:
            file.write("tags: [other]\n")

    said = cli(*model, f"task.path={other}", f"condition={condition}", status=2).err

    assert "another task set named 'tiny'" in said and str(tiny) in said
    assert cli.rows() == rows


def test_set_that_was_copied_or_moved_is_the_same_and_a_lost_task_is_told_of(cli, model, tiny):
    cli(*model, f"task.path={tiny}")
    assert "0 to run" in cli(*model, f"task.path={shutil.copytree(tiny, cli.folder / 'copy')}").err

    moved = tiny.rename(cli.folder / "moved")
    shutil.rmtree(moved / "tasks/tab-total")
    assert "no longer has tab-total, whose results leave the study" in cli(*model, f"task.path={moved}").err


def test_seeds_can_be_swept_and_compared(cli, model, server, tiny):
    cli(*model, f"task.path={tiny}", "seed=0,1")

    assert len({request.body["seed"] for request in server.requests}) == 4
    assert {(row["model"].partition("name=m")[2], row["seed"]) for row in cli.rows()} == {
        (",seed=0]", 0),
        (",seed=1]", 1),
    }
    (comparison,) = graphlift.open_study("default").comparisons()
    assert (comparison["n_tasks"], comparison["warnings"]) == (2, [])
    assert "0 to run" in cli(*model, f"task.path={tiny}", "seed=0,1").err
