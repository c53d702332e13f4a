"""What release 1 stored goes on under today's Graphlift, and nothing is bought again unasked."""

from pathlib import Path

import pytest

import graphlift
from engine.hashing import FIRST_RELEASE
from tests.support.commands import ROOT


def verdicts(rows):
    return {(row["condition"], row["task"]): row["score"] for row in rows}


@pytest.mark.parametrize("name", ["chat", "pair", "generated"])
def test_finished_study_reruns_with_no_call(cli, release, name):
    said = cli("-m", *release.overrides(name)).err
    assert " 0 to run" in said or "last ran: toolchain\n" in said  # Under another Python they are scored again.
    assert not release.server.requests
    assert verdicts(cli.rows(f"study={name}")).keys() == verdicts(release.rows(name)).keys()
    cli("verify", f"study={name}")

    written = release.ledger(name).read_bytes()
    assert "scored again" not in cli("-m", *release.overrides(name)).err
    assert release.ledger(name).read_bytes() == written


def test_edit_that_the_release_misread_is_read_again(cli, release):
    assert "1 verdict moved" in cli("-m", *release.overrides("chat")).err

    assert verdicts(release.rows("chat"))["b0", "tab-total"] == 0
    assert verdicts(cli.rows("study=chat")) == verdicts(release.rows("chat")) | {("b0", "tab-total"): 100}


def test_study_of_an_edited_release_is_not_bought_again_unasked(cli, release, monkeypatch):
    monkeypatch.setitem(FIRST_RELEASE["modules"]["evaluators.fences"]["files"], "/fences.py", "edited")

    assert "no release, or was edited" in cli("-m", *release.overrides("half"), status=2).err
    assert not release.server.requests


def test_registration_stands_and_its_comparisons_stay_confirmatory(cli, release):
    registered = Path("preregistrations/chat.yaml").read_bytes()
    assert "agrees with the study's registration" in cli("plan", *release.overrides("chat")).err
    cli("-m", *release.overrides("chat"))
    cli("register", *release.overrides("chat"))

    assert Path("preregistrations/chat.yaml").read_bytes() == registered
    comparisons = graphlift.open_study("chat").comparisons()
    assert [(one["n_tasks"], one["exploratory"], one["warnings"]) for one in comparisons] == [(2, "", [])] * 4


@pytest.mark.parametrize("name", ["half", "own"])
def test_half_finished_study_goes_on_or_says_what_changed(cli, release, name):
    first = cli("-m", *release.overrides(name), status=None)
    if first.status:
        assert first.status == 2
        assert "version 2: " in first.err
        assert not release.server.requests
        if name == "own":
            cli(
                "amend",
                "study=own",
                "outdated=rerun",
                "--reason",
                "upgraded",
                f"model.base_url={release.server.url}/v1",
            )
        cli("-m", *release.overrides(name), "outdated=rerun")

    rows = cli.rows(f"study={name}")
    assert [row["status"] for row in rows] == ["scored"] * 4
    assert [one["n_tasks"] for one in graphlift.open_study(name).comparisons()] == [2]


def test_published_study_is_admitted_or_told_in_words(cli):
    Path("preregistrations").symlink_to(ROOT / "preregistrations")
    said = cli("plan", "experiment=smol-storefront").err

    assert "agrees with the study's registration" in said or "~ Graphlift's " in said
    assert "hash of" not in said
