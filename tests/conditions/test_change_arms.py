"""Every arm on a task that names no file, from the command line to the row."""

import asyncio
import dataclasses
import json
from pathlib import Path

import pytest

from conditions.agent import AgentArm
from conditions.steps.overview import MAX_TOKENS, overview
from engine.api import AgentRun, Call, Candidate, InputError, Message, Reply, ToolResult, estimate_tokens
from engine.models.base import Model
from engine.planning.cells import cells_of
from engine.planning.sweep import Composer
from engine.store.transcripts import Transcript
from engine.tasks.loading import load_tasks
from evaluators.c.adapter import CAdapter
from evaluators.c.native import NativeAdapter
from evaluators.python.audit import locate
from tests.behaviour.cases import studies
from tests.behaviour.cases.arms import STEPS
from tests.support.commands import ROOT
from tests.support.histories import BEFORE, FIX, change_set
from tests.support.scoring import ADAPTER

TAXING = f"""shop/cart.py
```
<<<<<<< SEARCH
    return sum(map(net, items))
=======
    return taxed(sum(map(net, items)))
>>>>>>> REPLACE
```

shop/cart.py
```python
from shop.tax import taxed
```

shop/tax.py
```python
{FIX["shop/tax.py"].decode()}```

--- a/shop/legacy.py
+++ /dev/null
"""


@dataclasses.dataclass(kw_only=True)
class Reader(Model):
    """It makes the change if it was shown the line to search for."""

    name: str = "reader"

    @property
    def provider(self):
        return "script"

    async def complete(self, request):
        prompt = request.messages[0].content
        if "<<<<<<< SEARCH" not in prompt:
            return Reply("1. Where is the total of a cart?\n2. What is `shop.cart.total`?")
        return Reply(TAXING if "    return sum(map(net, items))\n" in prompt.partition("# Your")[0] else "I cannot.")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return change_set(tmp_path_factory.mktemp("change"))


@pytest.fixture(scope="module")
def task(folder):
    return load_tasks(folder)[0]


@pytest.mark.slow
def test_each_arm_with_evidence_shows_what_an_edit_must_quote(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arms = STEPS.keys() - {"outline"}
    model = studies.config("model", reader=studies.target(Reader))
    trials = studies.run("python", f"task.path={folder}", model, f"condition={','.join(arms)}", "sandbox=local")
    names = ("changed_files_seen", "changed_functions_seen", "changed_files_edited", "changed_functions_edited")
    found = {t.row["condition"]: (t.row["outcome"], *(t.row["metrics"][name] for name in names)) for t in trials}
    assert found.pop("b0") == ("no_code", 0, 0, 0, 0)
    assert len(found) >= 6
    assert {(outcome, *shares[1:]) for outcome, *shares in found.values()} == {("solved", 1, 1, 1)}


def test_outline_is_refused(folder):
    with pytest.raises(InputError, match="condition=outline needs a target, and a `change` task such as tax"):
        cells_of(Composer().sweep([f"task.path={folder}", "model=mistral", "condition=outline"]))


def test_agents_prompt_names_no_target_and_says_what_is_not_taken(task):
    class Bench:
        async def run_agent(self, prompt, equipment):
            self.prompt = prompt
            return AgentRun(Candidate(), (), {})

    asyncio.run(AgentArm().solve(ADAPTER.brief(task), bench := Bench()))
    assert "You may add, change and delete files.\nChanges to tests" in bench.prompt
    asyncio.run(AgentArm().solve(dataclasses.replace(ADAPTER.brief(task), editable=("shop/*.py",)), bench))
    assert "files that match these patterns: shop/*.py." in bench.prompt


CART = BEFORE["shop/cart.py"].decode()


@pytest.mark.parametrize(
    ("output", "seen"),
    [
        (CART, 1),
        ("".join(f"{n:6}\t{line}\n" for n, line in enumerate(CART.split("\n"), 1)), 1),
        ("".join(f"shop/cart.py-{n}-{line}\n" for n, line in enumerate(CART.split("\n"), 1)), 1),
        (json.dumps({"output": CART.strip(), "status": 0}), 1),
        ("shop/cart.py:4:def total(items):\nshop/prices.py:2:    return cents\n", 0),
    ],
)
def test_agent_saw_a_function_if_a_tool_gave_it_the_lines_that_change(task, output, seen):
    call = Call("agent", (Message("user", "Do it."), ToolResult("tool", output, "1")), 0, Reply(CART))
    shown = Transcript(calls=[call], run_seconds=1).shown
    assert locate(task, Candidate(), shown)["changed_functions_seen"] == seen


def test_edit_counts_where_code_changed_and_what_was_seen_is_absent_if_unknown(task):
    commented = Candidate({"shop/cart.py": CART.replace("    return", "    # Sum.\n    return").encode()})
    unknown = Transcript(run_seconds=1).shown
    assert locate(task, commented, unknown) == {"changed_files_edited": 0.5, "changed_functions_edited": 0}
    right = Candidate(FIX, deleted=task.deleted)
    assert locate(task, right, unknown) == {"changed_files_edited": 1, "changed_functions_edited": 1}


def test_place_in_a_long_function_is_seen_only_if_that_place_is(task):
    lines = [f"    total_{n} = compute_the_share(total_{n - 1})\n" for n in range(1, 60)]
    old = "".join(["def long(total_0):\n", *lines])
    task = dataclasses.replace(
        task, start={"a.py": old.encode()}, reference={"a.py": old.replace("_50 =", "_50 = 1 +").encode()}, deleted=()
    )
    assert [
        locate(task, Candidate(), "".join(part))["changed_functions_seen"] for part in (lines[:40], lines[45:55])
    ] == [0, 1]
    assert locate(task, Candidate(), "".join(lines[:40]))["changed_files_seen"] == 1


def test_list_of_files_stays_short_in_a_large_repository(task):
    files = {f"big/part{n % 9}/sub{n % 200}/module_{n}.py": b"" for n in range(3000)}
    listed = overview(dataclasses.replace(ADAPTER.brief(task), files=files))
    assert estimate_tokens(listed) <= MAX_TOKENS
    assert "big/part3/: [333 not listed]" in listed


def test_users_condition_that_reads_the_target_is_refused_unless_it_says_it_can_do_without(
    folder, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    source = (ROOT / "examples/best_of_n/best_of_n.py").read_text()
    Path(tmp_path, "released.py").write_text(source)
    Path(tmp_path, "adapted.py").write_text(source.replace("Needs(", "Needs(target=False, "))

    def cells(module):
        return cells_of(
            Composer().sweep([f"task.path={folder}", "model=mistral", f"condition._target_={module}.BestOfN"])
        )

    with pytest.raises(InputError, match=r"reads `brief.file` in released.py, and a `change` task such as tax"):
        cells("released")
    assert cells("adapted")


def test_change_task_in_c_is_refused(task):
    for adapter in (CAdapter(), NativeAdapter()):
        assert "cannot be of the type `change`" in adapter.misfit(task, leak=False)
