"""Each task has an environment of its own, and holds its files by their hashes."""

import tracemalloc

import pytest

from engine.api import InfrastructureError
from engine.tasks.loading import load_tasks
from tests.support.answers import SPLIT, TOTAL, fenced

pytestmark = pytest.mark.usefixtures("without_mlflow")


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def run(cli, tiny):
    replay = cli.replay({"split-bill": [fenced(SPLIT)], "tab-total": [fenced(TOTAL)]})
    return lambda *overrides, **options: cli(*replay, f"task.path={tiny}", *overrides, **options)


def expect(tiny, task, condition):
    (tiny / f"tasks/{task}/hidden").mkdir(exist_ok=True)
    test = f"import os\n\ndef test_environment():\n    assert {condition}\n"
    (tiny / f"tasks/{task}/hidden/test_environment.py").write_text(test)


def test_variables_reach_the_tests_of_their_task_alone(cli, tiny, run):
    append(tiny / "taskset.yaml", "environment:\n  variables: {SHOP: set, CURRENCY: EUR}\n")
    append(tiny / "tasks/tab-total/task.yaml", "environment:\n  variables: {SHOP: task}\n")
    expect(tiny, "split-bill", "(os.environ['SHOP'], os.environ['CURRENCY']) == ('set', 'EUR')")
    expect(tiny, "tab-total", "(os.environ['SHOP'], os.environ['CURRENCY']) == ('task', 'EUR')")

    run("sandbox=bubblewrap")

    assert [row["solved"] for row in cli.rows()] == [True, True]


@pytest.mark.slow
def test_image_of_a_later_task_is_its_own(cli, tiny, run, docker_image):
    import docker

    client, base = docker.from_env(), docker_image or "python:3.11-slim"
    container = client.containers.run(base, ["touch", "/marked"], detach=True, network_mode="none")
    container.wait()
    image = container.commit().id
    container.remove()
    append(tiny / "tasks/tab-total/task.yaml", f"environment:\n  image: {image}\n")
    expect(tiny, "split-bill", "not os.path.exists('/marked')")
    expect(tiny, "tab-total", "os.path.exists('/marked')")

    assert "use sandbox=docker" in run("sandbox=bubblewrap", status=2).err
    run("sandbox=docker", f"sandbox.base_image={base}")

    assert [row["solved"] for row in cli.rows()] == [True, True]


def test_commands_are_refused_by_an_evaluator_that_would_ignore_them(tiny, run):
    append(tiny / "tasks/tab-total/task.yaml", "environment:\n  test_command: make check\n")

    assert "does not run an environment's `test_command`" in run("sandbox=bubblewrap", status=2).err


def test_tasks_do_not_hold_their_repository_in_memory(tiny):
    for number in range(20):
        (tiny / f"repo/data_{number}.bin").write_bytes(bytes([number]) * 1_000_000)

    tracemalloc.start()
    tasks = load_tasks(tiny)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert held < 3_000_000
    assert tasks[0].start["data_7.bin"] == bytes([7]) * 1_000_000


def test_file_that_changes_during_a_run_is_never_read_as_the_tasks(tiny):
    (tiny / "repo/data.bin").write_bytes(b"x" * 1_000_000)
    task = load_tasks(tiny)[0]
    (tiny / "repo/data.bin").write_bytes(b"y" * 1_000_000)

    with pytest.raises(InfrastructureError, match="was changed or removed"):
        task.start["data.bin"]
