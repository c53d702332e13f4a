"""An edit is applied as it is written, or not at all."""
# ruff: noqa: E501

import dataclasses

import pytest

from engine.api import Candidate
from tests.support import c_scoring
from tests.support.answers import SPLIT, TOTAL
from tests.support.edits import FORMATS, fenced
from tests.support.scoring import ADAPTER, TINY

FILE = "src/bills.py"
BILLS = TINY["tab-total"].start[FILE].decode()
OLD = "        return sum(cents for cents, _ in self.items)\n"
NEW = "        return sum(cents for cents, voided in self.items if not voided)\n"
MENDED = BILLS.replace(OLD, NEW)
TALLY = c_scoring.TALLY.start["tally.c"].decode()


def apply(reply, source=BILLS, symbols=("Tab.total",), base=None, shown=""):
    brief = ADAPTER.brief(TINY["tab-total"])
    brief = dataclasses.replace(brief, files={FILE: source.encode(), "tests/test_bills.py": b""}, symbols=symbols)
    brief = dataclasses.replace(brief, target_source=shown or brief.target_source)
    return ADAPTER.apply(brief, reply, base or Candidate())


def text(candidate):
    assert candidate.files, candidate
    (data,) = candidate.files.values()
    return data.decode()


def block(old=OLD, new=NEW):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def patch(rows, path=FILE):
    return f"*** Begin Patch\n*** Update File: {path}\n{rows}*** End Patch\n"


def indented(lines):
    return "".join(f"   {line}" for line in lines.splitlines(keepends=True))


ROWS = f"-{OLD}+{NEW}"
SAME = {
    "git's own": fenced(f"diff --git a/{FILE} b/{FILE}\nindex 12ab..34cd 100644\n--- a/{FILE}\n+++ b/{FILE}\n@@ -18 +18 @@ class Tab:\n{ROWS}", "diff"),
    "no header": fenced(ROWS, "diff"),
    "no numbers": fenced(f"@@ ... @@\n{ROWS}", "diff"),
    "marked as python": fenced(f"     def total(self) -> int:\n{ROWS}", "python"),
    "kept lines without their space": fenced(f"    def total(self) -> int:\n{ROWS}", "diff"),
    "a space after each mark": fenced(f"- {OLD}+ {NEW}", "diff"),
    "dots for skipped lines": fenced(f" class Tab:\n     ...\n     def total(self) -> int:\n{ROWS}", "diff"),
    "made-up names of the versions": fenced(f"--- original\n+++ fixed\n@@ -1 +1 @@\n{ROWS}", "diff"),
    "dated header": fenced(f"--- bills.py.orig\t2024-01-01\n+++ bills.py\t2024-01-02\n@@ -18 +18 @@\n{ROWS}", "diff"),
    "unfenced, then a list": f"@@ -18 +18 @@\n{ROWS}\n- It skips voided items.\n- Nothing else changes.\n",
    "unfenced, then an indented list": f"@@ -18 +18 @@\n{ROWS}\nChanges:\n  - skips voided items\n",
    "git's mail": fenced(f"From 12ab34cd Mon Sep 17 00:00:00 2001\nSubject: Mend\n\n---\n {FILE} | 2 +-\n\ndiff --git a/{FILE} b/{FILE}\n@@ -18 +18 @@\n{ROWS}-- \n2.34.1\n", "diff"),
    "a start line": block(f":start_line:18\n-------\n{OLD}"),
    "a second divider": block(new=f"{NEW}=======\n"),
    "absolute path": patch(f"@@\n{ROWS}", f"/home/me/shop/{FILE}"),
    "file name alone": patch(f"@@\n{ROWS}", "bills.py"),
    "two headings": patch(f"@@ class Tab\n@@     def total\n{ROWS}*** End of File\n"),
    "file name inside the fence": fenced(f"{FILE}\n{block()}", "python"),
    "at the margin": fenced(block(OLD.lstrip(), NEW.lstrip())),
    "in a list": f"1. Change it:\n\n{indented(fenced(block()))}",
    "dashes and plus signs": f"------- SEARCH\n{OLD}=======\n{NEW}+++++++ REPLACE\n",
    "four signs": fenced(f"<<<< SEARCH\n{OLD}====\n{NEW}>>>> REPLACE\n", "python"),
    "indented, unfenced": "1. Change it:\n\n" + indented(f"--- a/{FILE}\n+++ b/{FILE}\n@@ -18 +18 @@\n{ROWS}") + "2. Done.",
    "no header, unfenced": f"Change\n{ROWS}and it works.",
    "a made-up file name": fenced(f"--- a/tab.py\n+++ b/tab.py\n@@ -1 +1 @@\n{ROWS}", "diff"),
    "CRLF": fenced(block()).replace("\n", "\r\n"),
    "repeated until the tokens end": fenced(block()) * 2 + f"```\n{block()[:40]}",
    "a draft, then the edit": fenced(block(new="        return 0\n")) + "No, rather:\n" + fenced(block()),
    "an edit of an edit": block(new="        return 0\n") + block(old="        return 0\n"),
    "the old code quoted": "This is wrong:\n" + fenced(f"    def total(self) -> int:\n{OLD}", "python") + fenced(block()),
    "the result shown too": fenced(block()) + "It becomes\n" + fenced(f"    def total(self) -> int:\n{NEW}", "python"),
    "whole, then summed up": fenced(f"    def total(self) -> int:\n{NEW}", "python") + "That is:\n" + fenced(ROWS, "diff"),
    "then an example": fenced(block()) + "Try:\n" + fenced("tab = Tab()\nprint(tab.total())\n", "python"),
    "after reasoning with another": f"<think>\n{block(new='        return 0')}</think>\n{block()}<|im_end|>",
}  # fmt: skip


@pytest.mark.parametrize("reply", SAME.values(), ids=SAME)
def test_each_way_of_writing_an_edit_gives_the_same_file(reply):
    assert text(apply(reply)) == MENDED


MISFITS = {
    "no such line": (block(OLD.replace("cents", "price")), "has no line `return sum(price"),
    "a kept line differs": (fenced(f"     def total(self):\n{ROWS}", "diff"), "has no line `def total(self):`"),
    "a part of a line": (block("cents, _ in\n", "cents, v in\n"), "has no line"),
    "lines that stand apart": (block(f"class Tab:\n{OLD}"), "do not stand together"),
    "only one of two fits": (block() + block("x = 1\n", "x = 2\n"), "has no line `x = 1`"),
    "no divider": (f"<<<<<<< SEARCH\n{OLD}{NEW}>>>>>>> REPLACE\n", "======="),
    "no first marker": (fenced(block().partition("\n")[2], "python"), "<<<<<<< SEARCH"),
    "cut in a block": (block()[:-30], "REPLACE"),
    "cut in an envelope": (patch(f"@@\n{ROWS}")[:-30], "End Patch"),
    "cut in a diff": (f"```diff\n@@ -17,2 +17,2 @@\n     def total(self) -> int:\n-{OLD}", "ends inside"),
    "no place for new lines": (fenced("@@\n+        self.items.sort()\n", "diff"), "Nothing says where"),
    "a file that may not change": (patch(f"@@\n{ROWS}", "tests/test_bills.py"), "tests/test_bills.py, which may not"),
    "a path out of the repository": (
        "*** Begin Patch\n*** Add File: ../x.py\n+x = 1\n*** End Patch",
        "may not be changed",
    ),
}


@pytest.mark.parametrize(("reply", "why"), MISFITS.values(), ids=MISFITS)
def test_edit_that_does_not_fit_changes_nothing_and_says_why(reply, why):
    candidate = apply(reply)
    assert (candidate.failure, candidate.files) == ("edit_failed", {})
    assert why in candidate.syntax_error


def test_edit_that_fits_and_breaks_the_file_is_a_syntax_error():
    candidate = apply(block(new="        return sum(\n"))
    assert (candidate.failure, candidate.files) == ("", {}) and "never closed" in candidate.syntax_error


TWINS = "def one():\n    return 0\n\n\ndef two():\n    return 0\n\n\ndef three():\n    return 0\n"
ZERO = "-    return 0\n+    return 2\n"


@pytest.mark.parametrize(
    ("reply", "symbol"),
    [
        (block("    return 0\n", "    return 2\n"), "two"),
        (patch(f"@@\n{ZERO}"), "two"),
        (patch(f"@@ def two():\n{ZERO}"), "one"),
        (fenced(f"@@ -6 +6 @@\n{ZERO}", "diff"), "other"),
    ],
    ids=["the target", "the target, not the first", "the heading", "the number"],
)
def test_of_several_places_the_edit_or_the_task_says_which(reply, symbol):
    assert text(apply(reply, TWINS, (symbol,))) == TWINS.replace("two():\n    return 0", "two():\n    return 2")


LIMITS = "def limit():\n    return 10\n\n\nclass A:\n    def f(self):\n        return 10\n"
TEN = "-    return 10\n+    return 20\n"


@pytest.mark.parametrize(
    ("reply", "symbol"),
    [
        (block("    return 10\n", "    return 20\n"), "A.f"),
        (patch(f"@@\n{TEN}"), "A.f"),
        (fenced(f"@@ -2 +2 @@\n{TEN}", "diff"), "A.f"),
        (fenced(f"@@ def f(self):\n{TEN}", "diff"), "A.f"),
        (fenced(f"@@ def f(self):\n{TEN}", "diff"), "limit"),
    ],
)
def test_heading_and_target_count_for_more_than_indentation(reply, symbol):
    assert text(apply(reply, LIMITS, (symbol,))) == LIMITS.removesuffix("10\n") + "20\n"


def test_reply_that_quotes_the_target_exactly_is_taken_at_its_word_elsewhere():
    reply = block("    return 10\n", "    return 20\n") + block("        return 10\n", "        return 30\n")
    assert text(apply(reply, LIMITS, ("A.f",))) == LIMITS.replace("10", "20", 1).replace("10", "30")


@pytest.mark.parametrize("heading", ["", " def two():"])
@pytest.mark.parametrize(
    ("hunk", "body"), [(f"@@ -2 +2 @@{{}}\n{ZERO}", "return 2"), ("@@ -1,0 +2 @@{}\n+    go()\n", "go()\n    return 0")]
)
def test_number_may_be_counted_from_what_the_prompt_showed(hunk, body, heading):
    candidate = apply(fenced(hunk.format(heading), "diff"), TWINS, ("two",), shown="def two():\n    return 0\n")
    assert text(candidate) == TWINS.replace("two():\n    return 0", f"two():\n    {body}")


@pytest.mark.parametrize("header", ["@@ -2 +2 @@ def one():", "@@ def one():"])
def test_heading_may_name_a_function_above_the_target(header):
    assert text(apply(fenced(f"{header}\n{ZERO}", "diff"), TWINS, ("two",))) == TWINS.replace("0", "2", 1)


def test_new_lines_whose_number_and_heading_disagree_are_refused():
    reply = fenced("@@ -9,0 +10 @@ def two():\n+    go()\n", "diff")
    assert apply(reply, TWINS, ("two",), shown="def two():\n    return 0\n").failure == "edit_failed"


def test_empty_search_puts_a_helper_before_its_use_and_other_code_at_the_end():
    reply = block("", "K = 1\n") + block("def two():\n", "def two(k=K):\n") + block("", "VERSION = 3\n")
    assert (
        text(apply(reply, TWINS, ("two",))) == TWINS.replace("def two()", "K = 1\n\n\ndef two(k=K)") + "VERSION = 3\n"
    )


@pytest.mark.parametrize("indent", ["", "    "])
@pytest.mark.parametrize("preamble", ["from math import floor\n", "def floor(x):\n    return int(x)\n\n"])
def test_what_an_edit_puts_above_a_method_goes_outside_its_class(preamble, indent):
    head, old, new = (f"{indent}{line}\n" for line in ("def f(self):", "    return 10", "    return floor(20.5)"))
    added = "".join(f"+{line}\n" for line in preamble.splitlines())
    for reply in (fenced(f"{added} {head}-{old}+{new}", "diff"), block(head + old, preamble + head + new)):
        exec(text(apply(reply, LIMITS, ("A.f",))), names := {})
        assert (names["A"]().f(), names["limit"]()) == (20, 10)


def test_place_is_never_guessed():
    candidate = apply(block("    return 0\n", "    return 2\n"), TWINS, ("one", "two"))
    assert candidate.failure == "edit_failed" and "places" in candidate.syntax_error


@pytest.mark.parametrize(("underline", "count"), [("=======", 2), ("====", 60)])
def test_underlined_heading_does_not_divide_a_block(underline, count):
    old = "".join(f"Part {n}\n{underline}\n" for n in range(count))
    new = old.replace("Part", "Step")
    assert text(apply(block(old, new), f'"""\n{old}"""\n{BILLS}')) == f'"""\n{new}"""\n{BILLS}'


def test_edit_can_remove_a_definition():
    assert text(apply(block("def two():\n    return 0\n\n\n", ""), TWINS, ("one",))).count("def ") == 2


@pytest.mark.parametrize("header", ["@@ -0,0 +1,3 @@", "@@ -5,0 +6,3 @@", "@@ -13,0 +14,3 @@", "@@"])
def test_new_function_with_no_kept_lines_tears_no_other_apart(header):
    reply = fenced(f"{header}\n" + "".join(f"+{line}\n" for line in SPLIT.splitlines()), "diff")
    assert text(apply(reply, symbols=("split_bill",))) == f"{BILLS}\n\n{SPLIT}"


FLOOR = "        return math.floor(1.5)\n"


@pytest.mark.parametrize(
    "reply",
    [
        block(new=FLOOR) + "and add\n" + fenced("import math\n", "python"),
        fenced(f"@@\n+import math\n@@\n-{OLD}+{FLOOR}", "diff"),
        fenced(f"@@ -1,1 +1,2 @@\n+import math\n \n@@ -9 +10 @@\n-{OLD}+{FLOOR}", "diff"),
    ],
)
def test_import_with_no_place_goes_to_the_top(reply):
    assert text(apply(reply)) == BILLS.replace(OLD, FLOOR).replace('"""\n', '"""\nimport math\n', 1)


def test_revision_may_edit_the_last_attempt_or_the_start_state():
    draft = apply(block(new="        return 0\n"))
    assert text(apply(block("        return 0\n"), base=draft)) == text(apply(block(), base=draft)) == MENDED
    assert text(apply(fenced(TOTAL), base=draft)) == MENDED.replace("(self) -> int", "(self)")


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_file_keeps_its_line_ends_and_byte_order_mark(write):
    def saved(source):
        return "\ufeff" + source.replace("\n", "\r\n")

    assert text(apply(write({FILE: (BILLS, MENDED)}), saved(BILLS))) == saved(MENDED)
    new, brief = TALLY.replace("count = 0", "count = 1"), c_scoring.ADAPTER.brief(c_scoring.TALLY)
    brief = dataclasses.replace(brief, files={"tally.c": saved(TALLY).encode()})
    assert text(c_scoring.ADAPTER.apply(brief, write({"tally.c": (TALLY, new)}), Candidate())) == saved(new)


@pytest.mark.slow
def test_misfit_unused_code_and_a_limit_each_reach_the_rows_the_story_and_the_report(cli, tiny):
    too_deep = block(new=f"        return {' + '.join('1' * 20_000)}\n")
    replies = [MISFITS["no such line"][0], SAME["then an example"], too_deep]
    cli(*cli.replay({"tab-total": replies}), f"task.path={tiny}", status=None)
    misfit, solved, error = rows = cli.rows()
    assert [(row["outcome"], row["score"]) for row in rows] == [
        ("edit_failed", 0),
        ("solved", 100),
        ("infrastructure", None),
    ]
    assert "does not fit src/bills.py" in cli("show", misfit["trial"]).out
    assert "not applied\nIt is an example or a test:\nprint(tab.total())" in cli("show", solved["trial"]).out
    assert "more deeply than Graphlift" in error["error"]
    cli("report")
    assert "edit failed" in next(cli.folder.rglob("report.md")).read_text()
