"""The shipped refactorings, under both protocols and both graph back ends."""

import asyncio
import dataclasses
import json
import re

import pytest

from evaluators.c.adapter import CAdapter, invariants_of
from evaluators.c.scope import line_limit
from extractors.c import ToolError, joern
from extractors.c.invariants import check
from tests.support.c_scoring import TELEMETRY, as_reply, edited


@pytest.mark.slow
def test_every_task_is_proven_with_its_second_solution_and_its_mutation(cli):
    assert all(task.alternative and task.known_bad for task in TELEMETRY.values())
    assert all(f"at most {line_limit(task)} lines" in " ".join(task.prompt.split()) for task in TELEMETRY.values())
    assert "5 of 5 tasks proven under protocol v2" in cli("validate", "task=telemetry").out


@pytest.mark.slow
def test_v1_misjudges_task5_says_so_and_still_runs(cli):
    assert cli("diff", "v1", "v2").out.splitlines()[1:] == ["~ evaluators.c.follow_indirect: false -> true"]
    said = cli("validate", "task=telemetry", "protocol=v1", "task.only=[task5]", status=1).out
    assert "FAILED  task5: the reference solution fails invariant/through-the-table" in said
    assert "is not followed" in said
    assert "v1 declares this known fault" in said

    cli("task=telemetry", "protocol=v1", *cli.replay({"task5": [as_reply(TELEMETRY["task5"])]}))
    (row,) = cli.rows()
    assert (row["score"], row["solved"], row["metrics"]["invariants"]) == (90, False, 10)
    assert "Known fault of protocol v1 on task5" in cli("report").out


@pytest.mark.slow
@pytest.mark.parametrize("solution", ["reference", "alternative", "known_bad"])
def test_both_back_ends_give_every_solution_the_same_graph_and_so_the_same_verdicts(solution):
    """The tasks change five different files, so one start of Joern serves a solution of each."""
    try:
        joern.locate()
    except ToolError as error:
        pytest.skip(str(error))
    files = {path: data for task in TELEMETRY.values() for path, data in getattr(task, solution).items()}
    whole = dataclasses.replace(TELEMETRY["task1"], editable=tuple(files))
    builtin, by_joern = (asyncio.run(CAdapter(backend=name).graph_of(whole, files)) for name in ("builtin", "joern"))
    assert (builtin.skipped, by_joern.skipped) == ({}, {})
    assert (builtin.nodes, builtin.edges) == (by_joern.nodes, by_joern.edges)
    assert all(result.holds for result in check(by_joern, invariants_of(TELEMETRY["task5"])[::2]))


@pytest.mark.parametrize(("name", "broken"), [("task1", "flat-helpers"), ("task2", "shared-clean-up")])
def test_moving_the_old_body_into_a_helper_is_no_solution(name, broken):
    task, (function,) = TELEMETRY[name], TELEMETRY[name].symbols
    text = task.start[task.file].decode()
    signature = re.search(rf"enum status {function}\(.*?(\w+)\)", text)
    moved = text.replace(f"enum status {function}", "static enum status old")
    moved += f"{signature[0]} {{ return old(st, {signature[1]}); }}\n"
    graph = asyncio.run(CAdapter().graph_of(task, {task.file: moved.encode()}))
    limits = [one for one in invariants_of(task) if one.at_most]
    assert [result.id for result in check(graph, limits) if not result.holds] == [broken]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("task1", ("if (status == TM_OK)\n            st->last_seq", "st->last_seq")),
        ("task4", ("pop_frame(st);\n            continue;", "pause = 1; pop_frame(st); continue;")),
    ],
)
def test_a_slip_that_shows_only_briefly_fails_several_cases(c, name, change):
    verdict = c.score(TELEMETRY[name], edited(TELEMETRY[name], change))
    assert 0 < verdict.parts["behaviour"] < 0.97 * 40
    assert verdict.parts["undecided_invariants"] == 0


COUNTED_RETRIES = """long taken = 0;
for (tries = 0; tries < MAX_TRIES; tries++) {
    if (tries > 0) { link_wait(*pause); *pause *= *pause < 8 ? 2 : 1; }
    if ((taken = link_send(frame->text + frame->sent, frame->length - frame->sent))) break;
}
if (!taken) return frame->sent > 0 ? TM_LINK : TM_REFUSED;
//"""
CORRECT = {
    "task2": [
        ("bool commit", "unsigned held = 0; bool commit"),
        ("text = format_readings", "held |= 1u; text = format_readings"),
        ("if (store)", "if (held & 1u)"),
        ("    text = NULL;\n", ""),
        ("tm_free(text);", "if (text != st->report) tm_free(text);"),
    ],
    "task4": [("long taken =", COUNTED_RETRIES)],
    "task5": [
        (
            "static enum status export_and",
            "static const struct route ROUTES[KIND_COUNT];\nstatic enum status export_and",
        ),
        ("on_flush(st, rec)", "ROUTES[KIND_FLUSH].handler(st, rec)"),
        ("IN(st->mode)", "_Generic(route->modes, unsigned: IN(st->mode), default: 0)"),
    ],
}


@pytest.mark.parametrize("name", CORRECT)
def test_correct_solutions_in_another_style_keep_every_invariant(name):
    task = TELEMETRY[name]
    graph = asyncio.run(CAdapter().graph_of(task, edited(task, *CORRECT[name])))
    assert [result.message for result in check(graph, invariants_of(task)) if not result.holds] == []


def test_undecided_invariants_are_counted(c):
    task = TELEMETRY["task4"]
    again = ("tries = 0;\n            continue;", "return send_frame(frame, pause);")
    verdict = c.score(task, edited(task, again))
    assert (verdict.parts["behaviour"], verdict.parts["undecided_invariants"]) == (40, 2)


def test_graph_command_reads_a_folder_of_c(cli):
    folder = cli.folder / "project"
    for path, data in TELEMETRY["task5"].start.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(TELEMETRY["task5"].reference.get(path, data))
    (folder / "release.py").write_text("print('hello')\n")
    assert "--language python gives the other" in cli("graph", folder, "--out", "c.json").err
    edges = json.loads((cli.folder / "c.json").read_text())["edges"]
    calls = {(edge["source"], edge["target"], edge.get("via")) for edge in edges if edge["type"] == "calls"}
    assert ("src.dispatch.dispatch_record", "src.modes.on_start", "pointer") in calls
    assert "1 nodes" in cli("graph", folder, "--out", "python.json", "--language", "python").out
