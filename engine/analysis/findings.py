"""What the comparisons of one task set and protocol found."""

from __future__ import annotations

from dataclasses import dataclass

from engine.analysis.arms import Lane
from engine.analysis.comparisons import Comparison

UNREGISTERED, UNPLANNED = "not registered", "unplanned"


@dataclass(frozen=True)
class Findings:
    lane: Lane
    comparisons: tuple[Comparison, ...]
    """One family for Holm's correction: the registered ones, if the lane has any."""
    unplanned: tuple[Comparison, ...] = ()
    """Those asked for beside the registered ones: a family of their own."""
