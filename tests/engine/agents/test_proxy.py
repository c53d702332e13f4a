"""What passes between an agent and its model's endpoint, which here is a server on loopback."""

import json
import re

import pytest

from tests.support.agents import say, shell, stream
from tests.support.server import STALL, Raw, completion, error, events

KEY = "sk-made-up-for-this-test"
PRICES = {"usd_per_million_in": 10, "usd_per_million_out": 100, "max_tokens": 100}
CLIENT = """
import json, os, pathlib, urllib.error, urllib.request
def post(path="/responses", **body):
    data = json.dumps({"model": "agent", "input": "Hello", **body}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, data, {"Authorization": "Bearer mine"})
    try:
        answer = urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        answer = error
    print(answer.status, repr(answer.read().decode()), flush=True)
    return answer.status
def fix():
    file = pathlib.Path("src/bills.py")
    file.write_text(file.read_text().replace("_ in self.items", "voided in self.items if not voided"))
"""


@pytest.fixture
def client(session, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.answer = lambda request: stream(say("Hi."))
    address = {"base_url": f"{server.url}/v1", "backoff_seconds": 0.01}
    return lambda script, **settings: session("python", "-c", CLIENT + script, **address, **settings)


def test_the_key_is_added_and_usage_is_metered_in_each_api(client, server):
    chunks = [{"choices": [{"delta": {"content": KEY}}]}, {"usage": {"prompt_tokens": 7, "completion_tokens": 3}}]
    usage = {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 1}
    messages = [{"message": {"usage": usage}}, {"usage": {"output_tokens": 9}}, {"type": "message_stop"}]
    chunked, streamed = ("".join(f"data: {json.dumps(one)}\n\n" for one in events) for events in (chunks, messages))
    server.script = [stream(say("Hi.")), completion("Hi."), Raw(f"{chunked}data: [DONE]\n\n"), Raw(streamed)]
    calls = "post(); post('/chat/completions'); post('/chat/completions', stream=True); post('/messages')"
    run = client(f"{calls}; print(os.environ)", **PRICES, usd_per_million_cached=1)
    used = [(call.reply.tokens_in, call.reply.tokens_out) for call in run.log.calls]
    assert used == [(1000, 50), (100, 20), (7, 3), (100, 9)]
    assert run.spent == pytest.approx((727 * 10 + 480 * 1 + 82 * 100) / 1e6)
    assert {request.headers["authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert server.requests[0].body["max_output_tokens"] == server.requests[1].body["max_tokens"] == 100
    assert server.requests[2].body["stream_options"] == {"include_usage": True}
    assert "[key]" in run.said and KEY not in repr(run.log)


def test_reading_and_writing_the_providers_cache_have_their_own_prices(client, server):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 15, "output_tokens": 2}
    server.script = [Raw({"content": [], "usage": usage})]
    cache = {"usd_per_million_cached": 1, "usd_per_million_cache_written": 12.5}
    run = client("post('/messages', tools=[{'name': 'Read'}])", **PRICES, **cache)
    assert run.spent == pytest.approx((5 * 10 + 80 * 1 + 15 * 12.5 + 2 * 100) / 1e6)
    assert (run.log.counts["tokens_cached"], run.log.counts["tokens_cache_written"]) == (80, 15)
    assert run.log.calls[0].offered == ("Read",)


def test_a_reply_without_usage_and_one_that_is_abandoned_are_not_free(client, server):
    server.script = [Raw({"output": []}), STALL]
    run = client("fix(); post(); post()", **PRICES, timeout_seconds=4)
    assert run.log.exhausted == "timeout" and run.made.candidate.files
    assert 0 < run.log.calls[0].reply.cost_usd < 0.01 < run.spent


def test_nothing_but_a_call_of_the_named_model_passes(client, server):
    others = "post('/files'); post('/responses/../files'); post(model='dearer'); post(tools=[{'type': 'web_search'}])"
    run = client(f"{others}; post(background=True); post()")
    assert [line[:3] for line in run.said.splitlines()] == ["403"] * 5 + ["200"]
    assert [request.path for request in server.requests] == ["/v1/responses"]
    assert "'dearer'" in run.made.notes["refused by the proxy"]


def test_the_budget_stops_a_run_and_holds_over_commands(agent, server):
    server.answer = lambda request: stream(say("Hi."))
    given = [*(f"model.{key}={value}" for key, value in PRICES.items()), f"model.base_url={server.url}/v1"]
    given += ["condition=control", "budget_usd=0.05", "allow_paid=true"]
    for cost in (0.045, 0):
        (row,) = agent(f"{CLIENT}fix()\nwhile True: post()", *given, status=1, name="agent.py").values()
        assert (row["outcome"], row["score"], len(server.requests)) == ("budget", None, 3)
        assert row["cost_usd"] == pytest.approx(cost)


def test_passing_faults_are_retried_unseen(client, server):
    failed = json.dumps({"type": "response.failed", "response": {"error": {"code": "server_error"}}})
    server.script = [Raw("busy", 503), Raw('data: {"type": "response.created"}\n\n'), Raw(f"data: {failed}")]
    run = client("post(); fix()")
    assert (run.error, len(run.log.calls), len(server.requests), run.said[:3]) == ("", 1, 4, "200")


def test_an_agent_is_told_of_its_models_bad_tool_call_and_may_go_on(client, server):
    server.script = [Raw({"error": "error parsing tool call: raw='ls', err=invalid character"}, 500)]
    run = client("post(); post(); fix()")
    assert [line[:3] for line in run.said.splitlines()] == ["500", "200"]
    assert (run.error, run.log.exhausted, len(run.log.calls)) == ("", "", 2)


@pytest.mark.slow
def test_time_lost_to_faults_is_not_the_agents(client, server):
    server.script = [stream(say("Hi.")), Raw("busy", 429, {"Retry-After": 5})]
    run = client("post(); post(); fix()", timeout_seconds=4)
    assert (run.error, run.log.exhausted, list(run.made.candidate.files)) == ("", "", ["src/bills.py"])


@pytest.mark.parametrize(
    ("script", "answers", "reason"),
    [
        ("fix(); post()", [Raw({"error": f"wrong key {KEY}"}, 401)], "wrong key [key]"),
        ("post(); fix(); post()", [stream(say("Hi.")), *[Raw("down", 503)] * 5], "HTTP 503"),
        ("fix(); post()", [STALL], "did not reach its model"),
        ("post(model='other')", [], "model.name is 'agent'"),
        ("pass", [], "it made no call"),
    ],
)
def test_an_agent_that_cannot_reach_its_model_is_an_error(client, server, script, answers, reason):
    server.script = list(answers)
    assert reason in client(script, timeout_seconds=2 if STALL in answers else 60).error


def test_an_agent_that_uses_up_an_allowance_is_scored(client, server):
    run = client("fix()\nwhile True: post()", max_calls=2)
    assert (run.log.exhausted, len(server.requests)) == ("call_limit", 2) and run.made.candidate.files


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (error(400, "Too long", code="context_length_exceeded"), "window_exceeded"),
        (error(500, "prediction aborted, token repeat limit reached"), "repetition"),
        (error(400, "Failed to call a function", code="tool_use_failed"), "bad_tool_call"),
        (events({"type": "response.output_text.delta", "delta": "x = " + "0" * 31}), "repetition"),
        (
            Raw({"output": [], "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}),
            "token_limit",
        ),
    ],
)
def test_what_an_agents_model_used_up_is_scored(client, server, answer, outcome):
    server.script = [answer]
    run = client("fix(); post(input='word ' * 12_000); raise SystemExit(1)")
    assert (run.error, run.log.exhausted) == ("", outcome)


@pytest.mark.parametrize(
    ("words", "answer", "reason"),
    [
        (10, error(400, "Too long", code="context_length_exceeded"), "model.window"),
        (10, error(400, "max_tokens is too large: the maximum context length is 1024"), "model.max_tokens=1024"),
        (12_000, Raw({"error": "The context size has been exceeded"}, 400), "model.concurrency"),
        (12_000, Raw({**completion("ok").body, "usage": {"prompt_tokens": 2051}}), "cut a prompt"),
        (6000, Raw({**completion("ok").body, "system_fingerprint": "fp_ollama"}), "OLLAMA_CONTEXT_LENGTH"),
        (10, completion("", "safety"), "content filter"),
        (10, completion("```python\ndef f(", None), "no finish reason"),
    ],
)
def test_a_servers_fault_is_an_error_for_an_agent_too(client, server, words, answer, reason):
    server.answer = lambda request: answer
    messages = f"[dict(role='user', content='word ' * {words})]"
    assert reason in client(f"fix(); post('/chat/completions', messages={messages})").error


@pytest.mark.parametrize("model", [["model=codex"], ["model=agent_command", "model.command=[sh]"]])
def test_reply_limit_at_an_agents_window_is_refused_at_planning(cli, tiny, server, model):
    given = [*model, "++model.window=8192", f"model.base_url={server.url}", f"task.path={tiny}", "allow_paid=true"]
    assert "max_tokens=32768 leaves" in cli("run-suite", *given, status=2).err


def test_an_agent_reaches_azure_with_headers_of_the_config(client, server):
    client("post()", api_version="v", headers={"X-Team": "search"})
    (request,) = server.requests
    assert request.path == "/v1/openai/responses?api-version=v"
    assert (request.headers["api-key"], request.headers["x-team"]) == (KEY, "search")


def test_show_tells_each_tool_call_and_its_result(cli, agent, server):
    server.script = [stream(shell("ls"), 7), stream(say("Done."))]
    turns = [{"role": "user", "content": "Fix it"}, {**shell("ls"), "call_id": "c7"}]
    turns += [{"type": "function_call_output", "call_id": "c7", "output": "bills.py"}]
    script = f"{CLIENT}post(input={turns[:1]}); post(input={turns})"
    (row,) = agent(script, f"model.base_url={server.url}", "condition=control", name="agent.py").values()
    story = re.sub(r" \(\d+ tokens in.*", "", cli("show", row["trial"]).out)
    assert story.split("\n\n")[1:5] == [
        "=== call 1: user\nFix it",
        '=== call 1: reply\n[c7] exec_command {"cmd": "ls"}',
        "=== call 2: tool\n[c7] bills.py",
        "=== call 2: reply\nDone.",
    ]


def test_a_count_of_tokens_is_answered_with_no_call_and_v1_may_stand_twice(client, server):
    run = client("post('/v1/messages/count_tokens?beta=true', input='word ' * 300); post('/v1/responses')")
    assert run.said.startswith("""200 '{"input_tokens": 500}'""")
    assert [request.path for request in server.requests] == ["/v1/responses"] and len(run.log.calls) == 1
