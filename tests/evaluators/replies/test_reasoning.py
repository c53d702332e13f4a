"""Each family's tokens are those of its chat template."""

import pytest

from engine.api import Candidate, answer_of
from tests.support.answers import SPLIT, SPLIT_WRONG, fenced
from tests.support.scoring import ADAPTER, TINY

FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"
FAMILIES = {
    "Qwen": ("<think>", "</think>", "<|im_end|>"),
    "DeepSeek": ("<think>", "</think>", "<\uff5cend▁of▁sentence\uff5c>"),
    "GLM": ("<think>", "</think>", "<|user|>"),
    "Llama": ("<think>", "</think>", "<|eot_id|>"),
    "Phi": ("<think>", "</think>", "<|end|>"),
    "Magistral": ("[THINK]", "[/THINK]", "</s>"),
    "gpt-oss": ("<|channel|>analysis<|message|>", FINAL, "<|return|>"),
    "Gemma 4": ("<|channel>thought", "<channel|>", "<turn|>"),
    "Kimi": ("◁think▷", "◁/think▷", "[EOS]"),
    "Seed": ("<seed:think>", "</seed:think>", "<seed:eos>"),
    "MiniMax": ("<mm:think>", "</mm:think>", "[e~["),
    "EXAONE": ("<thought>", "</thought>", "[|endofturn|]"),
    "Granite 3.3": ("<think>", "</think><response>", "</response><|end_of_text|>"),
    "Hunyuan": ("<think>", "</think>\n<answer>", "</answer><|endoftext|>"),
    "Apertus": ("<|inner_prefix|>", "<|inner_suffix|>", "<|assistant_end|>"),
    "Command": ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"),
}
DRAFT = f"It's easy:\n{fenced(SPLIT_WRONG)}\nNo, that's wrong."


@pytest.mark.parametrize(("opens", "closes", "ends"), FAMILIES.values(), ids=FAMILIES)
def test_only_the_answer_is_left(opens, closes, ends):
    for answer in (fenced(SPLIT), SPLIT.rstrip()):
        for opening in (opens, ""):
            for gap in ("", "\n"):
                assert answer_of(gap.join([opening, DRAFT, closes, answer, ends])).text.strip() == answer


@pytest.mark.parametrize("opens", [opens for opens, _, _ in FAMILIES.values()], ids=FAMILIES)
def test_reasoning_that_never_ends_is_no_answer(opens):
    answer = answer_of(f"{opens}\n{DRAFT}")
    assert not answer.text and SPLIT_WRONG in answer.left_out[0][1]


@pytest.mark.parametrize("answer", [fenced(SPLIT), SPLIT, f"{fenced(SPLIT)}\nIt is exact."])
@pytest.mark.parametrize("tail", ["</think>", "\n</think>\n", "\n[/THINK]</s>"])
def test_closing_tag_that_nothing_opens_or_follows_is_dropped_alone(answer, tail):
    assert answer_of(answer + tail).text.strip() == answer.strip()


@pytest.mark.parametrize("reply", [f"<think>{DRAFT}</think>", f"{DRAFT}</think>I cannot.", DRAFT + FINAL])
def test_code_that_is_only_in_the_reasoning_is_reported_and_not_used(reply):
    candidate = ADAPTER.apply(ADAPTER.brief(TINY["tab-total"]), reply, Candidate())
    assert not candidate.files and candidate.left_out == (f"It is in the reasoning:\n{SPLIT_WRONG.strip()}",)


def test_stray_backtick_does_not_hide_the_end_of_reasoning():
    assert answer_of("<think>Use `divmod.</think>With `divmod`:").text == "With `divmod`:"


@pytest.mark.parametrize("header", ["final <|constrain|>python", "final<|constrain|>c", "final code", "commentary"])
def test_gpt_oss_may_say_more_in_the_header_of_its_answer(header):
    reply = f"<|channel|>analysis<|message|>{DRAFT}{FINAL.replace('final', header)}{SPLIT}<|return|>"
    assert answer_of(reply).text == SPLIT


def test_reasoning_in_words_needs_both_its_phrases():
    opening = f"Here is my thought process:\n{DRAFT}\n"
    assert answer_of(f"{opening}Here's my response:\n{SPLIT}").text.strip() == SPLIT.strip()
    assert answer_of(opening).text == opening


def test_reasoning_may_end_and_the_answer_begin_with_a_quotation():
    assert answer_of(f'<think>It gives "0"</think>"Mended":\n{SPLIT}').text == f'"Mended":\n{SPLIT}'


@pytest.mark.parametrize(
    "turn",
    [
        "<|im_end|>\n<|im_start|>user\n",
        "\n<|im_start|>user\n",
        "<|endoftext|>Human: ",
        " </s>\n[INST] ",
        "<|file_sep|>\n",
    ],
)
def test_turns_that_a_model_makes_up_after_its_end_are_left_out(turn):
    answer = answer_of(f"{fenced(SPLIT)}{turn}Again\n{fenced(SPLIT_WRONG)}")
    assert answer.text.strip() == fenced(SPLIT) and SPLIT_WRONG in answer.left_out[0][1]


@pytest.mark.parametrize("token", ["<think>", "</think>", "[THINK]", "[/THINK]", "</s>", "<|im_end|>", "<answer>"])
@pytest.mark.parametrize(
    "reply",
    [
        '```python\nEND = "TOKEN"\n```',
        "END = 'a TOKEN b'\nx = 1",
        "```python\nx = 1  # up to TOKEN\ny = 2\n```",
        '```c\nputs("aTOKEN");\n/* up to\nTOKEN\n*/\n```',
        "```\nx\n```\nIt stops at `TOKEN`.",
        "```\nx\n```\nIt stops at TOKEN and no sooner.",
        "```\nx\n```\nIt has no `<think>...TOKEN` block.\n\nThat is all.",
        "```\nx\n```\nIt turns ``aTOKENb`` into `b`.",
        "```\nx\n```\nIt drops blocks (<think>...TOKEN) first.",
        "<<<<<<< SEARCH\nTOKEN\n=======\nb\n>>>>>>> REPLACE",
    ],
)
def test_token_in_code_or_spoken_of_is_text(reply, token):
    assert answer_of(reply.replace("TOKEN", token)).text == reply.replace("TOKEN", token)
