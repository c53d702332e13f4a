"""`ma_kg`: the graph draft, directives from its evidence, and refinement against the visible tests."""

from __future__ import annotations

from dataclasses import dataclass, replace

from conditions.knowledge_graph import KnowledgeGraph
from conditions.steps import directing
from conditions.steps.drafting import Draft
from conditions.steps.prompting import ask
from conditions.steps.refining import Refining
from engine.api import Attempt, Brief, Needs, Workbench


@dataclass(frozen=True, kw_only=True)
class MultiAgent(Refining, KnowledgeGraph):
    directives: bool = True
    filter_conventions: bool = True
    contract_context: bool = True
    drop_unknown_functions: bool = True

    @property
    def needs(self) -> Needs:
        return self.with_refining(super().needs, other_calls=self.directives)

    async def solve(self, brief: Brief, bench: Workbench) -> Attempt:
        """Draft from the graph, turn its evidence into directives, refine against the visible tests."""
        draft = await self.draft(brief, bench)
        if self.directives:
            draft = await self.direct(brief, bench, draft)
        return await self.refine(brief, bench, draft)

    async def direct(self, brief: Brief, bench: Workbench, draft: Draft) -> Draft:
        graph, context, evidence = await bench.graph(), draft.context, draft.attempt.evidence
        if self.filter_conventions:
            context = directing.relevant_conventions(context, graph, brief)
        has_contracts = self.contract_context and brief.language == "python"  # They are about exceptions.
        contracts = directing.contracts(context, graph) if has_contracts else ""
        reply, _ = await ask(bench, "direct", "direct", context, brief=brief, contracts=contracts)
        given = directing.read_directives(reply.text)
        removed = [
            d for d in given if self.drop_unknown_functions and directing.names_unknown_function(d, graph, brief)
        ]
        kept = tuple(directive for directive in given if directive not in removed)
        lists = {**evidence.lists, "directives_kept": kept, "directives_removed": tuple(removed)}
        evidence = replace(evidence, lists=lists, malformed=evidence.malformed + (not given))
        attempt = replace(draft.attempt, evidence=evidence)
        bench.keep(attempt)
        return Draft(attempt, context)
