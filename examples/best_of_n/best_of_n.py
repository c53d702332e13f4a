"""Sample several answers, and hand in the one that passes most visible tests."""

from dataclasses import dataclass

from engine.api import Attempt, Brief, Needs, Workbench


@dataclass(frozen=True)
class BestOfN:
    samples: int = 3
    needs = Needs(visible_tests=True)

    async def solve(self, brief: Brief, bench: Workbench) -> Attempt:
        prompt = f"{brief.prompt}\n\n{brief.files[brief.file].decode()}\n\nWrite {', '.join(brief.symbols)}."
        best, most = Attempt(), -1
        for _ in range(self.samples):  # Asking a step again draws a new seed.
            candidate = bench.apply(await bench.ask("write", prompt))
            if (passed := (await bench.test(candidate)).passed) > most:
                best, most = Attempt(candidate), passed
                bench.keep(best)
        return best
