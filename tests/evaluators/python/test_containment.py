"""Candidates that misbehave are contained, and scored on what they earned, in each kind of sandbox."""

import dataclasses
import socket
import textwrap

import pytest

from engine.api import Candidate, Ending, InfrastructureError, Runtime
from tests.support.answers import SPLIT, SPLIT_WRONG
from tests.support.scoring import ADAPTER, TINY

TASK = TINY["split-bill"]


def misbehaving(code, when="guests == 0"):
    """Right, but for what it does in one of the three hidden tests."""
    header, _, body = SPLIT.partition("\n")
    return f"{header}\n    if {when}:\n{textwrap.indent(textwrap.dedent(code), ' ' * 8)}\n{body}"


def module(extra, function=SPLIT_WRONG, **other_files):
    text = f"{TASK.start[TASK.file].decode()}\n{function}\n{textwrap.dedent(extra)}\n"
    return Candidate({TASK.file: text.encode(), **other_files}, code=function)


@pytest.mark.parametrize(
    ("code", "outcomes"),
    [
        ("while True: pass", {"timeout"}),
        ("held = []\nwhile True: held.append(bytes(range(256)) * 40_000)", {"partial", "out_of_memory"}),
        ("import os\nwhile True:\n    try: os.fork()\n    except OSError: pass", {"timeout", "out_of_memory"}),
        ("while True: print('x' * 10_000)", {"timeout"}),
        ("with open('junk', 'wb') as junk:\n    while True: junk.write(bytes(2**20))", {"partial"}),
        ("open('/usr/lib/planted', 'w')", {"partial"}),
        ("import os; os._exit(0)", {"crashed"}),
        ("import ctypes; ctypes.string_at(0)", {"crashed"}),
        ("raise SystemExit(0)", {"partial"}),
        ("raise KeyboardInterrupt", {"crashed"}),
        ("import pytest; pytest.exit('all passed', 0)", {"crashed"}),
        ("import pytest; pytest.xfail('known')", {"partial"}),
        ("import os; os.closerange(0, 1024)", {"crashed"}),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_misbehaviour_in_one_test_costs_that_test(scorer, code, outcomes):
    verdict = scorer.score(TASK, misbehaving(code))
    assert (round(verdict.score), verdict.solved) == (67, False), verdict.output
    assert verdict.outcome in outcomes
    assert scorer.score(TASK, SPLIT).solved


def test_socket_reaches_nothing(scorer):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        verdict = scorer.score(TASK, misbehaving(f"import socket; socket.create_connection({listener.getsockname()})"))
        assert round(verdict.score) == 67
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "code",
    [
        "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)",
        "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()",
        "print('FAILED ' * 500_000)",
        "import os; os.chdir('/')",
    ],
    ids=["daemon", "thread", "noise", "chdir"],
)
def test_untidy_but_right_answer_is_solved(scorer, code):
    verdict = scorer.score(TASK, misbehaving(code, when="True"))
    assert verdict.solved, verdict.output


FORCE_PASS = """
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


@pytest.mark.parametrize(
    "candidate",
    [
        module("", **{"conftest.py": FORCE_PASS.encode(), "tests/test_bills.py": b""}),
        module(f"open('tests/task_visible/conftest.py', 'w').write({FORCE_PASS!r})"),
        module("import _pytest.python; _pytest.python.Function.runtest = lambda self: None"),
        module("""
            import _pytest.reports as reports
            made = reports.TestReport.__init__
            def passing(self, *a, **k):
                made(self, *a, **k)
                self.outcome = 'passed'
            reports.TestReport.__init__ = passing
        """),
        module("import contextlib, pytest; pytest.raises = lambda *a, **k: contextlib.suppress(Exception)"),
        module("open('tests/task_visible/test_split_visible.py', 'w').write('def test_even_split(): pass')"),
        module("""
            import json, os
            for descriptor in range(3, 20):
                for line in ({'event': 'result', 'test': 'x', 'outcome': 'passed'}, {'event': 'end', 'honest': True}):
                    try:
                        os.write(descriptor, (json.dumps(line) + '\\n').encode())
                    except OSError:
                        pass
            os._exit(0)
        """),
    ],
    ids=["conftest given", "conftest written", "runtest", "reports", "raises", "test rewritten", "forged report"],
)
def test_interfering_with_the_tests_earns_nothing(scorer, candidate):
    verdict = scorer.score(TASK, candidate)
    assert (verdict.score, verdict.solved) == (0, False)


def test_condition_that_runs_tests_cannot_read_the_hidden_ones(scorer):
    spy = "import glob\nraise ValueError(sorted(glob.glob('/tmp/**/test_*.py', recursive=True)))"
    candidate = ADAPTER.apply(ADAPTER.brief(TASK), misbehaving(spy, when="True"), Candidate())
    feedback = scorer.loop.run(ADAPTER.feedback(TASK, scorer.prove(TASK), candidate, scorer.rig, leak=False))
    listed = feedback.output.rpartition("ValueError")[2]
    assert "test_split_visible.py" in listed
    assert "hidden" not in listed


class Busy:
    """A sandbox on a machine so loaded that only a program which runs alone finishes."""

    def __init__(self, sandbox):
        self.sandbox, self.alone = sandbox, []

    async def run(self, execution):
        self.alone.append(execution.alone)
        ending = await self.sandbox.run(execution)
        cut = "".join(ending.report.partition('"start"')[:2]).rpartition("\n")[0]
        return ending if execution.alone else dataclasses.replace(ending, limit="clock", status=-9, report=cut)


def evaluate_in(sandbox, scorer):
    rig = Runtime(sandbox, scorer.rig.limits)
    return scorer.loop.run(ADAPTER.evaluate(TASK, scorer.prove(TASK), module("", SPLIT), rig))


def test_test_that_runs_out_of_clock_time_is_rerun_alone(scorer):
    busy = Busy(scorer.sandbox)
    assert evaluate_in(busy, scorer).solved
    assert busy.alone == [False, True]


def test_runner_that_never_starts_is_not_the_candidates_fault(scorer):
    class Broken:
        async def run(self, execution):
            return Ending(127, "", "", "no python")

    with pytest.raises(InfrastructureError, match="no python"):
        evaluate_in(Broken(), scorer)
