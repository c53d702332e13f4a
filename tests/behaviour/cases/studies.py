"""Running a study by the command line, and reading its trials from the store."""

import io
import itertools
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from engine.cli.main import main
from engine.tasks.loading import load_tasks
from evaluators.c.adapter import CAdapter
from evaluators.python.adapter import PythonAdapter
from tests.behaviour.goldens import DATA

ADAPTERS = {"python": PythonAdapter(), "c": CAdapter()}
FIRST_TASK = {"python": "split", "c": "one-exit"}

_numbers = itertools.count()


@cache
def tasks(language):
    return {task.id: task for task in load_tasks(DATA / language)}


@dataclass
class Trial:
    row: dict
    folder: Path

    def read(self, name):
        return json.loads((self.folder / f"{name}.json").read_text(encoding="utf-8"))


def run(language, *overrides):
    """The study's trials, by condition and task."""
    study = f"s{next(_numbers)}"
    command("-m", f"study={study}", f"task.path={DATA / language}", "repetitions=1", *overrides)
    folder = Path("mlruns/studies", study)
    entries = map(json.loads, (folder / "ledger.jsonl").read_bytes().splitlines())
    rows = [entry["body"] for entry in entries if entry["kind"] == "trial"]
    for row in rows:
        row["metrics"] = {name: float(value) for name, value in row["metrics"].items()}
    rows.sort(key=lambda row: (row["condition"], row["task"], row["repetition"]))
    return [Trial(row, next(folder.glob(f"trials/{row['trial']}-*"))) for row in rows]


def config(group, **options):
    """Write a user's own options of a config group, and return the override that sweeps them."""
    Path("conf", group).mkdir(parents=True, exist_ok=True)
    for name, settings in options.items():
        Path("conf", group, f"{name}.yaml").write_text(json.dumps(settings))
    return f"{group}={','.join(options)}"


def target(kind, **settings):
    return {"_target_": f"{kind.__module__}.{kind.__name__}", **settings}


def command(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(list(arguments))
    assert status == 0, f"{' '.join(arguments)}\n{out.getvalue()}\n{err.getvalue()}"
    return out.getvalue()
