"""A study's store under accidents: edits, moves, a full disk, a second process, no MLflow."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from engine.store.mlflow.backend import Backend
from engine.store.writer import writing
from tests.support.answers import SPLIT, TOTAL


@pytest.fixture
def command(cli, tiny):
    return [*cli.replay({"split-bill": [SPLIT], "tab-total": [TOTAL]}), f"task.path={tiny}"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_verify_detects_each_edit_and_removal(cli, command):
    cli(*command)
    assert "intact" in cli("verify").out
    study = cli.study()
    folder = study.artifact_folder(study.current()[0].record)
    copy_in_mlflow = next(Path("mlruns/artifacts").rglob("patch.diff"))
    for path, change, said in [
        (study.ledger.path, lambda path: edit(path, '"score": 100.0', '"score": 10.0'), "was edited"),
        (study.ledger.path, lambda path: path.write_text("".join(path.read_text().splitlines(True)[:-1])), "2 records"),
        (study.ledger.path, Path.unlink, "0 records"),
        (study.ledger.head_path, Path.unlink, "was removed"),
        (study.folder / "replies.jsonl", lambda path: edit(path, "guests", "hosts"), "replies.jsonl"),
        (folder / "patch.diff", lambda path: edit(path, "guests", "hosts"), "patch.diff: this artifact was edited"),
        (folder / "tests.txt", Path.unlink, "tests.txt: this artifact was removed"),
        (copy_in_mlflow, lambda path: path.write_text(""), "MLflow's run"),
    ]:
        original = path.read_bytes()
        change(path)
        assert said in cli("verify", status=1).out
        path.write_bytes(original)
    cli("verify")


def test_edited_ledger_is_neither_exported_nor_added_to(cli, command):
    cli(*command)
    edit(cli.study().ledger.path, '"score": 100.0', '"score": 10.0')
    for arguments in (["export"], command):
        result = cli(*arguments, status=1)
        assert "line 2 was edited" in result.err
        assert not result.out


def test_torn_last_line_costs_only_that_trial_and_no_call(cli, tiny, server):
    command = [*server.overrides, f"task.path={tiny}", "repetitions=1"]
    cli(*command)
    path = cli.study().ledger.path
    path.write_bytes(path.read_bytes()[:-40])
    assert len(cli.rows()) == 1
    assert "1 done, 1 to run" in cli(*command).err
    assert len(cli.rows()) == len(cli.mlflow_runs()) == len(server.requests) == 2
    cli("verify")


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("no database" * 500)], ids=["gone", "junk"])
def test_reindex_rebuilds_mlflow(cli, command, harm):
    cli(*command)
    shutil.copytree("mlruns", "other", ignore=shutil.ignore_patterns("artifacts", "mlflow.db-*"))
    harm(Path("other/mlflow.db"))
    cli("reindex", "store=other")
    assert [run.data.metrics["score"] for run in cli.mlflow_runs(store="other")] == [100, 100]
    cli("verify", "store=other")


def test_reindex_restores_a_deleted_run_and_an_edited_metric(cli, command):
    cli(*command)
    client, (first, second) = Backend(Path("mlruns")).connect(), cli.mlflow_runs()
    client.delete_run(first.info.run_id)
    client.log_metric(second.info.run_id, "score", 5, step=1)
    assert "another score" in cli("verify", status=1).out
    cli("reindex")
    assert [run.data.metrics["score"] for run in cli.mlflow_runs()] == [100, 100]


@pytest.mark.slow
def test_moved_store_opens_whole(cli, command):
    assert cli.start(*command).wait() == 0
    rows, moved = cli.rows(), "new home/100% störe"
    shutil.move("mlruns", moved)
    assert cli.rows(f"store={moved}") == rows
    assert "2 done, 0 to run" in cli(*command, f"store={moved}").err
    cli("verify", f"store={moved}")
    for run in cli.mlflow_runs(store=moved):
        assert "patch.diff" in [file.path for file in Backend(Path(moved)).connect().list_artifacts(run.info.run_id)]


def test_second_process_on_a_study_is_refused(cli, command):
    with writing(Path("mlruns"), "default"):
        assert f"in use by another process (pid {os.getpid()})" in cli(*command, status=2).err
        cli(*command, "study=other")
    cli(*command)


def test_unreachable_mlflow_server_loses_no_trial(cli, command, closed_port, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:hunter2secret@127.0.0.1:{closed_port}")
    result = cli(*command)
    assert "reindex" in result.err
    assert "hunter2secret" not in result.err + result.out
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    cli("reindex")
    assert len(cli.rows()) == len(cli.mlflow_runs()) == 2


@pytest.mark.parametrize("writes_left", [6, 12, 20, 33])
def test_full_disk_loses_no_finished_trial(cli, tiny, server, monkeypatch, writes_left):
    command, sync, counter = [*server.overrides, f"task.path={tiny}", "repetitions=3"], os.fsync, iter(range(10**6))

    def fills_up(descriptor):
        if next(counter) >= writes_left:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fills_up)
        result = cli(*command, status=1)
    assert "No space left on device" in result.err
    assert len(cli.rows()) >= result.err.count("(solved)")
    cli(*command)
    assert [row["score"] for row in cli.rows()] == [100] * 6
    assert len(cli.mlflow_runs()) == 6
    cli("verify")
