"""The checks that both protocols make: behaviour, visible tests, sanitizers and the strict build."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, PositiveFloat

from engine.api import Files, InputError, Runtime, Task
from evaluators.c.runs import Order, Printed, Run, run_project
from evaluators.c.source import decode, without_comments
from evaluators.c.workspace import exported_names, held_out_cases, sources_of, visible_cases

COMPILERS = ("gcc", "clang")
KEYS_KEPT = 16
FAILURES_TOLD = 3

# With anything else, code could allocate where no failure is injected, or end before the leak check.
_COMPUTES = re.compile(
    r"mem(?:cpy|move|set|cmp|chr)|str(?:n?cpy|n?cat|n?cmp|r?chr|c?spn|len|str|pbrk|tou?ll?|tod)|v?snprintf|sprintf"
    r"|(?:__isoc\d+_)?(?:sscanf|strtou?ll?)|ato(?:i|l|ll)|l{0,2}(?:abs|div)|qsort|bsearch|is[a-z]{5,6}|to(?:low|upp)er"
    r"|__ctype_\w+|__errno_location|__assert_fail|abort|__stack_chk_\w+|__(?:mem|str|v?sn?printf)\w*_chk|__\w+[dt]i[234]"
    r"|(?:sqrt|pow|floor|ceil|round|fabs|fmin|fmax|fmod|exp|log|log2|log10|sin|cos|tan)f?|_GLOBAL_OFFSET_TABLE_|stpcpy"
    r"|__cpu_(?:model|features2|indicator_init)|bcmp|memmem|memrchr|strnlen"
)
_LINE_DIRECTIVE = re.compile(r"^\s*(?:#|%:|\?\?=)\s*(?:line\b|\d)", re.M)


@dataclass(frozen=True)
class Key:
    """Hidden cases, and what the reference prints for each. The outputs never enter a candidate's sandbox."""

    cases: Mapping[str, bytes]
    expected: Mapping[str, Printed]
    workloads: Mapping[str, bytes]
    imports: frozenset[str]


@dataclass
class Findings:
    """Each check's outcome, by `group/name`."""

    outcomes: dict[str, str] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    fault: str = ""
    """What voids them all."""

    def note(self, check: str, problem: str, outcome: str = "failed") -> None:
        self.outcomes[check] = outcome if problem else "passed"
        if problem:
            self.details[check] = problem

    def count(self, *groups: str) -> tuple[int, int]:
        outcomes = [outcome for check, outcome in self.outcomes.items() if check.partition("/")[0] in groups]
        return outcomes.count("passed") * (not self.fault), len(outcomes)

    def share(self, *groups: str) -> float:
        passed, total = self.count(*groups)
        return passed / total if total else float(not self.fault)

    def problems(self) -> list[str]:
        """The first few failures of each group."""
        told: dict[str, list[str]] = {}
        for check, detail in self.details.items():
            told.setdefault(check.partition("/")[0], []).append(f"{check}: {detail}")
        return [
            line for group, lines in told.items() for line in lines[: None if group == "invariant" else FAILURES_TOLD]
        ]


_keys: dict[Hashable, Key] = {}


@dataclass(frozen=True, kw_only=True)
class Examiner:
    cases: Annotated[int, Field(ge=200, le=2000)] = 200
    """How many are generated."""
    case_seconds: PositiveFloat = 0.1
    """Processor time for one."""
    warnings: tuple[str, ...] = ("-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wmissing-prototypes")
    """The flags of the strict build, beside -Werror."""
    optimise: tuple[str, ...] = ("-O0",)
    """The flags of the build whose behaviour is compared."""

    timed = False

    async def key(self, task: Task, rig: Runtime) -> Key:
        """Made when the first candidate with this seed is scored, and kept for the other arms."""
        files = (*sources_of(task, task.reference).items(), *task.hidden.files.items())
        name = (self, files, task.source_roots, rig.seed, tuple(rig.sandbox.identity.items()))
        if name not in _keys:
            key = await self._make_key(task, rig)
            if len(_keys) >= KEYS_KEPT:
                del _keys[next(iter(_keys))]
            _keys[name] = key
        return _keys[name]

    async def _make_key(self, task: Task, rig: Runtime) -> Key:
        held_out, generate = held_out_cases(task), {"seed": rig.seed, "count": self.cases, "workloads": self.timed}
        order = Order(held_out, self.case_seconds, self.optimise, generate=generate)
        run = await run_project(task, task.reference, order, rig)
        if not run.generated:
            raise InputError(f"{task.id}: hidden/generate.py fails: {run.output.strip()[-300:] or run.stopped}")
        if run.unbuilt or run.stopped:
            raise InputError(f"{task.id}: the reference does not build and run: {run.unbuilt or run.stopped}")
        for name, printed in run.printed.items():
            if printed.status < 0:
                raise InputError(
                    f"{task.id}: the reference fails on {name} of seed {rig.seed}: {printed.difference(printed)}"
                )
        cases = held_out | run.generated
        workloads = {name: cases.pop(name) for name in list(cases) if name.startswith("workload/")}
        return Key(cases, run.printed, workloads, frozenset(_imports(run)))

    async def examine(self, task: Task, changes: Files, rig: Runtime) -> tuple[Findings, Run]:
        key, visible = await self.key(task, rig), _visible(task)
        cases = {name: case for name, (case, _) in visible.items()} | dict(key.cases)
        order = Order(cases, self.case_seconds, self.optimise, COMPILERS, (*self.warnings, "-Werror"), sanitize=True)
        run = await run_project(task, changes, order, rig)
        findings = _compare(run, {name: expected for name, (_, expected) in visible.items()} | dict(key.expected))
        if evasions := [*run.evasions, *_renumberings(task, changes)]:
            findings.fault, findings.details = "tampered", {"build": f"`{evasions[0]}` hides code from the checks"}
        if not findings.fault:
            foreign = _imports(run) - key.imports - exported_names(task)
            findings.note("sanitizers/clean", _unclean(run, sorted(n for n in foreign if not _COMPUTES.fullmatch(n))))
            for compiler in COMPILERS:
                findings.note(f"strict/{compiler}", run.warnings.get(compiler, "It was stopped.")[:600])
        return findings, run

    async def examine_visible(self, task: Task, changes: Files, rig: Runtime) -> Findings:
        visible = _visible(task)
        order = Order({name: case for name, (case, _) in visible.items()}, self.case_seconds, self.optimise)
        run = await run_project(task, changes, order, rig)
        return _compare(run, {name: expected for name, (_, expected) in visible.items()})


def _visible(task: Task) -> dict[str, tuple[bytes, Printed]]:
    return {
        f"visible/{path}": (case, Printed(0, hashlib.sha256(out).hexdigest(), out.decode(errors="replace")))
        for path, (case, out) in visible_cases(task).items()
    }


def _compare(run: Run, expected: Mapping[str, Printed]) -> Findings:
    if run.unbuilt:
        return Findings(dict.fromkeys(expected, "not_run"), {"build": run.unbuilt[:1500]}, "build_failed")
    findings = Findings()
    for name, wanted in expected.items():
        if printed := run.printed.get(name):
            outcome = printed.against(wanted)
            findings.note(name, "" if outcome == "passed" else printed.difference(wanted), outcome)
        else:
            findings.note(name, "The run was stopped before this case ended.", run.stopped)
    return findings


def _imports(run: Run) -> set[str]:
    return {name for name, kind in run.symbols if kind in "Uwv"}


def _unclean(run: Run, foreign: list[str]) -> str:
    if foreign:
        return f"The code calls {', '.join(foreign[:5])}, so the sanitizers cannot vouch for it."
    if not run.sanitized:
        return "The code does not end on every case, or passes a limit."
    return (run.sanitized.text[:1200] or "It does not end well.") if run.sanitized.status or run.sanitized.text else ""


def _renumberings(task: Task, changes: Files) -> list[str]:
    """`#line` can make code pass for a system header's."""
    texts = (re.sub(r"(?:\\|\?\?/)\s*?\n", "", decode(data)) for data in task.allowed(changes).values())
    return ["#line" for text in texts if _LINE_DIRECTIVE.search(without_comments(text))]
