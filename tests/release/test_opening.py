"""What release 1 stored opens whole. The files of tests/data/release-1 are never made again or edited."""

from pathlib import Path

import pytest

from tests.support.release import STUDIES


@pytest.mark.parametrize("name", STUDIES)
def test_released_study_opens_whole(cli, release, name):
    study, kept, folder = f"study={name}", release.rows(name), release.ledger(name).parent
    written = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    rows = cli.rows(study)
    assert [{field: row[field] for field in old} for old, row in zip(kept, rows, strict=True)] == kept
    for row in rows:
        story = cli("show", row["trial"], study).out
        assert row["task"] in story
        assert "+++ b/src/" in story

    assert cli("verify", study).out == f"intact  {name}\n"
    cli("reindex", study)
    cli("reindex", "--traces", study)
    cli("verify", study)
    scores = {run.data.tags["trial"]: run.data.metrics["score"] for run in cli.mlflow_runs(study=name)}
    assert scores == {row["trial"]: row["score"] for row in kept}

    cli("report", "--out", "report", study)
    report = Path("report/report.md").read_text()
    assert all(row["condition"] in report.replace("\\", "") for row in kept)
    assert {file: file.read_bytes() for file in written} == written
    assert not release.server.requests


@pytest.mark.parametrize("name", ["half", "own"])
def test_trials_that_an_interrupted_study_never_ran_are_told_of(cli, release, name):
    assert cli("export", f"study={name}").err.count("1 planned trial") == 2
