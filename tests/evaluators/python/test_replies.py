"""Where a reply's intent is plain it is followed, and its logic is never mended."""
# ruff: noqa: E501

import asyncio
import dataclasses
import html
import textwrap

import pytest
import yaml

from engine.api import Candidate, InfrastructureError
from tests.support.answers import SPLIT, SPLIT_WRONG, TOTAL, fenced
from tests.support.commands import ROOT
from tests.support.scoring import ADAPTER, TINY

CASES = yaml.safe_load((ROOT / "tests/data/replies.yaml").read_text())
BILLS = TINY["split-bill"].start["src/bills.py"].decode()
BROKEN_BILLS = TINY["tab-total"].start["src/bills.py"].decode()
BODY = TOTAL.partition("\n")[2]


@pytest.mark.slow
def test_each_listed_reply_gets_its_verdict(cli, tiny):
    for task in TINY:
        cases = [case for case in CASES if case["task"] == task]
        replies = cli.replay({task: [case["reply"] for case in cases]})
        cli(*replies, f"task.path={tiny}", f"study={task}", "protocol.limits.test_seconds=1.5")
        rows = cli.rows(f"study={task}")
        assert {case["kind"]: (row["solved"], row["score"]) for case, row in zip(cases, rows, strict=True)} == {
            case["kind"]: (case["solved"], case.get("score", 100 * case["solved"])) for case in cases
        }
        assert all(row["found"] for row in rows)


def apply(
    reply, source=BILLS, symbols=("split_bill",), kind="generation", base=None, prompt="Add split_bill(cents, guests)."
):
    data = source if isinstance(source, bytes) else source.encode()
    brief = ADAPTER.brief(TINY["split-bill"])
    brief = dataclasses.replace(brief, files={brief.file: data}, symbols=symbols, type=kind, prompt=prompt)
    return ADAPTER.apply(brief, reply, base or Candidate())


def loaded(candidate):
    assert candidate.files, candidate
    exec(candidate.files["src/bills.py"], names := {"__name__": "bills"})
    return names


def indented(code, by="    "):
    return textwrap.indent(code, by)


HELPED = "def split_bill(cents, guests):\n    require_positive(guests, 'guests')\n    return _shares(cents, guests)\n"
HELPER = "def _shares(cents, n):\n    return [cents // n + (i < cents % n) for i in range(n)]\n"
SEATED = SPLIT.replace("range(guests)", "SEATS[:guests]")
SPLITS = {
    "CRLF": fenced(SPLIT).replace("\n", "\r\n"),
    "BOM": "\ufeff" + fenced(SPLIT),
    "tabs": fenced(SPLIT.replace("    ", "\t")),
    "two spaces": fenced(SPLIT.replace("    ", "  ")),
    "indented code": fenced(indented(SPLIT, "   ")),
    "fence in a list": f"1. Add this:\n\n{indented(fenced(SPLIT), '   ')}\n2. Done.",
    "tildes": f"~~~py\n{SPLIT}~~~",
    "four backticks": f"````Python3\n{SPLIT}````",
    "fence after prose": f"Here it is: {fenced(SPLIT)}",
    "fence closed on the last line": f"```python\n{SPLIT.rstrip()}```",
    "file name on the fence": f'```python title="src/bills.py"\n{SPLIT}```',
    "file name as the language": f"```src/bills.py\n{SPLIT}```",
    "file name in the block": fenced(f"src/bills.py\n{SPLIT}"),
    "code tags": f"<code>\n{SPLIT}</code>",
    "code tags on the code's lines": f"<code>{SPLIT.rstrip()}</code>",
    "HTML": f'Here:\n<pre><code class="language-python">{html.escape(SPLIT)}</code></pre>',
    "quoted fence": "Here:\n" + indented(fenced(SPLIT), "> "),
    "quoted draft, then an unfenced answer": indented(fenced(SPLIT_WRONG), "> ") + f"\n\n{SPLIT}",
    "PYTHON tags": f"[PYTHON]\n{SPLIT}[/PYTHON]",
    "helper in a later block": f"{fenced(HELPED)}\nwith\n{fenced(HELPER)}",
    "helper in an earlier block": f"{fenced(HELPER)}\nthen\n{fenced(HELPED)}",
    "import in its own block": fenced("import math\n") + "\n" + fenced(SPLIT.replace("cents // guests", "math.floor(cents / guests)")),
    "draft, then the answer": f"{fenced(SPLIT_WRONG)}\nWait, better:\n{fenced(SPLIT)}",
    "broken draft, then the answer": f"{fenced('def split_bill(cents, guests:')}\nSorry:\n{fenced(SPLIT)}",
    "answer, then a stub of it": fenced(SPLIT) + "\nIts signature is\n" + fenced("def split_bill(cents, guests): ...\n"),
    "answer, then tests": fenced(SPLIT) + "\n" + fenced("from bills import split_bill\nimport nose\ndef test_it():\n    assert 0\n"),
    "answer, then output and shell": f"{fenced(SPLIT)}\n```\n[34, 33, 33]\n```\n```bash\npytest -q\n```",
    "answer, then a session": f"{fenced(SPLIT)}\n```python\n>>> split_bill(1, 0)\nValueError\n```",
    "example in the same block": fenced(f"{SPLIT}\nshares = split_bill(1, 0)\nprint(shares)\n"),
    "main guard": fenced(f"{SPLIT}\nif __name__ == '__main__':\n    split_bill(1, 0)\n"),
    "whole module": fenced(f"{BILLS}\n\n{SPLIT}"),
    "whole module, unfenced": f"{BILLS}\n\n{SPLIT}",
    "module with elisions": fenced(f"def require_positive(value, what):\n    ...\n\nclass Tab:\n    ...\n\n{SPLIT}"),
    "import of its own module": fenced(f"from bills import require_positive\n\n{SPLIT}"),
    "think tags": f"<think>\n{fenced(SPLIT_WRONG)}\n</think>\n{fenced(SPLIT)}",
    "cut in the explanation": f"{fenced(SPLIT)}\nThis works because\n```python\nprint(split_bill(1000,",
    "cut in a repeat": f"{fenced(SPLIT)}\nAgain:\n```python\ndef split_bill(cents, guests):\n    return [cents //",
    "cut in an unused helper": f"```python\n{SPLIT}\ndef describe(shares):\n    return ', '.join(",
    "decorated": fenced(f"import functools\n\n@functools.lru_cache(maxsize=None)\n{SPLIT}"),
    "fence in its docstring": fenced(SPLIT.replace(":\n", ':\n    """Use:\n    ```\n    x\n    ```\n    """\n', 1)),
    "constant": fenced("LABEL = 'guests'\n\n" + SPLIT.replace('"guests"', "LABEL")),
    "table filled by a call": fenced(f"SEATS = []\ndef _fill():\n    SEATS.extend(range(9))\n_fill()\n{SEATED}"),
    "table filled afterwards": fenced(f"SEATS = None\n{SEATED}def _fill():\n    global SEATS\n    SEATS = range(9)\n_fill()\n"),
    "table changed by a library": fenced(f"import heapq\nSEATS = [1, 2, 0]\nheapq.heapify(SEATS)\nSEATS.sort()\n{SEATED}"),
    "table filled by decorators": fenced("SEATS = []\ndef seat(f):\n    SEATS.append(f())\n" + "".join(f"@seat\ndef _():\n    return {n}\n" for n in range(3)) + SEATED),
    "wrapped afterwards": fenced(SPLIT.replace("[cents", "[-1 + cents") + "def _up(f):\n    return lambda *a: [n + 1 for n in f(*a)]\nsplit_bill = _up(split_bill)\n"),
    "example that takes its name": f"{fenced(SPLIT)}\nUse:\n{fenced('split_bill = split_bill(1, 1)' + chr(10))}",
    "own tests, run at once": fenced(f"{SPLIT}\ndef check():\n    assert split_bill(1, 1) == 'wrong'\ncheck()\n"),
    "example's set-up": fenced(f"{SPLIT}\ntab = Tab()\ntab.add(-1)\n"),
    "signs at the margin": fenced(SPLIT.replace("[cents // guests + ", "[cents // guests\n- 0\n+ ")),
    "signs at the margin, then spaces": fenced(SPLIT.replace("[cents // guests + ", "[cents // guests\n-  0\n+  ")),
    "every line marked as added": fenced(indented(SPLIT, "+")),
    "a file's name in its body": fenced(SPLIT.replace(":\n", ":\n# bills.py\n", 1)),
    "under a made-up name": fenced(f"# solution.py\n{SPLIT}"),
    "helper under a made-up name": fenced(f"# helpers.py\n{HELPER}") + "\n" + fenced(HELPED),
    "non-ASCII": fenced(SPLIT.replace('"guests"', '"Gäste 👥"')),
}  # fmt: skip


@pytest.mark.parametrize("reply", SPLITS.values(), ids=SPLITS)
def test_new_function_is_found(reply):
    bills = loaded(apply(reply))
    assert bills["split_bill"](1000, 3) == [334, 333, 333]
    with pytest.raises(ValueError):
        bills["split_bill"](1, 0)
    assert bills["Tab"]().total() == 0


OLD = "def total(self) -> int:\n    return sum(cents for cents, _ in self.items)\n"
TOTALS = {
    "method at the margin": fenced(TOTAL),
    "bare body, fenced": fenced(BODY),
    "bare body at the margin": fenced(BODY.lstrip()),
    "bare body, unfenced": indented(BODY),
    "bare body, first line stripped": "paid = 0\n    for cents, voided in self.items:\n        paid += 0 if voided else cents\n    return paid\n",
    "method, first line stripped": indented(TOTAL).lstrip(),
    "old code, then new": f"Change\n{fenced(OLD)}\nto\n{fenced(TOTAL)}",
    "new code, then the old quoted": f"{fenced(TOTAL)}\nIt was\n{fenced(OLD)}",
    "new code, then the old without its annotation": f"{fenced(TOTAL)}\nIt was\n{fenced(OLD.replace(' -> int', ''))}",
    "new line instead of the old": f"Use\n{fenced(BODY)}\ninstead of\n{fenced(OLD.partition(chr(10))[2])}",
    "class with methods of comments": fenced(f"class Tab:\n    def __init__(self):\n        # as before\n        # ...\n\n{indented(TOTAL)}"),
    "body that closes the prompt's fence": f"{indented(BODY)}```\n\nThis skips voided items.",
    "class with dots": fenced(f"class Tab:\n    ...\n\n{indented(TOTAL)}"),
    "class with stubs": fenced(f"class Tab:\n    def add(self, cents, voided=False):\n        ...\n{indented(TOTAL)}"),
    "whole module": fenced(BILLS),
    "helper method": fenced("def _paid(self):\n    return [c for c, v in self.items if not v]\n\ndef total(self):\n    return sum(self._paid())\n"),
    "assigned to its class": fenced(f"{TOTAL}\nTab.total = total\n"),
    "assigned from another name": fenced(TOTAL.replace("def total", "def _total") + "\nTab.total = _total\n"),
    "wrapped and assigned": fenced(f"import functools\n{TOTAL}\nTab.total = functools.cache(total)\n"),
    "then a test's stand-in": fenced(TOTAL) + "\nTo test it:\n" + fenced("def fake(self):\n    return 0\nTab.total = fake\n"),
    "constant of its class": fenced(indented("VOID = True\n\ndef total(self):\n    return sum(c for c, v in self.items if v != self.VOID)\n")),
    "constant of the module, indented": fenced(indented("VOID = True\n\ndef total(self):\n    return sum(c for c, v in self.items if v != VOID)\n")),
    "dotted name": fenced(TOTAL.replace("def total", "def Tab.total")),
    "diff": f"```diff\n@@ -1,2 +1,2 @@\n     def total(self) -> int:\n-        {OLD.splitlines()[1].strip()}\n+    {BODY}```",
}  # fmt: skip


@pytest.mark.parametrize("reply", TOTALS.values(), ids=TOTALS)
def test_method_is_replaced_and_its_class_kept(reply):
    tab = loaded(apply(reply, BROKEN_BILLS, ("Tab.total",), "repair"))["Tab"]()
    tab.add(700)
    tab.add(250, voided=True)
    assert tab.total() == 700


@pytest.mark.parametrize(
    "prompt",
    [
        "Add `split_bill(cents, guests=(2))`. split_bill(100, 3) gives three shares, and split_bill() none.",
        "Add this:\n```python\ndef split_bill(\n    cents: Money,\n    guests: int = 2,\n) -> list[Money]:\n```",
    ],
)
def test_body_of_a_new_function_gets_the_signature_that_the_prompt_gives(prompt):
    assert loaded(apply(SPLIT.partition("\n")[2], prompt=prompt))["split_bill"](3) == [2, 1]
    method = apply("return len(self.items) + more", symbols=("Tab.count",), prompt="Add Tab.count(more).")
    assert loaded(method)["Tab"]().count(2) == 2


def test_async_function_and_async_body():
    source = "async def one():\n    return 1\n\nasync def two():\n    raise NotImplementedError\n"
    for reply in ("async def two():\n    return await one() + 1\n", "    return await one() + 1\n"):
        assert asyncio.run(loaded(apply(fenced(reply), source, ("two",), "completion"))["two"]()) == 2


PROPERTY = """\
class Box:
    @property
    def size(self):
        raise NotImplementedError

    @size.setter
    def size(self, value):
        self.kept = value
"""


@pytest.mark.parametrize("decorator", ["", "@property\n"])
def test_completed_property_keeps_its_decorator_and_setter(decorator):
    reply = fenced(f"{decorator}def size(self):\n    return self.kept\n")
    box = loaded(apply(reply, PROPERTY, ("Box.size",), "completion"))["Box"]()
    box.size = 3
    assert box.size == 3


def test_import_that_clashes_with_the_modules_own_serves_the_reply_alone():
    source = "import datetime\n\ndef epoch():\n    return datetime.date(1970, 1, 1)\n"
    reply = fenced("from datetime import datetime\n\ndef noon():\n    return datetime(2000, 1, 1, 12)\n")
    names = loaded(apply(reply, source, ("noon",)))
    assert (names["noon"]().hour, names["epoch"]().year) == (12, 1970)


def test_multiline_string_keeps_its_content_when_moved_into_a_class():
    reply = fenced('def total(self):\n    return """a\n  b\nc"""\n')
    assert loaded(apply(reply, BROKEN_BILLS, ("Tab.total",)))["Tab"]().total() == "a\n  b\nc"


def test_file_keeps_its_encoding_and_line_ends():
    source = "# coding: latin-1\r\nNAME = 'é'\r\n".encode("latin-1")
    (data,) = apply(fenced("def name():\n    return NAME + 'ü'\n"), source, ("name",)).files.values()
    assert data.startswith(source) and data.count(b"\n") == data.count(b"\r\n")
    assert loaded(Candidate({"src/bills.py": data}))["name"]() == "éü"


def test_revision_may_use_a_helper_of_the_version_before():
    first = apply(fenced(f"{HELPER}\ndef split_bill(cents, guests):\n    return _shares(0, guests)\n"))
    assert loaded(apply(fenced(HELPED), base=first))["split_bill"](3, 2) == [2, 1]


RATED = "RATE = 10\n\n\ndef check(c):\n    assert c\n    return c\n\n\ndef tip(c):\n    return 0\n"
TIP = "def tip(c):\n    check(c)\n    return c * RATE // 100\n"


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("This assumes a constant such as:", "RATE = 15\n"),
        ("So:", "RATE = 15  # example\n"),
        ("Given this input:", "check = 5\n"),
        ("Then:", "import unittest\nRATE = 50\nclass T(unittest.TestCase):\n    def runTest(self):\n        tip(1)\n"),
        ("Then:", "from shop import *\ndef test_tip():\n    assert tip(100) == 10\n"),
        ("Then:", "from bills import tip\nRATE = 50\n"),
        ("Example:", f"def check(c):\n    return 1\n{TIP}print(tip(1))\n"),
        ("The key change is:", "def tip(c):\n    check(c)  # added\n    # ... rest unchanged\n"),
        ("A common mistake is:", "def tip(c):\n    return c * RATE / 10\n"),
        ("**Don't do this:**", "RATE = 0.1\n"),
        ("First it validates:", "def tip(c):\n    check(c)\n    ...\n"),
        ("It calls:", "def check(c):\n    # ... existing code ...\n    return c\n"),
    ],
)
def test_example_or_excerpt_changes_nothing_and_is_reported(words, code):
    candidate = apply(f"{fenced(TIP)}\n{words}\n{fenced(code)}", RATED, ("tip",))
    assert candidate.files == apply(fenced(TIP), RATED, ("tip",)).files and candidate.left_out


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("I made a common mistake:", TIP.replace("100", "50")),
        ("And:", "RATE = 20\n"),
        ("Update the rate to match the example:", "RATE = 20\n"),
        ("With an example:", TIP.replace("100", "50") + "print(tip(1))\n"),
        ("Rather:", TIP.replace("    return", "    # rest unchanged\n    return").replace("100", "50")),
        ("Rather:", "def tip(c):\n    # the rest get the same share\n    return c // 5\n"),
    ],
)
def test_later_block_that_is_meant_still_counts(words, code):
    assert loaded(apply(f"{fenced(TIP)}\n{words}\n{fenced(code)}", RATED, ("tip",)))["tip"](100) == 20


@pytest.mark.parametrize("mark", ["# ... existing code ...", "...", "# rest unchanged"])
def test_definition_that_skips_lines_never_replaces_the_real_one(mark):
    abridged = f"def check(c):\n    {mark}\n    c += 1\n    c -= 1\n    return c\n"
    beside = apply(fenced(abridged + TIP), RATED, ("tip",))
    assert beside.files == apply(fenced(TIP), RATED, ("tip",)).files and "c += 1" in beside.left_out[0]
    asked = apply(fenced(abridged), RATED, ("check",))
    assert (asked.failure, asked.files) == ("edit_failed", {}) and "skips lines" in asked.syntax_error


@pytest.mark.parametrize("body", ["assert c\n    # ...\n    c += 1\n    return c", "# the rest\n    return c + 1"])
def test_comment_that_stands_for_no_line_is_only_a_comment(body):
    assert loaded(apply(fenced(f"def check(c):\n    {body}\n"), RATED, ("check",)))["check"](1) == 2


def test_example_may_supply_what_the_answer_lacks():
    assert loaded(apply(f"{fenced(HELPED)}\nwith a helper such as:\n{fenced(HELPER)}"))["split_bill"](3, 2) == [2, 1]


def test_missing_import_is_not_supplied():
    bills = loaded(apply(fenced("def split_bill(cents, guests):\n    return math.floor(cents)\n")))
    with pytest.raises(NameError):
        bills["split_bill"](1, 1)


def test_last_version_counts_even_if_an_earlier_one_was_right():
    assert loaded(apply(f"{fenced(SPLIT)}\nNo, rather:\n{fenced(SPLIT_WRONG)}"))["split_bill"](1, 1) == []


def test_function_under_another_name_is_not_renamed():
    assert not apply(fenced(SPLIT.replace("split_bill", "share_out"))).files


@pytest.mark.parametrize(
    "reply",
    [
        fenced(SPLIT.replace("guests):", "guests)")),
        f"```python\n{SPLIT[:-20]}",
        fenced(f"{HELPED}\n{HELPER.replace('n):', 'n)')}"),
        fenced("def split_bill(cents, guests):\n    await cents\n"),
        fenced("def split_bill(cents, guests):\n    return '\0'\n"),
        fenced(f"def split_bill(cents, guests):\n    return {'(' * 5000}1{')' * 5000}\n"),
        fenced(SPLIT.replace("    return", "return")),
        "    require_positive(guests, 'guests')\n  share = cents // guests\n    return [share] * guests\n",
    ],
    ids=[
        "no colon",
        "cut short",
        "broken helper",
        "found only by compiling",
        "NUL",
        "nested",
        "last line slipped out",
        "body with a stray line",
    ],
)
def test_broken_code_is_a_syntax_error_and_changes_nothing(reply):
    candidate = apply(reply)
    assert candidate.syntax_error and candidate.code and not candidate.files


@pytest.mark.parametrize(
    "reply", ["", "Sorry, I cannot.", "```\n```", f"<think>\n{fenced(SPLIT)}", "x" * 1_000_001], ids=range(5)
)
def test_reply_without_an_answer_has_no_code(reply):
    candidate = apply(reply)
    assert not (candidate.code or candidate.files or candidate.syntax_error)


def chain(branches, name="grade"):
    return f"def {name}(n):\n    if n < 0:\n        return 0\n" + "".join(
        f"    elif n == {n}:\n        return {n}\n" for n in range(branches)
    )


@pytest.mark.parametrize("branches", [300, 900])
def test_long_chain_in_the_file_or_the_reply_is_no_fault(branches):
    assert loaded(apply(fenced(SPLIT), BILLS + chain(branches)))["split_bill"](3, 2) == [2, 1]
    assert loaded(apply(fenced(chain(branches)), symbols=("grade",)))["grade"](299) == 299
    edit = "<<<<<<< SEARCH\n        return 299\n=======\n        return -1\n>>>>>>> REPLACE"
    assert loaded(apply(edit, chain(branches), ("grade",)))["grade"](299) == -1


def test_long_reply_and_long_number_are_no_fault():
    table = "TABLE = [\n" + "    0,\n" * 21_000 + f"    0x{'f' * 5000},\n]\n"
    assert (
        loaded(apply(fenced(f"{table}def last():\n    return TABLE[-1]\n"), symbols=("last",)))["last"]()
        == 16**5000 - 1
    )


@pytest.mark.parametrize(
    "reply",
    [
        fenced(f"def split_bill(cents, guests):\n    return {' + '.join('1' * 20_000)}\n"),
        fenced(SPLIT) + "x" * 4_000_000,
        fenced("class Tab:\n" + "".join(f"    a{n} = 1\n" for n in range(1001))),
    ],
    ids=["depth", "characters", "definitions"],
)
def test_reply_beyond_a_limit_of_ours_is_not_scored(reply):
    with pytest.raises(InfrastructureError, match="Graphlift"):
        apply(reply)


@pytest.mark.parametrize("quote", ['"""', "'''"])
@pytest.mark.parametrize("wrapping", ["```python\n{}```", "Here:\n\n{}\nDone.", "```\n{}```\nUse:\n```\npage()\n```"])
@pytest.mark.parametrize(
    "inside",
    [
        "```\nx\n```",
        "```python\ndef page():\n    return 1\n```",
        "```",
        "<think>\nx\n</think>\n</s>",
        "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b",
        "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE",
        "# src/other.py",
        "<code>a\nb</code>\n> ```\n> x\n> ```",
    ],
)
def test_what_stands_in_a_string_marks_nothing(inside, wrapping, quote):
    reply = wrapping.format(f"def page():\n    return {quote}\n{inside}\n{quote}\n")
    assert loaded(apply(reply, symbols=("page",)))["page"]() == f"\n{inside}\n"


def test_how_the_code_was_found_is_recorded():
    assert apply(SPLIT).found == "unfenced"
    assert apply(SPLITS["draft, then the answer"]).found == "fenced, last_version"
    assert "bare_body" in apply(fenced(BODY), BROKEN_BILLS, ("Tab.total",)).found


@pytest.mark.parametrize(
    ("start", "given", "expected"),
    [
        ("low, high = 1, 9", "low = 2", (2, 9)),
        ("low = high = 1", "high = 9", (1, 9)),
        ("[low, *high] = 1, 9  # limits", "low: int = 2", (2, [9])),
        ("low, high = 1, 9", "low = 2\nhigh = low + 1", (2, 3)),
        ("low, high = 1, 9", "low, high = 2, 3", (2, 3)),
        ("low = 1\nhigh = 9", "low, high = 2, 3", (2, 3)),
        ("low, other = 1, 9\nhigh = low + other", "low = 2", (2, 11)),
        ("try:\n    low, high = 1, 9\nfinally:\n    pass", "low = 2", (2, 9)),
        ("try: low, high = 1, 9\nfinally: pass", "low = 2  # lower\nhigh = low + 1", (2, 3)),
        ("low, other = 1, 9; high = low + other", "low = 2", (2, 11)),
    ],
)
def test_new_value_for_one_name_of_an_assignment_keeps_the_others(start, given, expected):
    reply = fenced(f"{given}\n\ndef limits():\n    return low, high\n")
    assert loaded(apply(reply, f"{start}\n", ("limits",)))["limits"]() == expected


def test_method_that_replaces_one_of_two_aliases_keeps_the_other():
    source = "class Tab:\n    def add(self):\n        return 1\n\n    plus = total = add\n"
    tab = loaded(apply(fenced("def total(self):\n    return 2\n"), source, ("Tab.total",), "repair"))["Tab"]()
    assert (tab.add(), tab.plus(), tab.total()) == (1, 1, 2)
