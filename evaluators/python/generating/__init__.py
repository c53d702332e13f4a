"""A repository with a pytest suite -> drafts of tasks.

`project` and `requirements` work out how the tests are run, and `survey` runs them to learn which can be relied on
and what each reaches. `functions` and `faults` make start states, and `drafting` picks a task's tests and words.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

from engine.api import Environment, Files, Runtime, Task
from evaluators.python.generating import project, survey
from evaluators.python.generating.drafting import TYPES, Drafter
from evaluators.python.generating.functions import Function, functions_in
from evaluators.python.generating.requirements import requirements_of
from evaluators.python.toolchain import toolchain_for


class PythonGenerator:
    survey_steps = survey.STEPS

    def __init__(
        self,
        files: Files,
        *,
        seed: int,
        source_roots: Sequence[str],
        tests: Sequence[str],
        requirements: Sequence[str],
        detect_requirements: bool,
        environment: Environment | None = None,
        cross_module: bool = False,
        max_lines: int | None = None,
    ) -> None:
        environment = environment or Environment()
        project.check_paths(files, [*source_roots, *tests])
        self.seed, self.tests, self.cross_module, self.advice = seed, tuple(tests), cross_module, ""
        self.max_lines = max_lines
        self.source_roots = tuple(source_roots) or project.source_roots(files)
        self.files_left_out = project.copies(files, self.source_roots, own_pytest=environment.is_built)
        kept = {path: data for path, data in files.items() if path not in self.files_left_out}
        self.files = kept if environment.install else kept | project.metadata(files, self.source_roots)
        self.requirements = requirements_of(files, requirements) if detect_requirements else tuple(requirements)
        self.toolchain = toolchain_for(self.files, self.source_roots, self.requirements)
        self.candidates: dict[str, list[str]] = {type: [] for type in TYPES}
        self.tests_left_out: dict[str, str] = {}
        self.functions_left_out: dict[str, str] = {}
        self._functions: dict[str, Function] = {}

    async def survey(self, rig: Runtime, on_step: Callable[[str], None]) -> None:
        found = await survey.survey(self.files, self.source_roots, self.tests, rig, on_step)
        self.tests_left_out, self.advice = found.left_out, found.advice
        self._drafter = Drafter(self.files, self.source_roots, self.requirements, found)
        for function in functions_in(self.files, self.source_roots, found):
            if why := self._drafter.objection(function):
                self.functions_left_out[function.name] = why
            elif self.cross_module and not self._drafter.needs_another_module(function):
                self.functions_left_out[function.name] = "it needs nothing of another module"
            elif self.max_lines and function.length > self.max_lines:
                self.functions_left_out[function.name] = f"it is over {self.max_lines} lines long: {function.length}"
            else:
                self._functions[function.name] = function
        for type, names in self.candidates.items():
            names += [name for name, function in self._functions.items() if self._drafter.suits(type, function)]
            names.sort(key=lambda name: self._chance(type, name).random())

    async def draft(self, type: str, function: str, rig: Runtime) -> Task | str:
        return await self._drafter.draft(type, self._functions[function], self._chance(type, function), rig)

    def _chance(self, type: str, function: str) -> random.Random:
        """A stream for each draft, so that none depends on which others are made, or when."""
        return random.Random(f"{self.seed} {type} {function}")
