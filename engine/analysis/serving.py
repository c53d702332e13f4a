"""Whether the models that answered were the ones that were asked for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine.analysis.wording import listed
from engine.store.study import Study


def serving_warnings(study: Study, cells: Iterable[str]) -> Iterator[str]:
    versions: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    asked_of: dict[str, dict[str, str]] = defaultdict(dict)
    named: dict[str, dict[str, str]] = defaultdict(dict)
    for cell in (study.cells[label].record for label in cells if label in study.cells):
        asked = str(cell.config.get("model", {}).get("name", ""))
        if weights := cell.pins.get("digest"):
            named[weights][asked] = cell.model
        for served in sorted({served for stored in study.current(cell.cell) for served in stored.record.served_by}):
            versions[cell.model][served].add(cell.condition)
            asked_of[served.partition(" @ ")[0]][asked] = cell.model
    for models in (models for models in named.values() if len(models) > 1):
        yield f"{listed(list(models.values()))} have the same digest, so they are one model."
    for name, models in asked_of.items():
        if len(models) > 1:
            yield f"{listed(list(models.values()))} may be one model: the server says that {name} answered for each."
        elif not _is_named_like(name, asked := next(iter(models))):
            yield f"{models[asked]} asked for {asked}, and the server says that {name} answered."
    for model, conditions_of in versions.items():
        if len(conditions_of) > 1:
            told = [f"{served} ({', '.join(sorted(conditions))})" for served, conditions in conditions_of.items()]
            yield f"{model} was served by {len(told)} versions, which may be part of any difference: {listed(told)}."


def _is_named_like(served: str, asked: str) -> bool:
    """Providers add a date or a revision to a name, or drop its owner. `gpt-4o-mini` is not named like `gpt-4o`."""
    dated = r"([-:@](latest|v\d+|\d{4}-\d\d-\d\d|\d{3,8}))+$"
    served, asked = (name.casefold().rpartition("/")[2] for name in (served, asked))
    return (
        re.sub(dated, "", served) in (asked, asked.removesuffix("-latest").removesuffix(":latest")) or served == asked
    )
