"""The user's code counts by its content, and Graphlift's by its behaviour."""

import dataclasses
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from engine import behaviour
from engine.api import Limits
from engine.hashing import PACKAGES, digest
from engine.models.base import Model
from engine.models.openai_compatible import OpenAICompatible
from engine.planning.cells import Cell, cells_of
from engine.planning.identity import behaviour_of, settings_of_cell, template_numbers
from engine.planning.sources import is_shipped
from engine.planning.sweep import Composer
from tests.support.answers import right_answer
from tests.support.commands import ROOT
from tests.support.release import FOLDER

OWN = """\
from conditions.steps.prompting import render
from engine.api import Attempt

class Mine:
    async def solve(self, brief, bench):
        return Attempt(bench.apply(await bench.ask("write", brief.prompt)))
"""


@pytest.fixture
def clone(cli, server, tiny):
    """Runs a study from a copy of Graphlift, which a test may edit."""
    home = cli.folder / "clone"
    for name in (*PACKAGES, "conf"):
        shutil.copytree(ROOT / name, home / name)
    server.answer = lambda request: right_answer(request.prompt)
    model = ["model=openai_compatible", "model.name=m", f"model.base_url={server.url}/v1"]
    sweep = [*model, f"task.path={tiny}", "task.only=tab-total", "sandbox=bubblewrap", "repetitions=1"]

    def run(command, *overrides):
        process = cli.start(command, *sweep, *overrides, env=os.environ | {"PYTHONPATH": str(home)})
        out, err = process.communicate()
        assert process.returncode == 0, err
        return " ".join((out + err).split())

    def append(path, text):
        with (home / path).open("a") as file:
            file.write(text)

    run.append = append
    return run


@pytest.mark.slow
def test_comments_and_new_fields_outdate_nothing_and_an_edited_template_is_noticed(clone, cli, server):
    clone("register", "condition=b0,kg")
    clone("-m", "condition=b0,kg")
    calls, home = len(server.requests), cli.folder / "clone"

    for path in ("evaluators/python/replies/finding.py", "extractors/python/parsing.py", "conditions/baseline.py"):
        clone.append(path, "# A comment.\n")
    clone.append("conditions/prompts/write.j2", "{# A comment. #}")
    for path, field in (("engine/api/sandboxes.py", "    disk_mb"), ("engine/models/base.py", "    retries")):
        (home / path).write_text((home / path).read_text().replace(field, f"    later: int = 3\n{field}", 1))
    said = clone("-m", "condition=b0,kg")
    assert "0 to run" in said and "changed" not in said

    clone.append("conditions/prompts/write.j2", "Be brief.")
    said = clone("-m", "condition=b0,kg")
    assert "0 to run" in said and "conditions/prompts were edited" in said
    assert len(server.requests) == calls


@pytest.mark.slow
def test_users_module_among_the_shipped_conditions_counts_by_content(clone):
    clone.append("conditions/mine.py", OWN)
    clone.append("conf/condition/mine.yaml", "_target_: conditions.mine.Mine\n")
    clone("-m", "condition=mine")

    clone.append("conditions/mine.py", "# Edited.\n")

    assert "changed since it last ran: condition source or templates" in clone("plan", "condition=mine")


def test_shipped_templates_are_known_as_such():
    assert template_numbers() == behaviour.SHIPPED_TEMPLATES, "set SHIPPED_TEMPLATES in engine/behaviour.py to this"


@pytest.mark.parametrize("base", [Model, OpenAICompatible])
def test_users_field_counts_though_graphlift_has_gained_one_of_its_name(base):
    @dataclass(kw_only=True)
    class Mine(base):
        api_version: str = "2024-06-01"
        base_url: str = "http://127.0.0.1:1"
        provider, complete = "mine", None

    settings = settings_of_cell(Cell({}, {"condition": {}, "protocol": {}}, Mine(name="m"), None, None))["model"]

    assert settings["api_version"] == "2024-06-01" and "base_url" not in settings


def test_graph_counts_under_a_users_adapter(cli):
    shutil.copytree(FOLDER, cli.folder, dirs_exist_ok=True)
    Path("shows.py").write_text(OWN.replace("brief.prompt", "str(await bench.graph())"))
    (cell,) = cells_of(Composer().sweep(["task.path=tiny", "protocol=house", "condition._target_=shows.Mine"]))

    assert "python graph" in behaviour_of(cell)


def test_field_of_a_users_own_class_counts_at_its_default_too():
    @dataclass(frozen=True)
    class Mine(Limits):
        patience: int = 1

    assert digest(Mine()) == digest({**dataclasses.asdict(Limits()), "patience": 1})


def test_every_condition_and_adapter_that_conf_names_counts_as_graphlifts():
    """Or it would count by its content, and each upgrade would outdate its results."""
    text = "".join(path.read_text() for path in (ROOT / "conf").rglob("*.yaml"))
    modules = set(re.findall(r"_target_: ((?:conditions|evaluators)[\w.]*)\.\w+", text))
    assert "conditions.multi_agent" in modules
    assert [name for name in sorted(modules) if not is_shipped(name)] == []
