"""What an upgrade of Graphlift means for the stored trials of a plan."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from engine import behaviour
from engine.analysis.wording import listed
from engine.hashing import FIRST_RELEASE
from engine.planning.identity import PARSER, SCORING_PARTS
from engine.planning.plan import Plan, ReadyCell, Trial
from engine.store.records import CellRecord, TrialRecord
from engine.store.study import Study


@dataclass(frozen=True, eq=False)
class Outdated:
    """A stored attempt that was made, read or scored under other versions than today's."""

    trial: Trial
    record: TrialRecord
    shared: frozenset[str]
    """The changed steps that trials yet to run beside it would take at today's version."""

    def changed(self, *stages: behaviour.Stage) -> list[str]:
        return self.trial.changed_since(self.record, *stages)

    def versions(self, *stages: behaviour.Stage) -> tuple[behaviour.Versions, behaviour.Versions]:
        """Then and now."""
        return self.record.behaviour, behaviour.at(self.trial.behaviour, *stages)


@dataclass(frozen=True)
class Upgrade:
    plan: Plan
    study: Study
    outdated: tuple[Outdated, ...]
    """Without those whose prompts changed, if they are to be run again."""
    buying: tuple[ReadyCell, ...]
    """The cells that have a trial which needs its model."""
    beginning: frozenset[str]
    """Those that keep no attempt at all."""

    @classmethod
    def of(cls, plan: Plan, study: Study) -> Upgrade:
        kept = {trial: plan.kept_attempt(trial, study) for trial in plan.trials()}
        buying = tuple(dict.fromkeys(trial.cell for trial, record in kept.items() if not record))
        begun = {trial.cell for trial, record in kept.items() if record}
        steps: dict[tuple[str, str], set[str]] = defaultdict(set)
        if plan.settings.outdated == "keep":
            for cell in buying:
                steps[_lane(cell.record)] |= cell.record.behaviour.keys()
        else:  # What can be read again for nothing is not bought again.
            keeping = dataclasses.replace(plan, settings=dataclasses.replace(plan.settings, outdated="keep"))
            stored = ((trial, keeping.kept_attempt(trial, study)) for trial in kept)
            kept = {trial: one for trial, one in stored if one and not trial.changed_since(one, "prompts")}
            begun = {trial.cell for trial in kept}
        outdated = tuple(
            Outdated(
                trial, one, frozenset(trial.changed_since(one, "prompts", "reading")) & steps[_lane(trial.cell.record)]
            )
            for trial, one in kept.items()
            if one and behaviour.changed(one.behaviour, trial.behaviour)
        )
        return cls(plan, study, outdated, buying, frozenset(cell.record.cell for cell in buying if cell not in begun))

    def refusal(self, stuck: Collection[Outdated] = ()) -> str:
        """Why the run must not go on, given the stored trials that today's code would not repeat."""
        if self.plan.settings.outdated == "rerun":
            return ""
        if edited := [cell.record.cell for cell in self.buying if self._ran_on_other_code(cell)]:
            return (
                f"{listed(edited, 3)} ran on a Graphlift that was no release, or was edited, so what has changed "
                "since is not known. Add outdated=rerun to run those trials again, or use another study="
            )
        others = dict(self._others())
        if not stuck and not others:
            return ""
        cells = dict.fromkeys([*(one.record.cell for one in stuck), *others])
        changes = [*(one.versions("prompts", "reading") for one in stuck), *others.values()]
        return "\n".join([
            f"the study {self.study.name!r} has trials left to run, and Graphlift has changed since "
            f"{listed(list(cells), 3)} ran:",
            *(f"  {line}" for line in behaviour.in_words(changes)),
            "Versions are never mixed in one comparison. Nothing was run. You can:",
            *["  take all their trials into this command; those whose prompts are the same are kept"] * bool(others),
            "  add outdated=rerun, to run this command's outdated trials again; only changed requests are paid for",
            "  finish the study with the Graphlift that began it",
            "  leave it as it is, and run under another study=",
        ])  # fmt: skip

    def _others(self) -> Iterator[tuple[str, tuple[behaviour.Versions, behaviour.Versions]]]:
        """The cells with results outside this command that its new trials could not be paired with."""
        planned = {trial.id for trial in self.plan.trials()} if self.buying else set()
        redone = {cell.record.cell for cell in self.plan.cells if self._is_redone(cell.record)}
        for record in (cell.record for cell in self.buying):
            for label, cell in self.study.cells.items():
                if label in redone or (_lane(record), record.model) != (_lane(cell.record), cell.record.model):
                    continue
                for stored in (s.record for s in self.study.current(label) if s.record.trial not in planned):
                    then = behaviour.at(stored.behaviour, "prompts")
                    now = {name: version for name, version in record.behaviour.items() if name in then}
                    if stored.status == "scored" and behaviour.changed(then, now):
                        yield label, (then, now)
                        break

    def _is_redone(self, record: CellRecord) -> bool:
        """Whether a change of the user's has outdated all its attempts."""
        then = self.study.cells[record.cell].record.parts if record.cell in self.study.cells else {}
        return any(then.get(name) != part for name, part in record.parts.items() if name not in SCORING_PARTS)

    def _ran_on_other_code(self, cell: ReadyCell) -> bool:
        """Before there were versions, Graphlift's code counted by content. Only the release's is known."""
        now = cell.record
        if now.cell not in self.study.cells or (then := self.study.cells[now.cell].record).graphlift != "0.1.0":
            return False
        ours = {name: old for name, old in then.files.items() if name.partition(":")[0] in FIRST_RELEASE["modules"]}
        steps = any(now.files.get(name) != old for name, old in ours.items())
        is_our_adapter = type(cell.cell.adapter).__module__ in FIRST_RELEASE["modules"]
        parser = is_our_adapter and then.parts.get(PARSER) != now.parts[PARSER]
        return (steps or parser) and bool(self.study.current(now.cell))


def _lane(record: CellRecord) -> tuple[str, str]:
    return record.task_set, record.protocol
