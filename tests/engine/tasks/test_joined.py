"""A task set that joins others, so that one verdict covers several repositories."""

import shutil
from dataclasses import replace

import pytest

from engine.api import InputError
from engine.tasks.loading import load_tasks
from tests.support.answers import TOTAL, fenced


@pytest.fixture
def both(tmp_path, tiny):
    """Two sets with the same task ids. The second keeps its code in another folder."""
    folder = tmp_path / "both"
    shutil.copytree(tiny, folder / "one")
    two = shutil.copytree(tiny, folder / "two")
    for source in list(two.rglob("src")):
        source.rename(source.with_name("lib"))
    for file in two.rglob("*.yaml"):
        file.write_text(file.read_text().replace("src", "lib").replace("name: tiny", "name: other"))
    (folder / "taskset.yaml").write_text("name: both\nsets: [one, ./two/]\n")
    return folder


def test_each_task_stays_as_its_own_set_has_it(both):
    own = both / "one/tasks/tab-total/task.yaml"
    own.write_text(own.read_text() + "tags: ['repo:bar']\n")

    joined = load_tasks(both)

    assert [(task.id, task.task_set, task.tags[-1]) for task in joined] == [
        ("one-split-bill", "both", "repo:tiny"),
        ("one-tab-total", "both", "repo:bar"),
        ("two-split-bill", "both", "repo:other"),
        ("two-tab-total", "both", "repo:other"),
    ]
    for task, alone in zip(joined, load_tasks(both / "one") + load_tasks(both / "two"), strict=True):
        assert replace(task, id=alone.id, task_set=alone.task_set, tags=alone.tags) == alone


def test_study_scores_each_task_in_its_own_repository(cli, both):
    cli(f"task.path={both}", *cli.replay({"one-tab-total": ["No."], "two-tab-total": [fenced(TOTAL)]}))

    scores = {(row["task_set"], row["task"]): row["score"] for row in cli.rows()}
    assert scores == {("both", "one-tab-total"): 0, ("both", "two-tab-total"): 100}


def test_manifest_goes_beside_its_task_and_holds_for_the_set_alone(cli, both):
    cli("validate", f"task.path={both}", "task.only=two-tab-total", "--write-manifests")

    assert list(both.rglob("manifest.json")) == [both / "two/tasks/tab-total/manifest.json"]
    assert not load_tasks(both / "two", ["tab-total"])[0].drift


def test_new_task_is_sent_to_one_of_the_sets(cli, both):
    assert f"such as {both / 'one'}" in cli("tasks", "new", "more", "--out", both, status=2).err
    assert not (both / "tasks").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"taskset.yaml": "name: both\nsets: [one, three]"}, "three: not a task set: there is no such folder"),
        ({"taskset.yaml": "name: both\nsets: [one, one]"}, "list each set once"),
        ({"taskset.yaml": "name: both\nsets: [../tiny]"}, "move the set there"),
        ({"taskset.yaml": "name: both\nsets: [.]"}, "not the name of a folder"),
        ({"taskset.yaml": "name: both\nsets: [one]\nrequirements: [six]"}, "`requirements` cannot stand beside"),
        ({"two/taskset.yaml": "name: two\nlanguage: go"}, "one is in python, and two is in go"),
        ({"two/taskset.yaml": "name: two\nsets: [one]"}, "joins other sets itself"),
        ({"tasks/own/task.yaml": ""}, "has no tasks of its own"),
    ],
)
def test_bad_list_of_sets_is_refused_with_its_cause(both, files, message):
    for path, text in files.items():
        (both / path).parent.mkdir(parents=True, exist_ok=True)
        (both / path).write_text(text)

    with pytest.raises(InputError, match=message):
        load_tasks(both)
