"""Stored candidates, scored under another protocol."""

import pytest

from tests.support.answers import SPLIT_UNCHECKED, fenced
from tests.support.server import Raw


def under(cli, protocol):
    return [row for row in cli.rows() if row["protocol"] == protocol]


@pytest.mark.slow
def test_rescoring_appends_scores_under_the_new_rules_and_calls_no_model(cli, tiny, server):
    server.answer = lambda request: fenced("def total(self):\n    return sum(c for c, _ in self.items) + 0\n")
    cli(*server.overrides, f"task.path={tiny}", "task.only=[tab-total]", "repetitions=2", "protocol=open-tests")
    before, calls, ledger = cli.rows(), len(server.requests), cli.study().ledger.path
    written = ledger.read_bytes()

    cli("rescore", "protocol=v2")

    assert len(server.requests) == calls
    assert ledger.read_bytes().startswith(written)
    assert under(cli, "open-tests") == before
    assert all(row["score"] > 0 for row in before)
    for old, new in zip(before, under(cli, "v2"), strict=True):
        assert (new["score"], new["leaky"], new["rescored_from"]) == (0, True, old["cell"])
        assert (new["model"], new["tokens_in"]) == (old["model"], old["tokens_in"])
    assert len(cli.mlflow_runs()) == 4
    written = ledger.read_bytes()
    assert "0 stored candidate(s)" in cli("rescore", "protocol=v2").err
    assert ledger.read_bytes() == written
    cli("verify")

    # A real run under v2 does not take the leaky attempts for its own.
    cli(*server.overrides, f"task.path={tiny}", "task.only=[tab-total]", "repetitions=2")
    real = under(cli, "v2")
    assert [(row["leaky"], row["rescored_from"]) for row in real] == [(False, "")] * 2
    cli("rescore", "protocol=v2")
    assert under(cli, "v2") == real
    assert [row["leaky"] for row in under(cli, "v2[from=open-tests]")] == [True, True]


def test_what_cannot_be_rescored_is_said(cli, tiny, server, without_mlflow):
    server.script = [Raw("down", 500)]
    server.answer = lambda request: fenced(SPLIT_UNCHECKED)
    run = [*server.overrides, "model.retries=0", f"task.path={tiny}", "task.only=[split-bill]", "repetitions=2"]
    cli(*run, status=1)
    assert "name the protocol" in cli("rescore", status=2).err
    assert "under protocol=v2 already" in cli("rescore", "protocol=v2", status=2).err

    assert "no stored candidate on" in cli("rescore", "protocol=open-tests", "task=storefront", status=2).err

    moved = tiny.rename(tiny.with_name("moved"))
    assert str(tiny) in cli("rescore", "protocol=open-tests", status=2).err
    assert "no stored candidate" in cli("rescore", "protocol=open-tests", f"task.path={moved}", status=1).err
    assert [(round(row["score"]), row["leaky"]) for row in under(cli, "open-tests")] == [(67, False)]

    task = moved / "tasks/split-bill/task.yaml"
    task.write_text(task.read_text() + "tags: [edited]\n")
    assert "the task has changed" in cli("rescore", "protocol=open-tests", f"task.path={moved}", status=2).err


def test_rescored_result_lapses_with_its_candidate(cli, tiny, without_mlflow):
    cli(*cli.replay({"split-bill": [SPLIT_UNCHECKED]}), f"task.path={tiny}")
    cli("rescore", "protocol=open-tests")
    cli(*cli.replay({"split-bill": ["No idea."]}), f"task.path={tiny}")
    assert under(cli, "open-tests") == []
    cli("rescore", "protocol=open-tests")
    assert [row["score"] for row in under(cli, "open-tests")] == [0]
