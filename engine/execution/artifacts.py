"""The files that tell a trial's story."""

from __future__ import annotations

import copy
import difflib
import json
import re
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from engine.agents.log import FILES, AgentLog
from engine.api import Attempt, Call, Candidate, Evidence, Files, Verdict
from engine.store.records import from_plain, to_plain

STORED = ("attempt.json", "calls.json", *FILES)
"""The artifacts from which an attempt is read back."""
_RELEASED_LISTS = ("directives_kept", "directives_removed")


@dataclass(frozen=True)
class Made:
    """What a condition's turn left: all that is needed to score it, now or again later."""

    attempt: Attempt
    calls: tuple[Call, ...]
    exhausted: str = ""
    """The allowance that ended it early, as an outcome."""
    draft_prompt: str = ""
    leaky: bool = False
    agent: AgentLog | None = None

    def artifacts(self, start: Files) -> dict[str, str]:
        candidate, evidence = self.attempt.candidate, self.attempt.evidence
        files = {path: data.decode(errors="surrogateescape") for path, data in candidate.files.items()}
        attempt = {
            "candidate": {**vars(candidate), "files": files},
            "evidence": to_plain(evidence) | {name: evidence.lists[name] for name in _RELEASED_LISTS},
            "exhausted": self.exhausted,
            "draft_prompt": self.draft_prompt,
            "leaky": self.leaky,
            **({"agent": {"counts": self.agent.counts, "seconds": self.agent.seconds}} if self.agent else {}),
        }
        return {"attempt.json": _json(attempt), "patch.diff": patch(start, candidate.files), **self.story()}

    def story(self) -> dict[str, str]:
        """What is kept even of a trial in error."""
        return {
            "calls.json": _json([to_plain(call) for call in self.calls]),
            **(self.agent.files if self.agent else {}),
        }

    @classmethod
    def from_artifacts(cls, artifacts: Mapping[str, str]) -> Made:
        stored = json.loads(artifacts["attempt.json"])
        files = {path: text.encode(errors="surrogateescape") for path, text in stored["candidate"]["files"].items()}
        attempt = Attempt(
            Candidate(**{**stored["candidate"], "files": files}), from_plain(Evidence, stored["evidence"])
        )
        calls = tuple(from_plain(Call, call) for call in json.loads(artifacts["calls.json"]))
        kept = {name: text for name, text in artifacts.items() if name in FILES}
        agent = AgentLog(**stored["agent"], files=kept) if "agent" in stored else None
        return cls(attempt, calls, stored["exhausted"], stored["draft_prompt"], stored["leaky"], agent)


def judgement(verdict: Verdict) -> dict[str, str]:
    lines = [f"{outcome:<14}{test}" for test, outcome in verdict.tests.items()]
    kept = {name: value for name, value in to_plain(verdict).items() if name != "output"}
    return {"verdict.json": _json(kept), "tests.txt": "\n".join([*lines, "", verdict.output]).strip() + "\n"}


def failure(error: BaseException) -> dict[str, str]:
    """Stores are published, so a file is named from its package on, without the user's folders."""
    text = "".join(traceback.format_exception(error))
    for folder in sorted([*filter(None, sys.path), str(Path(__file__).parents[2])], key=len, reverse=True):
        text = text.replace(f'File "{folder}/', 'File "')
    return {"error.txt": text}


def configuration(config: Mapping[str, Any], pins: Mapping[str, str]) -> dict[str, str]:
    shown = copy.deepcopy(dict(config))
    if address := shown["model"].get("base_url"):
        bare = partial(re.sub, r"(?<=://)[^/]*@|\?.*", "")  # Either part may hold a key.
        shown["model"]["base_url"] = list(map(bare, address)) if isinstance(address, list) else bare(address)
    return {"config.yaml": yaml.safe_dump({**shown, "pins": dict(pins)}, sort_keys=False, allow_unicode=True)}


def patch(start: Files, changed: Files) -> str:
    parts: list[str] = []
    for path, data in sorted(changed.items()):
        before, after = (
            re.findall(r"[^\n]*\n|[^\n]+", v.decode(errors="replace")) for v in (start.get(path, b""), data)
        )
        parts += difflib.unified_diff(before, after, f"a/{path}" if path in start else "/dev/null", f"b/{path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in parts)


def _json(value: Any) -> str:
    """Readable, and still exact: a lone surrogate is written as its JSON escape."""
    return json.dumps(value, indent=1, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"
