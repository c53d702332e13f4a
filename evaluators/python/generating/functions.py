"""A repository's functions, and their files with one of them emptied or removed."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from engine.api import Files
from evaluators.python import names
from evaluators.python.cutting import without
from evaluators.python.generating.project import is_test, read
from evaluators.python.generating.survey import Survey
from evaluators.python.source import Path, Source, statements
from extractors.python.layout import Layout

Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Function:
    name: str
    """Its dotted name, which is its id in the graph."""
    file: str
    path: Path
    module: Source
    node: Definition
    tests: Sequence[str]
    """The reliable tests that reach it."""

    @property
    def symbol(self) -> str:
        return ".".join(self.path)

    @property
    def docstring(self) -> str:
        return ast.get_docstring(self.node) or ""

    @property
    def body(self) -> list[ast.stmt]:
        """Its statements after the docstring."""
        return self.node.body[ast.get_docstring(self.node) is not None :]

    @property
    def length(self) -> int:
        """Its lines, with its decorators and docstring."""
        return self.module.end(self.node)[0] - self.module.start(self.node)[0] + 1

    @property
    def is_empty(self) -> bool:
        return all(
            re.match(r"(pass|\.\.\.|return( None)?)$|raise NotImplementedError", ast.unparse(s)) for s in self.body
        )

    @property
    def constants(self) -> list[str]:
        """What someone might return who does not solve it: a truth value, or a literal that it returns itself."""
        returns = (part for node in self.body for part in names.run_at_once(node) if isinstance(part, ast.Return))
        values = [part.value for part in returns if part.value]
        literals = [ast.unparse(one) for value in values for one in _literals(value)]
        return list(dict.fromkeys(["True", "False", *literals])) if values else []

    def with_body(self, statement: str) -> str:
        """The file with this for the function's body. The comments in the body go with it."""
        module = self.module.opened(self.path)
        node = module.find(self.path)
        assert isinstance(node, names.FUNCTIONS)
        body = node.body[ast.get_docstring(node) is not None :]
        (first, column), last = module.start(body[0]), module.end(node)[0] + 1
        floor = module.end(node.body[0])[0] + 1 if len(body) < len(node.body) else 0
        lines, indent = list(module.lines), module.indent(node.body[0])
        if first < floor:  # The body starts on the docstring's line.
            lines[first], first = lines[first][:column].rstrip("; "), floor
        while first > floor and lines[first - 1].strip()[:1] in ("", "#"):
            first -= 1
        for line in range(last, len(lines)):
            if lines[line].startswith(f"{indent}#"):
                last = line + 1
            elif lines[line].strip():
                break
        return "\n".join([*lines[: first - 1], lines[first - 1].rstrip(), indent + statement, *lines[last:]])

    def removed(self) -> str:
        module = Source(self.with_body("pass"))
        return without(module, set(module.find_all(self.path)))

    def specification(self) -> str:
        """Its decorators, signature and docstring."""
        module = Source(self.with_body("pass"))
        node = module.find_all(self.path)[-1]
        text = textwrap.dedent(module.text_of(node))  # With the docstring's lines, unless one is further left.
        return (module.text_of(node, "") if text[0].isspace() else text).rpartition("\n")[0]


def _literals(value: ast.expr) -> Iterator[ast.expr]:
    """The literals other than None that an expression may give."""
    if isinstance(value, ast.IfExp | ast.BoolOp):
        for part in value.values if isinstance(value, ast.BoolOp) else (value.body, value.orelse):
            yield from _literals(part)
    else:
        with suppress(ValueError, TypeError):
            if ast.literal_eval(value) is not None:
                yield value


def functions_in(files: Files, roots: Sequence[str], survey: Survey) -> Iterator[Function]:
    """The functions and methods of each package or top-level module that the tests reach into."""
    tests = {test.partition("::")[0] for test in survey.tests if test not in survey.left_out}
    modules = {file: name for file, name in Layout(files, roots).modules.items() if not is_test(file)}
    modules = {file: name for file, name in modules.items() if file not in tests}
    tested = {modules[file].partition(".")[0] for file, _ in survey.reached_by if file in modules}
    seen = set()
    for file in sorted(file for file in modules if modules[file].partition(".")[0] in tested):
        module = read(files, file)
        for path, node in _definitions(module.tree.body, ()):
            name = ".".join([modules[file], *path])
            # Ids name folders, and some file systems ignore case.
            if module.find(path) is node and name.lower() not in seen:
                seen.add(name.lower())
                lines = range(module.start(node)[0] + 1, node.lineno + 1)
                reaching = [test for line in lines for test in survey.reached_by.get((file, line), ())]
                yield Function(name, file, path, module, node, reaching)


def _definitions(body: Sequence[ast.stmt], owner: Path) -> Iterator[tuple[Path, Definition]]:
    for node in statements(body):
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, (*owner, node.name))
        elif isinstance(node, names.FUNCTIONS):
            yield (*owner, node.name), node
