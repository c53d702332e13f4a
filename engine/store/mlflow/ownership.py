"""Which of an experiment's runs and traces are this store's. Several stores may log a study of one name to it.

Each store has an id, with which it tags what it writes. The experiment holds a claim for each id: where that store
is, and how far its ledger went. So a store finds its id again after a move. A copy shares the id, and so the runs,
until one of the two ledgers goes on; then the copy gets an id of its own.
"""

from __future__ import annotations

import json
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from engine.hashing import digest
from engine.store.ledger import Damaged, Ledger
from engine.store.mlflow.backend import Backend
from engine.store.mlflow.experiments import runs_of
from engine.store.mlflow.runs import KEY, KIND
from engine.store.records import from_plain, to_plain
from engine.store.study import Study

if TYPE_CHECKING:
    from mlflow import MlflowClient

STORE = "graphlift.store"
"""The tag with the id. The experiment's tag `graphlift.store.ID` is its claim."""


@dataclass(frozen=True)
class Claim:
    place: str
    """`HOST:PATH` of the ledger."""
    embedded: bool
    """Whether this MLflow is the store's own, and so goes wherever the store goes."""
    first: str
    last: str
    """The hashes of the ledger's first record, and of the last one that MLflow was told of."""
    untagged_trials: bool
    """Release 1 wrote no id. Whether its runs and traces of this ledger's records are this store's."""
    untagged_rest: bool
    """Whether its cells and reports are, too."""


class Owner:
    """Finding the id changes nothing in MLflow; `claim` does."""

    id: str
    _claim: Claim

    def __init__(self, study: Study, backend: Backend, client: MlflowClient, experiment: str) -> None:
        self.study, self.backend, self.client, self.experiment = study, backend, client, experiment
        self.place = f"{socket.gethostname()}:{study.ledger.path.resolve()}"
        self.embedded = not backend.server
        self._find()

    def owns(self, tags: Mapping[str, str]) -> bool:
        if STORE in tags:
            return tags[STORE] == self.id
        if tags.get(KIND) in ("cell", "report"):
            return self._claim.untagged_rest
        return KEY in tags and self._claim.untagged_trials and (self.embedded or tags[KEY] in self._numbers)

    def claim(self) -> None:
        """Call before writing. The id changes if this store and a copy have parted meanwhile."""
        with self.backend.lock:
            if self._claims().get(self.id) != self._claim or self._is_copy_of(self._claim):
                self._find()
            if self._is_copy_of(self._claim):
                return
            now = (self.place, self.embedded, self._first, self.study.ledger.last)
            self._claim = Claim(*now, self._claim.untagged_trials, self._claim.untagged_rest)
            self.client.set_experiment_tag(self.experiment, f"{STORE}.{self.id}", json.dumps(to_plain(self._claim)))

    def _find(self) -> None:
        claims = self._claims()
        self._numbers = {entry.hash: entry.number for entry in Ledger(self.study.ledger.path).entries()}
        self._first = next(iter(self._numbers), "")
        if ours := [name for name, claim in claims.items() if self._continues(claim)]:
            self.id = max(ours, key=lambda name: self._numbers.get(claims[name].last, 0))
            self._claim = claims[self.id]
            return
        is_copy = any(claim.first == self._first for claim in claims.values())
        trials = () if self.embedded else runs_of(self.client, self.experiment, f"tags.`{KIND}` = 'trial'")
        recorded = {run.data.tags.get(KEY) in self._numbers for run in trials if STORE not in run.data.tags}
        rest = not is_copy and (self.embedded or recorded == {True})
        self.id = digest(self.place, self.study.ledger.last, sorted(claims))[:12]
        self._claim = Claim(self.place, self.embedded, self._first, self.study.ledger.last, not is_copy, rest)

    def _continues(self, claim: Claim) -> bool:
        if (claim.embedded and self.embedded) or (claim.place, claim.first) == (self.place, self._first):
            return True
        return claim.last in self._numbers and (claim.last == self.study.ledger.last or not self._is_copy_of(claim))

    def _is_copy_of(self, claim: Claim) -> bool:
        """Whether the claim's ledger is still in its own place. On another machine, a copy looks like a move."""
        host, _, path = claim.place.partition(":")
        if claim.place == self.place or (claim.embedded and self.embedded) or host != socket.gethostname():
            return False
        try:
            return any(entry.hash == claim.last for entry in Ledger(Path(path)).entries())
        except (OSError, Damaged):
            return True

    def _claims(self) -> dict[str, Claim]:
        tags = self.client.get_experiment(self.experiment).tags
        names = [tag.removeprefix(f"{STORE}.") for tag in tags if tag.startswith(f"{STORE}.")]
        return {name: from_plain(Claim, json.loads(tags[f"{STORE}.{name}"])) for name in names}
