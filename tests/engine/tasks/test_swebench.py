"""`tasks import swebench`, predictions in and out, and both places in which a task's tests run."""

import io
import json
import tarfile
from pathlib import Path

import pytest
import yaml

from engine.api import InputError
from engine.api import swebench as api
from engine.models.replay import Replay
from engine.patches import applied, as_reply
from engine.sandboxes.docker import connect
from engine.tasks.swebench.clones import clone_with
from engine.tasks.swebench.recipes import grading_for, recipe_of
from engine.tasks.swebench.rows import Instance
from tests.support import swebench as shop
from tests.support.loop import Player, results, shell
from tests.support.swebench import FIXED, START, TESTS, commit, edit, git, patch, row, write_rows

pytest.importorskip("swebench")

IMPORT = ("tasks", "import", "swebench", "rows.jsonl", "--out", "set", "--repos", "repos")
REPLAY = ("task.path=set", "condition=b0", "model=replay", "model.path=predictions.jsonl")
SCRIPT = """\
#!/bin/bash
set -uxo pipefail
source /opt/miniconda3/bin/activate
conda activate testbed
cd /testbed
export MARK=set
: '>>>>> Start Test Output'
{command}
: '>>>>> End Test Output'
"""


@pytest.fixture
def base(tmp_path):
    """The clone holds the fix in a later commit."""
    first = commit(tmp_path / "repos/acme/shop", START)
    commit(tmp_path / "repos/acme/shop", FIXED | TESTS)
    return first


def replay(cli, patches, *overrides, task="acme__shop-1"):
    rows = [{"instance_id": task, "model_name_or_path": "m", "model_patch": one} for one in patches]
    write_rows(cli.folder / "predictions.jsonl", rows)
    cli(*REPLAY, f"task.only=[{task}]", f"repetitions={len(rows)}", *overrides)
    return [one for one in cli.rows() if one["task"] == task]


def test_predictions_are_scored_and_exported(cli, base, tmp_path):
    newer = {"eval_script": SCRIPT.format(command="pytest -rA tests/test_prices.py"), "log_parser": "parse_log_pytest"}
    lists = {"FAIL_TO_PASS": shop.FAIL_TO_PASS, "PASS_TO_PASS": shop.PASS_TO_PASS}
    write_rows(tmp_path / "rows.jsonl", [row(base), row(base, 2, image="acme/shop:2", **newer, **lists)])
    said = cli(*IMPORT, "sandbox=bubblewrap").out
    assert "Imported 2 of 2 tasks" in said and "0 run in their official image, and 2 in a built environment" in said
    (tmp_path / "repos").rename(tmp_path / "gone")

    moved = {"shop/prices.py": b"from shop.new.prices import *\n", "shop/new/prices.py": FIXED["shop/prices.py"]}
    moved |= {"shop/new/__init__.py": b""}
    outcomes = {
        patch(moved | {"tests/test_prices.py": b"broken(", "conftest.py": b"broken("}): "solved",
        edit(b"// 10", b"// 5"): "regression",
        patch(FIXED) + patch(TESTS).replace("-from shop", "-from other"): "edit_failed",
        None: "no_code",
    }
    rows = replay(cli, outcomes, "sandbox=bubblewrap")
    assert [(one["outcome"], one["score"]) for one in rows] == [(o, 100 * (o == "solved")) for o in outcomes.values()]
    assert rows[0]["tags"] == ["acme/shop", "built-environment"]
    study = cli.study()
    prompt = json.loads(study.artifact(study.current()[0].record, "calls.json"))[0]["messages"][-1]["content"]
    assert "leaves out the first price" in prompt and "Drop the slice" not in prompt and "test_total" not in prompt

    assert "--repetition 0|1|2|3" in cli("export", "--format", "swebench", status=2).err
    exported = json.loads(cli("export", "--format", "swebench", "--repetition", "0").out)
    assert applied(exported.pop("model_patch"), START, strictly=True) == (moved, ())
    assert exported == {"instance_id": "acme__shop-1", "model_name_or_path": rows[0]["cell"]}


def test_bad_rows_are_explained_and_the_others_kept(cli, base, tmp_path):
    git(tmp_path / "repos", "clone", "-q", "--depth=1", (tmp_path / "repos/acme/shop").as_uri(), "acme/shallow")
    faults = [
        ({"FAIL_TO_PASS": "test_a, test_b"}, "must be a list of test ids"),
        ({"test_patch": None}, "'test_patch' is missing"),
        ({"instance_id": "../up"}, "cannot be a task's id"),
        ({"repo": "acme/.."}, "not of the form OWNER/NAME"),
        ({"base_commit": "--all"}, "no commit's hash"),
        ({"repo": "acme/other"}, "is no git clone"),
        ({"repo": "acme/shallow"}, "is a shallow clone"),
        ({"base_commit": "a" * 40}, "lacks the commit"),
        ({"patch": patch(FIXED).replace("[1:]", "[2:]")}, "its patch does not apply"),
        ({"test_patch": patch({"../out.py": b"x\n"})}, "its test_patch has a path that leaves the repository"),
        ({"log_parser": "parse_log_cargo"}, "another language"),
        ({"eval_script": "pytest"}, "eval_script has no command"),
        ({"PASS_TO_PASS": ["tests/test_prices.py::test_gone"]}, "1 of PASS_TO_PASS fail"),
        ({"FAIL_TO_PASS": shop.PASS_TO_PASS}, "doing nothing would solve it"),
    ]
    write_rows(tmp_path / "rows.jsonl", [*(row(base, n, **bad) for n, (bad, _) in enumerate(faults, 1)), row(base, 99)])
    assert f"Imported 1 of {len(faults) + 1} tasks" in cli(*IMPORT, "sandbox=bubblewrap").out
    left_out = yaml.safe_load((tmp_path / "set/import.yaml").read_text())["left_out"]
    for number, (_, message) in enumerate(faults, 1):
        assert message in left_out.get(f"line {number}", left_out.get(f"acme__shop-{number}"))
    assert [folder.name for folder in (tmp_path / "set/tasks").iterdir()] == ["acme__shop-99"]


def test_without_clones_the_commit_alone_is_fetched(base, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text(f'[url "{(tmp_path / "repos").as_uri()}/"]\ninsteadOf = https://github.com/\n')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GRAPHLIFT_CACHE", str(tmp_path / "cache"))
    assert git(clone_with("acme/shop", base, None), "rev-list", "--all") == base
    with pytest.raises(InputError, match="Name a folder of clones with --repos"):
        clone_with("acme/other", base, None)


def instance(**others):
    return Instance.model_validate({key.lower(): value for key, value in row("a" * 40, **others).items()})


@pytest.mark.parametrize(
    ("repo", "version", "python", "command", "parser"),
    [
        ("django/django", "1.11", "3.6", "--parallel 1 test_prices", "django"),
        ("django/django", 1.9, "3.6", "./tests/runtests.py --verbosity 2 test_prices", "django"),
        ("django/django", "5.0", "3.11", "--settings=test_sqlite --parallel 1 test_prices", "django"),
        ("sympy/sympy", "1.10", "3.9", "bin/test -C --verbose tests/test_prices.py", "sympy"),
        ("sphinx-doc/sphinx", "4.3", "3.9", "pytest -rA tests/test_prices.py", "pytest_v2"),
        ("astropy/astropy", "v5.3", "3.10", "pytest -rA tests/test_prices.py", "pytest_v2"),
    ],
)
def test_older_row_gets_its_projects_runner(repo, version, python, command, parser):
    given = instance(repo=repo, version=version)
    grading = grading_for(given, TESTS, in_image=False)
    assert (recipe_of(given).python, grading.log_parser) == (python, f"parse_log_{parser}")
    assert grading.command.endswith(command)


# An image of the official layout. Its tests need a file that only its /testbed has, as a build leaves one.
STAND_IN = {
    "opt/miniconda3/bin/activate": b"conda() { export PATH=/opt/miniconda3/envs/$2/bin:$PATH CONDA_DEFAULT_ENV=$2; }\n",
    "opt/miniconda3/envs/testbed/bin/pytest": b"""#!/bin/sh
test -f built.txt && test "$CONDA_DEFAULT_ENV" = testbed && test ! -f used && touch used || exit 3
grep -q test_total "$2" && echo PASSED tests/test_prices.py::test_tax && echo XFAIL tests/test_prices.py::test_rounding
python -c 'import shop.prices as p; assert p.total([3]) == 3' && word=PASSED || word=FAILED
echo "$word tests/test_prices.py::test_total[1 2]"; echo "$word tests/test_prices.py::test_total[3]"
""",
    "testbed/built.txt": b"",
    "testbed/shop/_version.py": b"version = 'from the build'\n",
    "testbed/.git/later": b"the fix",
    **{f"testbed/{path}": data for path, data in START.items()},
}


@pytest.fixture
def official_image(docker_image):
    if not docker_image:
        pytest.skip("GRAPHLIFT_TEST_BASE_IMAGE is not set, and this test pulls nothing")
    recipe = (
        f'FROM {docker_image}\nCOPY root /\nRUN ln -s "$(command -v python3)" /opt/miniconda3/envs/testbed/bin/python'
    )
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, data in {"Dockerfile": recipe.encode(), **{f"root/{k}": v for k, v in STAND_IN.items()}}.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
    context.seek(0)
    client, name = connect(), "swebench/sweb.eval.x86_64.acme_1776_shop-1:latest"
    client.images.build(fileobj=context, custom_context=True, tag=name, network_mode="none", rm=True)
    yield name
    client.images.remove(name, force=True)


@pytest.mark.slow
def test_official_image_is_used_where_docker_has_it(
    cli, base, tmp_path, docker_image, official_image, closed_port, server
):
    script = SCRIPT.format(command='test "$MARK" = set && pytest -rA tests/test_prices.py')
    rows = [
        row(base),
        row(base, 2, image=official_image, eval_script=script),
        row(base, 3, image=f"127.0.0.1:{closed_port}/none"),
        row(base, 4, image=official_image, eval_script=script.replace("cd /testbed", "cd /app || exit")),
    ]
    write_rows(tmp_path / "rows.jsonl", rows)
    docker = ("sandbox=docker", f"sandbox.base_image={docker_image}")
    said = cli(*IMPORT, *docker).out
    assert "2 run in their official image, and 1 in a built environment" in said and "Docker cannot pull" in said
    assert "acme__shop-4: the tests were not started" in said
    scored = replay(cli, [patch(FIXED), edit(b"sum", b"len"), patch({}, ("shop/prices.py",))], *docker)
    assert [one["outcome"] for one in scored] == ["solved", "failed", "failed"]
    assert scored[0]["tags"] == ["acme/shop", "official-image"]

    look = shell("python -c 'import shop._version as v; print(v.version, v.__file__)'; grep -r . /testbed/.git")
    server.answer = Player(look, shell("sed -i 's/.1:.//' shop/prices.py"))
    agent = ("task.path=set", "task.only=[acme__shop-1]", "condition=control", "repetitions=1", "study=agent")
    cli(*server.overrides, *agent, *docker)
    seen = results(server.requests[-1])[0]
    assert "from the build /workspace/shop/_version.py" in seen and "the fix" not in seen
    assert json.loads(cli("export", "study=agent").out)["score"] == 100
    assert json.loads(cli("export", "study=agent", "--format", "swebench").out)["model_patch"] == patch(FIXED)


def test_prediction_is_its_patch_and_a_later_one_is_not_passed_over(tmp_path):
    rows = [{"instance_id": "a", "completion": "words", "model_patch": one} for one in (None, "diff", "diff")]
    write_rows(tmp_path / "all.jsonl", rows)
    model = Replay(path=str(tmp_path / "all.jsonl"))
    assert model.replies == {"a": [as_reply(""), as_reply("diff"), as_reply("diff")]}
    model.check(["a"], 2)
    with pytest.raises(InputError, match="harness takes the last"):
        model.check(["a"], 1)


def test_grader_of_another_version_is_refused(monkeypatch):
    assert f'"swebench=={api.GRADER}"' in (Path(__file__).parents[3] / "pyproject.toml").read_text()
    monkeypatch.setattr(api, "GRADER", "4.1.0")
    with pytest.raises(InputError, match=r"pip install swebench==4\.1\.0"):
        api.LogGrading.require_package()
