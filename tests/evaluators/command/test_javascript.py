"""JavaScript tasks, with the real runners."""

import copy
from dataclasses import replace

import pytest

from engine.api import Execution, InfrastructureError, InputError
from engine.sandboxes.docker import Docker
from engine.tasks.loading import load_tasks
from evaluators.command.settings import matching
from tests.support.commands import ROOT
from tests.support.languages import (
    JS_TAX,
    RUNNERS,
    Judge,
    from_windows,
    javascript,
    js_cart,
    js_tests,
    require,
    suite_of,
    write_set,
)

FIRST, SECOND = javascript()["hidden"]
REFERENCE = javascript()["reference"]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    require("node", "npm")
    with Judge(write_set(tmp_path_factory.mktemp("js") / "set", "javascript", javascript())) as opened:
        yield opened


@pytest.fixture
def varied(judge, tmp_path):
    return lambda **changes: judge.of(write_set(tmp_path / "set", "javascript", javascript() | changes))


def test_task_is_proven_and_each_hidden_test_earns_its_share(judge):
    assert (judge.proof.problems, judge.proof.failing_at_start) == ((), (FIRST, SECOND))
    half = judge.score({"cart.js": js_cart(f"if (prices.length == 1) {JS_TAX}")})
    assert (half.score, half.tests[FIRST], half.tests[SECOND]) == (50, "passed", "failed")
    assert judge.score({"cart.js": js_cart(f"{JS_TAX} + !prices.length")}).outcome == "regression"
    assert judge.score({"cart.js": js_cart("sum = = 1")}).outcome == "compile_error"


@pytest.mark.slow
@pytest.mark.parametrize("runner", RUNNERS)
def test_each_runner_gives_each_test_its_own_result(varied, runner):
    judge = varied(**javascript(runner))
    tests = js_tests(runner, ("has tax", [100], 120), ("has tax", [], 0), ("later", [], 0))
    no_flags = "assert.deepEqual(process.argv.slice(2), [])\n"
    after = "after" if runner == "node" else "afterAll"
    files = {
        "test/cart.test.js": from_windows(tests.replace("it('later", "it.skip('later") + no_flags),
        "test/broken.test.js": tests.replace("cart.js", "broken.js"),
        "broken.js": js_cart("sum = = 1"),
        "test/cases.test.js": "const cases = []",
        "test/hook.test.js": js_tests(runner, ("is free", [], 0)).replace("{ describe,", f"{{ {after}, describe,")
        + f"{after}(() => {{ throw Error('a leak') }})",
        "vitest.config.mjs": "export default { test: { bail: 1 } }",
        "jest.config.js": "module.exports = { bail: 1 }",
    }
    results = judge.run(files)
    skipped, leaking = "test/cart.test.js::cart::later", "test/hook.test.js::cart::is free"
    assert results.outcomes == {FIRST: "failed", SECOND: "passed", skipped: "skipped", leaking: "failed"}
    assert "a leak" in results.details[leaking]
    assert ("120" in results.details[FIRST], "node_modules" in results.details[FIRST]) == (True, False)
    assert results.uncollectable == ["test/broken.test.js"]
    assert any(word in results.details["test/broken.test.js"] for word in ("SyntaxError", "Unexpected"))
    assert "passed" not in judge.run({"cart.js": js_cart("", "process.reallyExit(0)")}).outcomes.values()


def test_error_that_belongs_to_no_test_is_no_pass(judge):
    late = "setImmediate(() => { throw Error('too late') })"
    verdict = judge.score({"cart.js": js_cart(f"{JS_TAX}; {late}")})
    assert (verdict.score, "too late" in verdict.output) == (0, True)


def test_nothing_of_one_run_is_left_for_the_next_and_none_has_a_network(judge):
    places = '. node_modules "$HOME" "$TMPDIR" /tmp "$DEPENDENCIES" "$DEPENDENCIES/node_modules" "$SHARED"'
    script = f'for at in {places}; do cat "$at/left"; done 2>&-; for at in {places}; do echo x >"$at/left"; done 2>&-; '
    look = Execution(("sh", "-c", script + "grep -o '^.*:' /proc/net/dev"))
    assert [judge.loop.run(judge.rig.sandbox.run(look)).output.split() for _ in range(2)] == [["lo:"]] * 2


def test_settings_never_count_and_code_that_rewrites_its_tests_scores_nothing(judge):
    names = ["package.json", "vitest.config.js", "jest.config.js", "node_modules/assert/index.js", "lib/test/a.js"]
    assert judge.score(REFERENCE | dict.fromkeys(names, '{"vitest": 1')).solved
    verdict = judge.score({"cart.js": js_cart(JS_TAX, "require('fs').appendFileSync('test/cart.test.js', ' ')")})
    assert (verdict.outcome, verdict.score) == ("tampered", 0)


def with_runner(judge, **changes):
    other = copy.copy(judge)
    other.adapter = replace(judge.adapter, runners={"node": replace(judge.adapter.runners["node"], **changes)})
    return other


@pytest.mark.parametrize(
    ("fault", "seconds", "outcome"),
    [("for (;;) {}", 0.5, "timeout"), ("for (const a = []; ; ) a.push(Buffer.alloc(1e7, 1))", 20, "out_of_memory")],
)
def test_limit_is_the_arms_failure(judge, fault, seconds, outcome):
    assert not judge.proof.problems
    tight = with_runner(judge, seconds=seconds)
    tight.adapter = replace(tight.adapter, allowance=replace(tight.adapter.allowance, memory_mb=0))
    tight.rig = replace(judge.rig, limits=replace(judge.rig.limits, memory_mb=150))
    verdict = tight.score({"cart.js": js_cart(fault)})
    assert (verdict.outcome, verdict.score) == (outcome, 0)


def test_code_that_hangs_is_not_given_its_time_again_for_every_file(judge, varied):
    others = {f"test/other{n}.test.js": javascript()["start"]["test/cart.test.js"] for n in range(3)}
    many = varied(start=javascript()["start"] | others, regression=[*others], visible=[])
    guards = tuple(f"{file}::cart::is free" for file in others)
    many.proof = replace(judge.proof, visible=(), regression=guards)
    hanging = {"cart.js": js_cart("for (;;) {}")}
    verdict = with_runner(many, seconds=0.3).score(hanging)
    assert [verdict.tests[test] for test in (FIRST, *guards)] == ["timeout", "timeout", "not_run", "not_run"]
    assert (verdict.outcome, verdict.score) == ("timeout", 0)


def test_feedback_is_of_the_visible_tests_alone_and_the_same_each_time(judge):
    first, second = (judge.feedback({"cart.js": js_cart("sum += 7")}) for _ in range(2))
    shown = judge.adapter.brief(judge.task).files.values()
    assert first == second
    assert (first.passed, first.total, "7 !== 0" in first.output) == (0, 1, True)
    assert "has tax" not in first.output + b"".join(shown).decode()


def test_a_sets_own_command_may_write_junit_xml(varied):
    command = 'node --test --test-reporter=junit --test-reporter-destination="$REPORTS/r.xml" "$1"'
    judge = with_runner(varied(environment={"test_command": command}), when={"absent": "x"})
    tests = js_tests("node", ("has tax", [100], 120), ("has tax", [], 0))
    leaving = f"process.exit(0)\n{tests}"
    results = judge.run({"test/cart.test.js": tests, "test/leaves.test.js": leaving})
    assert results.outcomes == {FIRST: "failed", SECOND: "passed"}


def test_command_that_is_missing_is_no_failure_of_an_arm(varied):
    with pytest.raises(InfrastructureError, match=r"cannot start.*mocha"):
        varied(environment={"test_command": "mocha"}).run({})


def test_runner_that_has_broken_since_the_proof_is_no_compile_error(judge):
    assert not judge.proof.problems
    with pytest.raises(InfrastructureError, match=r"(?s)no longer run on the task's reference.*find module 'lost'"):
        with_runner(judge, command='node --require lost "$1"').score(REFERENCE)


def test_set_up_step_runs_on_the_candidate_and_may_fail_it(judge, varied):
    checked = varied(environment={"setup": ["grep -q total cart.js"]})
    checked.proof = judge.proof
    verdict = checked.score({"cart.js": "= ="})
    assert (verdict.score, "A set-up step failed" in verdict.output) == (0, True)
    assert checked.score(REFERENCE).solved


def test_release_of_the_project_needs_no_new_install(judge):
    def toolchain(own, other):
        entries = f'"": {{"name": "shop", "version": "{own}"}}, "node_modules/tax": {{"version": "{other}"}}'
        lock = from_windows(f'{{\n "version": "{own}",\n "packages": {{{entries}}}\n}}')
        files = {"package.json": f'{{"name": "shop", "version": "{own}"}}', "package-lock.json": lock}
        return judge.adapter.toolchain(replace(judge.task, start={path: t.encode() for path, t in files.items()}))

    assert toolchain("1.0.0", "2.0.0") == toolchain("1.1.0", "2.0.0") != toolchain("1.1.0", "2.1.0")


def test_docker_scores_alike(judge, tmp_path, docker_image):
    folder = write_set(tmp_path / "set", "javascript", javascript())
    with Judge(folder, backend=Docker(base_image=docker_image)) as in_docker:
        in_docker.proof = judge.proof
        assert in_docker.score(REFERENCE).solved


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"hidden": ["test/cart.test.js::cart::is free"], "visible": []}, "doing nothing would solve it"),
        ({"hidden": ["test/cart.test.js::has tax"]}, "one there is test/cart.test.js::cart::is free"),
        ({"reference": {"cart.js": js_cart("sum *= 2")}}, "the reference does not pass the hidden test"),
        ({"reference": {"package.json": "{ }"}}, "changes package.json, which a candidate may not"),
        ({"scoring": javascript()["scoring"] | {"package.json": "{ }"}}, "Put it in start/"),
    ],
)
def test_unsound_task_is_not_proven(varied, changes, problem):
    assert problem in " ".join(varied(**changes).proof.problems)


def test_task_that_cannot_be_scored_is_refused_with_the_reason(judge, tmp_path):
    mocha = javascript() | {name: {"test/cart.test.js": "it()"} for name in ("start", "scoring")}
    with pytest.raises(InputError, match="none of the test runners that are set up: vitest, jest, node"):
        suite_of(write_set(tmp_path / "a", "javascript", mocha))
    repair = javascript() | {"type": "repair", "file": "cart.js", "symbols": ["total"]}
    (task,) = load_tasks(write_set(tmp_path / "b", "javascript", repair))
    assert "must be of type change" in judge.adapter.capabilities.misfit(task, leak=False)


def test_rust_takes_config_alone():
    require("cargo")
    example = ROOT / "examples/rust"
    assert (example / "conf/language/rust.yaml").read_text() in (ROOT / "docs/languages.md").read_text()
    with Judge(example / "tasks", config=example / "conf") as judge:
        assert (judge.proof.problems, judge.proof.failing_at_start) == ((), ("tests/cart.rs::total_has_tax",))
        # A test within the source is the candidate's to write, so one of the same name earns nothing.
        own = judge.task.start["src/lib.rs"].decode() + "#[test]\nfn total_has_tax() {}\n"
        assert judge.score({"src/lib.rs": own}).outcome == "failed"
        assert "mismatched types" in judge.feedback({"src/lib.rs": "pub fn total(_: &[u64]) -> u64 {}"}).output


def test_java_example_is_a_valid_set_of_a_valid_language():
    suite = suite_of(ROOT / "examples/java/tasks", config=ROOT / "examples/java/conf")
    (task,) = suite.tasks
    assert matching(suite.adapter.tests, task.scoring_files) == ["src/test/java/shop/CartTest.java"]
    assert (task.language, suite.adapter.capabilities.misfit(task, leak=False)) == ("java", "")
