"""A program or a command line that was written for release 1 still means what it did."""

import json

import pytest

import engine.api
from tests.support import surface
from tests.support.commands import ROOT
from tests.support.release import FOLDER

RELEASED = json.loads((FOLDER / "surface.json").read_text())


def assert_takes(now, then):
    """Every call that fitted the parameters `then` fits them `now`."""

    def positional(words):
        return [word.rstrip("=") for word in words[: [*words, "*"].index("*")]]

    def required(words):
        return {word for word in words if word[-1] not in "=*"}

    assert positional(now)[: len(positional(then))] == positional(then)
    assert {word.rstrip("=") for word in then} - {"*"} <= {word.rstrip("=") for word in now}
    assert required(now) <= required(then)


def test_api_exports_every_released_name():
    assert set(RELEASED["api"]) <= set(engine.api.__all__)


@pytest.mark.parametrize("name", RELEASED["names"])
def test_released_name_takes_the_same_arguments(name):
    now, then = surface.describe(name), RELEASED["names"][name]
    if "parameters" in then:
        assert_takes(now["parameters"], then["parameters"])
    if "methods" in then:
        assert set(then["members"]) <= set(now["members"])
        assert set(then["caught_as"]) <= set(now["caught_as"])
        assert set(now["abstract"]) <= set(then["abstract"])
        for method, parameters in then["methods"].items():
            assert_takes(now["methods"][method], parameters)
            assert (method in now["coroutines"]) == (method in then["coroutines"])


@pytest.mark.parametrize("target", RELEASED["targets"])
def test_released_target_takes_the_same_keys(target):
    assert_takes(surface.describe(target)["parameters"], RELEASED["targets"][target])


@pytest.mark.parametrize("choice", RELEASED["config"])
def test_released_config_keys_have_their_defaults(choice):
    now, then = surface.settings(choice), RELEASED["config"][choice]
    assert {key: now.get(key, "is gone") for key in then} == then


def test_released_experiments_are_shipped():
    assert set(RELEASED["experiments"]) <= {file.stem for file in (ROOT / "conf/experiment").glob("*.yaml")}


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_released_command_takes_the_same_arguments(command):
    now, then = surface.arguments(command), RELEASED["commands"][command]
    kept = len(then["positional"])
    pairs = [*zip(now["positional"][:kept], then["positional"], strict=True)]
    pairs += [(now["flags"][flag], old) for flag, old in then["flags"].items()]
    for new, old in pairs:
        assert new["values"] == old["values"] or (old["values"] is None and new["values"] in ("?", "+", "*"))
        assert new["required"] <= old["required"]
        assert set(old["choices"]) <= set(new["choices"]) or not new["choices"]
    added = [*now["positional"][kept:], *(new for flag, new in now["flags"].items() if flag not in then["flags"])]
    assert not any(new["required"] for new in added)


def test_rows_have_the_released_fields(cli, release):
    assert set(RELEASED["row"]) <= set(cli.rows("study=generated")[0])
    header = cli("export", "--format", "csv", "study=generated").out.splitlines()[0].split(",")
    columns = [field for field in RELEASED["row"] if field != "metrics"]
    assert header[: len(columns)] == columns
