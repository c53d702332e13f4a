"""Another model than the one asked for, or two versions of it, is flagged above the results."""

import pytest

import graphlift
from tests.support.answers import right_answer
from tests.support.server import Raw, completion

pytestmark = pytest.mark.usefixtures("without_mlflow")


@pytest.fixture
def above(cli, tiny):
    """What the terminal and the report say before their first result."""

    def run(*overrides):
        out = cli(
            "-m", *overrides, f"task.path={tiny}", "task.only=tab-total", "repetitions=1", "sandbox=bubblewrap"
        ).out
        report = graphlift.open_study("default").report().with_name("report.md").read_text().replace("\\", "")
        warnings = [line.removeprefix("Warning: ") for line in out.partition("default: tiny")[0].splitlines()]
        assert all(report.index(warning) < report.index("not estimable") for warning in warnings)
        return warnings

    return run


def answering(server, said):
    server.answer = lambda request: Raw(completion(right_answer(request.prompt)).body | said(request))


def test_one_model_that_answers_for_two_is_flagged(cli, server, above):
    answering(server, lambda request: {"model": "loaded"})

    (warning,) = above("model=openai_compatible", "model.name=big,small", f"model.base_url={server.url}/v1")

    assert "may be one model: the server says that loaded answered for each" in warning
    assert [row["served_by"] for row in cli.rows()] == [["loaded"]] * 2


def test_arms_that_two_versions_served_are_flagged(server, above):
    answering(server, lambda r: {"model": "scripted", "system_fingerprint": f"fp{int('repository' in r.prompt)}"})

    (warning,) = above(*server.overrides, "condition=b0,source")

    assert "scripted @ fp0 (b0)" in warning and "scripted @ fp1 (source)" in warning


@pytest.mark.parametrize(
    ("name", "flags"), [("some-other-model", 1), ("scripted-mini", 1), ("acme/Scripted-2026-01-01", 0)]
)
def test_another_name_is_flagged_unless_it_only_adds_to_the_one_asked_for(server, above, name, flags):
    answering(server, lambda request: {"model": name})

    assert len(above(*server.overrides, "condition=b0,source")) == flags


def test_two_names_for_the_same_weights_are_flagged(server, above, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.models["llama3.1:8b"] = server.models["mistral:7b"]

    assert above("model=mistral,llama") == ["mistral, llama have the same digest, so they are one model."]
