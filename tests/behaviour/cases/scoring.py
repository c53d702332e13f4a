"""Feedback, verdicts and audit metrics of fixed candidates, in a real sandbox."""

import re
from collections import Counter
from dataclasses import dataclass

import yaml

from engine.api import Attempt, Candidate, Evidence, Proof, Round
from evaluators.c.adapter import CAdapter
from evaluators.c.native import NativeAdapter
from extractors.c import extract
from extractors.c.invariants import check, parse
from tests.behaviour.cases import scripted
from tests.behaviour.cases.studies import ADAPTERS, config, run, target, tasks
from tests.behaviour.goldens import DATA, Case, as_lines, digest

CANDIDATES = yaml.safe_load((DATA / "candidates.yaml").read_text(encoding="utf-8"))

_ROW = ("outcome", "solved", "score", "tests_passed", "tests_total")
_OF_THE_MACHINE = (
    (r"\n +[~^]+(?=\n|$)", ""),  # Where Python points within a line.
    (r"\n<lib>/.*\n.*", ""),  # A frame of Python's own.
    (r"(DID NOT RAISE) .*", r"\1"),
    (r"(?s)(:\d+):\d+: error: .*", r"\1: the compiler's words"),
)
RULES = {
    "precedes": "precedes: {first: {call: validate, returns: OK}, then: {call: use}}",
    "released": "released: {acquire: [malloc, realloc], "
    "release: [{call: free}, {call: realloc, returns: '!= NULL'}, {write: kept}]}",
    "together": "together: {events: [{write: mode}, {write: changes}]}",
    "within": "within: {event: {write: mode}, functions: enter}",
    "never": "never: {event: {exit: '!= OK'}, after: {write: mode}}",
    "follows": "follows: {first: {call: validate, returns: '!= OK'}, then: {write: errors}}",
    "progress": "progress: {}",
    "reaches": "reaches: {call: [on_start, on_stop], via: pointer}",
    "limit": "at_most: {exits: 1, cyclomatic: 2}",
}
"""In station.c, the functions good_RULE_... and bad_RULE_... are for each."""


@dataclass(frozen=True)
class Given:
    """A condition that hands in a candidate of candidates.yaml."""

    name: str
    needs_tests = True

    async def solve(self, brief, bench):
        given = CANDIDATES[brief.language][self.name]
        text = brief.files[brief.file].decode()
        if brief.language == "c" and "add" in given:
            text = text.partition("int tally")[0]
        text += given.get("add", "")
        for old, new in given.get("replace", {}).items():
            text = text.replace(old, new)
        files = {brief.file: text.encode()} if text.encode() != brief.files[brief.file] else {}
        candidate = Candidate(**{"files": files, "code": "code", **given.get("fields", {})})
        notes = {}
        if given.get("feedback"):
            said = await bench.test(candidate)
            notes["feedback"] = f"{said.passed} of {said.total}\n{said.output}"
        evidence = Evidence(notes=notes, faithful=given.get("faithful", True), rounds=(Round(1, 3, True),))
        bench.keep(attempt := Attempt(candidate, evidence))
        if "prompt" in given:
            bench.apply(await bench.ask("write", given["prompt"] * given.get("times", 1)))
        return attempt


@dataclass(frozen=True, kw_only=True)
class FewCases(CAdapter):
    """The shipped adapters take no fewer than 200, which would be most of these tests' time."""

    cases: int = 12


@dataclass(frozen=True, kw_only=True)
class FewCasesUnproven(NativeAdapter):
    cases: int = 12

    async def prove(self, task, rig):
        return Proof(visible=("a",))


def python():
    limit = "protocol.limits.test_seconds=2"
    yield from _study("python", "split", CANDIDATES["python"], limit)
    yield from _study("python", "split", ["partial", "unchanged"], limit, "protocol=open-tests", setting=", open tests")
    yield from _audits("python")


def c():
    native = [name for name in CANDIDATES["c"] if name.startswith("fast")]
    yield from _study("c", "one-exit", [name for name in CANDIDATES["c"] if name not in native], *_with(FewCases))
    settings = _with(FewCasesUnproven, "rounds=1", "case_seconds=2")
    yield from _study("c", "faster", native, "protocol=machine-native", *settings)
    yield from _audits("c")
    graph = extract({"station.c": (source := (DATA / "station.c").read_bytes())})
    lines = []
    for function in sorted(set(re.findall(r"\b(?:good|bad)_\w+", source.decode()))):
        rule = parse(f"- {{id: it, in: {function}, {RULES[function.split('_')[1]]}}}")
        results = [check(graph, rule, follow_indirect=follow)[0] for follow in (True, False)]
        lines.append(" ".join([function, *("undecided" if not one.decided else str(one.holds) for one in results)]))
    yield Case("invariants, with calls through pointers followed and not", "\n".join(lines), "c scoring")


def _with(adapter, *settings):
    return [
        f"protocol.evaluators.c.{one}" for one in (f"_target_={target(adapter)['_target_']}", "cases=12", *settings)
    ]


def _study(language, task, names, *overrides, setting=""):
    arms = config("condition", **{name: target(Given, name=name) for name in names})
    model = scripted.model(refuses_over=1000)
    for trial in run(language, arms, model, f"task.only=[{task}]", "sandbox=bubblewrap", *overrides):
        row, name = trial.row, f"{language} candidate {trial.row['condition']}{setting}"
        if feedback := trial.read("attempt")["evidence"].get("notes", {}).get("feedback"):
            for pattern, replacement in _OF_THE_MACHINE:
                feedback = re.sub(pattern, replacement, feedback)
            yield Case(f"feedback on {name}", feedback, f"{language} feedback")
        tests = trial.read("verdict")["tests"]
        generated = {test: tests.pop(test) for test in sorted(tests) if test.startswith("generated/")}
        tests |= {"generated": [Counter(generated.values()), digest(repr(generated))]} if generated else {}
        metrics = {
            key: "timed" if key.startswith("speed") else round(value, 6) for key, value in row["metrics"].items()
        }
        told = {key: row[key] for key in _ROW} | dict(sorted(metrics.items())) | dict(sorted(tests.items()))
        yield Case(f"verdict on {name}", as_lines(told), f"{language} scoring")


def _audits(language):
    adapter = ADAPTERS[language]
    for task in tasks(language).values():
        brief = adapter.brief(task)
        graph = adapter.graph(brief)
        shown = {
            "nothing": "",
            "names alone": "Use get_user, REFUND_ISSUED, require_positive, items, grab, STOP and IS_EMPTY.",
            "nodes": '{"id":"user_service.get_user","type":"function","signature":"(user_id: int) -> User | None"}\n'
            '{"id":"grab","type":"function","signature":"char *(int size)","calls":["drop","notify"]}',
            "the target's file": task.start[task.file].decode(),
            "every file": "\n".join(data.decode() for data in task.start.values()),
        }
        told = {what: dict(adapter.audit(task, graph, Evidence(), prompts)) for what, prompts in shown.items()}
        yield Case(f"audit of {task.id}", as_lines(told), f"{language} scoring")
