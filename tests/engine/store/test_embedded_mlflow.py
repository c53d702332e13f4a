"""A store's own MLflow when the store is moved, writing is cut short, or the database is old."""

import contextlib
import itertools
import shutil
import sqlite3
from pathlib import Path
from unittest import mock

import pytest

from engine.reporting.intervals import intervals
from engine.store.mlflow import database
from engine.store.mlflow.backend import Backend
from engine.store.mlflow.mirror import Mirror
from engine.store.study import Study
from tests.support.commands import ROOT
from tests.support.mlflow_views import faults, log, shown, text_of, write

WRITES = (
    "create_experiment", "rename_experiment", "delete_experiment", "set_experiment_tag",
    "create_run", "log_batch", "set_terminated", "delete_run",
)  # fmt: skip


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sync_until_killed(store, writes):
    """Returns whether it was killed, just after that many of its writes."""
    client, counter = type(Backend(Path(store)).connect()), itertools.count(1)

    def counted(method):
        def call(*arguments, **options):
            result = method(*arguments, **options)
            if next(counter) == writes:
                raise KeyboardInterrupt
            return result

        return call

    with contextlib.suppress(KeyboardInterrupt):
        with mock.patch.multiple(client, **{name: counted(getattr(client, name)) for name in WRITES}):
            Mirror(Study(Path(store), "default")).sync(intervals)
        return False
    return True


def add_users_own(mirror):
    client = mirror.client
    client.set_tag(mirror.known[mirror.study.current()[0].hash].id, "mlflow.note.content", "odd")
    own = client.create_run(mirror.experiment, run_name="mine").info.run_id
    client.log_text(own, "my text", "mine.txt")
    for step, loss in enumerate((3, 2)):
        client.log_metric(own, "loss", loss, step=step)


def assert_whole(store):
    client = log(store).client
    assert shown(store) == {"trials": [10], "cells": [10], "traces": [10], "reports": ["the report"]}
    assert sorted(one.name for one in client.search_experiments()) == ["Default", "default"]
    runs = client.search_runs([client.get_experiment_by_name("default").experiment_id])
    (own,), (trial,) = ([run for run in runs if run.info.run_name == name] for name in ("mine", "t0 #0"))
    assert (text_of(client, own, "mine.txt"), text_of(client, trial, "patch.diff")) == ("my text", "patch text")
    assert [metric.value for metric in client.get_metric_history(own.info.run_id, "loss")] == [3, 2]
    assert trial.data.tags["mlflow.note.content"] == "odd"
    assert all(run.info.artifact_uri.startswith(Path(store).resolve().as_uri()) for run in runs)
    assert faults(store) == []


def test_kill_after_any_write_loses_and_doubles_nothing():
    write("store", 10, 20)
    log("store")
    write("store", 30)
    shutil.copytree("store", "kept")
    for writes in itertools.count(1):
        shutil.rmtree("store")
        shutil.copytree("kept", "store")
        killed = sync_until_killed("store", writes)
        assert all("behind" in fault for fault in faults("store"))
        log("store")
        assert (shown("store"), faults("store")) == ({"trials": [30], "cells": [30], "traces": [30], "reports": []}, [])
        if not killed:
            break
    assert writes > 7


@pytest.mark.parametrize("moved_again", [False, True])
def test_copy_opens_whole_wherever_its_first_opening_is_killed(moved_again):
    write("original", 10)
    add_users_own(log("original", "the report"))
    for writes in itertools.count(2, 4) if moved_again else itertools.count(1, 2):
        store = shutil.copytree("original", f"copy {writes}")
        killed = sync_until_killed(store, writes)
        assert all("behind" in fault for fault in faults(store))
        assert_whole(shutil.copytree(store, f"{store} again") if moved_again else store)
        if not killed:
            break
    assert writes > 14
    assert_whole("original")


def test_verify_reads_a_copys_own_artifacts_and_moves_nothing():
    write("original", 10)
    log("original")
    shutil.copytree("original", "copy")
    assert faults("copy") == []
    next(Path("copy/artifacts").rglob("patch.diff")).write_text("edited")
    assert ["edited or removed artifact" in fault for fault in faults("copy")] == [True]
    assert (faults("original"), len(Backend(Path("copy")).connect().search_experiments())) == ([], 2)


def test_move_leaves_what_cannot_be_copied_in_an_experiment_of_its_own():
    write("original", 10)
    mirror = log("original")
    mirror.client.create_logged_model(mirror.experiment, "mine")
    client = log(shutil.copytree("original", "copy")).client
    left = client.get_experiment_by_name(f"default (left by a move, {mirror.experiment})")
    assert [model.name for model in client.search_logged_models([left.experiment_id])] == ["mine"]
    assert (left.lifecycle_stage, client.search_runs([left.experiment_id])) == ("active", [])
    assert shown("copy")["trials"] == [10]


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (lambda client, cell, _: client.delete_experiment(cell.info.experiment_id), "runs of 1 trial(s) were deleted"),
        (lambda client, cell, _: client.delete_run(cell.info.run_id), "cell m/b0/set/v2 was deleted"),
        (lambda client, cell, _: client.log_metric(cell.info.run_id, "score_mean", 99, step=1), "another score_mean"),
        (lambda client, _, trial: client.create_run(trial.info.experiment_id, tags=trial.data.tags), "twice"),
    ],
)
def test_verify_finds_and_reindex_mends(cli, harm, said):
    write("mlruns", 10)
    harm(log("mlruns").client, *cli.mlflow_runs("cell"), *cli.mlflow_runs())
    assert said in cli("verify", status=1).out
    cli("reindex")
    assert (cli("verify").out, shown("mlruns")["cells"]) == ("intact  default\n", [10])


def test_store_that_is_removed_and_begun_again_in_one_process_gets_its_runs(cli):
    for score in (10, 20):
        shutil.rmtree("mlruns", ignore_errors=True)
        write("mlruns", score)
        log("mlruns")
    assert cli.start("verify").communicate(timeout=120)[0] == "intact  default\n"


def write_old_database(change=""):
    with contextlib.closing(sqlite3.connect("mlruns/mlflow.db")) as db:
        db.executescript((ROOT / "tests/data/mlflow-2.17.sql").read_text() + change)
    return dump("mlruns/mlflow.db")


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


@pytest.mark.slow
def test_older_mlflows_database_is_upgraded_with_the_users_runs_in_it(cli):
    write("mlruns", 10)
    before = write_old_database()
    assert "kept as mlflow.old" in cli("reindex").err
    client = Backend(Path("mlruns")).connect()
    (run,) = client.search_runs([client.get_experiment_by_name("my own").experiment_id])
    assert (run.data.metrics, run.data.tags["mlflow.note.content"]) == ({"loss": 1}, "keep me")
    assert (shown("mlruns")["trials"], dump("mlruns/mlflow.old")) == ([10], before)
    assert not cli("reindex").err


def test_upgrade_that_is_cut_short_leaves_the_database_as_it_was(cli):
    def half_done(draft):
        draft.write_bytes(b"half")
        raise KeyboardInterrupt

    write("mlruns", 10)
    Backend(Path()).connect()  # Fills the cache, for which the real command is needed.
    before = write_old_database()
    with mock.patch.object(database, "_upgrade", half_done):
        cli("reindex", status=130)
    assert dump("mlruns/mlflow.db") == before


@pytest.mark.slow
def test_database_that_cannot_be_upgraded_is_kept_beside_any_earlier_one(cli):
    write("mlruns", 10)
    Path("mlruns/mlflow.db").write_text("no database" * 500)
    assert "To keep it under another name, and make a new one: " in cli("verify", status=1).out
    Path("mlruns/mlflow.db").rename("mlruns/mlflow.broken")
    before = write_old_database("UPDATE alembic_version SET version_num = 'of_a_later_mlflow';")
    said = cli("reindex").err
    assert "of_a_later_mlflow" in said
    assert "kept as mlflow.broken2" in said
    assert (shown("mlruns")["trials"], dump("mlruns/mlflow.broken2")) == ([10], before)
    assert Path("mlruns/mlflow.broken").read_text().startswith("no database")
