"""A run that is forked from a warm pytest gives what a new interpreter gives."""

import dataclasses

import pytest

from evaluators.python.test_runs import run_tests
from evaluators.python.workspace import Workspace

SETTINGS = """
[pytest]
addopts = --strict-markers -p no:pastebin --colour=red
markers = slow: takes long
python_functions = check_*
pythonpath = lib
filterwarnings = error
"""
CONFTEST = """
import pytest
def pytest_addoption(parser):
    parser.addoption("--colour")
@pytest.fixture
def colour(request):
    return request.config.getoption("colour")
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed and report.when == "call" and "fixtures" not in report.nodeid:
        report.longrepr.addsection("where", report.longrepr.reprcrash.message)
    return report
"""
TESTS = """
import os, warnings, pytest, shades
@pytest.mark.slow
def check_settings(colour, pytestconfig):
    assert colour == shades.RED and not pytestconfig.pluginmanager.has_plugin("pastebin")
    assert str(pytestconfig.invocation_params.dir) == os.getcwd() and "." in pytestconfig.invocation_params.args
def check_message():
    assert [1, 2] == [1, 3]
def check_warning():
    warnings.warn("old")
def check_pytest_within_pytest(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_inner(tmp_path): assert 0")
    assert pytest.main([str(tmp_path), "-p", "no:cacheprovider"]) == pytest.ExitCode.TESTS_FAILED
def check_fixtures(request):
    request.getfixturevalue("absent")
"""


class Cold:
    def __init__(self, sandbox):
        self.sandbox = sandbox

    async def run(self, execution):
        return await self.sandbox.run(dataclasses.replace(execution, warm_up=""))


@pytest.mark.parametrize("detail", ["full", "none"])
def test_settings_conftest_fixtures_and_messages_are_those_of_a_new_interpreter(scorer, detail):
    texts = {"pytest.ini": SETTINGS, "conftest.py": CONFTEST, "test_all.py": TESTS, "lib/shades.py": "RED = 'red'"}
    workspace = Workspace({path: text.encode() for path, text in texts.items()}, (".",), (".",), detail=detail)
    cold = scorer.loop.run(run_tests(workspace, dataclasses.replace(scorer.rig, sandbox=Cold(scorer.sandbox))))
    assert list(cold.outcomes.values()) == ["passed", "failed", "failed", "passed", "failed"], cold
    assert ("assert [1, 2] == [1, 3]" in cold.details["test_all.py::check_message"]) or detail == "none"
    assert "monkeypatch, pytestconfig" in cold.details["test_all.py::check_fixtures"]
    assert [scorer.loop.run(run_tests(workspace, scorer.rig)) for _ in range(2)] == [cold, cold]
