"""Write under one house rule, and try once more if a visible test fails."""

from dataclasses import dataclass
from pathlib import Path

from jinja2 import Template

from conditions.steps.prompting import render
from engine.api import Attempt, Brief, Evidence, Message, Round, Workbench, estimate_tokens


@dataclass(frozen=True)
class Careful:
    rule: str = "Count in whole cents."
    needs_tests = True

    async def solve(self, brief: Brief, bench: Workbench) -> Attempt:
        template = Template((Path(__file__).parent / "prompts/careful.j2").read_text())
        prompt = template.render(brief=brief, rule=self.rule, answer=render("answer", brief=brief))
        assert estimate_tokens(prompt) < bench.room()
        rounds = []
        for step in ("write", "again"):
            candidate = bench.apply(await bench.ask(step, [Message("user", prompt)]))
            result = await bench.test(candidate)
            rounds.append(Round(result.passed, result.total, True))
            attempt = Attempt(candidate, Evidence(directives_kept=(self.rule,), rounds=tuple(rounds), faithful=True))
            bench.keep(attempt)
            if result.passed == result.total:
                break
        return attempt
