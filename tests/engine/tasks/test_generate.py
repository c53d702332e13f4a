"""`tasks generate`, on a repository with a src layout, its own pytest settings and some unreliable tests."""

import ast
import contextlib
import io
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest
import yaml

from engine.cli.main import main
from engine.tasks.loading import load_tasks
from evaluators.python.source import Source
from evaluators.python.test_runs import run_tests
from evaluators.python.workspace import Workspace
from tests.support.commands import ROOT
from tests.support.scoring import ADAPTER

PANTRY = ROOT / "tests/data/pantry"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def original(task):
    module = Source(task.reference[task.file].decode())
    return module, module.find(tuple(task.symbols[0].split(".")))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    if not shutil.which("bwrap"):
        pytest.skip("Bubblewrap is not installed")
    folder = tmp_path_factory.mktemp("generated")
    repo = shutil.copytree(PANTRY, folder / "pantry")
    for copy in ("build/lib", "env/lib/site-packages", "old", ".git/objects", "src/pantry/__pycache__"):
        shutil.copytree(PANTRY / "src/pantry", repo / copy / "pantry")
    before = contents(repo)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = main(["tasks", "generate", str(repo), "--out", str(folder / "set"), "sandbox=bubblewrap"])
    assert status == 0
    record = yaml.safe_load((folder / "set/generation.yaml").read_text())
    tasks = {task.symbols[0]: task for task in load_tasks(folder / "set")}
    return SimpleNamespace(
        repo=repo, before=before, out=folder / "set", printed=printed.getvalue(), record=record, tasks=tasks
    )


def test_repository_is_unchanged(made):
    assert contents(made.repo) == made.before


def test_each_function_gives_one_task_and_the_types_are_balanced(made):
    assert set(made.tasks) == {"to_grams", "portions", "label", "Shelf.__init__", "Shelf.add", "Shelf.has"}
    assert Counter(task.type for task in load_tasks(made.out)) == {"completion": 2, "generation": 2, "repair": 2}


def test_shortfall_is_explained(made):
    assert "Only 6 of the 50" in made.printed
    assert made.record["functions_left_out"] == {
        "pantry.shelf.Shelf.note": "no test notices when its body does nothing",
        "pantry.units.untested": "no reliable test reaches it",
    }


def test_unreliable_tests_are_listed_and_unused(made):
    reasons = {test.partition("::")[2]: why for test, why in made.record["tests_left_out"].items()}
    assert reasons.pop("test_flaky").startswith(("flaky", "fails already"))
    assert reasons == {
        "test_failing": "fails already: AssertionError: assert '1 g' == 'one gram'",
        "test_skipped": "skipped, or expected to fail: not today",
        "test_timed": "waits or measures time",
        "test_slow": "slow",
        "test_named_by_the_clock": "its ids may change from run to run",
        "test_after_the_first": "flaky, or depends on the order of the tests",
    }
    used = [test for t in made.tasks.values() for test in (*t.visible.ids, *t.hidden.ids, *t.regression.ids)]
    assert not [test for test in used if "unreliable" in test]


def test_only_tests_that_reach_the_function_are_used(made):
    def names(task):
        return {test.rpartition("::")[2] for test in (*task.visible.ids, *task.hidden.ids, *task.regression.ids)}

    assert names(made.tasks["label"]) == {"test_small_label", "test_large_label"}
    # It runs once, in a fixture that three tests share.
    assert names(made.tasks["Shelf.add"]) == {"test_enough_rice", "test_too_little_rice", "test_weight_is_kept"}


def test_brief_and_graph_hold_no_answer_and_no_hidden_test(made):
    for task in made.tasks.values():
        brief, (module, function) = ADAPTER.brief(task), original(task)
        graph = ADAPTER.graph(brief)
        known = "\n".join([brief.prompt, repr(graph.nodes), *(data.decode() for data in brief.files.values())])
        body = module.lines[function.body[bool(ast.get_docstring(function))].lineno - 1 : function.end_lineno]
        assert "\n".join(body) not in known
        assert all(test.rpartition("::")[2] not in known for test in task.hidden.ids)
        assert all(test.rpartition("::")[2] in known for test in task.visible.ids)
        assert {path.partition("/")[0] for path in brief.files} == {"pyproject.toml", "src", "tests"}


def test_prompts_give_the_specification_or_the_symptom(made):
    for task in made.tasks.values():
        function = original(task)[1]
        if task.type == "generation":
            assert f"def {function.name}({ast.unparse(function.args)}):" in task.prompt
            assert ast.get_docstring(function) in task.prompt
            assert not ADAPTER.brief(task).target_source
        elif task.type == "repair":
            assert f"FAILED {task.visible.ids[0]}" in task.prompt
        else:
            assert ADAPTER.brief(task).target_source.endswith("raise NotImplementedError")


def test_tag_says_whether_another_module_is_needed(made):
    assert [symbol for symbol, task in made.tasks.items() if "cross_module" in task.tags] == ["Shelf.add"]
    assert sum("single_module" in task.tags for task in made.tasks.values()) == 5


def test_references_score_100_and_empty_replies_0(made, cli):
    replies = {}
    for task in made.tasks.values():
        module, function = original(task)
        replies[task.id] = [f"```python\n{module.text_of(function, '')}\n```", ""]
    cli(*cli.replay(replies), "condition=b0", f"task.path={made.out}")
    assert Counter((row["repetition"], row["score"], row["solved"]) for row in cli.rows()) == {
        (0, 100, True): 6,
        (1, 0, False): 6,
    }


@pytest.mark.slow
def test_seed_decides_the_output(cli, tmp_path):
    def generate(out, *flags):
        cli("tasks", "generate", PANTRY, "--out", out, "--count", 2, "--tests", "tests/check_units.py", *flags)
        return contents(tmp_path / out)

    first = generate("a", "sandbox.concurrency=1")
    assert generate("b", "sandbox.concurrency=3") == first
    assert generate("c", "--seed", 2).keys() != first.keys()


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({}, [], "holds no Python file"),
        ({"a.py": ""}, ["--count", "0"], "--count must be at least 1"),
        ({"a.py": ""}, ["--max-lines", "0"], "--max-lines must be at least 1"),
        ({"a.py": ""}, ["--tests", "spec"], "has no 'spec'"),
        ({"a.py": "", "pyproject.toml": "[x"}, [], "not valid TOML"),
        ({"a.py": ""}, [], "pytest finds no test"),
        ({"test_a.py": "import left_pad"}, [], "No module named 'left_pad'"),
        ({"conftest.py": "import left_pad"}, [], "No module named 'left_pad'"),
        ({"a.py": "def f(): return 1", "tests.py": "import a\ndef test_f(): assert a.f()"}, [], "only one test"),
        ({"pluggy/__init__.py": ""}, [], "pytest itself needs pluggy"),
    ],
)
def test_unusable_repository_is_explained_and_leaves_nothing(cli, tmp_path, files, flags, message):
    (tmp_path / "repo").mkdir()
    for name, text in files.items():
        (tmp_path / "repo" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "repo" / name).write_text(text)
    assert message in cli("tasks", "generate", "repo", "--out", "set", *flags, status=2).err
    assert not list(tmp_path.glob("*set*"))


def test_slow_fixture_that_all_tests_share_is_not_waited_for_by_each(cli, tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/test_a.py").write_text(
        "import pytest\n@pytest.fixture(scope='session')\ndef database():\n    while True: pass\n"
        "@pytest.mark.parametrize('n', range(20))\ndef test_a(database, n): pass\n"
    )
    said = cli("tasks", "generate", "repo", "--out", "set", "protocol.limits.test_seconds=0.5", status=2).err
    assert "No test gets through its set-up in time" in said and "Raise protocol.limits.test_seconds" in said


def test_djangos_database_is_not_made_in_the_first_tests_time(scorer):
    files = {
        "pytest_django.py": b"",
        "test_a.py": b"import pytest, time\n@pytest.fixture(scope='session')\ndef django_db_setup():\n"
        b"    while time.process_time() < 3: pass\ndef test_a(django_db_setup): pass\n",
    }
    workspace = Workspace(files, ("test_a.py",), (".",))
    assert scorer.loop.run(run_tests(workspace, scorer.rig)).passed("test_a.py::test_a")


def test_existing_folder_is_not_overwritten(cli, tiny):
    before = contents(tiny)
    assert "exists already" in cli("tasks", "generate", PANTRY, "--out", tiny, status=2).err
    assert contents(tiny) == before


FIND = '''def {name}(items, key):
    """The index of key, or None."""
    for {name}_at, item in enumerate(items):
        if item == key:
            return {name}_at
'''
FIND_TEST = """
{table} = [(["{table}", 1, 2], 2, 2), (["{table}"], 9, None), (["{table}"], 8, None)]

@pytest.mark.parametrize("items,key,want", {table})
def test_{table}(items, key, want):
    assert search.{name}(items, key) == want
"""


@pytest.mark.slow
def test_parametrised_cases_give_no_points_to_an_empty_body_and_do_not_show(cli, tmp_path):
    names = ("find", "seek", "locate")
    tests = [FIND_TEST.format(name=name, table=f"{name}_{n}") for name in names for n in range(2)]
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/search.py").write_text("\n".join(FIND.format(name=name) for name in names))
    (tmp_path / "repo/test_search.py").write_text("import pytest, search\n" + "".join(tests))
    cli("tasks", "generate", "repo", "--out", "set")
    tasks = load_tasks(tmp_path / "set")
    assert sorted(task.type for task in tasks) == ["completion", "generation", "repair"]
    for task in tasks:
        (hidden,), brief = task.hidden.ids, ADAPTER.brief(task)
        table = hidden.partition("::test_")[2].partition("[")[0]
        assert table not in brief.prompt + brief.files["test_search.py"].decode()

    bodies = ("pass", "return 2", "return items.index(key) if key in items else None")
    replies = {t.id: [f"```python\ndef {t.symbols[0]}(items, key):\n    {body}\n```" for body in bodies] for t in tasks}
    cli(*cli.replay(replies), "condition=b0", "task.path=set")
    assert {(row["repetition"], row["solved"]) for row in cli.rows()} == {(0, False), (1, False), (2, True)}
    assert {(row["repetition"], row["score"]) for row in cli.rows() if row["repetition"] != 1} == {(0, 0), (2, 100)}

    file = next((tmp_path / "set/tasks").glob("completion-*/task.yaml"))
    description = yaml.safe_load(file.read_text())
    file.write_text(yaml.safe_dump(description | {"hidden": description["hidden"][0].partition("[")[0]}))
    assert "an empty body scores 67" in cli("validate", "task.path=set", status=1).out


PREDICATE_TESTS = """import a
def test_one(): assert a.is_small(1)
def test_two(): assert a.is_small(2)
def test_large(): assert not a.is_small(99)
"""


@pytest.mark.parametrize(("body", "usual"), [("isinstance(n, str)", "False"), ("[] if n != 'a' else [n]", "[]")])
def test_constant_is_found_in_a_call_or_a_branch(cli, tmp_path, body, usual):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/a.py").write_text(f"def pick(n):\n    return {body}\n")
    tests = "".join(f"def test_{n}():\n    assert pick({n}) == {usual}\n" for n in range(3))
    (tmp_path / "repo/test_a.py").write_text(f"from a import pick\n{tests}")
    assert "a constant would score 100" in cli("tasks", "generate", "repo", "--out", "set", status=2).err


def test_no_task_is_made_on_which_a_constant_scores_100(cli, tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/a.py").write_text("def is_small(n):\n    return n < 10\n")
    (tmp_path / "repo/test_a.py").write_text(PREDICATE_TESTS)
    assert "a constant would score 100" in cli("tasks", "generate", "repo", "--out", "set", status=2).err

    # This fault leaves test_large passing, so `return True` breaks a test, and scores 0.
    (tmp_path / "repo/a.py").write_text("def is_small(n):\n    return n <= 2\n")
    (tmp_path / "repo/test_a.py").write_text(PREDICATE_TESTS.replace("is_small(1)", "is_small(2.0)"))
    cli("tasks", "generate", "repo", "--out", "set")
    (task,) = load_tasks(tmp_path / "set")
    cli(*cli.replay({task.id: ["```python\ndef is_small(n):\n    return True\n```"]}), "task.path=set")
    assert [(row["task_type"], row["score"]) for row in cli.rows()] == [("repair", 0)]


@pytest.mark.parametrize(
    "table", ["json.load(open('cases.json'))", "[pytest.param(n, want) for n, want in json.load(open('cases.json'))]"]
)
def test_cases_of_one_test_are_split_and_the_hidden_ones_are_nowhere_in_the_workspace(cli, tmp_path, table):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/a.py").write_text("def square(n):\n    return n * n\n")
    (tmp_path / "repo/cases.json").write_text(str([[n, n * n] for n in range(101, 107)]))
    test = f"@pytest.mark.parametrize('n,want', {table})\ndef test_square(n, want):\n    assert a.square(n) == want\n"
    (tmp_path / "repo/test_a.py").write_text(f"import a, json, pytest\n{test}")

    cli("tasks", "generate", "repo", "--out", "set")

    (task,) = load_tasks(tmp_path / "set")
    workspace = b"".join(ADAPTER.brief(task).files.values()).decode()
    shown = [f"test_a.py::test_square[{n}-{n * n}]" for n in range(101, 107) if str(n * n) in workspace]
    assert len(shown) == 2 and len({*task.hidden.ids} - {*shown, "cases.json"}) == 4


def test_flags_keep_to_short_functions_that_need_another_module(cli, tmp_path):
    (tmp_path / "repo").mkdir()
    price = 'def price(n):\n    """With tax."""\n    return b.tax(n) + n\n'
    gross = '@functools.cache\ndef gross(n):\n    """With tax."""\n    return n + b.tax(n)\n'
    (tmp_path / "repo/a.py").write_text(f"import b, functools\n{price}{gross}")
    (tmp_path / "repo/b.py").write_text("def tax(n):\n    return n * 2\n")
    tests = "".join(f"def test_{n}(): assert a.price({n}) == a.gross({n}) == {3 * n}\n" for n in (1, 2))
    (tmp_path / "repo/test_a.py").write_text(f"import a\n{tests}")

    said = cli("tasks", "generate", "repo", "--out", "set", "--cross-module", "--max-lines", "3").out

    assert [task.symbols for task in load_tasks(tmp_path / "set")] == [("price",)]
    assert "it needs nothing of another module (b.tax)" in said
    assert "it is over 3 lines long (a.gross)" in said
