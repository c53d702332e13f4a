"""Which changes may be recorded."""

import pytest

from tests.behaviour.goldens import Case, Goldens

RELEASED = {"brief": 1, "graph": 2, "source": 1}


def cases(brief="a", graph="b", source="c"):
    return {
        "all": [
            Case("the brief", brief, "brief"),
            Case("kg", graph, "graph", ("brief",)),
            Case("source", source, "source", ("brief",)),
        ]
    }


@pytest.fixture
def goldens(tmp_path):
    goldens = Goldens(tmp_path)
    goldens.record("all", cases()["all"])
    goldens.release(cases(), RELEASED)
    return goldens


def test_change_is_refused_with_its_diff_its_step_and_what_to_do(goldens):
    refusal = goldens.refusal(cases(graph="new"), RELEASED)
    assert 'The step "graph" changed, and is still at its released version, 2.' in refusal
    assert "\n-b\n+new\n" in refusal
    assert "engine/behaviour.py, and run: python -m tests.behaviour" in refusal


def test_raised_step_may_be_recorded_again_and_again_but_must_be(goldens):
    for text in ("new", "newer"):
        assert not goldens.refusal(cases(graph=text), RELEASED | {"graph": 3})
        assert not goldens.is_current("all", cases(graph=text)["all"])
        goldens.record("all", cases(graph=text)["all"])
        assert goldens.is_current("all", cases(graph=text)["all"])


def test_step_excuses_no_arm_that_it_does_not_apply_to(goldens):
    assert list(goldens.to_raise(cases(graph="new", source="new"), RELEASED | {"graph": 3})) == ["source"]


def test_change_that_every_arm_shares_is_laid_to_the_earlier_step(goldens):
    changed = cases("new", "new", "new")
    assert list(goldens.to_raise(changed, RELEASED)) == ["brief"]
    assert list(goldens.to_raise(changed, RELEASED | {"graph": 3, "source": 2})) == ["brief"]
    assert not goldens.to_raise(changed, RELEASED | {"brief": 2})


def test_raised_earlier_step_does_not_excuse_a_later_change_of_another(goldens):
    goldens.record("all", cases("new", "new", "new")["all"])
    assert list(goldens.to_raise(cases("new", "new", "newer"), RELEASED | {"brief": 2})) == ["source"]


def test_recording_that_was_forced_or_deleted_excuses_nothing(goldens):
    for recorded in (cases(source="new")["all"], []):
        goldens.record("all", recorded)
        assert list(goldens.to_raise(cases(source="new"), RELEASED)) == ["source"]


def test_going_back_to_the_released_behaviour_and_adding_a_case_need_no_version(goldens):
    goldens.record("all", cases(source="new")["all"])
    assert not goldens.refusal({"all": [*cases()["all"], Case("bm25", "d", "source")]}, RELEASED)
