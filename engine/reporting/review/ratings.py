"""The key to a review, and the filled-in sheets, as a study's ledger keeps them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.analysis.tables import Row, label_key, read_rows
from engine.api import InputError
from engine.store.records import from_plain
from engine.store.study import Study

KEY_KIND, RATINGS_KIND = "review key", "ratings"
SHEET = "ratings.csv"
WORST, BEST = 1, 5


@dataclass(frozen=True, kw_only=True)
class Item:
    """Whose patch a bundle holds."""

    name: str
    trial: str
    cell: str
    model: str
    condition: str
    task: str
    repetition: int
    patch: str
    """Its hash. A rating lapses when the trial is run again and gives another."""
    giveaways: tuple[str, ...]


@dataclass(frozen=True)
class Rating:
    item: str
    rater: str
    value: float
    comment: str


def items_of(study: Study) -> dict[str, Item]:
    return {
        item["name"]: from_plain(Item, item) for e in study.others if e.kind == KEY_KIND for item in e.body["items"]
    }


def ratings_of(study: Study) -> list[Rating]:
    """Each rater's last word on each item."""
    given = (from_plain(Rating, one) for e in study.others if e.kind == RATINGS_KIND for one in e.body["ratings"])
    return list({(rating.item, rating.rater): rating for rating in given}.values())


def read_sheet(path: Path, items: Collection[str]) -> tuple[list[Rating], int]:
    """Its ratings, and how many of its rows have none."""
    rows = read_rows(path, ("item", "rating"))
    ratings = list(_ratings(path, rows, items))
    return ratings, len(rows) - len(ratings)


def _ratings(path: Path, rows: list[Row], items: Collection[str]) -> Iterator[Rating]:
    raters = {label_key(name) for row in rows if (name := row.cells.get("rater"))}
    lines: dict[tuple[str, str], int] = {}
    for row in rows:
        where, item, text = f"{path}: line {row.line}", row.cells.get("item", "").lower(), row.cells.get("rating", "")
        if item not in items:
            raise InputError(f"{where}: {item[:40]!r} is no item of this study's reviews; check study= and store=")
        if not text:
            continue
        if (
            not re.fullmatch(r"\d([.,]\d+)?([eE]\+0+)?", text)
            or not WORST <= (value := float(text.replace(",", "."))) <= BEST
        ):
            raise InputError(f"{where}: the rating {text[:40]!r} is not a number from {WORST} to {BEST}")
        if not row.cells.get("rater") and len(raters) > 1:
            raise InputError(f"{where}: has no rater, and the sheet names several")
        # People write their name once. Without any, the file's own stands for it.
        rater = label_key(row.cells.get("rater", "")) or next(iter(raters), f"{path.resolve().parent.name}/{path.name}")
        if (first := lines.setdefault((item, rater), row.line)) != row.line:
            raise InputError(f"{where}: {rater} rated {item} in line {first} already")
        yield Rating(item, rater, value, row.cells.get("comment", ""))
