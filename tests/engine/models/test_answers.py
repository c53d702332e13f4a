"""What is read from a chat completion: its text, its ending, its usage, and who answered."""

import pytest

from engine.api import InfrastructureError
from engine.execution.budget import Budget
from engine.models.base import ModelUnusable, Withheld
from engine.models.ollama import Ollama
from engine.models.openai_compatible import OpenAICompatible
from tests.support.calls import ask
from tests.support.server import Raw, completion, error

WHOLE, BROKEN = "```python\ndef f():\n    return 1\n```", "```python\ndef split_bill(cents, gue"


def bare(content, finish="stop", **fields):
    """With no usage."""
    return Raw({"choices": [{"message": {"content": content}, "finish_reason": finish}], **fields})


@pytest.mark.parametrize("text", [BROKEN, "def split_bill(cents, gue", ""])
def test_reply_that_broke_off_is_tried_again_and_then_an_error(server, text):
    server.script = [bare(text, None), "Hello"]
    assert ask(server).text == "Hello"
    server.answer = lambda request: bare(text, None)
    assert "no finish reason" in str(ask(server))
    assert len(server.requests) == 2 + 3


def test_server_that_never_gives_a_finish_reason_is_usable(server):
    server.script = [bare(WHOLE, None), bare('{"expand": []}', None), bare(BROKEN, None), bare("No code.", None)]
    assert [reply.text for reply in ask(server, *"abc")] == [WHOLE, '{"expand": []}', "No code."]
    server.script = [completion(BROKEN, None)]
    assert ask(server, max_tokens=20).finish == "length"


def test_server_that_gives_finish_reasons_is_held_to_them(server):
    server.script = ["Hello", bare(WHOLE, None), "Again"]
    assert [reply.text for reply in ask(server, "a", "b")] == ["Hello", "Again"]


@pytest.mark.parametrize(
    ("reason", "finish"),
    [("eos", "stop"), ("END_TURN", "stop"), ("new_word", "stop"), ("MAX_TOKENS", "length"), ("repetition",) * 2],
)
def test_endings_under_other_names(server, reason, finish):
    server.script = [bare(WHOLE, reason)]
    assert ask(server).finish == finish


@pytest.mark.parametrize(
    "answer",
    [
        *(bare("", reason) for reason in ("content_filter", "safety", "RECITATION", "guardrail_intervened")),
        error(400, "The response was filtered", code="content_filter"),
        error(403, 'm requires moderation on OpenAI. Your input was flagged for "violence"', code=403),
        error(200, "Your input was flagged", code=403, metadata={"flagged_input": "the prompt is too long"}),
        error(400, "Invalid prompt: we've limited access to this content", code="invalid_prompt"),
        error(400, "Refused", code="data_inspection_failed"),
    ],
)
def test_filtered_replies_are_charged_errors_that_leave_the_model_running(server, answer):
    server.script, budget = [answer] * 4 + ["Hello"], Budget(None, 0)
    *filtered, last = ask(server, *"abcde", usd_per_million_out=1e6, budget=budget)
    assert {type(fault) for fault in filtered} == {Withheld} and last.text == "Hello"
    assert budget.spent == 4 * 50 + 20


@pytest.mark.parametrize(
    "answer", [error(403, "Your account was flagged"), error(400, "invalid_value: effort", code="invalid_prompt")]
)
def test_refusal_that_only_sounds_like_a_filter_stops_the_model(server, answer):
    server.answer = lambda request: answer
    assert isinstance(ask(server, *"abcd")[-1], ModelUnusable)


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        (Ollama, Raw({"error": "error parsing tool call: raw='print(\"message too long\")', err=invalid"}, 500)),
        (OpenAICompatible, error(400, "Failed", failed_generation="model not found", code="tool_use_failed")),
        (OpenAICompatible, bare(None, "MALFORMED_FUNCTION_CALL")),
    ],
)
def test_tool_call_that_cannot_be_read_is_the_models_empty_reply(server, kind, answer):
    server.script = [answer]
    reply = ask(server, kind=kind, prompt="word " * 2000)
    assert (reply.text, reply.finish, reply.tool_calls[0].name) == ("", "stop", "bad_tool_call")


def test_empty_reply_with_an_unknown_reason_is_an_error(server):
    server.script = [bare("", "new_word")]
    assert "new_word" in str(ask(server))


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "output_text", "text": WHOLE}],
        [{"type": "text", "text": WHOLE[:9]}, {"text": WHOLE[9:]}],
        [{"type": "thinking", "thinking": [{"type": "text", "text": "```x = 2```"}]}, WHOLE],
        {"type": "text", "text": {"value": WHOLE}},
    ],
)
def test_text_in_parts(server, content):
    server.script = [bare(content)]
    assert ask(server).text == WHOLE


@pytest.mark.parametrize("content", [7, {"code": WHOLE}, [{"type": "code", "source": WHOLE}]])
def test_content_that_cannot_be_read_is_an_error(server, content):
    server.script = [bare(content)]
    fault = ask(server)
    assert isinstance(fault, InfrastructureError) and "cannot be read" in str(fault)


def test_the_model_that_answered_is_recorded(server):
    server.script = [bare(WHOLE, model="some-other-model", system_fingerprint="fp_1"), bare(WHOLE)]
    assert [(r.model, r.fingerprint) for r in ask(server, "a", "b")] == [("some-other-model", "fp_1"), ("", "")]


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 40, "total_tokens": 3140, "completion_tokens_details": {"reasoning_tokens": 3000}},
        {"completion_tokens": 3040, "total_tokens": 3140, "completion_tokens_details": {"reasoning_tokens": 3000}},
        {"completion_tokens": 40, "completion_tokens_details": {"reasoning_tokens": 3000}},
        {"completion_tokens": 40, "total_tokens": 3140},
    ],
)
def test_reasoning_counts_once_wherever_it_is_reported(server, usage):
    server.script, budget = [bare(WHOLE, usage={"prompt_tokens": 100, **usage})], Budget(None, 0)
    reply = ask(server, usd_per_million_out=1e6, budget=budget)
    assert (reply.tokens_in, reply.tokens_out, budget.spent, reply.estimated) == (100, 3040, 3040, False)


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": "many"}])
def test_usage_that_is_missing_or_zero_is_estimated_and_marked(server, usage):
    server.script = [bare("x" * 30, usage=usage)]
    reply = ask(server, prompt="y" * 60, usd_per_million_out=1e6)
    assert (reply.tokens_in, reply.tokens_out, reply.cost_usd, reply.estimated) == (20, 10, 10, True)


def test_a_seed_that_was_only_sent_is_not_claimed(server):
    reply = ask(server)
    assert reply.sent["seed"] == 1 and not reply.seeded


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (bare("x = " + "0" * 31, None, system_fingerprint="fp_ollama"), "x = " + "0" * 31),
        (error(500, "prediction aborted, token repeat limit reached"), ""),
    ],
)
def test_ollamas_stop_on_a_loop_is_the_models_doing_here_too(server, answer, text):
    server.script = [answer]
    reply = ask(server)
    assert (reply.finish, reply.text) == ("repetition", text)


@pytest.mark.parametrize(("window", "is_trusted"), [(None, False), (4096, False), (8192, True)])
@pytest.mark.parametrize("listed", ["m:latest", "same-weights:1b"])
def test_ollamas_v1_is_trusted_only_within_the_window_that_it_has(server, listed, window, is_trusted):
    server.models, server.window = {listed: "aaa111"}, window
    server.script = [bare(WHOLE, system_fingerprint="fp_ollama")]
    assert isinstance(ask(server, prompt="word " * 3000), ModelUnusable) != is_trusted
