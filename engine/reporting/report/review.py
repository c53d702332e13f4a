"""The ratings of a blinded review, by arm."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from engine.analysis import wording
from engine.analysis.arms import Lane, ran_under
from engine.analysis.comparisons import Comparison, Pair, family
from engine.analysis.findings import UNPLANNED, Findings
from engine.analysis.metrics import Metric
from engine.reporting.report.blocks import Block, Paragraph, Trials
from engine.reporting.report.figures import forest
from engine.reporting.report.sections import table_of_means
from engine.reporting.review.ratings import BEST, WORST, Item, Rating, items_of, ratings_of
from engine.store.study import Study

RATING = Metric("rating", lambda record: None, "points", (WORST, BEST), decimals=2)
MOST_COMMENTS = 50


def blinded_review(study: Study, findings: Findings) -> Iterator[Block]:
    cells = {arm.cell: arm.behaviour for arm in findings.lane.arms}
    items = {name: item for name, item in items_of(study).items() if item.cell in cells}
    if not (given := [rating for rating in ratings_of(study) if rating.item in items]):
        return
    records = (stored.record for cell in cells for stored in study.current(cell))
    patches = {one.trial: one.artifacts.get("patch.diff") for one in records if ran_under(one, cells[one.cell])}
    batches = {_batch(rating.item) for rating in given}
    items = {
        name: one for name, one in items.items() if _batch(name) in batches and patches.get(one.trial) == one.patch
    }
    ratings = [rating for rating in given if rating.item in items]
    sent, rated = {item.trial for item in items.values()}, {items[rating.item].trial for rating in ratings}
    yield Paragraph(
        f"{wording.count(len({rating.rater for rating in ratings}), 'rater')} rated {len(rated):,} of "
        f"{len(sent):,} patches from {WORST} to {BEST}, without their arms. A patch gets the mean of its raters, and "
        "the task is the unit.",
        "note",
    )
    if lapsed := len(given) - len(ratings):
        yield Paragraph(f"Left out: {wording.count(lapsed, 'rating')} of patches that are now outdated.", "warning")
    lane = _lane(findings.lane, items, ratings)
    comparisons = _compared(lane, findings)
    yield from (Paragraph(gap, "warning") for gap in wording.gaps(comparisons))
    yield table_of_means(lane)
    if comparisons:
        yield forest(comparisons)
    if flagged := {item.trial for item in items.values() if item.giveaways} & rated:
        text = f"The text of {len(flagged):,} of the rated patches may have given their arm away."
        yield Paragraph(text + " Without them:" * bool(comparisons), "warning")
        blind = {name: item for name, item in items.items() if not item.giveaways}
        if comparisons:
            yield forest(_compared(_lane(findings.lane, blind, ratings), findings))
    yield from _comments(items, [rating for rating in ratings if rating.comment])


def _batch(item: str) -> str:
    return item.rpartition("-")[2]


def _lane(lane: Lane, items: Mapping[str, Item], ratings: Sequence[Rating]) -> Lane:
    """A patch that went out and was not rated is missing. One that went out twice counts once for each rater."""
    by_trial: dict[str, dict[str, float]] = defaultdict(dict)
    for rating in (rating for rating in ratings if rating.item in items):
        by_trial[items[rating.item].trial][rating.rater] = rating.value
    values: dict[str, dict[str, list[float | None]]] = defaultdict(lambda: defaultdict(list))
    for trial, item in {item.trial: item for item in items.values()}.items():
        values[item.cell][item.task].append(fmean(by_trial[trial].values()) if trial in by_trial else None)
    arms = tuple(dataclasses.replace(arm, values=dict(values[arm.cell]), solved={}) for arm in lane.arms)
    return dataclasses.replace(lane, metric=RATING, arms=arms)


def _compared(lane: Lane, findings: Findings) -> list[Comparison]:
    arms = {arm.cell: arm for arm in lane.arms}
    pairs = [one.pair.cells for one in findings.comparisons if {*one.pair.cells} <= arms.keys()]
    return family([Pair(arms[treatment], arms[baseline]) for treatment, baseline in pairs], RATING, UNPLANNED)


def _comments(items: Mapping[str, Item], ratings: Sequence[Rating]) -> Iterator[Block]:
    for rating in sorted(ratings, key=lambda rating: rating.value)[:MOST_COMMENTS]:
        item = items[rating.item]
        text = (
            f"{item.model}/{item.condition}, {item.task}: {rating.value:g} from {rating.rater}: {rating.comment[:500]}"
        )
        yield Paragraph(text, "item", Trials((item.cell,), item.task))
    if len(ratings) > MOST_COMMENTS:
        yield Paragraph(f"Of {len(ratings):,} comments, these came with the lowest ratings.", "note")
