"""How an agent's arms are run, recorded, judged and resumed."""

import json
from collections import Counter

import pytest

from engine.store.writer import StoreFailed, Writer
from tests.support.agents import CALL, FIX


def pair_records(cli):
    return [entry.body for entry in cli.study().others if entry.kind == "pair"]


def test_arms_get_the_same_prompt_and_a_fresh_source_one_after_the_other(agent, cli):
    rows = agent(
        f"date +%s%N; cat; ls /tmp ~; run-tests; pytest -q; {FIX}run-tests; touch /tmp/mark ~/mark; date +%s%N"
    )
    (pair,) = pair_records(cli)
    said = [agent.artifact(rows[arm], "stdout.txt") for arm in pair["order"]]
    prompts = {agent.artifact(row, "prompt.txt") for row in rows.values()}
    assert len(prompts) == 1 and all(next(iter(prompts)) in text for text in said)
    for text in said:
        assert "mark" not in text
        assert text.index("0 of 1 tests pass") < text.index("1 failed, 1 passed") < text.index("1 of 1 tests pass")
    assert int(said[0].split()[-1]) < int(said[1].split()[0])
    assert [rows[arm]["metrics"]["position_in_pair"] for arm in pair["order"]] == [1, 2]
    assert [(row["score"], row["outcome"]) for row in rows.values()] == [(100, "solved")] * 2
    assert "+        return sum(cents for cents, voided" in agent.artifact(rows["control"], "patch.diff")
    kinds = [entry.kind for entry in cli.study().ledger.entries()]
    assert kinds.index("pair") < kinds.index("trial") and pair["evaluator_seed"] > 0
    assert [row["metrics"]["faithful"] for row in rows.values()] == [1, 0]
    assert "has no hook_files" in agent.said.err
    story = cli("show", rows["treatment"]["trial"]).out
    assert "=== prompt" in story and "=== final message" in story and "no snapshot was taken" in story


@pytest.mark.slow
def test_the_order_follows_the_seed_and_run_suite_is_the_same_sweep(cli, tiny, without_mlflow):
    given = ["model=agent_command", "model.command=[echo]", f"task.path={tiny}", "sandbox=bubblewrap"]
    given += ["condition=control,treatment"]
    cli("run-suite", "--repetitions", 3, "--seed", 7, *given)
    orders = {(pair["task"], pair["repetition"]): tuple(pair["order"]) for pair in pair_records(cli)}
    assert len(orders) == 6 and len(Counter(orders.values())) == 2
    assert {(row["score"], row["outcome"]) for row in cli.rows()} == {(0, "unchanged")}
    assert "12 done, 0 to run" in cli("-m", *given, "task=telemetry", "repetitions=3", "seed=7").err
    cli("run-pair", "split-bill", "--order-seed", 7, *given[:-1], "condition=treatment,control", "study=again")
    assert [tuple(e.body["order"]) for e in cli.study("again").others if e.kind == "pair"] == [orders["split-bill", 0]]


@pytest.mark.slow
def test_a_half_written_pair_reruns_whole_and_a_whole_one_is_left(agent, cli, monkeypatch):
    def stopping_after_one():
        written, add_trial = [], Writer.add_trial

        def add_one(self, *arguments):
            if written:
                raise StoreFailed("the disk is gone")
            written.append(add_trial(self, *arguments))

        return add_one

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "add_trial", stopping_after_one())
        assert len(agent(FIX, status=1)) == 1
    rows = agent(FIX)
    assert "0 done, 2 to run" in agent.said.err and [row["metrics"]["pair"] for row in rows.values()] == [2, 2]
    assert agent(FIX) == rows and len(pair_records(cli)) == 2

    # Both arms are scored after this, but in different runs of the pair.
    agent(FIX, "condition=control", "seed=1")
    assert [row["status"] for row in agent(FIX, "condition=control").values()] == ["scored"] * 2
    agent(FIX)
    assert "0 done, 2 to run" in agent.said.err


@pytest.mark.slow
def test_an_error_in_one_arm_reruns_both(agent, cli):
    script = f"test -e AGENTS.md && {{ echo no licence >&2; exit 3; }}\n{FIX}"
    rows = agent(script, status=1)
    assert (rows["control"]["score"], rows["treatment"]["status"]) == (100, "error")
    assert "status 3" in rows["treatment"]["error"] and "no licence" in rows["treatment"]["error"]
    assert [row["metrics"]["pair"] for row in agent(script, status=1).values()] == [2, 2]


@pytest.mark.slow
def test_a_change_of_scoring_runs_no_agent(agent, cli, tiny):
    before = agent(f"date +%s%N\n{FIX}")
    with (tiny / "tasks/tab-total/hidden/test_total_hidden.py").open("a") as tests:
        tests.write("\n\ndef test_more():\n    assert True\n")
    after = agent(f"date +%s%N\n{FIX}")
    assert len(pair_records(cli)) == 1 and after["control"]["tests_total"] == before["control"]["tests_total"] + 1
    cli("rescore", "protocol=open-tests")
    for row in (row for row in cli.rows() if row["rescored_from"]):
        source = after[row["condition"]]
        assert agent.artifact(row, "stdout.txt") == agent.artifact(source, "stdout.txt")
        assert (row["seconds"], row["metrics"]["faithful"]) == (source["seconds"], source["metrics"]["faithful"])
    assert len(cli.rows()) == 4


def test_a_timeout_is_scored_on_what_was_there(agent):
    (row,) = agent(f"{FIX} setsid sleep 600 &\n sleep 600", "model.timeout_seconds=2", "condition=control").values()
    assert (row["status"], row["score"], row["outcome"], row["metrics"]["timed_out"]) == ("scored", 100, "timeout", 1)


def test_only_the_editable_source_is_scored(agent):
    strays = "echo > tests/test_bills.py; echo 'import os; os._exit(0)' > conftest.py"
    script = f"if test -e AGENTS.md; then echo 'def ('; else echo '#'; fi >> src/bills.py; {strays}"
    rows = agent(script)
    assert [(row["score"], row["outcome"]) for row in rows.values()] == [(0, "failed"), (0, "syntax_error")]
    assert agent.notes(rows["control"]) == {"changed, but not editable": "tests/test_bills.py"}


def test_under_open_tests_an_agent_runs_the_tests_that_score_and_is_marked(agent):
    (row,) = agent(f"{FIX} run-tests; ls -R", "condition=control", "protocol=open-tests").values()
    assert row["leaky"] and "2 of 2 tests pass" in agent.artifact(row, "stdout.txt")
    assert "hidden" not in agent.artifact(row, "stdout.txt")


def test_each_part_of_the_treatment_has_its_own_switch(agent, cli):
    script = f"""{CALL}call list_functions; cat AGENTS.md .hooks
    echo '{{"hook_event_name": "PreToolUse", "tool_name": "Edit"}}' | graph-hook 2>&1; {FIX}"""
    switches = [f"condition.{name}=true,false" for name in ("tools", "instructions", "enforcement")]
    rows = agent(script, "condition=treatment", *switches, "+model.hook_files={.hooks:'run {hook}'}")
    assert len(rows) == 8 and len(pair_records(cli)) == 1
    for label, row in rows.items():
        tools, told, enforced = (f"{name}=false" not in label for name in ("tools", "instructions", "enforcement"))
        said = agent.artifact(row, "stdout.txt")
        assert ("bills.Tab.total" in said) == tools
        assert ("How to work" in said, "`callers`" in said) == (told, told and tools)
        assert ("before you edit or run anything. Then" in said) == ("run /home/agent" in said) == enforced
        assert row["metrics"]["faithful"] == (not (enforced or (told and tools)))
        assert json.loads(agent.artifact(row, "evidence.jsonl").splitlines()[-1]).keys() == {"start", "final"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model=replay", "model.path=none", "condition=control"], "runs an agent, and model=replay"),
        (["model=codex", "condition=kg"], "is an agent, which condition=kg cannot ask"),
        (["model=agent_command", "model.command=[]", "condition=control"], "must name a program"),
        (["model=agent_command", "model.command=[no-such]", "condition=control"], "no program no-such"),
        (["model=codex", "condition=control", "allow_paid=true"], "set OPENAI_API_KEY"),
        (["doctor", "model=codex", "model.base_url=[http://127.0.0.1:1,http://127.0.0.1:2]"], "takes one address"),
        (["run-pair", "task1", "--order-seed", "x"], "invalid int"),
        (["run-suite", "--seed", "1", "seed=2"], "seed is given twice"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, arguments, message):
    (cli.folder / "none").write_text('{"task": "a", "reply": ""}\n')
    assert message in cli(*arguments, status=2).err


def test_another_order_seed_leaves_earlier_pairs_standing(cli, tiny, without_mlflow):
    given = ["model=agent_command", "model.command=[echo]", f"task.path={tiny}", "sandbox=bubblewrap"]
    for seed, task in enumerate(("split-bill", "tab-total"), 1):
        cli("run-pair", task, "--order-seed", seed, *given)
    assert (len(cli.rows()), [pair["order_seed"] for pair in pair_records(cli)]) == (4, [1, 2])


def test_arms_that_ran_apart_are_not_reported_as_a_pair(agent, cli):
    def report():
        cli("report", "--out", "report")
        return (cli.folder / "report/report.md").read_text()

    agent(FIX, "condition=control")
    agent(FIX, "condition=treatment")
    assert "did not run as a pair" in report()
    agent(FIX)
    assert "did not run as a pair" not in report()
