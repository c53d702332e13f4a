"""What a condition can learn of a task decides whether its stored attempt still stands."""

from dataclasses import replace

import pytest

from engine.api import Proof, Tests
from engine.planning.cells import Suite
from engine.planning.plan import ReadyTask
from engine.planning.settings import Protocol
from tests.support.scoring import ADAPTER, TINY


@pytest.mark.parametrize(("feedback", "stands"), [("visible", True), ("hidden", False)])
def test_edit_to_a_hidden_test_in_the_repository_outdates_only_leaky_attempts(feedback, stands):
    def seen(test):
        task = TINY["tab-total"]
        start = {**task.start, "tests/test_secret.py": test}
        task = replace(task, start=start, hidden=Tests(ids=("tests/test_secret.py",)))
        suite = Suite((task,), True, Protocol({"python": {}}, feedback), "any", ADAPTER)
        return ReadyTask.of(task, suite, Proof(), "", {}).seen

    assert (seen(b"def test_it(): assert 1") == seen(b"def test_it(): assert 2")) is stands
