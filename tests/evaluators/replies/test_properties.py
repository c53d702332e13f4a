"""Seeded properties, on modules of the standard library and on the shipped C tasks."""

import ast
import importlib
import inspect
import random
import re
import textwrap

import pytest

from engine.api import Brief, Candidate
from evaluators.c import replies as c
from evaluators.python import replies as python
from tests.support.answers import SPLIT, SPLIT_WRONG, TOTAL
from tests.support.c_scoring import ADAPTER as C_ADAPTER
from tests.support.c_scoring import CHUNKED, TALLY, TELEMETRY
from tests.support.edits import FORMATS, fenced
from tests.support.scoring import ADAPTER, TINY


def assert_each_format_gives(change, symbols):
    target, files = next(iter(change)), {path: old.encode() for path, (old, _) in change.items()}
    brief = Brief("task", "repair", "", "Do it.", target, symbols, tuple(change), (), files, "", ())
    for name, write in FORMATS.items():
        candidate = (c if target.endswith(".c") else python).apply_reply(brief, write(change), Candidate())
        assert not (candidate.syntax_error or candidate.left_out), (name, candidate.syntax_error, candidate.left_out)
        assert {path: data.decode() for path, data in candidate.files.items()} == {
            path: new for path, (_, new) in change.items()
        }, name


def edited(source, chance):
    """With statements of a few functions removed, doubled, or replaced by others; and those functions' names."""
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    lines, chosen = source.splitlines(keepends=True), chance.sample(functions, 4)
    spans = {(node.lineno - 1, node.end_lineno, node.col_offset) for node in (chance.choice(f.body) for f in chosen)}
    limit = len(lines)
    for start, end, column in sorted(spans, reverse=True):
        if end <= limit and not lines[start][:column].strip():
            other = ast.unparse(chance.choice(chance.choice(functions).body))
            other = textwrap.indent(f"{other}\n", " " * column)
            lines[start:end], limit = chance.choice([[" " * column + "pass\n"], lines[start:end] * 2, [other]]), start
    return "".join(lines), tuple(function.name for function in chosen[:2])


@pytest.mark.parametrize("names", [("fnmatch", "sched"), ("textwrap", "queue"), ("shlex", "bisect"), ("glob", "cmd")])
def test_edits_to_python_give_the_same_files_in_every_format(names):
    chance = random.Random(names[0])
    sources = {f"lib/{name}.py": inspect.getsource(importlib.import_module(name)) for name in names}
    for _ in range(2):
        edits = {path: edited(source, chance) for path, source in sources.items()}
        assert_each_format_gives({p: (sources[p], edits[p][0]) for p in sources}, next(iter(edits.values()))[1])


@pytest.mark.parametrize("task", [*TELEMETRY.values(), CHUNKED], ids=lambda task: task.id)
def test_edits_to_c_give_the_same_file_in_every_format(task):
    start, solution = task.start[task.file].decode(), task.reference[task.file].decode()
    for old, new in ((start, solution), (solution, task.known_bad[task.file].decode())):
        assert_each_format_gives({task.file: (old, new)}, task.symbols)


PYTHON_PARTS = [
    SPLIT,
    SPLIT_WRONG,
    TOTAL,
    TOTAL.partition("\n")[2],
    "import math\n",
    "RATE = 17\n",
    "def unused(n):\n    return n - 1\n",
    "class Tab:\n    limit = 9\n    print('made')\n",
    "print(split_bill(7, 2))\n",
    "def broken(:\n    return 41\n",
    "-        return sum(cents for cents, _ in self.items)\n+        return 43\n",
    "<<<<<<< SEARCH\n    if value <= 0:\n=======\n    if value < 1:\n>>>>>>> REPLACE\n",
]
C_PARTS = [
    "int tally(const char *text, int size)\n{\n    return twice(size);\n}\n",
    "int tally(const char *text, int size)\n{\n    return text[0];\n}\n",
    "static int twice(int n)\n{\n    return 2 * n;\n}\n",
    "#include <stdlib.h>\n",
    "#define RATE 17\n",
    'int main(void)\n{\n    return tally("a", 1);\n}\n',
    "size += 41;\n",
    "-    int count = 0;\n+    int count = 43;\n",
    "<<<<<<< SEARCH\n    if (!copy)\n=======\n    if (copy == 0)\n>>>>>>> REPLACE\n",
]


@pytest.mark.parametrize(
    ("adapter", "task", "parts"),
    [*((ADAPTER, task, PYTHON_PARTS) for task in TINY.values()), (C_ADAPTER, TALLY, C_PARTS)],
    ids=[*TINY, "tally"],
)
def test_each_line_of_code_is_applied_or_named_as_left_out(adapter, task, parts):
    chance, brief, applied = random.Random(task.id), adapter.brief(task), 0
    for _ in range(150):
        blocks = ["".join(chance.sample(parts[:-2], 2)), *chance.sample(parts, chance.randrange(4))]
        chance.shuffle(blocks)
        candidate = adapter.apply(brief, "And:\n".join(map(fenced, blocks)), Candidate())
        if candidate.syntax_error:  # Nothing is applied then, and the outcome says so.
            continue
        told = "\n".join([{**task.start, **candidate.files}[task.file].decode(), *candidate.left_out])
        lines = re.findall(r"(?m)^(?!-|[<=>]{7}|.*\n=======)\+? *(.+)", "".join(blocks))
        assert [line for line in lines if line not in told] == [], blocks
        applied += bool(candidate.files)
    assert applied > 50
