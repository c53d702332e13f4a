"""A reply may change several files, and each gets only its own code."""
# ruff: noqa: E501

import re

import pytest

from engine.api import Brief, Candidate
from evaluators.c import replies as c
from evaluators.python import replies as python
from tests.support.edits import FORMATS, fenced

MONEY = "def tip(cents):\n    return 0\n\n\ndef tax(cents):\n    return 1\n"
BILLS = "from money import tip\n\n\ndef total(cents):\n    return tip(cents)\n"
TIP, TOTAL = "def tip(cents):\n    return cents // 10\n", "def total(cents):\n    return cents + tip(cents)\n"
PYTHON = {
    "src/bills.py": (BILLS, BILLS.replace("return ", "return cents + ")),
    "src/money.py": (MONEY, MONEY.replace("return 0", "return cents // 10")),
}
C_TIP, C_TOTAL = "int tip(int n)\n{\n    return n / 10;\n}\n", "int total(int n)\n{\n    return n + tip(n);\n}\n"
C = {
    "src/bills.c": ('#include "money.h"\n\nint total(int n)\n{\n    return n;\n}\n', f'#include "money.h"\n\n{C_TOTAL}'),
    "src/money.c": (C_TIP.replace("n / 10", "0"), C_TIP),
}  # fmt: skip


def apply(reply, change=PYTHON, new=(), base=None):
    target, files = next(iter(change)), {path: old.encode() for path, (old, _) in change.items()}
    files |= {"tests/test_bills.py": b"def test_total():\n    pass\n", "src/money.h": b"int tip(int n);\n"}
    brief = Brief("bills", "repair", "", "Do it.", target, ("total",), (*change, *new), ("src",), files, "", ())
    return (c if target.endswith(".c") else python).apply_reply(brief, reply, base or Candidate())


def changed(change):
    return {path: new.encode() for path, (_, new) in change.items()}


def unlabelled(candidate):
    """In C, the comment above a definition comes with it."""
    return {path: re.sub(rb"/[/*] src/.*\n", b"", data) for path, data in candidate.files.items()}


LABELS = {
    "a line": lambda path, code: f"{path}\n{fenced(code)}",
    "a heading": lambda path, code: f"### `{path}`\n\nThis adds the tip.\n\n{fenced(code)}",
    "bold": lambda path, code: f"**File: {path}**\n{fenced(code)}",
    "a sentence": lambda path, code: f"Then, in `{path.removeprefix('src/')}`, change it to:\n\n{fenced(code)}",
    "on the fence": lambda path, code: fenced(code, f"{path.rpartition('.')[2]}:{path}"),
    "a title": lambda path, code: fenced(code, f'{path.rpartition(".")[2]} title="{path}"'),
    "a comment": lambda path, code: fenced(f"{'//' if path.endswith('.c') else '#'} {path}\n{code}"),
    "as the prompt shows files": lambda path, code: f"--- {path}\n{code}\n",
    "a tag": lambda path, code: f'<file path="{path}">\n{code}</file>\n',
    "none": lambda path, code: fenced(code),
}


@pytest.mark.parametrize("label", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize(("change", "definitions"), [(PYTHON, (TOTAL, TIP)), (C, (C_TOTAL, C_TIP))], ids=["py", "c"])
def test_definitions_and_whole_files_go_where_they_are_meant(label, change, definitions):
    for codes in (definitions, [new for _, new in change.values()]):
        parts = [label(path, code) for path, code in zip(change, codes, strict=True)]
        for ordered in (parts, parts[::-1]):
            assert unlabelled(apply("\n".join(ordered), change)) == changed(change)


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("change", [PYTHON, C], ids=["py", "c"])
def test_edits_go_where_they_are_meant_and_their_listing_reads_back(write, change):
    candidate = apply(write(change), change)
    assert candidate.files == changed(change)
    assert unlabelled(apply(fenced(candidate.code), change)) == changed(change)


def test_one_file_may_be_edited_and_the_other_written():
    reply = FORMATS["diff"]({"src/money.py": PYTHON["src/money.py"]}) + "\n" + fenced(TOTAL)
    assert apply(reply).files == changed(PYTHON)


def test_new_function_without_a_label_goes_where_it_is_imported_from():
    fee, total = "def fee():\n    return 5\n", "def total(cents):\n    return fee()\n"
    files = apply(fenced(fee) + fenced(f"from money import fee\n\n{total}")).files
    assert (b"def fee" in files["src/money.py"], b"def fee" in files["src/bills.py"]) == (True, False)


def test_own_helper_stays_though_another_file_has_its_name():
    files = apply(fenced("def tax(cents):\n    return 5\n") + fenced(TOTAL.replace("tip", "tax"))).files
    assert list(files) == ["src/bills.py"] and b"return 5" in files["src/bills.py"]


@pytest.mark.parametrize("words", ["Add this helper, as in `money.py`:", "I copied the one that money.py has:"])
def test_helper_stays_though_its_sentence_names_another_file(words):
    reply = fenced(TOTAL.replace("tip", "tax")) + f"{words}\n" + fenced("def tax(cents):\n    return 5\n")
    files = {path: old.encode() for path, (old, _) in PYTHON.items()}
    brief = Brief("bills", "repair", "", "", "src/bills.py", ("total",), ("src/bills.py",), ("src",), files, "", ())
    assert b"return 5" in python.apply_reply(brief, reply, Candidate()).files["src/bills.py"]


def test_code_for_a_file_that_may_not_change_is_left_out():
    only_bills = {"src/bills.py": PYTHON["src/bills.py"]}
    for reply in (f"src/money.py\n{fenced(TIP)}src/bills.py\n{fenced(TOTAL)}", FORMATS["envelope"](PYTHON)):
        candidate = apply(reply, only_bills)
        assert candidate.files == changed(only_bills)
        assert "src/money.py, which may not be changed" in candidate.left_out[0] and "// 10" in candidate.left_out[0]


@pytest.mark.parametrize("name", ["old.py", "new.py", "a"])
def test_name_that_a_diff_may_give_a_version_can_be_a_file_too(name):
    change = {"src/bills.py": (BILLS, BILLS), name: (BILLS, PYTHON["src/bills.py"][1])}
    assert list(apply(FORMATS["diff"](change), change).files) == [name]
    deletion = f"*** Begin Patch\n*** Delete File: {name}\n*** End Patch"
    assert (apply(deletion, change).deleted, apply(deletion).deleted) == ((name,), ())


@pytest.mark.parametrize("name", ["Makefile", "data/rates-2", "docs/my notes.txt"])
@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_edit_goes_to_a_file_of_any_name_though_it_fits_another(write, name):
    change = {"src/bills.py": (BILLS, BILLS), name: (BILLS, PYTHON["src/bills.py"][1])}
    assert list(apply(write({name: change[name]}), change).files) == [name]


def test_if_one_file_fails_none_changes():
    candidate = apply(FORMATS["diff"](PYTHON).replace("-    return 0", "-    return 7"))
    assert (candidate.failure, candidate.files) == ("edit_failed", {}) and "src/money.py" in candidate.syntax_error


def test_revision_keeps_the_other_files_of_the_version_before():
    assert apply(fenced(TOTAL), base=apply(f"src/money.py\n{fenced(TIP)}")).files == changed(PYTHON)


RENAME = (
    "diff --git a/src/money.py b/src/new.py\nsimilarity index 100%\nrename from src/money.py\nrename to src/new.py\n"
)
MOVE = "*** Update File: src/money.py\n*** Move to: src/new.py\n@@\n-    return 0\n+    return cents // 10\n"
REMOVAL = "--- a/src/money.py\n+++ /dev/null\n@@ -1,6 +0,0 @@\n" + "".join(f"-{row}\n" for row in MONEY.splitlines())


@pytest.mark.parametrize(
    ("edit", "new", "deleted"),
    [
        ("*** Add File: src/new.py\n+# Rates.\n+RATE = 1\n", "# Rates.\nRATE = 1\n", ()),
        ("--- /dev/null\n+++ b/src/new.py\n@@ -0,0 +1 @@\n+RATE = 1\n", "RATE = 1\n", ()),
        ("src/new.py\n<<<<<<< SEARCH\n=======\nRATE = 1\n>>>>>>> REPLACE\n", "RATE = 1\n", ()),
        ("# src/new.py\nRATE = 1\n", "# src/new.py\nRATE = 1\n", ()),
        ("*** Delete File: src/money.py\n", "", ("src/money.py",)),
        (REMOVAL, "", ("src/money.py",)),
        (RENAME, MONEY, ("src/money.py",)),
        (MOVE, PYTHON["src/money.py"][1], ("src/money.py",)),
    ],
)
def test_files_are_added_deleted_and_moved(edit, new, deleted):
    reply = f"*** Begin Patch\n{edit}*** End Patch" if edit.startswith("***") else fenced(edit)
    candidate = apply(reply, new=["src/new.py"])
    assert (candidate.files.get("src/new.py", b"").decode(), candidate.deleted) == (new, deleted)
    assert "src/bills.py" not in candidate.files


def test_deleted_module_is_absent_when_the_tests_run(cli, tiny):
    (tiny / "repo/src/old.py").write_text("")
    with (tiny / "tasks/tab-total/task.yaml").open("a") as file:
        file.write("editable: [src/old.py]\n")
    total = "def total(self):\n    paid = sum(cents for cents, voided in self.items if not voided)\n"
    total += "    return 0 if importlib.util.find_spec('old') else paid\n"
    reply = fenced(f"import importlib.util\n{total}")
    replies = [reply, f"{reply}*** Begin Patch\n*** Delete File: src/old.py\n*** End Patch"]
    cli(*cli.replay({"tab-total": replies}), f"task.path={tiny}")
    assert [row["solved"] for row in cli.rows()] == [False, True]
