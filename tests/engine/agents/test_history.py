"""One turn with a tool, in each of the three APIs, leaves the same transcript."""

import json

import pytest

from engine.agents.history import History, messages_of
from engine.api import Message, Reply, ToolCall, ToolResult, ToolUse
from engine.models.answers import read_answer
from tests.support.server import events

CALL = ToolCall("c1", "shell", '{"cmd": "ls"}')
SYSTEM, ASKED = Message("system", "Be brief"), Message("user", "Fix it")
USED, TOLD = ToolUse("assistant", "Looking.", (CALL,)), ToolResult("tool", "a.py", "c1")

USER = {"role": "user", "content": "Fix it"}
FUNCTION = {"name": "shell", "arguments": CALL.arguments}
CHAT_SAID = {"role": "assistant", "content": "Looking.", "tool_calls": [{"id": "c1", "function": FUNCTION}]}
ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}], "encrypted_content": "abc"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
    {"type": "function_call", "call_id": "c1", **FUNCTION},
]
BLOCKS = [
    {"type": "thinking", "thinking": "Hm"},
    {"type": "text", "text": "Looking."},
    {"type": "tool_use", "id": "c1", "name": "shell", "input": {"cmd": "ls"}},
]
RESULT_BLOCK = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "a.py"}]}

SECOND_REQUESTS = {
    "chat": {
        "messages": [
            {"role": "system", "content": "Be brief"},
            USER,
            CHAT_SAID,
            {"role": "tool", "tool_call_id": "c1", "content": "a.py"},
        ]
    },
    "responses": {
        "instructions": "Be brief",
        "input": [USER, *ITEMS, {"type": "function_call_output", "call_id": "c1", "output": "a.py"}],
    },
    "messages": {
        "system": [{"type": "text", "text": "Be brief"}],
        "messages": [USER, {"role": "assistant", "content": BLOCKS}, {"role": "user", "content": [RESULT_BLOCK]}],
    },
}


def chunk(**delta):
    return {"choices": [{"delta": delta}]}


def block(index, **event):
    return {"index": index, **event}


ANSWERS = [
    ("/chat/completions", json.dumps({"choices": [{"message": {**CHAT_SAID, "reasoning_content": "Hm"}}]})),
    (
        "/chat/completions",
        events(
            chunk(reasoning="Hm"),
            chunk(content="Look"),
            chunk(content="ing."),
            chunk(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "shell", "arguments": '{"cmd"'}}]),
            chunk(tool_calls=[{"index": 0, "function": {"arguments": ': "ls"}'}}]),
            "[DONE]",
        ).body,
    ),
    ("/responses", json.dumps({"output": ITEMS})),
    (
        "/responses",
        events(
            *({"type": "response.output_item.done", "item": item} for item in ITEMS), {"type": "response.completed"}
        ).body,
    ),
    ("/messages", json.dumps({"content": BLOCKS})),
    (
        "/messages",
        events(
            block(0, content_block={"type": "thinking", "thinking": ""}),
            block(0, delta={"thinking": "Hm"}),
            block(1, content_block={"type": "text", "text": "Look"}),
            block(1, delta={"text": "ing."}),
            block(2, content_block={**BLOCKS[2], "input": {}}),
            block(2, delta={"partial_json": '{"cmd"'}),
            block(2, delta={"partial_json": ': "ls"}'}),
            {"type": "message_stop"},
        ).body,
    ),
]


@pytest.mark.parametrize(("path", "text"), ANSWERS, ids=[path for path, _ in ANSWERS])
def test_reply_has_its_text_reasoning_and_tool_calls(path, text):
    content = read_answer(path, text).content
    assert (content.text, content.reasoning, content.tool_calls) == ("Looking.", "Hm", [CALL])


@pytest.mark.parametrize("body", SECOND_REQUESTS.values(), ids=SECOND_REQUESTS)
def test_a_call_holds_only_what_the_transcript_lacks(body):
    history = History()
    assert history.news([SYSTEM, ASKED]) == (SYSTEM, ASKED)
    history.add(Reply("Looking.", tool_calls=(CALL,)))
    assert history.news(list(messages_of(body))) == (TOLD,)


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_turn_that_the_agent_wrote_itself_is_kept(api):
    assert History().news(list(messages_of(SECOND_REQUESTS[api]))) == (SYSTEM, ASKED, USED, TOLD)


def test_parts_of_a_message_stand_on_lines_of_their_own():
    parts = [{"type": "input_text", "text": "Output:"}, {"type": "input_text", "text": "a.py"}, {"type": "input_image"}]
    items = [{"role": "user", "content": parts}, {"type": "function_call_output", "call_id": "c1", "output": parts}]
    assert [one.content for one in messages_of({"input": items})] == ["Output:\na.py\n[input_image]"] * 2


def test_history_that_is_shortened_or_says_a_thing_twice():
    history, summary = History(), Message("user", "So far: a.py")
    history.news([SYSTEM, ASKED, USED, TOLD])
    assert history.news([SYSTEM, summary, ASKED]) == (summary,)
    assert history.news([SYSTEM, summary, ASKED, ASKED]) == (ASKED,)


@pytest.mark.parametrize("junk", [None, 7, "text", [7, None], {"a": 1}, [{"role": [], "content": {"type": 7}}]])
def test_request_of_any_shape_can_be_read(junk):
    messages = messages_of({"messages": junk, "input": junk, "system": junk})
    assert all(isinstance(message.content, str) for message in History().news(list(messages)))
