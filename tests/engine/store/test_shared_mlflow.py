"""Several stores that log a study of one name to one MLflow."""

import shutil

import pytest

from engine.reporting.intervals import intervals
from engine.store.mlflow.backend import Backend
from tests.support.mlflow_views import faults, log, shown, write


@pytest.fixture(autouse=True)
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "server").mkdir()
    (backend := Backend(tmp_path / "server")).connect()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", backend.uri)
    return Backend(tmp_path).connect()


def on_machine(monkeypatch, name):
    monkeypatch.setattr("socket.gethostname", lambda: name)


def as_release_1_wrote_it(client):
    """It wrote the same runs and traces, with no id of their store."""
    experiment = client.get_experiment_by_name("default")
    for run in client.search_runs([experiment.experiment_id], "tags.`graphlift.store` != ''"):
        client.delete_tag(run.info.run_id, "graphlift.store")
    for trace in client.search_traces(locations=[experiment.experiment_id]):
        client.delete_trace_tag(trace.info.trace_id, "graphlift.store")
    for tag in experiment.tags:
        client.delete_experiment_tag(experiment.experiment_id, tag)


def test_stores_replace_their_own_runs_traces_and_reports_and_no_others():
    for store, score in (("a", 10), ("b", 20), ("a", 30)):
        write(store, score, score + 2)
        log(store, f"{store} {score}")
    log("b").rebuild(intervals)
    scores = [20, 22, 30, 32]
    assert shown("a") == {"trials": scores, "cells": [21, 31], "traces": scores, "reports": ["a 30", "b 20"]}
    assert faults("a") == faults("b") == []


@pytest.mark.parametrize("goes_on", ["original", "copy"])
def test_copy_and_original_share_their_runs_until_one_goes_on_and_then_each_keeps_its_own(goes_on):
    write("original", 10)
    log("original", "before")
    shutil.copytree("original", "copy")
    assert faults("copy") == []
    log("copy", "before")
    assert shown("copy") == {"trials": [10], "cells": [10], "traces": [10], "reports": ["before"]}
    write(goes_on, 20)
    for store in (goes_on, "original", "copy"):
        log(store, "after" if store == goes_on else "before")
    scores = [10, 20]
    assert shown("copy") == {"trials": scores, "cells": scores, "traces": scores, "reports": ["after", "before"]}
    assert faults("original") == faults("copy") == []


def test_moved_store_keeps_its_runs_though_a_new_one_takes_its_place():
    write("here", 10)
    log("here", "first")
    shutil.move("here", "there")
    write("here", 20)
    log("here")
    log("there", "second")
    assert shown("there") == {"trials": [10, 20], "cells": [10, 20], "traces": [10, 20], "reports": ["second"]}
    assert faults("here") == faults("there") == []


def test_copies_on_two_machines_part_while_both_are_running(monkeypatch):
    write("a", 10)
    shutil.copytree("a", "b")
    on_machine(monkeypatch, "first")
    running = log("a")
    on_machine(monkeypatch, "second")
    log("b")
    assert shown("b")["trials"] == [10]
    write("b", 20)
    log("b")
    on_machine(monkeypatch, "first")
    running.sync(intervals)
    assert (shown("a")["trials"], shown("a")["cells"], faults("a")) == ([10, 20], [10, 20], [])


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
def test_what_release_1_wrote_stays_its_stores(client, order):
    write("old", 10)
    log("old", "old")
    as_release_1_wrote_it(client)
    assert faults("old") == []
    write("new", 20)
    for store in order:
        log(store, store)
    assert shown("old") == {"trials": [10, 20], "cells": [10, 20], "traces": [10, 20], "reports": ["new", "old"]}
    write("old", 30)
    log("old", "anew")
    assert shown("old") == {"trials": [20, 30], "cells": [20, 30], "traces": [20, 30], "reports": ["anew", "new"]}


def test_verify_finds_what_release_1_deleted_from_another_store(cli, client):
    write("mlruns", 10, 20)
    log("mlruns")
    as_release_1_wrote_it(client)
    for run in (*cli.mlflow_runs(), *cli.mlflow_runs("cell")):
        client.delete_run(run.info.run_id)
    assert cli("verify", status=1).out == "FAILED  default: MLflow's runs of 2 trial(s) were deleted\n"
    cli("reindex")
    assert (cli("verify").out, shown("mlruns")["trials"]) == ("intact  default\n", [10, 20])


def test_verify_finds_a_ledger_that_was_put_back_to_an_earlier_state():
    write("store", 10)
    shutil.copytree("store", "backup")
    write("store", 20)
    log("store")
    shutil.rmtree("store")
    shutil.move("backup", "store")
    assert any("which the ledger has lost" in fault for fault in faults("store"))
    log("store")
    assert (shown("store")["trials"], faults("store")) == ([10], [])


def test_verify_says_when_the_server_is_behind_or_down_and_changes_nothing(cli, client, monkeypatch, closed_port):
    write("mlruns", 10, 20)
    assert "behind the ledger by 2 trial(s)" in cli("verify").err
    assert not client.get_experiment_by_name("default")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed_port}")
    assert "only the ledger was checked" in cli("verify").err


def test_embedded_mlflow_keeps_what_another_store_logs_to_it(monkeypatch):
    write("guest", 10)
    log("guest")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    write("server", 20)
    log("server")
    assert (shown("server")["trials"], faults("server")) == ([10, 20], [])
