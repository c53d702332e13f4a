"""Trials that go into the embedded MLflow store in bulk are what MLflow's client would have made of them."""

import contextlib
import dataclasses
import math
import shutil
import sqlite3
from unittest import mock

import pytest

from engine.reporting.intervals import intervals
from engine.store.mlflow import mirror
from engine.store.mlflow.bulk import Bulk
from engine.store.mlflow.mirror import Mirror
from engine.store.mlflow.runs import KEY, trial_run
from engine.store.study import Study
from tests.support.studies import ERROR, one_each, write_study

ARMS = {("m", "b0"): one_each(0, 50, ERROR), ("m", "kg"): one_each(100)}


def with_odd_metrics(stored):
    run = trial_run(stored)
    return dataclasses.replace(run, metrics=run.metrics | {"nan": math.nan, "up": math.inf, "down": -math.inf})


def contents(store):
    """Every table's rows and every artifact, without what is drawn by chance or read from the clock."""
    with contextlib.closing(sqlite3.connect(store / "mlflow.db")) as db:
        keys = dict(db.execute("SELECT run_uuid, value FROM tags WHERE key = ?", [KEY]))
        cells = [run for (run,) in db.execute("SELECT run_uuid FROM tags WHERE value = 'cell'")]
        lines = [line for line in db.iterdump() if not line.startswith('INSERT INTO "experiments"')]
    lines = [line for line in lines if "parentRunId" in line or not any(cell in line for cell in cells)]
    lines += [f"{path} {path.read_bytes()}" for path in (store / "artifacts").rglob("*") if path.is_file()]
    for run, key in {**keys, store.as_uri(): "", str(store): ""}.items():
        lines = [line.replace(run, key) for line in lines]
    return sorted(lines)


@pytest.mark.parametrize("cut_short", [False, True])
def test_rows_and_artifacts_are_those_of_mlflows_client(tmp_path, monkeypatch, cut_short):
    monkeypatch.setattr(mirror, "trial_run", with_odd_metrics)
    monkeypatch.setattr(mirror, "RUNS_AT_ONCE", 3)
    bulk = write_study(tmp_path / "in bulk", ARMS, text="caf\u00e9 'x'\r\n")
    single = Study(shutil.copytree(bulk.store, tmp_path / "singly"), bulk.name)
    with mock.patch.object(Mirror, "_write_many"):
        Mirror(single).sync(intervals)
    if cut_short:
        with mock.patch.object(Bulk, "end", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
            Mirror(bulk).sync(intervals)
    with mock.patch.object(Bulk, "end", autospec=True, side_effect=Bulk.end) as end:
        Mirror(bulk).sync(intervals)
    assert [len(call.args[1]) for call in end.call_args_list] == ([1] if cut_short else [3, 1])
    assert contents(bulk.store) == contents(single.store)
    assert sum("patch.diff" in line for line in contents(bulk.store)) == 4


def test_client_writes_what_the_tables_will_not_take_in_bulk(tmp_path):
    study = write_study(tmp_path, ARMS)
    with mock.patch.object(Bulk, "_insert", side_effect=sqlite3.IntegrityError("a new column must not be null")):
        Mirror(study).sync(intervals)
    assert sum("patch.diff" in line for line in contents(study.store)) == 4


def test_runs_are_listed_as_the_client_lists_them(tmp_path):
    study = write_study(tmp_path, ARMS)
    (first := Mirror(study)).sync(intervals)
    first.client.delete_run(first.known[study.current()[0].hash].id)
    first.client.create_run(first.experiment, run_name="the user's own")
    with mock.patch.object(Bulk, "listed", side_effect=sqlite3.OperationalError):
        by_client = Mirror(study).known
    with mock.patch.object(Mirror, "runs", side_effect=AssertionError):
        assert list(Mirror(study).known.items()) == list(by_client.items())
    assert len(by_client) == 2 + 3
