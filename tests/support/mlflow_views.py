"""Filling a real MLflow from studies with chosen scores, and reading back what it shows."""

from pathlib import Path

from engine.reporting.intervals import intervals
from engine.store.mlflow.attachment import attach
from engine.store.mlflow.backend import Backend
from engine.store.mlflow.mirror import Mirror
from engine.store.mlflow.traces import sync_traces
from engine.store.study import Study
from engine.studies.verifying import problems
from tests.support.studies import one_each, write_study


def write(store, *scores):
    """Each call supersedes the trials of the one before."""
    return write_study(Path(store), {("m", "b0"): one_each(*scores)})


def log(store, report=None):
    """All that a run, `ui` and `report` would send."""
    (mirror := Mirror(Study(Path(store), "default"))).sync(intervals)
    sync_traces(mirror)
    if report:
        attach(mirror.study, {"report.md": report})
    return mirror


def shown(store):
    """The scores of the experiment's trials, cells and traces, and the texts of its reports."""
    client = Backend(Path(store)).connect()
    experiment = client.get_experiment_by_name("default").experiment_id
    runs = {
        kind: client.search_runs([experiment], f"tags.`graphlift.kind` = '{kind}'")
        for kind in ("trial", "cell", "report")
    }
    assert {run.data.tags["mlflow.parentRunId"] for run in runs["trial"]} == {run.info.run_id for run in runs["cell"]}
    return {
        "trials": sorted(run.data.metrics["score"] for run in runs["trial"]),
        "cells": sorted(run.data.metrics["score_mean"] for run in runs["cell"]),
        "traces": sorted(one.data.spans[0].outputs["score"] for one in client.search_traces(locations=[experiment])),
        "reports": sorted(text_of(client, run, "report.md") for run in runs["report"]),
    }


def text_of(client, run, name):
    return Path(client.download_artifacts(run.info.run_id, name)).read_text()


def faults(store):
    """What `verify` finds or warns of."""
    found = []
    found.extend(problems(Path(store), "default", found.append))
    return found
