"""The candidate that is read from each reply of a corpus."""

import difflib
from dataclasses import replace

import yaml

from engine.api import Candidate
from tests.behaviour.cases.studies import ADAPTERS, tasks
from tests.behaviour.goldens import DATA, Case, as_lines, fields


def replies(language):
    adapter, model = ADAPTERS[language], tasks(language)[{"python": "split", "c": "one-exit"}[language]]
    for given in yaml.safe_load((DATA / f"{language}-replies.yaml").read_text(encoding="utf-8")):
        start = {**model.start, model.file: given["start"].encode()}
        task = replace(model, type=given["type"], symbols=tuple(given["symbols"]), prompt="Do it.", start=start)
        brief = adapter.brief(task)
        base = adapter.apply(brief, given["draft"], Candidate()) if "draft" in given else Candidate()
        for kind, reply in given["replies"].items():
            told = fields(adapter.apply(brief, reply, base))
            patches = {path: _patch(start.get(path, b""), data) for path, data in told.pop("files", {}).items()}
            yield Case(f"{language} reply, {given['name']}: {kind}", as_lines(told | patches), f"{language} replies")


def _patch(before, after):
    lines = (data.decode().split("\n") for data in (before, after))
    return "\n".join(list(difflib.unified_diff(*lines, n=0, lineterm=""))[2:])
