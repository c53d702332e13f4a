"""What each arm sends and keeps, on the shipped tasks, with a scripted model."""

import asyncio
import dataclasses
import json
import re
from contextlib import closing
from functools import cache

import pytest

from conditions.baseline import Baseline
from conditions.knowledge_graph import KnowledgeGraph
from conditions.multi_agent import MultiAgent
from conditions.plain_source import Bm25, Refine, Source
from conditions.steps.describing import describe
from conditions.steps.directing import contracts
from conditions.steps.navigating import Walk
from conditions.steps.prompting import Context
from engine.api import Feedback, Reply, WindowExceeded, estimate_tokens
from engine.execution.bench import Bench, Terms, Tools
from engine.sandboxes.bubblewrap import Bubblewrap
from engine.store.transcripts import Transcript
from engine.tasks.loading import load_tasks
from evaluators.python.test_runs import run_tests
from evaluators.python.workspace import Workspace
from extractors.python import extract
from tests.support.commands import ROOT
from tests.support.scoring import ADAPTER, Scorer

TASKS = {task.id: task for task in load_tasks(ROOT / "fixtures/storefront")}
TASK = "gen-cancel-subscription"
ARMS = [Baseline(), Source(), Bm25(), KnowledgeGraph(), KnowledgeGraph(style="sentences"), Refine(), MultiAgent()]
WITH_CONTEXT = [*ARMS[1:], KnowledgeGraph(bodies=True)]


@cache
def brief_and_graph(task):
    brief = ADAPTER.brief(TASKS[task])
    return brief, ADAPTER.graph(brief)


def code(passes):
    """A version that the stand-in tests say passes so many of three."""
    return f"```python\ndef cancel_subscription(x):\n    return 'passes {passes}'\n```"


def run(arm, task=TASK, window=8192, refuses_over=10**9, output="FAILED test_visible", **answers):
    """The attempt, and the prompt of each step."""
    brief, graph = brief_and_graph(task)
    script = {
        "decompose": "1. How is a subscription stored?\n2. How is a user notified?",
        "navigate": "DONE",
        "trace": "The subscription, then the queue.",
        "direct": "When the id is unknown, raise ValueError.",
    }

    async def ask(request):
        if len(request.messages[0].content) > refuses_over:
            raise WindowExceeded("too long")
        by_kind = (script | answers).get(request.step.partition("-")[0], code(1))
        return Reply(answers.get(request.step.replace("-", "_"), by_kind)), False

    async def get_graph():
        return graph

    async def test(candidate):
        passes = re.search(r"passes (\d)", candidate.code) if candidate.files else None
        return Feedback(int(passes[1]) if passes else 0, 3, output)

    tools = Tools(ask, get_graph, lambda text, base: ADAPTER.apply(brief, text, base), test, None)
    transcript = Transcript()
    bench = Bench(tools, Terms(task, 0, 0, window, 512, 40), transcript)
    attempt = asyncio.run(arm.solve(brief, bench))
    assert len([call for call in transcript.calls if call.reply]) <= arm.needs.max_calls
    return attempt, {call.step: call.messages[0].content for call in transcript.calls if call.reply}


@pytest.mark.parametrize("task", TASKS)
def test_every_prompt_has_the_same_statement_and_no_hidden_test(task):
    statement = run(Baseline(), task)[1]["write"].partition("# What to do")[0].rstrip()
    assert TASKS[task].prompt in statement and brief_and_graph(task)[0].target_source in statement
    hidden = [
        name for data in TASKS[task].hidden.files.values() for name in re.findall(r"def (test_\w+)", data.decode())
    ]
    assert len(hidden) >= 5
    for arm in ARMS:
        for prompt in run(arm, task)[1].values():
            assert prompt.startswith(statement)
            assert not [name for name in hidden if re.search(rf"\b{name}\b", prompt)]


@pytest.mark.parametrize(
    "form", ["[THINK]{}[/THINK]{}</s>", "<|channel|>analysis<|message|>{}<|channel|>final<|message|>{}"]
)
def test_reasoning_is_taken_for_no_steps_answer(form):
    answers = {
        "decompose": "1. How is a user notified?",
        "navigate": "DONE",
        "trace": "The queue.",
        "direct": "When a, do b.",
    }
    musing = "1. Could a walrus do it?\nMORE: walrus\nWhen in doubt, ask a walrus.\n"

    assert run(MultiAgent(), **{step: form.format(musing, text) for step, text in answers.items()}) == run(
        MultiAgent(), **answers
    )


def test_templates_know_nothing_of_the_fixture():
    templates = " ".join(path.read_text() for path in (ROOT / "conditions/prompts").iterdir()).lower()
    assert not re.findall("payment|subscription|notification|email|storefront|user_", templates)


def test_stub_is_called_a_placeholder_and_is_no_fact_of_the_graph():
    stub, faulty = (run(KnowledgeGraph(), task) for task in ("comp-payment-summary", "repair-duplicate-email"))
    assert "is a placeholder" in stub[1]["decompose"] and "placeholder" not in faulty[1]["write"]
    assert "payments.payment_summary" in stub[0].evidence.shown and "NotImplemented" not in stub[0].evidence.context


def test_node_lists_no_stand_in_of_the_tests_among_what_it_calls():
    product = b"class Disk:\n    def read(self): ...\n\ndef load(store):\n    store.read()\n\nload(Disk())\n"
    tests = b"from app import load\n\nclass Fake:\n    def read(self): ...\n\ndef test_it():\n    load(Fake())\n"
    graph = extract({"app.py": product, "tests/test_app.py": tests})
    assert len(list(graph.outgoing("app.load", "calls"))) == 2
    shown = describe(graph["app.load"], graph, brief_and_graph(TASK)[0], "json", bodies=False)
    assert json.loads(shown)["calls"] == ["Disk.read"]


def test_failures_that_are_alike_leave_room_for_one_that_is_not():
    files = {
        "app.py": b"def find(n):\n    return {}['key'] if n < 40 else len(n)\n",
        "test_app.py": b"import app, pytest\n@pytest.mark.parametrize('n', range(41))\ndef test(n): app.find(n)\n",
    }
    with closing(Scorer(Bubblewrap())) as scorer:
        results = scorer.loop.run(run_tests(Workspace(files, ("test_app.py",), (".",)), scorer.rig))
    prompt = run(Refine(), output=results.failures([f"test_app.py::test[{n}]" for n in range(41)]))[1]["refine-1"]
    assert [prompt.count(text) for text in ("FAILED test_", "E   KeyError", "E   TypeError", "^")] == [2, 1, 1, 0]
    assert "[39 more failed in the same way]" in prompt


def test_no_contract_is_claimed_that_the_repository_does_not_show():
    lookups = b"".join(
        b"def get_%d(d, k):\n    if k not in d:\n        return None\n    return d[k]\n" % n for n in (1, 2)
    )
    assert contracts(Context(), extract({"app.py": b"def get(d, k):\n    return d[k]\n"})) == ""
    told = contracts(Context(), extract({"app.py": lookups}))
    assert "returns None" in told and "raises" not in told


def test_b0_makes_one_call():
    assert list(run(Baseline())[1]) == ["write"]


def test_kg_decomposes_searches_traces_and_writes():
    attempt, prompts = run(KnowledgeGraph())
    assert list(prompts) == ["decompose", "navigate-1", "navigate-2", "trace", "write"]
    assert "The subscription, then the queue." in prompts["write"]
    assert [json.loads(line)["id"] for line in attempt.evidence.context.split("\n")] == list(attempt.evidence.shown)
    assert {*attempt.evidence.shown, *attempt.evidence.dropped} == set(attempt.evidence.visited)


def test_model_that_always_wants_more_gets_eight_searches(monkeypatch):
    searched, retrieve = [], Walk._retrieve
    monkeypatch.setattr(Walk, "_retrieve", lambda walk, words: searched.append(words) or retrieve(walk, words))
    attempt, _ = run(KnowledgeGraph(), navigate="MORE: password reset email")
    assert searched == [attempt.evidence.questions[0], *["password reset email"] * 6, attempt.evidence.questions[1]]
    assert set(attempt.evidence.visited) > set(run(KnowledgeGraph())[0].evidence.visited)


def test_unreadable_navigation_is_counted_and_the_draft_still_written():
    attempt, _ = run(KnowledgeGraph(), decompose="Certainly.", navigate="def f(): pass")
    assert (attempt.evidence.malformed, len(attempt.evidence.questions)) == (3, 2)
    assert attempt.candidate.files


def test_kg_nl_visits_the_same_nodes_and_writes_sentences():
    terse, worded = (run(KnowledgeGraph(style=style))[0].evidence for style in ("json", "sentences"))
    assert terse.visited == worded.visited
    assert all(re.match(r"`.+` is an? ", line) for line in worded.context.split("\n"))


def test_bodies_switch_shows_source():
    assert ["\n    return " in run(KnowledgeGraph(bodies=on))[0].evidence.context for on in (False, True)] == [
        False,
        True,
    ]


def test_source_shows_the_target_file_and_then_its_imports():
    files = re.findall(r"^--- (.*)", run(Source(context_tokens=6000))[0].evidence.context, re.M)
    assert files[0] == TASKS[TASK].file and len(files) > 1
    assert not [file for file in files if "test" in file]


@pytest.mark.parametrize("arm", WITH_CONTEXT, ids=repr)
def test_context_keeps_to_the_budget_and_records_what_it_dropped(arm):
    attempt, prompts = run(dataclasses.replace(arm, context_tokens=500))
    evidence, scope = attempt.evidence, re.search(r"(?s)in that file\n\n(.*?)\n\n# ", prompts["write"])[1]
    assert 350 < estimate_tokens(scope + evidence.context) <= 500
    assert evidence.dropped and not set(evidence.dropped) & set(evidence.shown)


@pytest.mark.parametrize("arm", WITH_CONTEXT, ids=repr)
def test_context_shrinks_to_the_window(arm):
    attempt, prompts = run(arm, window=1500)
    assert attempt.evidence.shown and max(map(estimate_tokens, prompts.values())) <= 1500 - 512
    attempt, _ = run(arm, refuses_over=3000)
    assert attempt.candidate.files and attempt.evidence.dropped


@pytest.mark.parametrize("arm", [Refine, MultiAgent])
def test_revision_that_passes_fewer_is_discarded(arm):
    answers = {"refine_1": code(2), "refine_2": "No idea.", "refine_3": code(1)}
    attempt, prompts = run(arm(), **answers)
    assert [(one.passed, one.kept) for one in attempt.evidence.rounds] == [(1, True), (2, True), (0, False), (1, False)]
    assert "passes 2" in attempt.candidate.code and "passes 2" in prompts["refine-3"]
    assert "FAILED test_visible" in prompts["refine-1"]
    assert "passes 1" in run(arm(keep_best=False), **answers)[0].candidate.code


def test_refinement_ends_when_the_visible_tests_pass():
    assert list(run(Refine(), refine_1=code(3))[1]) == ["write", "refine-1"]


@pytest.mark.parametrize("arm", [Refine, MultiAgent])
def test_syntax_repair_comes_before_the_tests(arm):
    answers = {"write": code(3).replace("):", ")"), "repair": code(3)}
    on, off = (run(arm(syntax_repair=switch), **answers) for switch in (True, False))
    assert (on[0].evidence.rounds[0].passed, on[0].evidence.syntax_repairs) == (3, 1)
    assert off[0].evidence.rounds[0].passed == 0 and "repair-0" not in off[1]


def test_convention_filter_changes_what_is_sent():
    def conventions(task, on):
        return run(MultiAgent(filter_conventions=on), task)[1]["direct"].count('"type":"convention"')

    assert any(conventions(task, True) < conventions(task, False) for task in TASKS)
    assert any(conventions(task, True) for task in TASKS)


def test_contract_context_changes_what_is_sent():
    on, off = (run(MultiAgent(contract_context=switch))[1]["direct"] for switch in (True, False))
    assert re.search(r"raises an exception, as .*payments", on) and "raises an exception" not in off


def test_directive_that_names_an_unknown_function_is_removed():
    real, invented = "When cancelling, call cancel_subscription().", "When done, call flush_all_ledgers()."
    on, off = (run(MultiAgent(drop_unknown_functions=s), direct=f"- {real}\n- {invented}") for s in (True, False))
    assert (on[0].evidence.directives_kept, on[0].evidence.directives_removed) == ((real,), (invented,))
    assert (invented in on[1]["refine-1"], invented in off[1]["refine-1"]) == (False, True)


def test_ma_kg_without_directives_differs_from_refine_in_its_context_alone():
    (graph, graph_prompts), (plain, plain_prompts) = run(MultiAgent(directives=False)), run(Refine())
    assert "direct" not in graph_prompts
    assert graph_prompts["refine-1"].replace(graph.evidence.context, "") == plain_prompts["refine-1"].replace(
        plain.evidence.context, ""
    )


def test_edit_that_does_not_fit_is_answered_with_its_cause_and_a_request_for_the_definition():
    attempt, prompts = run(Refine(), write="```diff\n-    return 7\n+    return 8\n```", repair=code(3))
    assert "has no line `return 7`" in prompts["repair-0"] and "Write the complete definition" in prompts["repair-0"]
    assert "parse" not in prompts["repair-0"].partition("# Your last attempt")[2] and attempt.candidate.files
