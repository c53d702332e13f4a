"""`control` and `treatment`: a real agent on the task, with or without each part of the graph workflow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from conditions.steps.prompting import render
from engine.api import Attempt, Brief, Equipment, Evidence, Needs, Workbench
from extractors.mcp.server import NAMES


@dataclass(frozen=True)
class AgentArm:
    tools: bool = False
    instructions: bool = False
    enforcement: bool = False
    backend: Literal["builtin", "joern"] = "builtin"

    @property
    def needs(self) -> Needs:
        # Enforcement without the tools still needs `snapshot`, which tells nothing about the code.
        served = NAMES if self.tools else ("snapshot",) * self.enforcement
        instructions = render("workflow", tools=self.tools, snapshots=bool(served)) if self.instructions else ""
        return Needs(agent=True, equipment=Equipment(served, {"backend": self.backend}, instructions, self.enforcement))

    async def solve(self, brief: Brief, bench: Workbench) -> Attempt:
        """Every arm gets the same prompt. One that was told or made to take snapshots is faithful if it took them."""
        run = await bench.run_agent(render("agent", brief=brief), self.needs.equipment)
        lapses = run.lapses if self.enforcement or (self.instructions and self.tools) else ()
        notes = {**run.notes, **({"evidence": "; ".join(lapses)} if lapses else {})}
        return Attempt(run.candidate, Evidence(faithful=not lapses, notes=notes))
