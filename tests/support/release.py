"""The working folder that a user of release 1 has, and the model that answered its studies."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.agents import FIX
from tests.support.answers import SPLIT, SPLIT_UNCHECKED, SPLIT_WRONG, fenced, right_answer
from tests.support.server import ScriptedServer

FOLDER = Path(__file__).resolve().parents[1] / "data/release-1"
STUDIES = ("chat", "half", "pair", "generated", "own")

SEARCH_AND_REPLACE = """\
src/bills.py
```python
<<<<<<< SEARCH
        return sum(cents for cents, _ in self.items)
=======
        return sum(cents for cents, voided in self.items if not voided)
>>>>>>> REPLACE
```
"""
"""Solves tab-total. Release 1 kept both lines, and scored it 0."""

_STEPS = {
    "short questions": "1. How does this module refuse a bad number?\n2. What does a tab hold?",
    "the one word DONE": "DONE",
    "Trace a path": "require_positive refuses a bad number.\nTab.items holds cents and whether they are voided.",
    "When X, do Y": "When a number is below one, call require_positive.\nWhen in doubt, call ask_the_waiter().",
}


def answer(request):
    """Each study names a model of its own. Those of `half` and `own` write the right code at once."""
    model, prompt = request.body["model"], request.prompt
    is_split = "Add split_bill" in prompt
    if model == "pair":
        return f"cat >> src/bills.py <<'END'\n\n\n{SPLIT}END\n" if is_split else FIX
    if step := next((words for words in _STEPS if words in prompt), None):
        return _STEPS[step]
    if model != "chat" or "Your last attempt" in prompt:
        return right_answer(prompt)
    if "From the repository" in prompt:
        return fenced(SPLIT_WRONG) if is_split else right_answer(prompt)
    return fenced(SPLIT_UNCHECKED) if is_split else SEARCH_AND_REPLACE


@dataclass
class Release:
    folder: Path
    server: ScriptedServer

    def overrides(self, study):
        """Those that the study was registered with, and run with after `-m`."""
        commands = json.loads((self.folder / "commands.json").read_text())
        return [word.replace("{url}", self.server.url) for word in commands[study]]

    def rows(self, study):
        """What release 1 exported."""
        return [json.loads(line) for line in (self.folder / f"rows/{study}.jsonl").read_text().splitlines()]

    def ledger(self, study):
        return self.folder / f"mlruns/studies/{study}/ledger.jsonl"


@pytest.fixture
def release(cli, server):
    """A copy of that folder as the working folder of `cli`, with `server` answering as it did then."""
    shutil.copytree(FOLDER, cli.folder, dirs_exist_ok=True)
    server.answer = answer
    yield Release(cli.folder, server)
    for module in FOLDER.glob("*.py"):  # The next test has a copy of its own.
        sys.modules.pop(module.stem, None)
