"""An adapter that appends a reply to the target's file, and gives points for the tests that pass."""

import re
import textwrap
from dataclasses import dataclass

from engine.api import Brief, Candidate, Evidence, Execution, Feedback, Proof, Rig, Task, Toolchain, Verdict
from extractors.python import extract

RUNNER = b"""\
import os, sys, pytest

class Report:
    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            os.write(int(os.environ["REPORT_FD"]), f"{report.outcome} {report.nodeid}\\n".encode())

sys.path[:0] = sys.argv[1:]
pytest.main(["-q", "-p", "no:cacheprovider", "checks"], [Report()])
"""


@dataclass(frozen=True)
class Appending:
    points: float = 90
    seeded = True

    @property
    def shapes_attempts(self) -> tuple[str, ...]:
        return (__name__,)

    @property
    def generator(self) -> str:
        return ""

    def misfit(self, task: Task, *, leak: bool) -> str:
        return "" if len(task.symbols) == 1 else "it has more than one target"

    def toolchain(self, task: Task) -> Toolchain:
        return Toolchain(("pytest",))

    def brief(self, task: Task) -> Brief:
        return task.brief(task.start, "", tuple(task.visible.files))

    def graph(self, brief: Brief):
        return extract(brief.files, brief.source_roots)

    def apply(self, brief: Brief, reply: str, base: Candidate) -> Candidate:
        if not (block := re.search(r"```python\n(.*?)```", reply, re.S)):
            return Candidate()
        code = textwrap.dedent(block[1])
        owner, _, name = brief.symbols[0].rpartition(".")
        added = f"\n\n{code}" + (f"\n\n{owner}.{name} = {name}\n" if owner else "")
        return Candidate({brief.file: brief.files[brief.file] + added.encode()}, code, "fenced")

    async def prove(self, task: Task, rig: Rig) -> Proof:
        hidden = await _run(task, task.reference, task.hidden, rig)
        visible = await _run(task, task.reference, task.visible, rig)
        start = await _run(task, {}, task.hidden, rig)
        failing = tuple(test for test in hidden if start.get(test) != "passed")
        is_sound = failing and set(hidden.values()) == {"passed"}
        return Proof(() if is_sound else ("the tests prove nothing",), tuple(hidden), tuple(visible), (), failing)

    async def feedback(self, task: Task, proof: Proof, candidate: Candidate, rig: Rig, *, leak: bool) -> Feedback:
        results = await _run(task, candidate.files, task.hidden if leak else task.visible, rig)
        tests = proof.hidden if leak else proof.visible
        failed = [test for test in tests if results.get(test) != "passed"]
        return Feedback(len(tests) - len(failed), len(tests), "\n".join(failed))

    async def evaluate(self, task: Task, proof: Proof, candidate: Candidate, rig: Rig) -> Verdict:
        results = await _run(task, candidate.files, task.hidden, Rig(rig.sandbox, rig.limits, rig.seed))
        passed, total = sum(results.get(test) == "passed" for test in proof.hidden), len(proof.hidden)
        outcome = "solved" if passed == total else "failed"
        parts = {"fidelity_points": 100 - self.points}
        return Verdict(self.points * passed / total, passed == total, outcome, passed, total, parts, results)

    def audit(self, task: Task, graph, evidence: Evidence, prompts: str):
        return {"rules_in_prompt": sum(rule in prompts for rule in evidence.directives_kept)}


async def _run(task, changes, tests, rig):
    checks = {f"checks/{path}": data for path, data in tests.files.items()}
    files = {**task.start, **task.allowed(changes), **checks, "run.py": RUNNER}
    ending = await rig.sandbox.run(Execution(("python", "run.py", *task.source_roots), files, rig.limits))
    return {test: outcome for outcome, _, test in (line.partition(" ") for line in ending.report.splitlines())}
