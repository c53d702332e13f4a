"""A server's complaint about its window is scored only if this prompt was too long."""

import threading
import time

import pytest

from engine.api import InfrastructureError, WindowExceeded
from engine.execution.budget import Budget
from engine.models.base import CutShort, ModelUnusable
from engine.models.ollama import Ollama
from engine.models.openai_compatible import OpenAICompatible
from tests.support.calls import ask
from tests.support.server import Raw, completion, error

SHORT, LONG = "word " * 200, "word " * 4000
CROWDED = Raw({"error": "The context size has been exceeded"}, 400)
WITHOUT_NUMBERS = [
    error(400, "Too long", code="context_length_exceeded"),
    error(500, "the request exceeds the available context size"),
    error(200, "Your input exceeds the context window of this model"),
    Raw({"error": "the input length exceeds the context length"}, 400),
    Raw({"error": "the prompt is longer than the context length currently available to the model"}, 400),
]

both_clients = pytest.mark.parametrize("kind", [OpenAICompatible, Ollama])


@pytest.mark.parametrize(
    "said",
    [
        "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
        "This model's maximum context length is 4096 tokens. You requested 4110 (4060 in the messages, 50 in reply)",
        "maximum context length is 8192 tokens. You requested 50 output tokens and have at least 8143 input tokens",
        "prompt is too long: 9,000 tokens > 8,192 maximum",
        "input length and `max_tokens` exceed context limit: 8170 + 50 > 8192",
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
        "Input prompt (9000 tokens) is too long and exceeds limit of 8192",
    ],
)
def test_the_servers_count_of_this_prompt_is_evidence(server, said):
    server.script = [error(400, said)]
    assert isinstance(ask(server), WindowExceeded)


@both_clients
@pytest.mark.parametrize("refusal", WITHOUT_NUMBERS)
def test_the_servers_word_is_evidence_only_for_a_prompt_that_may_be_so_long(server, kind, refusal):
    server.answer = lambda request: refusal
    assert isinstance(ask(server, kind=kind, prompt=LONG), WindowExceeded)
    short = ask(server, kind=kind, prompt=SHORT)
    assert isinstance(short, InfrastructureError) and "model.window" in str(short)
    assert len(server.requests) == 2


@pytest.mark.parametrize("prompt", [SHORT, LONG], ids=["short", "long"])
@pytest.mark.parametrize(
    "said",
    [
        "max_tokens of 4096 is too large: the maximum context length is 4096 and the prompt has 120 tokens",
        "This model's maximum context length is 4096 tokens. You requested 7096 (3000 in the messages, 4096 in reply)",
        "This model's maximum context length is 4200 tokens and your request has 120 input tokens; lower max_tokens",
        "max_tokens=4096 cannot be greater than max_model_len=2048",
    ],
)
def test_reply_limit_that_fills_the_window_is_an_error_that_names_both(server, said, prompt):
    server.script = [error(400, said)]
    fault = ask(server, prompt=prompt, max_tokens=4096, window=32768)
    assert isinstance(fault, InfrastructureError)
    assert "model.max_tokens" in str(fault) and "model.window" in str(fault)


@both_clients
@pytest.mark.parametrize(
    "fault",
    [
        error(400, "Could not load the model: too little memory for this context length"),
        error(400, "Request too large for this context window: 30000 tokens per minute"),
        error(500, "prompt processing exceeded its deadline"),
        CROWDED,
        error(413, "Request message size exceeds the limit of 16384 bytes"),
        error(400, "Input of 20000 bytes is too long"),
        error(400, "Input tokens exceed your plan's daily quota"),
        error(400, "The prompt has 9000 tokens, which exceeds your 6000 per minute"),
        error(500, "Failed to parse input at pos 0: raise ValueError('message too long')"),
        error(422, "[{'type': 'missing', 'input': {'content': 'prompt is too long: 9000 tokens'}}]"),
    ],
)
def test_the_servers_own_trouble_is_an_error_even_for_a_long_prompt(server, kind, fault):
    server.answer = lambda request: fault
    assert isinstance(ask(server, kind=kind, prompt=LONG), InfrastructureError)


@pytest.mark.parametrize("room", [1, 4])
def test_calls_that_overflow_a_shared_cache_are_made_again_with_fewer_at_once(server, room):
    all_at_once = threading.Barrier(16, timeout=30)

    def answer(request):
        if any(request is first for first in server.requests[:16]):
            all_at_once.wait()
            return CROWDED
        time.sleep(0.01)
        if server.in_flight > room:
            return CROWDED
        return "Hello"

    server.answer = answer
    replies = ask(server, *"abcdefghijklmnop", at_once=True, concurrency=16, retries=0)
    assert [reply.text for reply in replies] == ["Hello"] * 16


def test_cache_that_overflows_for_one_call_is_an_error_that_names_concurrency(server):
    server.answer = lambda request: CROWDED
    assert "model.concurrency" in str(ask(server, concurrency=4, retries=2))
    assert len(server.requests) == 1 + 3


@pytest.mark.parametrize(("tokens", "is_cut"), [(2051, True), (3000, True), (8192, True), (12_000, False)])
def test_count_too_low_for_the_prompt_shows_that_it_was_cut(server, tokens, is_cut):
    server.script = [answer := completion("ok")]
    answer.body["usage"]["prompt_tokens"] = tokens
    assert isinstance(ask(server, prompt="word " * 12_000, window=32768), ModelUnusable) == is_cut


@both_clients
@pytest.mark.parametrize(
    ("text", "tokens_in", "tokens_out", "by_the_server"),
    [
        pytest.param("def f(", 4000, 96, True, id="a window of 4096"),
        pytest.param("def f(", 2900, 100, True, id="a window of 3000"),
        pytest.param("", 300, 0, True, id="nothing written"),
        pytest.param("x = 1\n" * 60, 310, 100, True, id="a cap of 100"),
        pytest.param("x = 1\n" * 300, 310, 512, True, id="a cap of 512"),
        pytest.param("x = 1\n" * 500, 310, 1000, False, id="max_tokens"),
        pytest.param("x = 1\n" * 300, 7680, 512, False, id="model.window"),
        pytest.param("", 0, 0, False, id="no usage"),
        pytest.param("def f(", 300, 0, False, id="no count of the reply"),
        pytest.param("x = 1\n" * 60, 310, 117, False, id="reasoning not counted"),
        pytest.param("def f(", 100, 20, False, id="a fixed small count"),
        pytest.param("def f(", 100, 100, False, id="a fixed round count"),
    ],
)
def test_a_limit_is_the_servers_only_with_evidence(server, kind, text, tokens_in, tokens_out, by_the_server):
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
    ollamas = {"message": {"role": "assistant", "content": text}, "done": True, "done_reason": "length"}
    ollamas |= {"prompt_eval_count": tokens_in, "eval_count": tokens_out}
    server.script = [Raw(ollamas if kind is Ollama else completion(text, "length").body | {"usage": usage})]
    result = ask(server, kind=kind, max_tokens=1000, usd_per_million_out=1e6, budget=(budget := Budget(None, 0)))
    if by_the_server:
        assert isinstance(result, CutShort) and "model.max_tokens=1000" in str(result) and budget.spent == 1000
    else:
        assert result.finish == "length"


@pytest.mark.parametrize(("reasoning", "by_the_server"), [(2048, True), (4096, False)])
def test_a_cap_on_reasoning_that_is_not_shown(server, reasoning, by_the_server):
    usage = {"prompt_tokens": 310, "completion_tokens_details": {"reasoning_tokens": reasoning}}
    server.script = [Raw(completion("", "length").body | {"usage": usage})]
    assert isinstance(ask(server, max_tokens=4096), CutShort) == by_the_server


@pytest.mark.parametrize("model", ["mistral", "glm", "smol"])
@pytest.mark.parametrize("command", [[], ["plan"]], ids=["run", "plan"])
def test_reply_limit_at_the_window_is_refused_at_planning(cli, tiny, server, model, command):
    address = [f"model.base_url={server.url}"] * (model != "smol")
    given = [f"model={model}", *address, f"task.path={tiny}", "model.window=512", "model.max_tokens=512"]
    assert "max_tokens=512 leaves" in cli(*command, *given, "allow_paid=true", status=2).err
