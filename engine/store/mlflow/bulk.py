"""Many trials' runs at once, straight into the embedded database. MLflow's client takes five transactions for each.

The rows are those that the client would write, and a test holds them to that.
"""

from __future__ import annotations

import contextlib
import math
import sqlite3
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.store.mlflow.runs import Run


@dataclass(frozen=True)
class Bulk:
    database: Path
    experiment: str

    def listed(self, key: str, parent: str) -> list[tuple[str, str, str, str]]:
        """Of each run with the tag `key`, in the client's order: that tag, its id, its status and the tag `parent`."""
        with self._transaction() as db:
            return db.execute(
                "SELECT own.value, runs.run_uuid, status, coalesce(parent.value, '') FROM runs"
                " JOIN tags own ON own.run_uuid = runs.run_uuid AND own.key = ?"
                " LEFT JOIN tags parent ON parent.run_uuid = runs.run_uuid AND parent.key = ?"
                " WHERE experiment_id = ? AND lifecycle_stage = 'active' ORDER BY start_time DESC, runs.run_uuid",
                (key, parent, self.experiment),
            ).fetchall()

    def begin(self, runs: Sequence[Run]) -> list[tuple[str, str]]:
        """Write all of each run but its ending. Gives each one's id and the address of its artifacts."""
        with self._transaction() as db:
            query = "SELECT artifact_location FROM experiments WHERE experiment_id = ? AND lifecycle_stage = 'active'"
            if not (found := db.execute(query, [self.experiment]).fetchone()):
                raise LookupError("the experiment was deleted")
            return [self._insert(db, run, found[0]) for run in runs]

    def end(self, runs: Mapping[str, Run]) -> None:
        with self._transaction() as db:
            endings = [(run.status, run.ended, run_id) for run_id, run in runs.items()]
            db.executemany("UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?", endings)

    def _insert(self, db: sqlite3.Connection, run: Run, location: str) -> tuple[str, str]:
        run_id = uuid.uuid4().hex
        artifacts = f"{location}/{run_id}/artifacts"
        db.execute(
            "INSERT INTO runs (run_uuid, name, start_time, artifact_uri, experiment_id, status, lifecycle_stage,"
            " user_id, source_type, source_name, source_version, entry_point_name)"
            " VALUES (?, ?, ?, ?, ?, 'RUNNING', 'active', 'unknown', 'UNKNOWN', '', '', '')",
            (run_id, run.name, run.began, artifacts, self.experiment),
        )
        for table, texts in (("tags", run.tags | {"mlflow.runName": run.name}), ("params", run.params)):
            rows = [(run_id, key, text) for key, text in texts.items()]
            db.executemany(f"INSERT INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows)
        metrics = [(run_id, key, _finite(value), math.isnan(value), run.ended) for key, value in run.metrics.items()]
        for table in ("metrics", "latest_metrics"):
            columns = "run_uuid, key, value, is_nan, timestamp, step"
            db.executemany(f"INSERT INTO {table} ({columns}) VALUES (?, ?, ?, ?, ?, 0)", metrics)
        return run_id, artifacts

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self.database, timeout=60)) as db, db:
            yield db


def _finite(value: float) -> float:
    return 0.0 if math.isnan(value) else max(-sys.float_info.max, min(value, sys.float_info.max))
