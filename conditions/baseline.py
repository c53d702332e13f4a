"""`b0`: the task statement and nothing else."""

from __future__ import annotations

from dataclasses import dataclass

from conditions.steps.drafting import write
from conditions.steps.prompting import Context
from engine.api import Attempt, Brief, Evidence, Needs, Workbench


@dataclass(frozen=True)
class Baseline:
    needs = Needs(max_calls=1)

    async def solve(self, brief: Brief, bench: Workbench) -> Attempt:
        return (await write(brief, bench, Context(), Evidence())).attempt
