"""Cases, the files that record them, and the rule for which step a change belongs to."""

import dataclasses
import difflib
import hashlib
import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
DATA = FOLDER / "data"
RECORD = "python -m tests.behaviour"
CASES_SHOWN, LINES_SHOWN = 3, 40
LONGEST_REPEAT = 350

_HEADING = re.compile(r"^=== (.+) \[([0-9a-f]{12})\]\n", re.M)


def digest(text):
    return hashlib.sha256(text if isinstance(text, bytes) else text.encode()).hexdigest()[:12]


def fields(value):
    """A dataclass's fields that are not at their default, so that a new one changes nothing."""
    defaults = {
        one.name: one.default if one.default_factory is dataclasses.MISSING else one.default_factory()
        for one in dataclasses.fields(value)
    }
    return {name: getattr(value, name) for name, default in defaults.items() if getattr(value, name) != default}


def as_lines(values):
    """One line for each value. A text of several lines follows its name as it is."""
    return "\n".join(
        f"{name}:\n{value}"
        if isinstance(value, str) and "\n" in value
        else f"{name}: {json.dumps(value, sort_keys=True, ensure_ascii=False)}"
        for name, value in values.items()
    )


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    step: str
    """The step that it is a case of."""
    after: tuple[str, ...] = ()
    """Other steps that shape it. Each applies to every arm that this case stands for."""

    @property
    def digest(self):
        return digest(self.text)


def causes(changed):
    """For each changed case, the steps that changed it.

    An earlier step explains a change only if a case of its own changed too. Otherwise one raised step, such as the
    task brief, would excuse every later change.
    """
    found, roots = {}, set()
    for case in sorted(changed, key=lambda case: len(case.after)):
        found[case] = [step for step in case.after if step in roots] or [case.step]
        roots.update(found[case])
    return found


class Goldens:
    def __init__(self, folder=FOLDER):
        self.folder, self._release = folder / "goldens", folder / "released.json"

    @property
    def released(self):
        """`versions` by step, and `digests` by case."""
        return json.loads(self._release.read_text())

    def recorded(self, group):
        """By case: its digest, and its text in short."""
        file = self.folder / f"{group}.txt"
        return _sections(file.read_text(encoding="utf-8") if file.exists() else "")

    def record(self, group, cases):
        self.folder.mkdir(exist_ok=True)
        (self.folder / f"{group}.txt").write_text(_file_text(cases), encoding="utf-8")

    def release(self, groups, versions):
        digests = {case.name: case.digest for cases in groups.values() for case in cases}
        self._release.write_text(json.dumps({"versions": versions, "digests": digests}, indent=0) + "\n")

    def is_current(self, group, cases):
        return {case.name: case.digest for case in cases} == {
            name: one[0] for name, one in self.recorded(group).items()
        }

    def to_raise(self, groups, versions):
        """By step that must be raised, the cases that it changed: since the release, or since they were recorded."""
        released = self.released
        raised = {step for step, version in versions.items() if version > released["versions"].get(step, 1)}
        cases = [case for cases in groups.values() for case in cases]
        recorded = {name: one[0] for group in groups for name, one in self.recorded(group).items()}
        missing = {}
        for before in (released["digests"], recorded):
            for case, steps in causes(c for c in cases if before.get(c.name, c.digest) != c.digest).items():
                if case.digest != released["digests"].get(case.name) and raised.isdisjoint([case.step, *steps]):
                    for step in steps:
                        missing.setdefault(step, {})[case] = None
        return {step: list(cases) for step, cases in missing.items()}

    def refusal(self, groups, versions):
        """Why these results may not be recorded, if they may not."""
        parts = []
        for step, cases in self.to_raise(groups, versions).items():
            clearest = sorted(cases, key=lambda case: case.step != step)
            parts += [
                f'The step "{step}" changed, and is still at its released version, {versions[step]}.',
                self._diffs(groups, [case.name for case in clearest]),
                f'If you meant this, add a sentence for users to the `changes` of "{step}" in engine/behaviour.py, '
                f"and run: {RECORD}",
            ]
        return "\n\n".join(parts)

    def unrecorded(self, groups):
        """What differs from the recording, in words."""
        recorded = {name: one[0] for group in groups for name, one in self.recorded(group).items()}
        now = {case.name: case for cases in groups.values() for case in cases}
        changed = [case for name, case in now.items() if recorded.get(name, case.digest) != case.digest]
        by_step = {}
        for case, steps in causes(changed).items():
            by_step.setdefault(steps[0], []).append(case.name)
        parts = [f'The step "{step}" changed.\n\n{self._diffs(groups, names)}' for step, names in by_step.items()]
        for what, names in (("New", now.keys() - recorded.keys()), ("Removed", recorded.keys() - now.keys())):
            parts += [f"{what} cases: {_some(sorted(names))}"] if names else []
        return "\n\n".join(parts)

    def _diffs(self, groups, names):
        before = {name: one for group in groups for name, one in self.recorded(group).items()}
        now = {name: one for cases in groups.values() for name, one in _sections(_file_text(cases)).items()}
        parts = []
        for name in names:
            old, new = (sections.get(name, ("", ""))[1].split("\n") for sections in (before, now))
            lines = list(difflib.unified_diff(old, new, f"{name} (recorded)", f"{name} (now)", n=2, lineterm=""))
            parts.append("\n".join([*lines[:LINES_SHOWN], *["..."] * (len(lines) > LINES_SHOWN)]))
        # A changed line is spelled out where the file first has it.
        spelled = [part for part in parts if re.search(r"^[+-](?![+-]{2} |\[\d+ lines as above)", part, re.M)]
        return "\n\n".join(filter(None, [f"{len(names)} case(s): {_some(names)}", *(spelled or parts)[:CASES_SHOWN]]))


def _some(names):
    return "; ".join(names[:8]) + "; ..." * (len(names) > 8)


def _sections(text):
    parts = _HEADING.split(text)[1:]
    return {name: (hashed, body) for name, hashed, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)}


def _file_text(cases):
    """The digest in a heading is of the whole text. Below it, long runs of lines that the file has are left out."""
    seen, lines = {""}, []
    for case in cases:
        lines.append(f"=== {case.name} [{case.digest}]")
        known = [(line in seen, seen.add(line) or line) for line in case.text.replace("\r", "␍").split("\n")]
        for is_known, run in itertools.groupby(known, key=lambda pair: pair[0]):
            run = [line for _, line in run]
            is_long = is_known and len(text := "\n".join(run)) > LONGEST_REPEAT
            lines += [f"[{len(run)} lines as above, {digest(text)[:4]}]"] if is_long else run
    return "\n".join(lines) + "\n"
