"""Registering, amending and comparing designs, and what a run may do under them."""

import shutil

import pytest
import yaml

from engine.preregistration.findings import analysis_of, findings_of
from tests.support.answers import SPLIT, SPLIT_WRONG, TOTAL

pytestmark = pytest.mark.usefixtures("without_mlflow")


@pytest.fixture
def sweep(cli, tiny):
    replay = cli.replay({"split-bill": [SPLIT, SPLIT_WRONG], "tab-total": [TOTAL, TOTAL]})
    return ["-m", "study=s", *replay[:2], "repetitions=1", f"task.path={tiny}", "condition=b0,source"]


@pytest.fixture
def file(cli):
    return cli.folder / "preregistrations/s.yaml"


def comparisons(cli):
    study = cli.study("s")
    return [one for found in findings_of(study, analysis_of(study)) for one in (*found.comparisons, *found.unplanned)]


def report(cli):
    cli("report", "study=s", "--out", "out")
    return (cli.folder / "out/report.md").read_text()


def test_registration_holds_the_resolved_design_and_no_secret(cli, tiny, file):
    model = ["model=openai_compatible", "model.name=m", "model.base_url='http://me:secret@127.0.0.1:9/v1?key=secret'"]
    result = cli("register", "study=s", *model, f"task.path={tiny}", "condition=b0,kg", "analysis.metric=solved")

    design = yaml.safe_load(file.read_text())["registration"]["design"]
    baseline, treatment = design["cells"]
    assert design["pairs"] == [{"treatment": treatment, "baseline": baseline}]
    assert design["metric"] == "solved"
    assert design["tasks"]["tiny"].keys() == {"split-bill", "tab-total"}
    cell = design["cells"][treatment]
    assert (cell["seed"], cell["repetitions"], cell["settings"]["protocol"]["max_calls"]) == (0, 5, 40)
    assert {"condition source or templates", "evaluator source", "protocol"} <= cell["hashes"].keys()
    assert "secret" not in file.read_text()
    assert "cannot reach significance" in result.err


@pytest.mark.slow
def test_deviating_run_is_refused_with_a_diff_and_nothing_runs(cli, sweep, tiny):
    cli("register", *sweep)
    for deviation, line in [
        ("repetitions=2", "~ repetitions: 1 -> 2"),
        ("seed=1", "~ seed: 0 -> 1"),
        ("condition=b0,kg", "+ cell replay[path=replies.jsonl]/kg/tiny/v2"),
        ("model.window=9000", "~ model.window: 1000000 -> 9000"),
        ("protocol.max_calls=3", "~ protocol.max_calls: 40 -> 3"),
        ("task.only=[tab-total]", "- task split-bill"),
        ("analysis.metric=solved", "~ analysis.metric: score -> solved"),
    ]:
        others = [one for one in sweep if one.partition("=")[0] != deviation.partition("=")[0]]
        assert line in cli(*others, deviation, status=2).err
    task = tiny / "tasks/tab-total/task.yaml"
    task.write_text(task.read_text() + "tags: [edited]\n")
    cli.replay({"split-bill": [SPLIT], "tab-total": ["Another reply."]})
    refusal = cli(*sweep, status=2).err
    assert "~ task tab-total" in refusal
    assert "~ the model's pins" in refusal
    assert "~ task tab-total" in cli("plan", *sweep).err
    assert cli.study("s").ledger.count == 0


def test_edited_prompt_template_is_a_deviation(cli, sweep):
    (cli.folder / "registered_arm.py").write_text("from conditions.baseline import *\nclass Arm(Baseline): pass\n")
    (cli.folder / "wording.j2").write_text("before")
    own = [*sweep[:-1], "condition._target_=registered_arm.Arm"]
    cli("register", *own)
    (cli.folder / "wording.j2").write_text("after")
    assert "hash of the condition source or templates" in cli(*own, status=2).err


@pytest.mark.slow
def test_registered_study_from_first_cell_to_amendment(cli, sweep, file):
    cli("register", *sweep)
    original = file.read_bytes()
    cli(*sweep[:-1], "condition=b0")
    (half,) = comparisons(cli)
    assert (half.missing, half.bounds, half.exploratory) == (2, (-100, 0), "")
    assert "registered trials have not run" in report(cli)

    cli(*sweep)
    cli("amend", "study=s", "condition=b0,source,bm25", "--reason", "seed=0 stays; <b>one</b> more arm")
    cli(*sweep[:-1], "condition=bm25")
    assert file.read_bytes().startswith(original)
    assert [one.exploratory for one in comparisons(cli)] == ["", "amended after it began"]
    assert "seed=0 stays; &lt;b&gt;one&lt;/b&gt; more arm" in report(cli)

    assert "~ repetitions: 1 -> 2" in cli("amend", "study=s", "repetitions=2", "--reason", "noisy").out
    assert {one.exploratory for one in comparisons(cli)} == {"amended after it began"}
    assert "nothing differs" in cli("amend", "study=s", "--reason", "again", status=2).err

    kept = file.read_text()
    file.write_text(kept.replace("seed: 0", "seed: 1"))
    assert "was edited" in cli(*sweep, status=2).err
    assert "was edited" in cli("verify", status=1).out
    file.unlink()
    assert "~ repetitions: 2 -> 1" in cli(*sweep, status=2).err
    assert "registered already" in cli("register", *sweep, status=2).err


def test_what_ran_before_the_registration_is_exploratory_even_if_it_runs_again(cli, sweep, file, tiny):
    cli(*sweep)
    task = tiny / "tasks/tab-total/task.yaml"
    task.write_text(task.read_text() + "tags: [edited]\n")
    assert "4 trials had a score already" in cli("register", *sweep).err
    assert "~ task tab-total" in cli("diff", "study:s", "registration:s").out
    cli(*sweep)
    assert [one.exploratory for one in comparisons(cli)] == ["run before the registration"]
    assert "exploratory: run before the registration" in report(cli)
    assert "No difference" in cli("diff", "study:s", file).out

    cli("register", *sweep, "seed=1", "store=elsewhere", status=2)
    file.unlink()
    cli("register", *sweep, "seed=1", "store=elsewhere")
    assert "is not the registration" in cli(*sweep, "seed=1", status=2).err


def test_another_protocol_does_not_make_seen_results_new(cli, sweep):
    cli(*sweep)
    cli("register", *sweep, "protocol.max_calls=39")
    cli(*sweep, "protocol.max_calls=39")
    assert [one.exploratory for one in comparisons(cli)] == ["unplanned", "run before the registration"]


def test_model_that_is_down_at_an_amendment_keeps_its_digest(cli, tiny, server, closed_port):
    sweep = ["study=s", "model=qwen", f"task.path={tiny}"]
    cli("register", *sweep, f"model.base_url={server.url}")
    cli("amend", "study=s", f"model.base_url=http://127.0.0.1:{closed_port}", "seed=1", "--reason", "why")
    server.models["qwen2.5:7b"] = "newer"
    assert "ccc333" in cli(*sweep, f"model.base_url={server.url}", "seed=1", status=2).err


def test_dropping_a_comparison_after_the_results_taints_its_family(cli, sweep):
    three = [*sweep[:-1], "condition=b0,source,bm25"]
    cli("register", *three)
    cli(*three)
    cli("amend", "study=s", "analysis.comparisons=[source vs b0]", "--reason", "the other one failed")
    assert [one.exploratory for one in comparisons(cli)] == ["amended after it began"]


def test_amendment_survives_a_reformatted_file_and_can_drop_an_override(cli, sweep, file):
    cli("register", *sweep, "task.only=[tab-total]")
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()), default_flow_style=True))
    assert "+ task split-bill" in cli("amend", *sweep, "--replace", "--reason", "both\x85tasks").out
    assert [one["reason"] for one in yaml.safe_load(file.read_text())["amendments"]] == ["both\x85tasks"]
    assert "agrees with" in cli("plan", *sweep).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["register", "analysis.comparisons=[kg vs b0]"], "lacks the arms of 'kg vs b0'"),
        (["register", "analysis.metric=scor"], "did you mean 'score'"),
        (["amend", "--reason", "why"], "no registration to amend"),
        (["amend", "--reason", " "], "must say why"),
        (["diff", "v2", "open-test"], "did you mean 'open-tests'"),
    ],
)
def test_bad_input_writes_no_registration(cli, sweep, file, arguments, message):
    assert message in cli(*arguments, *sweep, status=2).err
    assert not file.exists()


def test_diff_of_protocols_shows_just_the_rule_that_differs(cli):
    folder = cli.folder / "conf/protocol"
    folder.mkdir(parents=True)
    (folder / "strict.yaml").write_text("# Another comment.\ndefaults: [v2, _self_]\nlimits: {test_seconds: 1}\n")
    shutil.copy(folder / "strict.yaml", cli.folder / "loose file.yaml")
    for name in ("strict", "loose file.yaml"):
        assert cli("diff", "v2", name).out.splitlines()[1:] == ["~ limits.test_seconds: 5 -> 1"]
    assert "No difference" in cli("diff", "v2", "v2").out
