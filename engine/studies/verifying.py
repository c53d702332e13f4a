"""Is a stored study what was written?"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from engine.api import InputError
from engine.preregistration.standing import Standing
from engine.store.ledger import Damaged, Ledger
from engine.store.mlflow.backend import Backend
from engine.store.mlflow.mirror import Mirror
from engine.store.records import TrialRecord, from_plain
from engine.store.study import Study


def problems(store: Path, name: str) -> Iterator[str]:
    try:
        study = Study.existing(store, name)
    except Damaged as damage:
        yield str(damage)
        return
    for ledger in (Ledger(study.ledger.path), Ledger(study.folder / "replies.jsonl")):
        try:
            for entry in ledger.entries():
                if entry.kind == "trial":
                    yield from _artifact_problems(study, from_plain(TrialRecord, entry.body))
        except Damaged as damage:
            yield str(damage)
        if (head := ledger.head()) is None and study.ledger.count:
            yield f"{ledger.head_path}: was removed, so records may be missing from the end"
        elif head and ledger.torn and head[0] > ledger.count:
            yield f"{ledger.path}: its last record is cut short; run the study again to replace it"
    try:
        Standing.of(study)
    except InputError as error:
        yield str(error)
    backend = Backend(store)
    if not backend.server and backend.database.exists():
        yield from Mirror(study).differences().values()


def _artifact_problems(study: Study, record: TrialRecord) -> Iterator[str]:
    for name in record.artifacts:
        try:
            study.artifact(record, name)
        except Damaged as damage:
            yield str(damage)
