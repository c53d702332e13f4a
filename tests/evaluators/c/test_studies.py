"""A user's own C task set, from `validate` to the report."""

import shutil

import pytest

from tests.support.c_scoring import TALLY, as_reply, edited
from tests.support.commands import ROOT

TASK = "tasks/one-exit"


@pytest.fixture
def tally(tmp_path):
    return shutil.copytree(ROOT / "tests/data/tally", tmp_path / "tally")


@pytest.mark.slow
def test_every_condition_runs_and_the_report_sets_the_parts_beside_the_total(cli, server, tally):
    def answer(request):
        is_revision = "Your last attempt" in request.prompt
        return as_reply(TALLY, None if is_revision else edited(TALLY, ("? 0 :", "? 1 :")))

    server.answer = answer
    conditions = "condition=b0,source,bm25,kg,kg_nl,refine,ma_kg"
    cli("-m", *server.overrides, f"task.path={tally}", conditions, "repetitions=1")
    prompts = [request.prompt for request in server.requests if "messages" in request.body]
    rows = {row["condition"]: row for row in cli.rows()}
    assert {name for name, row in rows.items() if row["solved"]} == {"refine", "ma_kg"}
    metrics = rows["refine"]["metrics"]
    assert (rows["refine"]["score"], metrics["score_without_fidelity"], metrics["untouched_points"]) == (100, 95, 85)
    assert len({row["metrics"]["evaluator_seed"] for row in rows.values()}) == 1
    assert any("NULL when memory runs out" in prompt for prompt in prompts)
    assert any("should be '3', and is '4'" in prompt for prompt in prompts)
    assert not any(word in prompt for prompt in prompts for word in ("exception", "imports and", "copy ? 0"))
    cli("report", "--out", "report")
    report = (cli.folder / "report/report.md").read_text()
    assert all(words in report for words in ("without fidelity", "would collect 85.0", "solved, %"))


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        (
            "hidden/invariants.yaml",
            "- {id: any, in: tally, at_most: {exits: 9}}",
            "untouched source passes every check",
        ),
        ("hidden/invariants.yaml", "- {id: any, in: tally, at_mots: {}}", "did you mean 'at_most'"),
        ("hidden/scope.yaml", "changed_lines: many", "must hold one setting"),
        ("hidden/generate.py", "def case(rng):\n    return 1 / 0\n", "ZeroDivisionError"),
        ("known_bad/tally.c", TALLY.reference["tally.c"].decode(), "known-bad solution passes every check"),
        ("visible/lonely.in", "abc", "has no .out file"),
        ("visible/solved.txt", TALLY.reference["tally.c"].decode(), "a copy of the reference"),
    ],
)
def test_validate_names_what_is_wrong_with_a_task(cli, tally, path, text, problem):
    (tally / TASK / path).parent.mkdir(exist_ok=True)
    (tally / TASK / path).write_text(text)
    assert problem in cli("validate", f"task.path={tally}", status=1).out


def test_visible_files_without_a_case_are_refused_since_no_arm_could_refine(cli, tally):
    (tally / "repo/tests/cases/words.in").unlink()
    assert "its visible files hold no test" in cli("validate", f"task.path={tally}", status=1).out
