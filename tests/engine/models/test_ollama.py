"""Ollama's own API: its settings, its version, its stop on a loop, and the offer to pull."""

import json
import os
import pty
import time

import pytest

from engine.api import InfrastructureError, InputError
from engine.models.ollama import Ollama
from tests.support.calls import ask, identify
from tests.support.server import Raw

LOOP_ERROR = {"error": "prediction aborted, token repeat limit reached"}


def said(content, *, done=True, thinking=None, **fields):
    return {"message": {"role": "assistant", "content": content, "thinking": thinking}, "done": done, **fields}


def lines(*objects):
    return Raw("".join(json.dumps(one) + "\n" for one in objects))


def test_request_forbids_cutting_and_is_recorded_as_it_was_sent(server):
    reply = ask(server, kind=Ollama, options={"min_p": 0.1, "stop": ["END"]})
    options = {"min_p": 0.1, "stop": ["END"], "temperature": 0.3, "num_ctx": 8192, "num_predict": 50, "seed": 1}
    fixed = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": False}
    assert server.requests[0].body == reply.sent == {**fixed, "truncate": False, "shift": False, "options": options}
    assert reply.seeded


def test_think_is_sent_at_the_top_level(cli, tiny, server, without_mlflow):
    one_trial = [f"task.path={tiny}", "task.only=[tab-total]", "repetitions=1"]
    cli("-m", "model=qwen", f"model.base_url={server.url}", "model.think=false,true,low,null", *one_trial)
    assert {request.body.get("think", "unsent") for request in server.requests} == {False, True, "low", "unsent"}


@pytest.mark.parametrize(
    ("think", "answer"),
    [(True, Raw({"error": '"m" does not support thinking'}, 400)), (False, Raw(said("Hi", thinking="Hm")))],
)
def test_think_that_is_not_honoured_stops_the_model(server, think, answer):
    server.script = [answer]
    assert "model.think" in str(ask(server, "a", "b", kind=Ollama, think=think)[1])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"top_pp": 0.9}, "did you mean 'top_p'"),
        ({"mirostat": 2}, "would ignore"),
        ({"think": False}, "model.think"),
        ({"num_ctx": 4096}, "model.window"),
        ({"stop": "END"}, "a list of strings"),
        ({"top_k": 0.5}, "a whole number"),
    ],
)
def test_option_that_would_be_ignored_is_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        Ollama(name="m", options=options).check([], 1)


@pytest.mark.parametrize(("version", "options"), [("0.12.5", {}), ("0.9.0", {}), ("0.24.0", {"draft_num_predict": 2})])
def test_server_too_old_for_the_request_is_refused(server, version, options):
    server.version = version
    with pytest.raises(InputError, match=f"Ollama {version} .* upgrade"):
        identify(Ollama(name="mistral:7b", base_url=server.url, options=options))


@pytest.mark.parametrize("version", ["0.12.6", "1.0.0-rc1", "0.0.0", None])
def test_the_version_is_no_part_of_the_identity(server, version):
    server.version = version
    assert identify(Ollama(name="Mistral:7b", base_url=server.url)) == {"digest": "aaa111"}


def test_server_that_cuts_a_prompt_anyway_is_stopped(server):
    server.script = [Raw(said("x", prompt_eval_count=8192, eval_count=1))]
    assert "cut a prompt" in str(ask(server, kind=Ollama))


@pytest.mark.parametrize("text", ["def f():\n\n\n\n", "x = [" + "0, " * 31])
def test_stop_on_a_loop_keeps_what_was_written_and_never_stops_the_model(server, text):
    server.answer = lambda request: Raw(said(text, done=False, model="m"))
    replies = ask(server, *"abcde", kind=Ollama)
    assert {(r.text, r.finish, r.model, r.estimated) for r in replies} == {(text, "repetition", "m", True)}
    assert len(server.requests) == 5


def test_newer_servers_error_on_a_loop_is_followed_by_a_stream_that_shows_the_text(server):
    server.script = [Raw(LOOP_ERROR, 500), lines(said("def f():", done=False), said("\n", done=False), LOOP_ERROR)]
    reply = ask(server, kind=Ollama)
    assert (reply.text, reply.finish) == ("def f():\n", "repetition")


def test_a_loop_buys_no_second_try(server):
    server.script = [Raw(LOOP_ERROR, 500), lines(said("def f(): return 1"))]
    reply = ask(server, kind=Ollama)
    assert (reply.text, reply.finish) == ("", "repetition")


@pytest.mark.parametrize(
    "answer",
    [
        *(said(text, done=False) for text in ("def f(cents, gue", "x = 10000", "f(g(h(i(1))))", "import os\n\n\n")),
        said("def f(): pass", done_reason=""),
        said("", done_reason="load"),
        said("```python\ndef f("),
    ],
)
def test_unfinished_reply_without_a_loop_is_tried_again_and_then_an_error(server, answer):
    server.answer = lambda request: Raw(answer)
    fault = ask(server, kind=Ollama)
    assert isinstance(fault, InfrastructureError) and "unfinished" in str(fault) and len(server.requests) == 3


def test_loading_the_model_is_no_part_of_a_calls_time(server, monkeypatch):
    server.script = [Raw(said("Hi", load_duration=40 * 10**9))]
    monkeypatch.setattr("engine.models.ollama.server_seconds", lambda elapsed: 42)
    assert ask(server, kind=Ollama).seconds == 2


def test_time_in_which_graphlift_was_busy_is_no_part_of_a_calls_time(server, monkeypatch):
    """By Graphlift's own clock, the call takes an hour."""
    server.answer = lambda request: time.sleep(0.05) or "Hi"
    monkeypatch.setattr("engine.models.ollama.time", type("Clock", (), {"monotonic": iter([0, 3600]).__next__}))
    assert 0.03 < ask(server, kind=Ollama).seconds < 3600


@pytest.fixture
def typing(monkeypatch):
    """Types an answer at a terminal, and gives a function that reads what the terminal shows."""
    ours, theirs = pty.openpty()
    with os.fdopen(os.dup(theirs)) as keys, os.fdopen(theirs, "w") as screen, os.fdopen(ours, "wb", 0) as user:

        def type_in(text):
            monkeypatch.setattr("sys.stdin", keys)
            monkeypatch.setattr("sys.stderr", screen)
            user.write(text.encode())
            return lambda: os.read(ours, 10**5).decode(errors="replace")

        yield type_in
        monkeypatch.undo()


def test_missing_model_is_pulled_when_the_user_says_so(server, typing):
    def pull(request):
        server.models[request.body["model"]] = "ddd444"
        return lines({"digest": "a", "total": 2 * 10**6, "completed": 10**6}, {"status": "success"})

    server.answer, shown = pull, typing("y\n")
    assert identify(Ollama(name="new:1b", base_url=server.url)) == {"digest": "ddd444"}
    assert server.requests[0].path == "/api/pull"
    assert "lacks new:1b. Pull it now?" in (screen := shown()) and "1.0/2.0 MB" in screen


@pytest.mark.parametrize(
    ("steps", "reason"),
    [([{"error": "no such file"}], "no such file"), ([{"status": "pulling"}], "broke off")],
)
def test_pull_that_fails_says_why(server, typing, steps, reason):
    server.script = [lines(*steps)]
    typing("yes\n")
    with pytest.raises(InfrastructureError, match=reason):
        identify(Ollama(name="new:1b", base_url=server.url))


@pytest.mark.parametrize("typed", ["\n", "n\n", None])
def test_nothing_is_pulled_unasked(server, typing, typed):
    if typed:
        typing(typed)
    with pytest.raises(InputError, match="ollama pull new:1b"):
        identify(Ollama(name="new:1b", base_url=server.url))
    assert not server.requests
