"""Graphlift from a script or a notebook: `run` a study, or `open_study`."""

from __future__ import annotations

import os
from pathlib import Path

from engine import __version__
from engine.api import InfrastructureError, InputError
from engine.planning.sweep import Composer
from engine.printing import log
from engine.store.writer import StoreFailed
from engine.studies.running import run_study
from graphlift.loops import run_to_end
from graphlift.study import Study, TrialsFailed

__all__ = [
    "InfrastructureError",
    "InputError",
    "StoreFailed",
    "Study",
    "TrialsFailed",
    "__version__",
    "open_study",
    "run",
]


def run(*overrides: str) -> Study:
    """Run a study or resume it, as `python -m engine -m OVERRIDE...` does.

    Raises `InputError` for its exit status 2, and for 1 `TrialsFailed`, `InfrastructureError` or `StoreFailed`.
    """
    outcome = run_to_end(run_study(Composer().sweep(overrides)))
    study = Study(outcome.study.store, outcome.study.name)
    if outcome.mlflow_behind:
        log.warning(f"{outcome.mlflow_behind}. The ledger has every trial; the command `reindex` catches up.")
    if outcome.errors:
        raise TrialsFailed(study, outcome.errors)
    return study


def open_study(name: str, store: str | os.PathLike[str] = "mlruns") -> Study:
    return Study(Path(store).expanduser(), name)
