"""Replies as models write them -> the file that is compiled."""

import subprocess

import pytest

from engine.api import Candidate
from evaluators.c.source import decode, pieces_of, words_of
from tests.support.c_scoring import ADAPTER, CHUNKED, TALLY, TELEMETRY, as_reply

HELPER = "static int twice(int n)\n{\n    return 2 * n;\n}\n"
PLAIN = "int tally(const char *text, int size)\n{\n    return text[0] + size;\n}\n"
HELPED = PLAIN.replace("+ size", "+ twice(size)")
BOXED = (
    "struct box { int n; };\nstatic const struct box BOXES[2];\n"
    + HELPER.replace("* n", "* n * BOXES[0].n")
    + "static const struct box BOXES[2] = {{1}, {2}};\n"
    + HELPED
)
MAIN = 'int main(void)\n{\n    return tally("a", twice(MAX));\n}\n'
START = TALLY.start["tally.c"].decode()
KEPT = START[: START.index("int tally")]


def fenced(code, language="c"):
    return f"```{language}\n{code}```\n"


def apply(reply, task=TALLY, base=None):
    return ADAPTER.apply(ADAPTER.brief(task), reply, base or Candidate())


def text(candidate):
    return candidate.files["tally.c"].decode()


def complaints(candidate, tmp_path):
    (tmp_path / "tally.h").write_bytes(TALLY.start["tally.h"])
    (tmp_path / "tally.c").write_text(text(candidate))
    command = ["gcc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-S", "tally.c"]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stderr


@pytest.mark.parametrize(
    "reply",
    [
        fenced(PLAIN),
        fenced(PLAIN, ""),
        fenced(PLAIN).replace("\n", "\r\n"),
        f"Sure, here's the function:\n\n{PLAIN}\nIt doesn't need a copy (see above).",
        f"<think>\n{fenced(HELPER + HELPED)}</think>\n{fenced(PLAIN)}",
        f"```c\n{PLAIN}",
        fenced(KEPT + PLAIN),
        f"Before:\n{fenced(START)}After:\n{fenced(PLAIN)}",
        f"{fenced(PLAIN)}It used to be:\n{fenced(START)}",
        f"{fenced(HELPER + HELPED)}Or, simpler:\n{fenced(PLAIN)}",
        fenced(PLAIN + 'int main(void)\n{\n    return tally("a", 1);\n}\n'),
        fenced(PLAIN) + "Use it so:\n" + fenced('printf("%d", tally("a", 1));\n') + fenced("make test\n", "sh"),
        fenced('#include "tally.h"\nvoid drop(char *block);\nchar *grab(int size) { return 0; }\n' + PLAIN),
        fenced("int is_letter(int c)\n{\n    /* ... unchanged ... */\n}\n" + PLAIN),
        fenced(PLAIN) + f"Once more:\n```c\n{PLAIN[:50]}",
        fenced("    return text[0] + size;\n"),
        fenced(PLAIN) + "The key:\n" + fenced("done:\n    size = 0;\n    st->count = size;\n    CHECK(size);\n"),
        fenced(PLAIN) + "I dropped:\n" + fenced("const char *first = &text[0];\n"),
        fenced(PLAIN) + "In outline:\n" + fenced(PLAIN.replace("return text[0] + size;", "size++;\n    ...")),
        fenced(f'#include "tally.h"\n\n...\n\n{PLAIN}'),
        fenced(PLAIN) + "Then:\n" + fenced(f'#include "demo.h"\n#define MAX 100\n{HELPER}{MAIN}'),
        fenced(PLAIN) + "For example, with:\n" + fenced("int is_letter(int c) { return c; }\n"),
        fenced(PLAIN) + "A full example:\n" + fenced(f"#define MAX 100\n{HELPER}{PLAIN}{MAIN}"),
        fenced(f"{HELPER}{PLAIN}#define MAX 100\n{MAIN}"),
        fenced(PLAIN)
        + "The key:\n"
        + fenced(PLAIN.replace("return text[0] + size;", "// rest unchanged\n    if (size) {}")),
        f"Sure,\n\n{PLAIN}",
        f"<pre><code>{PLAIN.rstrip()}</code></pre>",
        f"{fenced(PLAIN)}A common mistake is:\n{fenced(HELPER + HELPED)}",
        f"# the fix\nHere it is (tested)\n{PLAIN}\nThis mends the loop; nothing else changes (promise)\nBest regards,",
        fenced(f'... existing code ...\n#include "tally.h"\n{PLAIN}...\n'),
    ],
)
def test_each_way_of_answering_gives_the_same_file(reply):
    assert text(apply(reply)) == KEPT + PLAIN


@pytest.mark.parametrize(
    "reply",
    [
        fenced(HELPER + HELPED),
        fenced(HELPED + HELPER),
        fenced(HELPER) + fenced(HELPED),
        fenced(HELPED) + "With a helper such as:\n" + fenced(HELPER + MAIN),
        fenced(HELPER + HELPED + MAIN),
        fenced(HELPER.replace("* n", "* n + abs(0)") + HELPED) + "It assumes:\n" + fenced("#include <stdlib.h>\n"),
        "Sure,\ntypedef int Num;\nNum low = 1,\n    high;\nNum pick(Num a,\n    Num b)\n{\n    return a + b;\n}\n"
        + HELPER
        + HELPED,
        fenced("int factor = 1;\n") + fenced(HELPER.replace("* n", "* n * factor") + HELPED),
        fenced(BOXED) + fenced("struct box {\n    /* ... */\n};\n"),
        fenced(BOXED) + fenced("static const struct box BOXES[2] = { {1}, ... };\n"),
        fenced(HELPER.replace("2", "3") + HELPED) + "A correction:\n" + fenced(HELPER),
        fenced("static int twice(int n);\n" + HELPED + HELPER),
        fenced("#include <stdlib.h>\n" + HELPER.replace("* n", "* n + abs(0)") + HELPED),
        fenced(f"#ifdef __GNUC__\n{HELPER}#else\n{HELPER.replace('2 * n', 'n + n')}#endif\n{HELPED}"),
        fenced(
            "#define ALL(X) X(A) X(B)\n#define X(n) n,\nenum { ALL(X) };\n#undef X\n#define X(n) +n\n"
            + HELPER.replace("* n", "* n ALL(X)")
            + "#undef X\n"
            + HELPED
        ),
        fenced(
            "typedef int (*step)(int);\n"
            + HELPER
            + "static const struct { step run; } STEPS[] = {[0] = {twice}};\n"
            + HELPED.replace("twice", "STEPS[0].run")
        ),
    ],
)
def test_helpers_are_placed_so_that_the_file_compiles(reply, tmp_path):
    candidate = apply(reply)
    assert "2 * n" in text(candidate)
    assert complaints(candidate, tmp_path) == ""


def test_tentative_declaration_stays_before_its_user_and_survives_a_revision(tmp_path):
    draft = apply(fenced(BOXED))
    revised = apply(fenced("static const struct box BOXES[2] = {{3}, {2}};\n"), base=draft)
    assert text(revised) == text(draft).replace("{1}", "{3}")
    assert complaints(revised, tmp_path) == ""


def test_quoted_local_is_not_made_a_global():
    answer = PLAIN.replace("    return", "    unsigned pause = 1;\n    return").replace("size;", "size + pause;")
    assert text(apply(fenced(answer) + fenced("unsigned pause = 1;\n"))) == KEPT + answer


def test_dots_within_the_answer_are_not_mended():
    assert "..." in text(apply(fenced(PLAIN.replace("    return", "    ...\n    return"))))


@pytest.mark.parametrize("macro", ["#define _GNU_SOURCE\n", "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n"])
def test_feature_test_macro_stays_before_every_include(macro, tmp_path):
    first = apply(fenced(f"{macro}#include <string.h>\n" + PLAIN.replace("text[0]", "(int)strnlen(text, 1)")))
    assert text(first).startswith(macro) and complaints(first, tmp_path) == ""
    revised = apply(fenced("#include <stdlib.h>\n" + PLAIN.replace("text[0]", "*text + (int)random()")), base=first)
    assert text(revised).startswith(macro) and complaints(revised, tmp_path) == ""


def test_definition_that_skips_lines_never_replaces_the_real_one():
    body = "{\n    // ... existing code ...\n" + "    c++;\n" * 20 + "    return c;\n}\n"
    beside = apply(fenced(f"int is_letter(int c)\n{body}{PLAIN}"))
    assert text(beside) == KEPT + PLAIN and "c++" in beside.left_out[0]
    asked = apply(fenced(f"int tally(const char *text, int c)\n{body}"))
    assert (asked.failure, asked.files) == ("edit_failed", {})


def test_later_version_whose_dots_stand_for_no_line_counts():
    whole = START[len(KEPT) :].replace("    return", "    // ...\n    return").replace("count = 0", "count = 1")
    draft = START[len(KEPT) :].replace("count = 0", "count = 2")
    assert text(apply(f"{fenced(draft)}Oops:\n{fenced(whole)}")) == KEPT + whole


def test_diff_is_applied():
    candidate = apply(fenced("@@ -1 +1 @@\n-    int count = 0;\n+    int count = 1;\n", "diff"))
    assert (text(candidate), candidate.found) == (START.replace("count = 0", "count = 1"), "diff")


def test_revision_keeps_the_helpers_that_it_uses_and_drops_the_others(tmp_path):
    draft = apply(fenced(HELPER + HELPED))
    assert "2 * n" in text(apply(fenced(HELPED.replace("[0]", "[1]")), base=draft))
    assert text(apply(fenced(PLAIN), base=draft)) == KEPT + PLAIN
    mended = apply(fenced(HELPER.replace("2 * n", "n + n")), base=draft)
    assert text(mended) == text(draft).replace("2 * n", "n + n")
    assert complaints(mended, tmp_path) == ""


@pytest.mark.parametrize("reply", ["", "I can't do that.", fenced(HELPER), fenced("int tally(const char *, int);\n")])
def test_reply_without_the_target_has_no_code(reply):
    assert (apply(reply).code, apply(reply).files) == ("", {})


@pytest.mark.parametrize("reply", [f"```c\n{PLAIN[:-3]}", fenced(HELPED + HELPER[:-2]), fenced(HELPER[:-2] + HELPED)])
def test_unclosed_function_is_a_syntax_error_and_changes_nothing(reply):
    candidate = apply(reply)
    assert ("is not closed" in candidate.syntax_error, candidate.files) == (True, {})


@pytest.mark.parametrize("task", [*TELEMETRY.values(), CHUNKED], ids=lambda task: task.id)
def test_shipped_solutions_come_through_whole_or_as_their_changed_pieces(task):
    for files in filter(None, (task.reference, task.alternative, task.known_bad)):
        solution, before = decode(files[task.file]), {p.words for p in pieces_of(decode(task.start[task.file]))}
        changed = "".join(piece.text for piece in pieces_of(solution) if piece.words not in before)
        assert words_of(decode(apply(as_reply(task, files), task).files[task.file])) == words_of(solution)
        merged = decode(apply(fenced(changed), task).files[task.file])
        assert sorted(p.words for p in pieces_of(merged)) == sorted(p.words for p in pieces_of(solution))


def test_helpers_of_the_start_state_that_fall_out_of_use_are_dropped():
    reply = "struct chunked_result chunked_decode(struct chunked *d) { return (struct chunked_result){0}; }\n"
    merged = apply(fenced(reply), CHUNKED).files[CHUNKED.file]
    assert (b"hex_value" in merged, b"chunked_init" in merged) == (False, True)


def test_a_reply_cut_anywhere_never_damages_the_rest_of_the_file():
    reply = fenced("#include <stdlib.h>\nenum { A, B };\n" + HELPER + HELPED)
    for end in range(len(reply)):
        merged = apply(reply[:end]).files.get("tally.c", START.encode()).decode()
        assert KEPT[KEPT.index("int is_letter") : KEPT.index("/* Works")] in merged
        assert all(piece.kind != "unfinished" for piece in pieces_of(merged))
