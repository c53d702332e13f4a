"""Scores C by a table of points: protocols v1 and v2."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace

from pydantic import NonNegativeFloat

from engine.api import Files, InputError, Proof, Runtime, Task, Verdict
from evaluators.c import scope
from evaluators.c.base import HIDDEN, BaseAdapter
from evaluators.c.examining import Findings
from extractors.c.invariants import Invariant, check, parse
from extractors.errors import ExtractionError


@dataclass(frozen=True)
class Weights:
    behaviour: NonNegativeFloat = 40
    invariants: NonNegativeFloat = 20
    sanitizers: NonNegativeFloat = 15
    regressions: NonNegativeFloat = 10
    strict_build: NonNegativeFloat = 5
    scope: NonNegativeFloat = 5
    fidelity: NonNegativeFloat = 5

    def __post_init__(self) -> None:
        if round(total := sum(astuple(self)), 6) != 100:
            raise InputError(f"the weights must add up to 100, and make {total:g}")


@dataclass(frozen=True, kw_only=True)
class CAdapter(BaseAdapter):
    weights: Weights = field(default_factory=Weights)
    follow_indirect: bool = True
    """Whether invariants follow a call through a function pointer."""

    needs = ("generate.py", "invariants.yaml", "scope.yaml")
    fidelity_of_nothing = 0.0

    def misfit(self, task: Task, *, leak: bool) -> str:
        if task.type == "optimization":
            return "it asks for speed, which this protocol does not measure; use protocol=machine-native"
        return super().misfit(task, leak=leak)

    async def judge(self, task: Task, changes: Files, rig: Runtime) -> Findings:
        invariants, trespasses = invariants_of(task), list(scope.trespasses(task, changes))
        findings, _ = await self.examine(task, changes, rig)
        if not findings.fault:
            graph = await self.graph_of(task, changes)
            for result in await asyncio.to_thread(check, graph, invariants, follow_indirect=self.follow_indirect):
                findings.note(f"invariant/{result.id}", result.message, "failed" if result.decided else "undecided")
            findings.note("scope/kept", "; ".join(trespasses))
        return findings

    async def verdict(self, task: Task, proof: Proof, changes: Files, rig: Runtime) -> Verdict:
        findings = await self.judge(task, changes, rig)
        parts = {
            **self.parts_of_nothing(proof),
            **self._earned(findings),
            "undecided_invariants": list(findings.outcomes.values()).count("undecided"),
            "changed_lines": scope.changed_lines(task, changes),
        }
        offered = self.weights.fidelity * (findings.fault != "tampered")
        return replace(self.told(findings, self.points(findings), parts, "partial"), fidelity_points=offered)

    def points(self, findings: Findings) -> float:
        return round(sum(self._earned(findings).values()), 6)

    def parts_of_nothing(self, proof: Proof) -> Mapping[str, float]:
        nothing = self._earned(Findings(fault="unchanged"))
        return {**nothing, "untouched_points": proof.start_points or 0.0}

    def check_findings(self, task: Task, found: Mapping[str, Findings]) -> Iterator[str]:
        yield from super().check_findings(task, found)
        if not found["start"].details:
            yield "the untouched source passes every check, so any idle edit would solve it"

    def _earned(self, findings: Findings) -> dict[str, float]:
        weights, share = self.weights, findings.share
        return {
            "behaviour": weights.behaviour * share(*HIDDEN),
            "invariants": weights.invariants * share("invariant"),
            "sanitizers": weights.sanitizers * share("sanitizers"),
            "regressions": weights.regressions * share("visible"),
            "strict_build": weights.strict_build * (share("strict") == 1),
            "scope": weights.scope * share("scope"),
        }


def invariants_of(task: Task) -> tuple[Invariant, ...]:
    try:
        return parse(task.hidden.files["invariants.yaml"], "hidden/invariants.yaml")
    except ExtractionError as error:
        raise InputError(f"{task.id}: {error}") from None
