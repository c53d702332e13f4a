"""No step behaves in a new way until its version is raised, and its cases are recorded."""

import pytest

from engine.behaviour import STEPS
from tests.behaviour import cases
from tests.behaviour.goldens import RECORD, Goldens

GOLDENS = Goldens()


@pytest.fixture
def everything():
    for reason in filter(None, map(cases.lacking, cases.GROUPS)):
        pytest.skip(reason)
    return cases.everything()


@pytest.mark.parametrize("group", cases.GROUPS)
def test_cases_give_what_is_recorded(group):
    if reason := cases.lacking(group):
        pytest.skip(reason)
    if not GOLDENS.is_current(group, cases.observe(group)):
        groups = cases.everything()  # The cause may show in another group.
        advice = f"{GOLDENS.unrecorded(groups)}\n\nNo further version is needed. If you meant this, run: {RECORD}"
        pytest.fail(GOLDENS.refusal(groups, cases.versions()) or advice, pytrace=False)


def test_step_at_its_released_version_behaves_as_released():
    if refusal := GOLDENS.refusal(cases.everything(), cases.versions()):
        pytest.fail(refusal, pytrace=False)


def test_every_step_has_cases_of_its_own(everything):
    assert {case.step for group in everything.values() for case in group} == set(STEPS)


def test_every_released_case_is_still_run_under_a_name_of_its_own(everything):
    names = [case.name for group in everything.values() for case in group]
    assert len(names) == len(set(names))
    assert GOLDENS.released["digests"].keys() <= set(names)


def test_no_released_version_is_taken_back():
    assert all(STEPS[step].version >= version for step, version in GOLDENS.released["versions"].items())
