"""Making MLflow agree with the ledger. Every step can be cut short and done again."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from engine.hashing import digest, sha256
from engine.store.mlflow.backend import Backend
from engine.store.mlflow.bulk import Bulk
from engine.store.mlflow.runs import KEY, NUMBER, Run, cell_key, cell_run, trial_run
from engine.store.study import Stored, Study

if TYPE_CHECKING:
    from mlflow import entities

PARENT = "mlflow.parentRunId"
RUNS_AT_ONCE = 100

Intervals = Callable[[Study], Mapping[str, Mapping[str, float]]]
"""Gives the estimates that each cell's run shows beside its aggregates."""


@dataclass
class _Known:
    id: str
    complete: bool
    parent: str = ""
    metrics: Collection[str] = ()
    """Those that a cell's run has been given."""


class Mirror:
    def __init__(self, study: Study) -> None:
        self.study, self.backend = study, Backend(study.store)
        self.client = self.backend.connect()
        self.experiment = self.backend.experiment(self.client, study.name)
        self.known: dict[str, _Known] = {}
        self._summaries: dict[str, str] = {}
        for key, run_id, status, parent in self._listed():
            known = _Known(run_id, status != "RUNNING", parent)
            known.metrics = () if parent else set(self.client.get_run(run_id).data.metrics)
            if self.known.setdefault(key, known) is not known:
                self.client.delete_run(known.id)

    def _listed(self) -> list[tuple[str, str, str, str]]:
        """The key, id, status and parent of each of `runs`. The client would load all their params and metrics too."""
        if not self.backend.server:
            with contextlib.suppress(sqlite3.Error):
                return Bulk(self.backend.database, self.experiment).listed(KEY, PARENT)
        return [(r.data.tags[KEY], r.info.run_id, r.info.status, r.data.tags.get(PARENT, "")) for r in self.runs()]

    def runs(self) -> Iterator[entities.Run]:
        """The experiment's runs that are ours."""
        token = None
        while True:
            page = self.client.search_runs([self.experiment], max_results=1000, page_token=token)
            yield from (run for run in page if KEY in run.data.tags)
            if not (token := page.token):
                return

    def sync(self, intervals: Intervals, *, running: bool = False, stop: threading.Event | None = None) -> None:
        current = self.study.current()
        wanted = {stored.hash for stored in current} | {cell_key(cell.record) for cell in self.study.cells.values()}
        for key in self.known.keys() - wanted:
            self.client.delete_run(self.known.pop(key).id)
        estimates = {} if running else intervals(self.study)
        parents = {cell: self._sync_cell(cell, estimates.get(cell, {}), running) for cell in self.study.cells}
        new = [] if self.backend.server else [stored for stored in current if stored.hash not in self.known]
        for start in range(0, len(new), RUNS_AT_ONCE):
            if stop and stop.is_set():
                return
            with contextlib.suppress(sqlite3.Error):  # A later MLflow may have other tables. Its client then does it.
                self._write_many(new[start : start + RUNS_AT_ONCE], parents)
        for stored in current:
            if stop and stop.is_set():
                return
            known, parent = self.known.get(stored.hash), parents[stored.record.cell]
            if not (known and known.complete):
                self._write(trial_run(stored), parent, stored)
            elif known.parent != parent:
                self.client.set_tag(known.id, PARENT, parent)
                known.parent = parent

    def pages(self) -> dict[str, str]:
        """Addresses within MLflow's UI, whose own first page is about something else. For after `sync`."""
        cells = [self.known[cell_key(cell.record)].id for cell in self.study.cells.values()]
        runs, experiments = (quote(json.dumps(ids, separators=(",", ":"))) for ids in (cells, [self.experiment]))
        return {
            "runs": f"experiments/{self.experiment}/runs?workflowType=machine_learning",
            "traces": f"experiments/{self.experiment}/traces?startTimeLabel=ALL",
        } | ({"cells side by side": f"compare-runs?runs={runs}&experiments={experiments}"} if len(cells) > 1 else {})

    def differences(self) -> dict[str, str]:
        """By key, how each trial's run differs from its record. A run that is only missing is no difference."""
        current, found = {stored.hash: stored for stored in self.study.current()}, {}
        for run in self.runs():
            key = run.data.tags[KEY]
            if stored := current.get(key):
                if run.info.status != "RUNNING" and (problem := self._difference(run, stored)):
                    found[key] = f"MLflow's run of the trial {stored.record.trial} {problem}"
            elif int(run.data.tags.get(NUMBER, 0)) > self.study.ledger.count + bool(self.study.ledger.torn):
                found[key] = f"MLflow has record {run.data.tags[NUMBER]}, which the ledger has lost"
        return found

    def rebuild(self, intervals: Intervals) -> None:
        for key in self.differences():
            self.client.delete_run(self.known.pop(key).id)
        self.sync(intervals)

    def _difference(self, run: entities.Run, stored: Stored) -> str:
        wanted = trial_run(stored)
        for values, logged in ((wanted.params, run.data.params), (wanted.metrics, run.data.metrics)):
            if changed := [name for name, value in values.items() if logged.get(name) != value]:
                return f"has another {changed[0]} than the ledger"
        if folder := _local(run.info.artifact_uri):
            for name, hashed in stored.record.artifacts.items():
                if not (folder / name).is_file() or sha256((folder / name).read_bytes()) != hashed:
                    return f"has an edited or removed artifact: {folder / name}"
        return ""

    def _sync_cell(self, cell: str, estimates: Mapping[str, float], running: bool) -> str:
        run = cell_run(self.study, cell, estimates)
        # MLflow cannot delete a metric, and an interval must not outlive the trials that it was made from.
        earlier = self.known[run.key].metrics if run.key in self.known else ()
        run = dataclasses.replace(run, metrics=dict.fromkeys(earlier, math.nan) | run.metrics)
        state = digest(run.metrics, running)
        if self._summaries.get(run.key) != state:
            self._write(run, status="RUNNING" if running and run.status == "KILLED" else run.status)
            self._summaries[run.key], self.known[run.key].metrics = state, set(run.metrics)
        return self.known[run.key].id

    def _write(self, run: Run, parent: str = "", stored: Stored | None = None, status: str = "") -> None:
        from mlflow.entities import Metric, Param

        if run.key not in self.known:
            tags = {KEY: run.key, **run.tags, **({PARENT: parent} if parent else {})}
            created = self.client.create_run(self.experiment, run.began, tags, run.name)
            self.known[run.key] = _Known(created.info.run_id, False, parent)
        known, when = self.known[run.key], (stored and run.ended) or int(time.time() * 1000)
        params = [] if known.complete else [Param(name, value) for name, value in run.params.items()]
        self.client.log_batch(known.id, [Metric(name, value, when, 0) for name, value in run.metrics.items()], params)
        if stored:
            self._copy_artifacts(known.id, stored)
        self.client.set_terminated(known.id, status or run.status, run.ended)
        known.complete = True

    def _write_many(self, trials: Sequence[Stored], parents: Mapping[str, str]) -> None:
        """What `_write` does for each, in the same order: a run that is cut short is left for it to finish."""
        bulk, runs = Bulk(self.backend.database, self.experiment), []
        for stored in trials:
            run = trial_run(stored)
            runs.append(dataclasses.replace(run, tags={KEY: run.key, **run.tags, PARENT: parents[stored.record.cell]}))
        places = bulk.begin(runs)
        for run, (run_id, _) in zip(runs, places, strict=True):
            self.known[run.key] = _Known(run_id, False, run.tags[PARENT])
        for stored, (run_id, address) in zip(trials, places, strict=True):
            self._copy_artifacts(run_id, stored, _local(address))
        bulk.end({self.known[run.key].id: run for run in runs})
        for run in runs:
            self.known[run.key].complete = True

    def _copy_artifacts(self, run_id: str, stored: Stored, place: Path | None = None) -> None:
        folder = self.study.artifact_folder(stored.record)
        texts = {name: self.study.artifact(stored.record, name) for name in stored.record.artifacts}  # Checks each.
        if not place:
            self.client.log_artifacts(run_id, str(folder))
            return
        place.mkdir(parents=True)
        for name, text in texts.items():
            (place / name).write_bytes(text.encode())


def _local(uri: str) -> Path | None:
    return Path(unquote(urlsplit(uri).path)) if uri.startswith("file:") else None
