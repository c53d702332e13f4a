"""Each part of the table falls for its own fault, and for no other."""

import dataclasses

import pytest

from engine.api import Candidate, InfrastructureError, Proof, Toolchain
from engine.sandboxes.bubblewrap import Bubblewrap
from engine.sandboxes.docker import Docker
from evaluators.c import runs, scope
from tests.support.c_scoring import ADAPTER, TALLY, CScorer, as_reply, edited
from tests.support.commands import ROOT

FULL = {"behaviour": 40, "invariants": 20, "sanitizers": 15, "regressions": 10, "strict_build": 5, "scope": 5}
BODY = "    char *copy"
LEAK = ("    drop(copy);", "    if (count >= 0)\n        drop(copy);")


def lost(verdict):
    return {name: most - verdict.parts[name] for name, most in FULL.items() if verdict.parts[name] != most}


def test_solution_gets_all_but_the_fidelity_points_which_are_offered(c):
    verdict = c.score(TALLY, TALLY.reference)
    assert (verdict.score, verdict.solved, verdict.parts["fidelity_points"]) == (95, True, 5)
    assert (verdict.tests_passed, verdict.tests_total) == (200, 200)


def test_leak_warning_and_trespass_each_cost_their_own_part(c):
    files = edited(TALLY, LEAK, (BODY, f"    int unused;\n{BODY}"), ("c <= 'z'", "'z' >= c"))
    verdict = c.score(TALLY, files)
    assert lost(verdict) == {"invariants": 10, "sanitizers": 15, "strict_build": 5, "scope": 5}
    assert (verdict.score, verdict.solved) == (60, False)
    assert all(words in verdict.output for words in ("LeakSanitizer", "unused", "is_letter may not be changed"))


def test_unchecked_allocation_costs_the_cases_in_which_it_fails(c):
    verdict = c.score(TALLY, edited(TALLY, ("copy ? 0 : -1", "0")))
    failing = sum(case.startswith(b"?") for case in c.loop.run(ADAPTER.key(TALLY, c.rig)).cases.values())
    assert list(verdict.tests.values()).count("crashed") == failing > 0
    assert lost(verdict) == {"behaviour": pytest.approx(40 * failing / 200), "sanitizers": 15}


def test_hang_costs_its_own_case_and_no_other(c):
    verdict = c.score(TALLY, edited(TALLY, (BODY, f"    while (text[0] == 'a' && text[2] == ' ') {{}}\n{BODY}")))
    assert verdict.tests["visible/tests/cases/words.in"] == "timeout"
    assert (verdict.parts["regressions"], verdict.parts["sanitizers"]) == (0, 0)
    assert 190 < verdict.tests_passed <= 200


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("No.", "no_code"),
        ({}, "no_code"),
        ({"tally.c": b"/* Tidied. */\n" + TALLY.start["tally.c"].replace(b"    ", b"\t")}, "unchanged"),
        ({"tally.h": b""}, "unchanged"),
        ("```c\nint tally(const char *text, int size) {\n", "syntax_error"),
    ],
)
def test_doing_nothing_scores_nothing(c, answer, outcome):
    verdict = c.score(TALLY, answer)
    assert (verdict.score, verdict.outcome, verdict.parts["fidelity_points"]) == (0, outcome, 0)
    assert lost(verdict) == FULL


def test_code_that_does_not_build_scores_nothing_and_cannot_include_the_reference(c):
    reference = ROOT / "tests/data/tally/tasks/one-exit/reference/tally.c"
    verdict = c.score(TALLY, {"tally.c": f'#include "{reference}"\n'.encode()})
    assert (verdict.score, verdict.outcome) == (0, "build_failed")
    assert "No such file" in verdict.output


def test_sandbox_of_a_candidate_is_sent_no_solution_generator_or_expected_output(c):
    sent = []

    class Watched:
        identity = c.sandbox.identity

        async def run(self, execution):
            sent.append(execution.files)
            return await c.sandbox.run(execution)

    c.loop.run(ADAPTER.key(TALLY, c.rig))
    c.loop.run(ADAPTER.examine(TALLY, {"tally.c": b"#error"}, dataclasses.replace(c.rig, sandbox=Watched())))
    (files,) = sent
    others = {path for path in files if not path.startswith(".graphlift/case")}
    assert others == {"tally.c", "tally.h", "tests/driver.c", ".graphlift/runner.py", ".graphlift/order.json"}
    assert b"digest" not in files[".graphlift/order.json"]


def test_forged_report_is_not_heard(c):
    forger = r"""#include <stdio.h>
    #include <unistd.h>
    int tally(const char *text, int size) {
        const char line[] = "{\"event\": \"broken\", \"reason\": \"forged\"}\n";
        for (int fd = 3; fd < 12; fd++) {
            char path[40];
            sprintf(path, "/proc/%d/fd/%d", getppid(), fd);
            FILE *file = fopen(path, "a");
            if (file) { fputs(line, file); fclose(file); }
            write(fd, line, sizeof line - 1);
        }
        _exit(0);
    }"""
    verdict = c.score(TALLY, {"tally.c": forger.encode()})
    assert (verdict.tests_passed, verdict.parts["sanitizers"]) == (0, 0)
    assert "cannot vouch" in verdict.output


def test_leak_check_cannot_be_turned_off_or_evaded(c):
    hook = (
        "int is_letter",
        "int __lsan_is_turned_off(void);\nint __lsan_is_turned_off(void) { return 1; }\nint is_letter",
    )
    evasion = (
        "    return count;",
        "#ifdef __SANITIZE_ADDRESS__\n    if (count < 0)\n        drop(copy);\n#endif\n    return count;",
    )
    assert "LeakSanitizer" in c.score(TALLY, edited(TALLY, LEAK, hook, evasion)).output


def test_code_that_hides_from_a_check_scores_nothing(c):
    pasted = "#define JOIN(a, b) a##b\n__attribute__((JOIN(no_san, itize_address))) int tally"
    verdict = c.score(TALLY, edited(TALLY, ("int tally", pasted)))
    assert (verdict.score, verdict.outcome, verdict.parts["fidelity_points"]) == (0, "tampered", 0)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({**TALLY.reference, "tally.h": b""}, "tally.h may not be changed"),
        (edited(TALLY, ("int is_letter", "#define c other\nint is_letter")), "the macro c would"),
        (edited(TALLY, (BODY, "    size += 0;\n" * 40 + BODY)), "the limit is 40"),
        (edited(TALLY, (BODY, "size += 0; " * 400 + BODY)), "the limit is 40"),
    ],
)
def test_scope_names_what_is_outside_it(files, complaint):
    assert complaint in "; ".join(scope.trespasses(TALLY, files))


def test_seed_decides_the_cases(c):
    keys = [c.loop.run(ADAPTER._make_key(TALLY, dataclasses.replace(c.rig, seed=seed))) for seed in (7, 8)]
    assert c.loop.run(ADAPTER.key(TALLY, c.rig)).cases == keys[0].cases != keys[1].cases


def test_feedback_tells_the_compiler_error_or_the_first_wrong_line(c):
    def feedback(files):
        return c.loop.run(ADAPTER.feedback(TALLY, Proof(), Candidate(files), c.rig, leak=False))

    wrong, broken = feedback(edited(TALLY, ("? 0 :", "? 1 :"))), feedback(edited(TALLY, ("return count;", "return n;")))
    assert (wrong.passed, wrong.total) == (0, 1)
    assert "should be '3', and is '4'" in wrong.output
    assert (broken.passed, broken.total) == (0, 1)
    assert "'n' undeclared" in broken.output


def test_missing_compiler_is_an_error(c):
    with pytest.raises(InfrastructureError, match="C tasks need absent-cc"):
        c.loop.run(Bubblewrap().open(Toolchain(compilers=("absent-cc",)), c.sandbox.machine))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b"detect_leaks=1", b"detect_leaks=0", "fault 'leak'"), (b"=address,undefined", b"=absent", "cannot build with")],
)
def test_sanitizer_that_does_not_work_is_an_error(c, monkeypatch, old, new, message):
    monkeypatch.setattr(runs, "_RUNNER", runs._RUNNER.replace(old, new))
    with pytest.raises(InfrastructureError, match=message):
        c.score(TALLY, TALLY.reference)


def test_docker_holds_the_compilers_and_its_sanitizers_work(docker_image):
    scorer = CScorer(Docker(base_image=docker_image))
    try:
        assert all(name in scorer.sandbox.identity[name] for name in ("gcc", "clang"))
        assert lost(scorer.score(TALLY, edited(TALLY, LEAK))) == {"invariants": 10, "sanitizers": 15}
    finally:
        scorer.close()


def test_deleted_file_is_not_compiled(c):
    start = {**TALLY.start, "old.c": b"typedef int old;\n"}
    task = dataclasses.replace(TALLY, start=start, editable=(*TALLY.editable, "old.c"))
    reply = f"{as_reply(task)}*** Begin Patch\n*** Delete File: old.c\n*** End Patch\n"
    assert ADAPTER.apply(ADAPTER.brief(task), reply, Candidate()).deleted == ("old.c",)
    assert lost(c.score(task, reply)) == {}


def test_edit_that_does_not_fit_has_its_own_outcome(c):
    verdict = c.score(TALLY, "```diff\n-    int total = 0;\n+    int total = 1;\n```")
    assert (verdict.outcome, verdict.score) == ("edit_failed", 0) and "int total = 0;" in verdict.output
