"""A study's report, as the artifacts of one run of its experiment."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.hashing import digest
from engine.store.mlflow.backend import Backend
from engine.store.mlflow.experiments import open_experiment, runs_of
from engine.store.mlflow.ownership import STORE, Owner
from engine.store.mlflow.runs import KIND
from engine.store.study import Study

CONTENT = "graphlift.report"


def attach(study: Study, files: Mapping[str, str]) -> None:
    """This store's earlier report goes only once this one is whole."""
    backend, content = Backend(study.store), digest(files)
    client = backend.connect()
    experiment = open_experiment(backend, client, study.name)
    (owner := Owner(study, backend, client, experiment)).claim()
    earlier = [run for run in runs_of(client, experiment, f"tags.`{KIND}` = 'report'") if owner.owns(run.data.tags)]
    if [(run.data.tags.get(CONTENT), run.info.status) for run in earlier] == [(content, "FINISHED")]:
        return
    tags = {KIND: "report", STORE: owner.id, CONTENT: content}
    run_id = client.create_run(experiment, None, tags, "report").info.run_id
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, "utf-8")
        client.log_artifacts(run_id, folder)
    client.set_terminated(run_id)
    for run in earlier:
        client.delete_run(run.info.run_id)
