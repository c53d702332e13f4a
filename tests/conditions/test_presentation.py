"""No arm is handicapped by how its evidence is shown, and the audit can tell what was shown."""

import asyncio
import dataclasses
import json
import re

import pytest

from conditions.baseline import Baseline
from conditions.knowledge_graph import KnowledgeGraph
from conditions.multi_agent import MultiAgent
from conditions.plain_source import Bm25, Refine, Source
from conditions.steps.describing import describe
from conditions.steps.directing import names_unknown_function
from conditions.steps.navigating import read_choice, says_absent
from conditions.steps.prompting import render
from engine.api import Candidate, Evidence, Feedback, Reply, Tests, estimate_tokens
from engine.execution.bench import Bench, Terms, Tools
from engine.store.transcripts import Transcript
from engine.tasks.loading import load_tasks
from evaluators.c.adapter import CAdapter
from evaluators.python.adapter import PythonAdapter
from tests.support.commands import ROOT
from tests.support.graphs import encoded

STOREFRONT = {task.id: task for task in load_tasks(ROOT / "fixtures/storefront")}
GRAPH_ARMS = [KnowledgeGraph(), KnowledgeGraph(style="sentences")]
WITH_EVIDENCE = [*GRAPH_ARMS, MultiAgent(), Source(), Bm25(), Refine()]


def name_of(arm):
    return f"{type(arm).__name__}{getattr(arm, 'style', '')}"


class Project:
    """A task on the first of these files, and what an arm makes of it with a scripted model."""

    def __init__(self, task):
        self.task, self.adapter = task, CAdapter() if task.language == "c" else PythonAdapter()
        self.brief = self.adapter.brief(task)
        self.graph = self.adapter.graph(self.brief)

    @classmethod
    def of(cls, files, symbol, prompt="Mend it.", solved=None, type="repair"):
        file = next(iter(files))
        task = dataclasses.replace(
            STOREFRONT["repair-duplicate-email"], language="c" if file.endswith(".c") else "python", type=type,
            prompt=prompt, file=file, symbols=(symbol,), editable=(file,), source_roots=(), start=encoded(files),
            reference=encoded({file: solved or files[file]}), visible=Tests(), hidden=Tests(), regression=Tests(),
        )  # fmt: skip
        return cls(task)

    def run(self, arm, **answers):
        async def ask(request):
            script = {"decompose": "1. What is there?\n2. What else?", "navigate": "DONE"} | answers
            return Reply(script.get(request.step.replace("-", "_"), script.get(request.step.split("-")[0], "?"))), False

        async def graph():
            return self.graph

        async def test(candidate):
            return Feedback(0, 1, "FAILED")

        tools = Tools(ask, graph, lambda text, base: self.adapter.apply(self.brief, text, base), test, None)
        transcript = Transcript()
        bench = Bench(tools, Terms(self.task.id, 0, 0, 32768, 512, 40), transcript)
        self.evidence = asyncio.run(arm.solve(self.brief, bench)).evidence
        return {call.step: call.messages[0].content for call in transcript.calls}

    def node(self, id, **options):
        return json.loads(describe(self.graph[id], self.graph, self.brief, "json", bodies=False, **options))

    def audit(self, prompt):
        return self.adapter.audit(self.task, self.graph, Evidence(), prompt)


def scope_in(prompt):
    return prompt.partition("# In scope in that file\n\n")[2].partition("\n\n# ")[0]


@pytest.fixture(scope="module")
def shop():
    order = """
        import os.path, numpy as np
        from typing import TYPE_CHECKING
        from .mail import send as post, Style
        if TYPE_CHECKING:
            from .mail import Letter

        LIMIT = 3

        def close(order):
            import json
            return post(order)
        """
    mail = '''
        from dataclasses import dataclass
        from enum import Enum, auto

        class Style(Enum):
            PLAIN = auto()  # no markup
            # Needs a logo.
            FANCY = auto()

        @dataclass(frozen=True)
        class Letter:
            to: str  # never empty
            pages: int = 1
            """Both sides count."""

        class Office(metaclass=type):
            def __init__(self, town, *, late=False):
                self.stamps = 0  # in cents

            @property
            def open(self): ...

        RETRIES = 2  # after the first try

        async def send(to, style=Style.PLAIN):
            """Post a letter.

            Raises OSError on a holiday.
            """

        def now(): ...
        '''
    tests = "from shop import mail\n\ndef test_send():\n    mail.send(1)\n"
    files = {"shop/order.py": order, "shop/__init__.py": "", "shop/mail.py": mail, "tests/test_mail.py": tests}
    return Project.of(files, "close", "Send a fancy letter.", order.replace("post(order)", "post(order, Style.FANCY)"))


@pytest.fixture(scope="module")
def pump():
    header = """
        #include <stddef.h>
        #define MAX_FLOW 9 /* litres a minute */
        typedef enum { OFF, /* and drained */
                       ON } state;
        typedef struct {
            unsigned level : 3; // from the sensor
            state now;
        } tank;
        /* Open the valve.

           Returns 0 if it is stuck. */
        int valve_open(tank *t, int flow);
        /* Add a line to the log. */
        void note(const char *text);
        """
    source = """
        #include "pump.h"
        #include <string.h>
        static int half(int n) { return n / 2; }
        int fill(tank *t)
        {
            note("fill");
            return valve_open(t, half(MAX_FLOW)) + ON;
        }
        """
    driver = '#include "../pump.h"\nstatic int count;\nvoid note(const char *text) { count++; }\n'
    files = {"pump.c": source, "pump.h": header, "tests/driver.c": driver}
    return Project.of(files, "fill", "Count what goes to the log.", source.replace("+ ON", "- ON"))


def test_every_arm_with_evidence_is_told_the_same_names_in_scope_at_every_step(shop):
    (scope,) = {scope_in(prompt) for arm in WITH_EVIDENCE for prompt in shop.run(arm).values()}
    assert scope.split("\n")[:-1] == [
        "shop/order.py is the module `shop.order`. It has these imports:",
        "import os.path, numpy as np",
        "from typing import TYPE_CHECKING",
        "from .mail import send as post, Style",
        "from .mail import Letter  # only under TYPE_CHECKING",
        "It defines: LIMIT, close",
    ]


def test_c_scope_has_the_includes_and_what_the_headers_declare(pump):
    (scope,) = {scope_in(pump.run(arm)["write"]) for arm in WITH_EVIDENCE}
    assert scope.split("\n") == [
        'pump.c has, in this order: #include "pump.h", #include <string.h>, half, fill',
        "pump.h has, in this order: #include <stddef.h>, MAX_FLOW, state, tank, valve_open, note",
    ]


def test_arm_that_is_shown_no_scope_is_not_told_to_rely_on_it(shop):
    for arm in (Baseline(), Source(context_tokens=0), KnowledgeGraph(context_tokens=0)):
        prompts = shop.run(arm)
        assert not re.search("scope|lacks|nodes above|results.* above", " ".join(prompts.values()))
        assert "An import that the file has already does no harm" in prompts["write"]


def test_baseline_is_told_what_the_module_is_called(shop, pump):
    assert "The file is the module `shop.order`. " in shop.run(Baseline())["write"]
    flat = Project(STOREFRONT["comp-payment-summary"]).run(Baseline())["write"]
    assert "The file is the module `payments`, which is in no package. " in flat
    assert "module" not in pump.run(Baseline())["write"]


def test_import_that_the_file_has_already_does_no_harm(shop, pump):
    for project, line in ((shop, "from .mail import send as post, Style"), (pump, "#include <string.h>")):
        code = project.brief.target_source.replace("return", "return -")
        with_it, without = (
            project.adapter.apply(project.brief, f"```\n{lead}{code}\n```", Candidate()) for lead in (f"{line}\n", "")
        )
        assert with_it.files == without.files != {}


def test_long_scope_takes_a_third_of_the_budget_and_keeps_what_the_task_names():
    source = "import re\n" + "".join(f"def step_{n}(): ...\n" for n in range(400)) + "def refund(): ...\ndef f(): ...\n"
    project = Project.of({"m.py": source}, "f", "Give a refund.")
    for arm in WITH_EVIDENCE:
        scope = scope_in(project.run(dataclasses.replace(arm, context_tokens=600))["write"])
        assert estimate_tokens(scope) <= 200 and estimate_tokens(scope + project.evidence.context) <= 600
        assert "import re" in scope and "refund" in scope and re.search(r"\[3\d\d more are not listed\]", scope)


def test_python_node_carries_what_a_programmer_reads(shop):
    assert shop.node("shop.mail.Letter") == {
        "id": "shop.mail.Letter",
        "type": "class",
        "decorators": ["@dataclass(frozen=True)"],
        "fields": ["to: str (# never empty)", "pages: int = 1 (# Both sides count.)"],
    }
    values = shop.node("shop.mail.Style")["has_enum_value"]
    assert values == ["PLAIN=auto() (# no markup)", "FANCY=auto() (# Needs a logo.)"]
    office = shop.node("shop.mail.Office")
    assert [office[key] for key in ("bases", "constructor", "fields", "methods")] == [
        ["metaclass=type"], ["__init__(self, town, *, late=False)"], ["stamps=0 (# in cents)"], ["open (a property)"],
    ]  # fmt: skip
    assert shop.node("shop.mail.Office.open")["decorators"] == ["@property"]
    assert shop.node("shop.mail.RETRIES")["doc"] == "after the first try"
    send = shop.node("shop.mail.send", in_full=True)
    assert send["async"] and send["doc"] == "Post a letter. Raises OSError on a holiday."


def test_class_shows_the_constructor_that_it_inherits():
    source = """
        from dataclasses import dataclass
        class Top:
            def __init__(self): ...
        class Base(Top):
            def __init__(self, token, value):
                self.token, self.pair = token, value
                self.value = value
                self.span: slice = slice(value)
        class Null(Base): ...
        @dataclass
        class Made(Base):
            size: int
        def f(): ...
        """
    project = Project.of({"m.py": source}, "f")
    assert project.node("m.Null")["constructor"] == ["__init__(self, token, value)"]
    assert project.node("m.Base")["fields"] == ["token", "pair", "value", "span: slice = slice(value)"]
    assert "constructor" not in project.node("m.Made")


def test_c_node_carries_what_a_programmer_reads(pump):
    assert pump.node("pump_h.tank")["definition"] == (
        "typedef struct { unsigned level : 3; /* from the sensor */ state now; } tank;"
    )
    state = pump.node("pump_h.state")
    assert (state["id"], state["has_enum_value"]) == ("state", ["OFF=0 (# and drained)", "ON=1"])
    assert pump.node("pump_h.MAX_FLOW")["doc"] == "litres a minute"
    assert pump.node("pump_h.valve_open", in_full=True)["doc"] == "Open the valve. Returns 0 if it is stuck."
    assert pump.node("pump.half")["static"] and sorted(pump.node("pump.fill")["calls"]) == [
        "half",
        "note",
        "valve_open",
    ]


def test_c_function_that_only_the_tests_define_is_shown_as_its_header_has_it(pump):
    prompt = pump.run(KnowledgeGraph(bodies=True), decompose="1. What does note count?\n2. And the driver?")["write"]
    assert '{"id":"note","type":"function","in":"pump.h","signature":"(const char *text) -> void"' in prompt
    assert "driver" not in prompt and "count" not in pump.evidence.context


@pytest.mark.parametrize("name", ["shop", "pump"])
def test_both_styles_state_the_same_facts(name, request):
    project = request.getfixturevalue(name)
    for node in (node for node in project.graph.nodes if node.type != "step"):
        sentences = describe(node, project.graph, project.brief, "sentences", bodies=False)
        for key, value in project.node(node.id).items():
            facts = [key] if value is True else [value] if isinstance(value, str) else value
            assert all(fact.replace("enum_value", "enum value") in sentences for fact in facts)


@pytest.mark.parametrize("arm", GRAPH_ARMS, ids=name_of)
def test_members_are_shown_once_within_their_owner(arm, shop):
    shop.run(arm, decompose="1. What has markup?\n2. How many sides count as pages?")
    assert {"shop.mail.Style", "shop.mail.Letter"} <= set(shop.evidence.shown)
    assert not [id for id in shop.evidence.visited if re.match(r"shop\.mail\.(Style|Letter)\.", id)]
    assert [shop.evidence.context.count(text) for text in ("FANCY=", "no markup", "pages: int")] == [1, 1, 1]


def test_member_of_an_enum_too_large_to_list_is_found_as_a_node_of_its_own():
    codes = "".join(f"    CODE_{n} = {n}\n" for n in range(2000))
    files = {"m.py": "def f(): ...\n", "codes.py": f"import enum\nclass Code(enum.Enum):\n{codes}    TEAPOT = -1\n"}
    project = Project.of(files, "f")
    project.run(KnowledgeGraph(), decompose="1. Is there a teapot?\n2. What else?")
    assert {"codes.Code", "codes.Code.TEAPOT"} <= set(project.evidence.shown)
    assert re.fullmatch(r"and 1\d\d\d more", project.node("codes.Code")["has_enum_value"][-1])


def test_list_that_is_cut_says_so():
    source = (
        "".join(f"def g{n}(): ...\n" for n in range(12)) + f"def f():\n    {'; '.join(f'g{n}()' for n in range(12))}\n"
    )
    assert Project.of({"m.py": source}, "f").node("m.f")["calls"][8:] == ["and 4 more"]


@pytest.mark.parametrize("task", STOREFRONT)
def test_test_code_takes_no_room_from_code(task):
    project, tests_shown = Project(STOREFRONT[task]), 0
    for budget in (700, 1500, 3000, 9000):
        project.run(
            KnowledgeGraph(context_tokens=budget), decompose="1. Which tests use ada?\n2. How is a user deleted?"
        )
        shown, dropped = (
            {project.graph[id] for id in ids} for ids in (project.evidence.shown, project.evidence.dropped)
        )
        tests = {node for node in shown | dropped if node.file.startswith("tests/")}
        assert {node.type for node in tests} == {"test"}
        assert not (tests & shown and dropped - tests)
        tests_shown += len(tests & shown)
    assert tests_shown


@pytest.mark.parametrize(
    "source",
    [
        "from post.office import stamp as mark\ndef f(): ...\n",
        "from post import stamp\ndef f(): ...\n",
        "from post import office\ndef f():\n    office.stamp(1)\n",
    ],
)
def test_walk_starts_with_the_definitions_that_the_file_imports(source):
    office = "def stamp(cents): ...\ndef sort(): ...\n"
    files = {"m.py": source, "post/__init__.py": "from .office import stamp\n", "post/office.py": office}
    project = Project.of(files, "f")
    project.run(KnowledgeGraph(max_steps=0))
    assert set(project.evidence.shown) == {"m", "m.f", "post.office.stamp"}


def test_types_in_the_signature_that_a_task_gives_come_before_what_merely_matches_its_words():
    namesakes = "".join(f"def parse_slice_{n}(text):\n    'Parse a slice of text.'\n" for n in range(30))
    files = {"m.py": f"from kinds import Span\n{namesakes}", "kinds.py": "class Span:\n    start: int\n"}
    prompt = "Like parse_slice_1, parse_slice_2 and parse_slice_3, add:\n"
    prompt += "```python\ndef parse_slice(text) -> list[Span]:\n    'Parse a slice of text.'\n```"
    project = Project.of(files, "parse_slice", prompt, type="generation")
    project.run(KnowledgeGraph(context_tokens=600, max_steps=0))
    assert project.evidence.shown[0] == "kinds.Span"


def test_inherited_method_is_shown_and_no_namesake_counts_for_it():
    source = "import kinds\nclass Own(kinds.Near):\n    def f(self):\n        return self.inner()\n"
    kinds = "class Base:\n    def inner(self, base=1): ...\nclass Near(Base): ...\n"
    others = "import m\nclass Other(m.Own):\n    def inner(self): ...\n"
    project = Project.of({"m.py": source, "kinds.py": kinds, "others.py": others}, "Own.f")
    prompt = project.run(KnowledgeGraph(max_steps=0))["write"]
    assert set(project.evidence.shown) == {"m", "m.Own", "m.Own.f", "kinds.Near", "kinds.Base", "kinds.Base.inner"}
    assert [project.audit(text)["definition_recall"] for text in (prompt, others)] == [1, 0]


def test_navigation_can_answer_that_the_graph_does_not_have_it(shop):
    questions = "1. What is the tariff?\n2. How is a letter sent?"
    prompts = shop.run(KnowledgeGraph(), decompose=questions, navigate_1="MORE: postage", navigate_2="**ABSENT**")
    assert "does not have the answer, reply with the one word ABSENT" in prompts["navigate-1"]
    assert "also tried these keywords: postage" in prompts["navigate-2"] and "nothing to show" in prompts["navigate-2"]
    assert "How is a letter sent?" in prompts["navigate-3"] and "navigate-4" not in prompts
    assert (shop.evidence.lists["not_in_graph"], shop.evidence.malformed) == (("What is the tariff?",), 0)
    assert "tariff? (You found that the graph does not have this.)\n- How is a letter sent?\n" in prompts["trace"]


@pytest.mark.parametrize(
    ("reply", "keywords", "is_absent"),
    [
        ("Done.", "", False),
        ("absent", "", True),
        ("The answer is ABSENT.", "", True),
        ("The signature is absent. MORE: send", "send", False),
        ("NOT DONE. MORE: send", "send", False),
        ("<think>ABSENT?</think>DONE", "", False),
        ("Perhaps.", None, False),
    ],
)
def test_choice_is_read(reply, keywords, is_absent):
    assert (read_choice(reply), says_absent(reply)) == (keywords, is_absent)


def test_notes_that_are_cut_say_so(shop):
    assert "word  [cut here]" in shop.run(KnowledgeGraph(), trace="word " * 999)["write"]


def test_directive_may_name_the_standard_library_and_what_the_file_imports(shop):
    rules = {"When late, call math.ceil(x).": False, "When sure, call post(x).": False, "When so, mail.fly(x).": True}
    rules |= {"When cut, use self.span.indices(n).": False, "When new, use auto().": False, "When so, uto().": True}
    assert {rule: names_unknown_function(rule, shop.graph, shop.brief) for rule in rules} == rules


@pytest.mark.parametrize("arm", [Source(), Bm25(), KnowledgeGraph(bodies=True)], ids=name_of)
def test_target_is_not_paid_for_twice(arm, shop, pump):
    assert shop.run(arm)["write"].count("return post(order)") == pump.run(arm)["write"].count('note("fill")') == 1


@pytest.mark.parametrize("arm", [Source(), Bm25()], ids=name_of)
def test_imports_are_paid_for_once_and_never_lost(arm):
    names = "".join(f"    weight_{n},\n" for n in range(20))
    project = Project.of({"m.py": f"'Weights.'\nfrom a import (\n{names})\nW = 1\ndef f(): ...\n"}, "f", "A weight W.")
    for budget in (3000, 240):
        prompt = project.run(dataclasses.replace(arm, context_tokens=budget))["write"]
        assert (prompt.count("weight_19"), "weight_19" in scope_in(prompt)) == (1, budget == 3000)
    sharing = Project.of({"m.py": "import re; WEIGHT = 1\ndef f(): ...\n"}, "f", "A weight.")
    assert "WEIGHT = 1" in sharing.run(arm)["write"]


def test_source_marks_what_is_left_out_and_whose_method_it_shows():
    padding = "".join(f"    field_{n} = {n}\n" for n in range(39))
    source = f"N = 1\n\ndef f(): ...\n\nclass Cart:\n{padding}    def weigh(self): ...\n\nclass Till:\n{padding}"
    project = Project.of({"m.py": source}, "f", "Weigh it.")
    project.run(Source(context_tokens=150))
    assert project.evidence.context == "--- m.py\nN = 1\n\n[... in Cart]\n    def weigh(self): ...\n\n[...]"


def test_source_is_shown_in_the_encoding_that_it_declares():
    project = Project.of(
        {"m.py": "# coding: latin-1\nTOWN = 'Zürich'  # früher\ndef f(): ...\n".encode("latin-1")}, "f"
    )
    assert all(re.search("'Zürich'.*früher", project.run(arm)["write"]) for arm in (Source(), KnowledgeGraph()))


def test_statement_says_whether_it_shows_the_whole_file_and_fences_it_safely(shop):
    source = 'def f():\n    """Use:\n\n```\nf()\n```\n"""\n'
    assert f"the whole file:\n\n````python\n{source}````" in Project.of({"m.py": source}, "f").run(Baseline())["write"]
    assert "of close, without the rest of the file" in shop.run(Baseline())["write"]


def test_templates_render_with_the_values_that_a_users_condition_gives(shop):
    values = {"brief": shop.brief, "context": "x", "path": "", "question": "Why?", "questions": ["Why?"]}
    assert all(render(name, **values).startswith("# Task") for name in ("write", "decompose", "navigate", "trace"))


@pytest.mark.parametrize("name", ["shop", "pump"])
def test_definition_recall_reads_the_prompts_of_every_arm(name, request):
    project = request.getfixturevalue(name)
    questions = "1. How do I send?\n2. Which style is fancy?"
    recalls = [
        project.audit(project.run(arm, decompose=questions)["write"]) for arm in (Baseline(), Source(), *GRAPH_ARMS)
    ]
    assert [recall["definition_recall"] for recall in recalls] == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("prompt", "shown"),
    [
        ("from .mail import send as post, Style\nsend(to, style=Style.PLAIN)\nStyle.FANCY", 0),
        ('{"id":"shop.order.close","type":"function","calls":["shop.mail.send"],"depends_on":["Style.FANCY"]}', 0),
        ("def send(message):\nclass Style(Base):", 0),
        ('{"id":"other.send","type":"function","signature":"()"}', 0),
        ("async def send(to, style=Style.PLAIN):", 1),
        ("shop/mail.py: def send(to, style=Style.PLAIN)", 1),
        ("class Style(Enum):\n    PLAIN = auto()  # no markup", 1),
        ("class Style(Enum):\n[...]\n    FANCY = auto()", 2),
        ("`shop.mail.Style` is a class. It has the values PLAIN=auto(), and 1 more.", 1),
        ("`shop.mail.Style` is a class. It has the values PLAIN=auto(), FANCY=auto().", 2),
    ],
)
def test_definition_recall_counts_no_mere_mention(shop, prompt, shown):
    assert shop.audit(prompt)["definition_recall"] == shown / 3


def test_c_definition_recall_counts_a_prototype_and_no_call(pump):
    named = pump.audit(pump.brief.target_source)
    assert (named["evidence_recall"], named["definition_recall"]) == (1, 0)
    assert pump.audit("int valve_open(tank *t, int flow);\nvoid note(const char *text);")["definition_recall"] == 2 / 6


def test_c_definition_recall_reads_the_nodes_of_a_stored_prompt_that_names_them_by_id(pump):
    assert pump.audit('{"id":"pump.half","type":"function","signature":"(int n) -> int"}')["definition_recall"] == 1 / 6


def test_definition_recall_misses_a_signature_that_evidence_recall_does_not():
    project = Project(STOREFRONT["gen-notify-user-deleted"])
    whole = "\n".join(data.decode() for data in project.brief.files.values())
    lacking = project.audit(re.sub(r"def send_email.*", "", whole))
    assert project.audit(whole) == {"evidence_recall": 1, "definition_recall": 1}
    assert (lacking["evidence_recall"], lacking["definition_recall"]) == (1, 15 / 16)


def test_library_namesake_is_no_definition_that_is_needed():
    files = {"m.py": "import time\ndef f(): ...\n", "clock.py": "def sleep(): ...\n"}
    assert "definition_recall" not in Project.of(files, "f", solved="import time\ndef f():\n    time.sleep(1)\n").audit(
        ""
    )
