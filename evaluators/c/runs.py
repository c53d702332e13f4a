"""The engine's side of `runner`: what is sent into the sandbox, and what comes back."""

from __future__ import annotations

import base64
import json
import re
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from engine.api import Execution, Files, InfrastructureError, Runtime, Task
from evaluators.c import runner
from evaluators.c.workspace import exported_names, sources_of

_RUNNER = Path(runner.__file__).read_bytes()


@dataclass(frozen=True)
class Printed:
    """What the driver did on one case."""

    status: int
    digest: str
    text: str
    """The start of its output."""
    seconds: float = 0.0

    def against(self, expected: Printed) -> str:
        if self.status < 0:
            return "timeout" if -self.status in (signal.SIGPROF, signal.SIGXFSZ) else "crashed"
        return "passed" if (self.status, self.digest) == (expected.status, expected.digest) else "failed"

    def difference(self, expected: Printed) -> str:
        if self.status < 0:
            hangs = self.against(expected) == "timeout"
            return "It does not end." if hangs else f"It ends with {signal.strsignal(-self.status)}."
        for number, (got, wanted) in enumerate(zip_longest(self.text.split("\n"), expected.text.split("\n")), 1):
            if got != wanted:
                return f"Line {number} of the output should be {wanted!r:.200}, and is {got!r:.200}."
        return "The output differs towards its end." if self.status == expected.status else f"It exits {self.status}."


@dataclass(frozen=True)
class Order:
    """What to do with a project once it is built."""

    cases: Mapping[str, bytes]
    case_seconds: float
    optimise: tuple[str, ...] = ("-O0",)
    strict: tuple[str, ...] = ()
    """The compilers of the strict build, which are given `warnings`."""
    warnings: tuple[str, ...] = ()
    sanitize: bool = False
    generate: Mapping[str, int] | None = None
    """`seed`, `count` and `workloads`, for the task's generator. Its cases run after the others."""
    rounds: int = 0
    """If any, the cases are timed against the start state."""


@dataclass
class Run:
    unbuilt: str = ""
    """Why the project does not build."""
    stopped: str = ""
    """Why the run did not reach its end."""
    output: str = ""
    symbols: list[list[str]] = field(default_factory=list)
    """Of the candidate's files: each name, with nm's letter for its kind."""
    evasions: list[str] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    generated: dict[str, bytes] = field(default_factory=dict)
    printed: dict[str, Printed] = field(default_factory=dict)
    sanitized: Printed | None = None
    laps: list[tuple[str, int, Printed]] = field(default_factory=list)
    """The side, the number of the workload, and the result."""


async def run_project(task: Task, changes: Files, order: Order, rig: Runtime) -> Run:
    execution = {"files": _files(task, changes, order, rig), "limits": rig.limits, "reserves_memory": order.sanitize}
    for alone in (bool(order.rounds), True):
        command = ("python", "-S", f"{runner.HOME}/runner.py")
        ending = await rig.sandbox.run(Execution(command, alone=alone, **execution))  # type: ignore[arg-type]
        if alone or ending.limit not in ("clock", "run"):  # The machine may have been busy.
            break
    events = [json.loads(line) for line in ending.report.split("\n")[:-1]]
    kinds = {event["event"]: event for event in events}
    if "broken" in kinds:
        raise InfrastructureError(kinds["broken"]["reason"])
    # `ready` comes before any code of the task, so without it the fault is not the candidate's.
    if "ready" not in kinds:
        raise InfrastructureError(f"the C runner did not start: {ending.output or ending.limit}")
    run = _read(events, list(order.cases))
    if "end" not in kinds:
        run.stopped, run.output = ending.cause, ending.output
        if "built" not in kinds:
            run.unbuilt = f"the build was stopped: {ending.output[-600:] or run.stopped}"
    return run


def scrub(text: str) -> str:
    """Without what differs from run to run."""
    text = re.sub(r"==\d+==|\.graphlift/\S*cc\w{6}\.o|\(BuildId: \w+\)", "", text.partition("Shadow bytes")[0])
    return re.sub(r"\b0x[0-9a-f]{5,}", "0x...", text).strip()


def _files(task: Task, changes: Files, order: Order, rig: Runtime) -> dict[str, bytes]:
    home, files = runner.HOME, sources_of(task, changes)
    units = sorted(path for path in files if path.endswith(".c"))
    cases = {f"{home}/case{number}": data for number, data in enumerate(order.cases.values())}
    told = vars(order) | {
        "cases": list(cases),
        "sources": units,
        "editable": [path for path in units if path in task.editable],
        "include": task.source_roots,
        "flags": ["-std=c11"],
        "exported": sorted(exported_names(task)),
        "seconds": 0.8 * rig.limits.test_seconds,
    }
    if order.generate:
        files |= {f"{home}/hidden/{path}": data for path, data in task.hidden.files.items()}
    if order.rounds:
        files |= {f"{home}/baseline/{path}": data for path, data in sources_of(task, {}).items()}
    return files | cases | {f"{home}/runner.py": _RUNNER, f"{home}/order.json": json.dumps(told).encode()}


def _read(events: list[dict[str, Any]], names: list[str]) -> Run:
    run = Run()
    for event in events:
        match event.pop("event"):
            case "generated":
                run.generated = {name: base64.b64decode(data) for name, data in event["cases"].items()}
                names += run.generated
            case "unbuilt":
                run.unbuilt = scrub(event["text"])
            case "built":
                run.symbols, run.evasions = event["symbols"], event["evasions"]
            case "strict":
                run.warnings[event["compiler"]] = scrub(event["text"])
            case "case":
                run.printed[names[len(run.printed)]] = Printed(**event)
            case "sanitized":
                run.sanitized = Printed(event["status"], "", scrub(event["text"]))
            case "lap":
                run.laps.append((event.pop("side"), event.pop("workload"), Printed(**event)))
    return run
