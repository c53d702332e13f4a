"""Commands on a whole store."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from engine.api import InfrastructureError, InputError
from engine.cli.arguments import Parser, chosen_or_all, stored_settings
from engine.printing import plain
from engine.store.mlflow.backend import ENVIRONMENT, Backend
from engine.store.study import study_names
from engine.studies import indexing
from engine.studies.verifying import problems

TRACES_AT_START = 200
"""`ui` builds so many before it starts, and the rest beside it."""


def verify(arguments: Sequence[str]) -> int:
    """Check that no record or artifact was edited or removed. Without study=, in every study of the store."""
    options = Parser("verify", verify.__doc__).read(arguments)
    settings, failed = stored_settings(options), False
    for name in chosen_or_all(options, settings):
        found = list(dict.fromkeys(problems(settings.store_path, name)))
        for line in [f"FAILED  {name}: {problem}" for problem in found] or [f"intact  {name}"]:
            print(plain(line))
        failed |= bool(found)
    return int(failed)


def reindex(arguments: Sequence[str]) -> int:
    """Rebuild MLflow from the ledgers. Without study=, from every study of the store."""
    parser = Parser("reindex", reindex.__doc__)
    parser.add_argument("--traces", action="store_true", help="only add the traces that are missing, as `ui` does")
    options = parser.read(arguments)
    settings = stored_settings(options)
    store, names = settings.store_path, chosen_or_all(options, settings)
    if not options.traces:
        indexing.repair(store)
    for name in names:
        study = indexing.add_traces(store, name) if options.traces else indexing.rebuild(store, name)
        print(plain(f"{name}: {len(study.current())} trial(s) in {Backend(store)}"))
    return 0


def ui(arguments: Sequence[str]) -> int:
    """Open MLflow's UI on the store, with each trial's model calls as a trace. Ctrl-C ends it."""
    parser = Parser("ui", ui.__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=5000)
    options = parser.read(arguments)
    store = stored_settings(options).store_path
    backend = Backend(store)
    if backend.server.startswith(("http://", "https://")):
        print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {backend}")
        for name in study_names(store):
            _bring_up(store, name, str(backend).rstrip("/"), None)
        return 0
    if not (names := study_names(store)):
        raise InputError(f"{store}: holds no study; run one first, or name the store with store=DIR")
    address = f"http://{options.host}:{options.port}"
    if left := sum(_bring_up(store, name, address, TRACES_AT_START // len(names)) for name in names):
        print(f"{left:,} more traces will appear while it runs.")
        subprocess.Popen([sys.executable, "-m", "engine", "reindex", "--traces", f"store={store}"])
    with backend.faults_named():
        backend.connect()
    print(f"MLflow is starting at {address}", flush=True)
    flags = ["--backend-store-uri", backend.uri, "--default-artifact-root", backend.artifacts.as_uri()]
    flags += ["--no-serve-artifacts", "--workers", "1", "--host", options.host, "--port", str(options.port)]
    return os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *flags], ENVIRONMENT | dict(os.environ))


def _bring_up(store: Path, name: str, address: str, most_traces: int | None) -> int:
    """Say where the study's pages are. Returns how many of its trials still have no trace."""
    try:
        pages, left = indexing.catch_up(store, name, most_traces)
    except (InputError, InfrastructureError) as error:  # A running study keeps MLflow up itself.
        print(plain(f"{name}: shown as it is: {error}"))
        return 0
    print(plain(name))
    for page, fragment in pages.items():
        print(f"  {page}: {address}/#/{fragment}")
    return left
