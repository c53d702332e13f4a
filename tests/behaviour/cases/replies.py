"""The candidate that is read from each reply of a corpus."""

import difflib
from dataclasses import replace

import yaml

from engine.api import Candidate
from tests.behaviour.cases.studies import ADAPTERS, FIRST_TASK, tasks
from tests.behaviour.goldens import DATA, Case, as_lines, fields

REASONING = (
    ("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<THOUGHT>", "</THOUGHT>"),
    ("<seed:think>", "</seed:think>"), ("<mm:think>", "</mm:think>"), ("[THINK]", "[/THINK]"), ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"), ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"), ("<|inner_prefix|>", "<|inner_suffix|>"), ("analysis", "assistantfinal"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("Here is my thought process:", "Here is my response:"), ("<answer>", "</answer>"), ("<reasoning>", "</reasoning>"),
)  # fmt: skip
ENDS = (
    "</s>", "<eos>", "<EOT>", "<end_of_turn>", "<turn|>", "<seed:eos>", "[EOS]", "[EOT]", "<|im_end|>", "<|endoftext|>",
    "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|end|>", "<|return|>", "<|user|>", "<|END_OF_TURN_TOKEN|>",
    "<\uff5cend▁of▁sentence\uff5c>", "<|end_of_box|>",
)  # fmt: skip
CODE = {"python": "def split_bill(cents, guests):\n    return WORD", "c": "int tally(const char *t, int n) { WORD; }"}


def replies(language):
    adapter, model = ADAPTERS[language], tasks(language)[FIRST_TASK[language]]
    for given in yaml.safe_load((DATA / f"{language}-replies.yaml").read_text(encoding="utf-8")):
        others = {path: text.encode() for path, text in given.get("also_editable", {}).items()}
        start = {**model.start, **others, model.file: given["start"].encode()}
        task = replace(model, type=given["type"], symbols=tuple(given["symbols"]), prompt="Do it.", start=start)
        brief = adapter.brief(replace(task, editable=(task.file, *others)))
        base = adapter.apply(brief, given["draft"], Candidate()) if "draft" in given else Candidate()
        for kind, reply in given["replies"].items():
            told = fields(adapter.apply(brief, reply, base))
            patches = {path: _patch(start.get(path, b""), data) for path, data in told.pop("files", {}).items()}
            yield Case(f"{language} reply, {given['name']}: {kind}", as_lines(told | patches), f"{language} replies")
    yield Case(f"{language} replies with a chat template's tokens", _tokens(language), f"{language} replies")


def _tokens(language):
    adapter = ADAPTERS[language]
    brief = adapter.brief(tasks(language)[FIRST_TASK[language]])
    first, second = (CODE[language].replace("WORD", word) for word in ("first", "second"))
    thought = f"\n```\n{first}\n```\n"
    texts = {f"{opens} left open": opens + thought for opens, _ in REASONING}
    texts |= {f"{closes} and no code": f"{opens}{thought}{closes}\nNo." for opens, closes in REASONING}
    texts |= {f"{closes} and code": f"{opens}{thought}{closes}\n{second}" for opens, closes in REASONING}
    texts |= {end: f"{first}{end}\n{second}" for end in ENDS}
    read = {kind: adapter.apply(brief, text, Candidate()) for kind, text in texts.items()}
    return as_lines({kind: [one.found, one.code[-9:], bool(one.files)] for kind, one in read.items()})


def _patch(before, after):
    lines = (data.decode().split("\n") for data in (before, after))
    return "\n".join(list(difflib.unified_diff(*lines, n=0, lineterm=""))[2:])
