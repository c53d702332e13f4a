"""A study's experiment, and its runs.

MLflow notes where artifacts are as absolute addresses, and its client cannot change them. So once a store has been
moved or copied, the embedded experiment is copied to a new one, which takes over its name and its artifacts.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine.hashing import digest
from engine.printing import log
from engine.store.mlflow.backend import Backend
from engine.store.mlflow.runs import KEY, PARENT

if TYPE_CHECKING:
    from mlflow import MlflowClient, entities

ORIGINAL = "graphlift.original"
"""The id that a run had before its store was first moved."""
PAGE = 500


def runs_of(client: MlflowClient, experiment: str, where: str = "", *, deleted: bool = False) -> Iterator[entities.Run]:
    """Each run once, though what others write meanwhile may push one on to the next page."""
    from mlflow.entities import ViewType

    token, seen = None, set[str]()
    while token != "":
        page = client.search_runs(
            [experiment], where, ViewType.ALL if deleted else ViewType.ACTIVE_ONLY, PAGE, page_token=token
        )
        yield from (run for run in page if run.info.run_id not in seen)
        seen.update(run.info.run_id for run in page)
        token = page.token or ""


def open_experiment(backend: Backend, client: MlflowClient, study: str) -> str:
    """Its id. It is made, restored or moved as needed, in steps that can be cut short and done again."""
    folder, moved = digest(study)[:12], f"{study} (before a move, "
    location = None if backend.server else (backend.artifacts / folder).as_uri()
    with backend.lock:
        found = client.get_experiment_by_name(study)
        if found and found.lifecycle_stage == "deleted":
            client.restore_experiment(found.experiment_id)
        if found and location and found.artifact_location != location and found.artifact_location.endswith(folder):
            client.rename_experiment(found.experiment_id, f"{moved}{found.experiment_id})")
            found = None
        others = client.search_experiments(filter_string="name LIKE '% (before a move, %'") if location else []
        earlier = sorted((one for one in others if one.name.startswith(moved)), key=lambda one: one.creation_time or 0)
        tags = earlier[-1].tags if earlier else None
        experiment = str(found.experiment_id if found else client.create_experiment(study, location, tags))
        for old in reversed(earlier):  # More than one only if a store was moved again before this was done.
            log.info(f"{study}: the store has moved, so its MLflow runs are being copied to their new address.")
            _copy_runs(backend, client, old.experiment_id, experiment)
            _retire(client, old.experiment_id, study)
    return experiment


def traces_of(client: MlflowClient, experiment: str) -> Iterator[entities.TraceInfo]:
    token = None
    while token != "":
        page = client.search_traces(locations=[experiment], max_results=PAGE, page_token=token, include_spans=False)
        yield from (trace.info for trace in page)
        token = page.token or ""


def _copy_runs(backend: Backend, client: MlflowClient, source: str, target: str) -> None:
    """All of them, so that the user's own runs, notes and files come along."""
    copies = {run.data.tags.get(ORIGINAL): run.info for run in runs_of(client, target)}
    by_id = {}
    for run in runs_of(client, source):  # Each needs its new id before its children can name it.
        if (original := run.data.tags.get(ORIGINAL, run.info.run_id)) not in copies:
            tags = run.data.tags | {ORIGINAL: original}
            copies[original] = client.create_run(target, run.info.start_time, tags).info
        by_id[run.info.run_id] = copies[original]
    for run in runs_of(client, source):
        copy = by_id[run.info.run_id]
        if (folder := backend.folder_of(run)) and folder.parent.exists():
            folder.parent.rename(folder.parent.with_name(copy.run_id))
        if copy.status == "RUNNING":
            parent = by_id.get(run.data.tags.get(PARENT, ""))
            _fill(client, run, copy.run_id, parent.run_id if parent else "")


def _retire(client: MlflowClient, old: str, study: str) -> None:
    """Our traces are built again on demand. The user's own, their assessments and their models cannot be copied."""
    traces = traces_of(client, old)
    if any(info.assessments or KEY not in info.tags for info in traces) or client.search_logged_models([old]):
        for run in list(runs_of(client, old)):
            client.delete_run(run.info.run_id)
        client.rename_experiment(old, f"{study} (left by a move, {old})")
    else:
        client.delete_experiment(old)


def _fill(client: MlflowClient, run: entities.Run, copy: str, parent: str) -> None:
    from mlflow.entities import Metric, Param, RunTag

    info, latest = run.info, run.data.metrics
    if KEY in run.data.tags:  # Ours have no history worth a request for each metric.
        metrics = [Metric(name, value, info.end_time or info.start_time, 0) for name, value in latest.items()]
    else:
        metrics = [metric for name in latest for metric in client.get_metric_history(info.run_id, name)]
    params = [Param(name, value) for name, value in run.data.params.items()]
    client.log_batch(copy, metrics, params, [RunTag(PARENT, parent)] if parent else [], synchronous=True)
    client.set_terminated(copy, info.status, info.end_time)
