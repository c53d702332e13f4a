"""Whole studies, and mining, in a language of conf/language."""

import pytest
import yaml

from engine.api import InputError
from engine.planning.cells import cells_of
from engine.planning.sweep import Composer
from engine.tasks.loading import load_tasks
from tests.support import languages
from tests.support.clones import Clone
from tests.support.commands import ROOT
from tests.support.histories import commit
from tests.support.languages import GO, JS_TAX, PROMPT, encoded, go_check, go_test, javascript, js_cart, write_set
from tests.support.loop import Player, results

pytestmark = pytest.mark.usefixtures("without_mlflow")
FIX = f"cart.js\n```js\n{js_cart(JS_TAX)}```"


@pytest.fixture
def tasks(cli):
    languages.require("node", "npm")
    return f"task.path={write_set(cli.folder / 'set', 'javascript', javascript())}"


def test_replies_are_scored_under_the_frozen_protocol_and_again_under_another(cli, tasks):
    cli(tasks, "sandbox=bubblewrap", *cli.replay({"tax": [FIX, "I cannot."]}))
    rows = cli.rows()
    assert [(row["protocol"], row["outcome"]) for row in rows] == [("v2", "solved"), ("v2", "no_code")]
    assert rows[0]["metrics"]["changed_functions_edited"] == 1
    cli("rescore", "protocol=open-tests", "sandbox=bubblewrap")
    assert [row["outcome"] for row in cli.rows() if row["protocol"] == "open-tests"] == ["solved", "no_code"]


def test_agent_has_the_toolchain_and_run_tests_and_sees_no_hidden_test(cli, tasks):
    script = (
        "grep -rq 'has tax' . /dependencies /shared && exit; node --test >/dev/null && npm -v && run-tests && "
        f"sed -i 's|^  $|  {JS_TAX}|' cart.js; echo '{{' >package.json"
    )
    (cli.folder / "conf/model").mkdir(parents=True)
    model = {"defaults": ["agent_command", "_self_"], "command": ["sh", "-c", script]}
    (cli.folder / "conf/model/script.yaml").write_text(yaml.safe_dump(model))
    cli(tasks, "sandbox=bubblewrap", "model=script", "condition=control", "repetitions=1")
    (row,) = cli.rows()
    assert (row["outcome"], row["metrics"]["test_runs"]) == ("solved", 1)


def test_chat_model_edits_and_runs_the_tests_in_the_tool_loop(cli, tasks, server):
    def edit(old, new):
        return "edit_file", {"path": "cart.js", "old": old, "new": new}

    broken = "sum = = 1; return"
    server.answer = Player(edit("return", broken), ("run_tests", {}), edit("sum = = 1", JS_TAX), ("run_tests", {}))
    cli(*server.overrides, tasks, "sandbox=bubblewrap", "condition=control", "repetitions=1")
    _, failing, _, passing = results(server.requests[-1])
    assert ("SyntaxError" in failing, "1 of 1 tests pass" in passing) == (True, True)
    assert [row["outcome"] for row in cli.rows()] == ["solved"]


def test_arms_that_need_a_graph_are_refused_where_the_language_has_none():
    def cells(conditions):
        example = ROOT / "examples/rust"
        overrides = [f"task.path={example / 'tasks'}", "model=mistral", f"condition={conditions}"]
        return cells_of(Composer([example / "conf"]).sweep(overrides))

    assert len(cells("b0,source,bm25,refine,control")) == 5
    for condition in ("kg", "kg_source", "ma_kg", "treatment"):
        with pytest.raises(InputError, match="needs a code graph, and tasks in rust have none"):
            cells(condition)


def test_missing_toolchain_stops_the_study_and_scores_nothing(cli, monkeypatch):
    folder = write_set(cli.folder / "set", "go", GO)
    absent = "+protocol.evaluators.go.programs=[{name:go9,version:go9,advice:Install it}]"
    result = cli(f"task.path={folder}", "sandbox=bubblewrap", absent, *cli.replay({"tax": [FIX]}), status=None)
    assert result.status
    assert "these tasks need go9, which is not on PATH. Install it" in result.err


def mined(cli, *states):
    for files, message in states:
        commit(cli.folder / "clone", encoded(files), message=message)
    said = cli("tasks", "mine", "clone", "--out", "mined", "sandbox=bubblewrap").out
    return load_tasks(cli.folder / "mined"), said


@pytest.mark.slow
def test_go_tests_that_fail_only_since_their_package_does_not_compile_earn_nothing(cli):
    languages.require("go")
    tax = "package shop\n\n// Taxed adds a fifth.\nfunc Taxed(cents int) int { return cents * 120 / 100 }\n"
    tax += "\ntype receipt struct {\n\tTaxed bool\n}\n"
    other = {"other_test.go": GO["start"]["cart_test.go"].replace("Empty", "Other")}
    tests = GO["start"]["cart_test.go"] + go_test("Taxed", go_check("Taxed(100)", 120))
    tests += go_test("Single", go_check("Total(1)", 1))
    private = {"tax.go": tax + "func half() int { return 1 }\n", "tax_test.go": 'package shop\nimport "testing"\n'}
    private["tax_test.go"] += go_test("Half", go_check("half()", 1))
    change = {"tax.go": tax, "cart_test.go": tests}
    # The change is from before the project had a go.mod, and takes the first that it got.
    start = {path: text for path, text in (GO["start"] | other).items() if path != "go.mod"}
    modules = [({"go.mod": f"module example.org/shop\n\ngo {version}\n"}, "Use modules") for version in (1.19, 1.21)]
    (task,), said = mined(cli, (start, "Start"), (change, f"[shop#82] {PROMPT}"), *modules, (private, "Round it"))
    assert (task.language, task.hidden.ids) == ("go", ("cart_test.go::TestTaxed",))
    assert task.regression.ids == ("cart_test.go::TestEmpty", "cart_test.go::TestSingle", "other_test.go")
    assert (task.visible.ids, task.prompt[:3]) == (("cart_test.go::TestEmpty", "other_test.go"), "Add")
    assert task.prompt.endswith("```go\n// tax.go\nfunc Taxed(cents int) int\n```")
    assert (b"1.19" in task.start["go.mod"], [*task.reference], [*task.scoring_files]) == (
        True, ["tax.go"], ["cart_test.go"],
    )  # fmt: skip
    assert "its tests use a new private name" in said


def test_javascript_modules_are_mined_with_their_new_names_and_without_exact_words(cli):
    languages.require("node", "npm")
    head = "import { test } from 'node:test'\nimport assert from 'assert'\nimport { total%s } from '../cart.mjs'\n"
    old = "test('is free', () => assert.equal(total(), 0))\n"
    new = (
        "test('has tax', () => assert.equal(taxed(100, { percent: 20 }), 120))\n"
        "test('says why', () => assert.throws(() => taxed(-1), /must not be negative/))\n"
    )
    cart = "export const total = () => 0\n"
    taxed = "export function taxed(cents, options) {\n  if (cents < 0) throw Error('it must not be negative')\n"
    taxed += "  return cents * (100 + options.percent) / 100\n}\n"
    taxed += "export class Refusal extends Error { constructor(cents) { super() } }\n"
    start = {"cart.mjs": cart, "test/cart.mjs": head % "" + old}
    change = {"cart.mjs": cart + taxed, "test/cart.mjs": head % ", taxed, Refusal" + old + new}
    (task,), _ = mined(cli, (start, "Start"), (change, PROMPT))
    assert (task.language, task.hidden.ids) == ("javascript", ("test/cart.mjs::has tax",))
    assert task.regression.ids == task.visible.ids == ("test/cart.mjs::is free",)
    refusal = "export class Refusal extends Error {\n  constructor(cents)\n  // ...\n}"
    names = f"// cart.mjs\nexport function taxed(cents, options)\n{refusal}\n// Options and keys: percent"
    assert task.prompt.endswith(f"{names}\n```")


def test_change_to_a_table_of_cases_is_scored_by_the_file_that_runs_them(cli):
    languages.require("node", "npm")
    tests = "const { test } = require('node:test')\nconst { total } = require('../cart.js')\n"
    tests += "for (const [a, b] of require('./cases.js')) test(`${a}`, (t) => require('assert').equal(total([a]), b))"
    start = {"cart.js": js_cart(), "test/cart.js": tests, "test/cases.js": "module.exports = [[0, 0]]"}
    change = {"cart.js": js_cart(JS_TAX), "test/cases.js": "module.exports = [[0, 0], [100, 120]]"}
    change["package.json"] = '{"name": "shop", "version": "1.0.1", "scripts": {}}'
    clone = Clone(cli.folder / "clone")
    for package in ("{}", '{"name": "shop", "version": "1.0.0"}', '{"name": "shop", "version": "1.0.1"}'):
        clone.commit(package, write=start | {"package.json": package})
    (task,), _ = mined(cli, (change, PROMPT))
    assert task.environment.date == "2026-01-03"  # Neither a release nor a script asks for other packages.
    assert (task.hidden.ids, task.visible.ids) == (("test/cart.js::100",), ("test/cart.js::0",))
    assert (b"scripts" in task.start["package.json"], [*task.reference]) == (True, ["cart.js"])
