"""Which pairs of arms an analysis names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from engine.analysis.arms import Arm, Lane, label_for
from engine.analysis.comparisons import Pair
from engine.analysis.settings import Analysis

BASELINES = ("b0", "control")


def planned_pairs(lane: Lane, analysis: Analysis) -> list[Pair]:
    if not analysis.comparisons:
        return _default_pairs(lane)
    pairs = dict.fromkeys(pair for sides in analysis.sides for pair in pairs_named(lane, *sides))
    return sorted(pairs, key=lambda pair: lane.models.index(pair.treatment.model))


def unmatched(lanes: Sequence[Lane], analysis: Analysis) -> list[str]:
    """The planned comparisons whose arms are in no lane."""
    return [" vs ".join(sides) for sides in analysis.sides if not any(pairs_named(lane, *sides) for lane in lanes)]


def pairs_named(lane: Lane, treatment: str, baseline: str) -> list[Pair]:
    """A side is a condition, which stands for it in each model, or MODEL/CONDITION."""
    sides = ((_arm_named(lane, model, treatment), _arm_named(lane, model, baseline)) for model in lane.models)
    return list(dict.fromkeys(Pair(one, other) for one, other in sides if one and other and one is not other))


def against(lane: Lane, baseline: Arm) -> Iterator[Pair]:
    """Each other condition of the baseline's model."""
    return (Pair(arm, baseline) for arm in lane.arms if arm.model == baseline.model and arm is not baseline)


def _arm_named(lane: Lane, model: str, name: str) -> Arm | None:
    for slash in (index for index, character in enumerate(name) if character == "/"):  # A label may hold one too.
        if (named := label_for(name[:slash], lane.models)) and (arm := lane.arm(named, name[slash + 1 :])):
            return arm
    return lane.arm(model, name)


def _default_pairs(lane: Lane) -> list[Pair]:
    """Each condition against its model's baseline; if no model has two, each arm against the first."""
    pairs: list[Pair] = []
    for model in lane.models:
        candidates = [*(lane.arm(model, name) for name in BASELINES), *(a for a in lane.arms if a.model == model)]
        pairs += against(lane, next(arm for arm in candidates if arm))
    return pairs or [Pair(arm, lane.arms[0]) for arm in lane.arms[1:]]
