"""What trials share, and what they must not."""

import asyncio
import time
from unittest import mock

import pytest

from engine.planning.preparing import Sandboxes
from engine.sandboxes.base import ReadySandbox
from engine.sandboxes.local import Local
from tests.support.answers import SPLIT, right_answer
from tests.support.scoring import ADAPTER, TINY
from tests.support.server import ScriptedServer


@pytest.fixture
def executions(monkeypatch):
    """Each program that is run, as its sandbox and whether it holds hidden tests."""
    seen, run = [], ReadySandbox.run

    def watched(sandbox, execution):
        seen.append((id(sandbox), any("hidden" in path for path in execution.files)))
        return run(sandbox, execution)

    monkeypatch.setattr(ReadySandbox, "run", watched)
    return seen


def test_identical_candidate_is_tested_once_and_never_where_hidden_tests_were(cli, tiny, executions):
    cli("validate", f"task.path={tiny}")
    executions.clear()
    cli("-m", *cli.replay({"split-bill": [SPLIT] * 3}), f"task.path={tiny}", "condition=b0,refine")
    assert [row["score"] for row in cli.rows()] == [100] * 6
    versions, *tests = executions
    assert sorted((sandbox == versions[0], hidden) for sandbox, hidden in tests) == [(False, False), (True, True)]


def test_endpoints_share_the_load_within_their_limits_and_one_may_be_down(cli, tiny, server, closed_port):
    with ScriptedServer() as second:
        server.answer = second.answer = lambda request: time.sleep(0.1) or right_answer(request.prompt)
        addresses = f"[http://127.0.0.1:{closed_port}/v1,{server.url}/v1,{second.url}/v1]"
        cli(*server.overrides, f"model.base_url={addresses}", "model.concurrency=1", f"task.path={tiny}")
    assert [row["score"] for row in cli.rows()] == [100] * 10
    assert (server.most_in_flight, second.most_in_flight, len(server.requests + second.requests)) == (1, 1, 10)
    assert "10 done, 0 to run" in cli(*server.overrides, f"task.path={tiny}").err


def test_endpoints_with_other_weights_are_refused(cli, tiny, server):
    with ScriptedServer() as second:
        second.models["mistral:7b"] = "newer"
        result = cli("model=mistral", f"model.base_url=[{server.url},{second.url}]", f"task.path={tiny}", status=2)
    assert "do not hold the same weights" in result.err


def test_first_callers_of_a_sandbox_share_one():
    async def runtimes():
        suite = mock.Mock(toolchain=ADAPTER.toolchain, tasks=list(TINY.values()))
        sandboxes = Sandboxes(Local())
        return await asyncio.gather(*(sandboxes.runtime(suite, task) for task in suite.tasks[:2]))

    first, second = asyncio.run(runtimes())
    assert first.sandbox is second.sandbox
