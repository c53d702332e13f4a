"""The commands around a run."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from engine.cli.main import COMMANDS
from tests.support.answers import SPLIT_UNCHECKED, TOTAL


def test_help_lists_every_command_and_imports_nothing_slow():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "engine", "--help"], capture_output=True, text=True
    )
    assert all(f"  {command} " in done.stdout for command in COMMANDS)
    assert not [slow for slow in ("mlflow", "hydra", "pydantic", "scipy") if slow in done.stderr]


def test_hydras_flags_print_a_config_and_run_nothing(cli):
    assert "max_rounds: 3" in cli("condition=ma_kg", "--cfg", "job").out
    assert not Path("mlruns/studies").exists()


def test_doctor_fails_only_on_what_the_overrides_need(cli, tiny, server):
    result = cli("doctor", "model=qwen", f"model.base_url={server.url}")
    assert "ok      sandbox: bubblewrap" in result.out and "absent  Docker" in result.out
    assert "FAILED  model=qwen" in cli("doctor", "model=qwen", status=1).out
    assert "FAILED  sandbox" in cli("doctor", "--sandbox", "sandbox=docker", status=1).out


def test_plan_counts_what_is_left_and_calls_no_model(cli, tiny, server):
    command = [*server.overrides, f"task.path={tiny}"]
    cli(*command, "repetitions=1")
    lines = cli("plan", *command, "condition=b0,kg").out.splitlines()
    assert [line.split()[4:8] for line in lines if " tiny " in line] == [
        ["2", "10", "8", "8"],
        ["2", "10", "10", "100"],
    ]
    assert len(server.requests) == 2


@pytest.mark.slow
def test_validate_proves_the_shipped_set(cli):
    assert "9 of 9 tasks proven" in cli("validate").out


@pytest.mark.parametrize(
    ("source", "target", "said"),
    [
        ("known_bad/src/bills.py", "reference/src/bills.py", "the reference does not pass"),
        ("reference/src/bills.py", "known_bad/src/bills.py", "the known-bad solution passes"),
        ("reference/src/bills.py", "start/src/bills.py", "doing nothing would solve it"),
        ("reference/src/bills.py", "start/src/backup.py", "a copy of the reference"),
        ("reference/src/bills.py", "visible/backup.py", "visible/backup.py is a copy of the reference"),
        ("known_bad/src/bills.py", "alternative/src/bills.py", "the alternative solution does not pass"),
    ],
)
def test_validate_names_the_task_that_fails_and_why(cli, tiny, source, target, said):
    task = tiny / "tasks/split-bill"
    (task / target).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(task / source, task / target)
    out = cli("validate", f"task.path={tiny}", status=1).out
    assert "FAILED  split-bill: " in out and said in out and "proven  tab-total" in out


def test_validate_proves_a_sound_alternative(cli, tiny):
    shutil.copytree(tiny / "tasks/tab-total/reference", tiny / "tasks/tab-total/alternative")
    assert "proven  tab-total" in cli("validate", f"task.path={tiny}", "task.only=[tab-total]").out


def test_show_tells_a_trials_story_without_obeying_its_text(cli, tiny):
    cli(*cli.replay({"split-bill": [f"\x1b[2J[bold]\n\n{SPLIT_UNCHECKED}", "No."]}), f"task.path={tiny}")
    rows = sorted(cli.rows(), key=lambda row: row["repetition"])
    story, without_code = (cli("show", row["trial"][:6]).out for row in rows)
    assert "outcome no_code\n\nNo code was found in the reply" in without_code
    for part in ("Add split_bill", "\\x1b[2J[bold]", "+def split_bill", "DID NOT RAISE", "score 66.7"):
        assert part in story


@pytest.mark.slow
def test_ui_serves_the_stores_runs(cli, tiny):
    cli(*cli.replay({"tab-total": [TOTAL]}), f"task.path={tiny}")
    (run,) = cli.mlflow_runs()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ui = cli.start("ui", "--port", port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while True:
            assert ui.poll() is None
            try:
                query = {"run_uuid": run.info.run_id, "path": "patch.diff.txt"}
                patch = httpx.get(f"http://127.0.0.1:{port}/get-artifact", params=query, trust_env=False, timeout=120)
                break
            except httpx.ConnectError:
                time.sleep(0.3)
    finally:
        ui.terminate()
        ui.wait()
    assert "if not voided" in patch.text
