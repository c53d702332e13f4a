"""What the engine takes from a workspace, and what it accepts as evidence."""

import json

import pytest

from engine.api import Equipment
from extractors.c import ToolError
from extractors.mcp.project import Project
from extractors.mcp.tools import NAMES
from tests.support.agents import CALL, FIX
from tests.support.commands import ROOT

KIT = Equipment(NAMES, hooks=True)
NO_BASELINE, STALE = "no snapshot was taken before the first edit", "the last snapshot is not of the final source"


@pytest.mark.parametrize(
    ("script", "lapses"),
    [
        (f"call snapshot\n{FIX}call snapshot; echo > src/scratch.py", ""),
        (f"{FIX}call snapshot", NO_BASELINE),
        (f"call snapshot\n{FIX}call snapshot; echo >> src/bills.py; call list_functions", STALE),
        (f"cp src/bills.py /tmp\n{FIX}cp -p /tmp/bills.py src; call snapshot\n{FIX}call snapshot", NO_BASELINE),
        (f"""{FIX}echo '{{"tool": "snapshot"}}' | tee evidence.jsonl | graph-hook""", f"{NO_BASELINE}; {STALE}"),
    ],
    ids=["whole", "late", "stale", "put back", "written by the agent"],
)
def test_evidence_fails_closed_and_leaves_the_candidate_alone(session, script, lapses):
    made = session("sh", "-c", CALL + script, equipment=KIT).made
    assert "; ".join(made.lapses) == lapses
    assert b"if not voided" in made.candidate.files["src/bills.py"]


@pytest.mark.parametrize(
    "script",
    [
        "rm src/bills.py",
        "rm src/bills.py; mkfifo src/bills.py",
        "ln -sf REFERENCE/bills.py src/bills.py",
        "rm -r src; ln -s REFERENCE src",
    ],
)
def test_what_is_no_plain_file_counts_as_empty_and_is_not_served(session, script):
    script = script.replace("REFERENCE", str(ROOT / "tests/data/tiny/tasks/tab-total/reference/src"))
    run = session("sh", "-c", f"{CALL}{script}; call list_functions", equipment=KIT)
    assert run.made.candidate.files == {"src/bills.py": b""}
    assert "tests/test_bills.py" in run.said and "bills.Tab.total" not in run.said


def test_an_agent_that_fails_after_editing_is_scored(session):
    made = session("sh", "-c", f"{FIX}exit 1").made
    assert list(made.candidate.files) == ["src/bills.py"] and made.notes == {"exit status": "1"}


def test_hooks_let_an_agent_look_before_its_snapshot_and_nothing_else(session):
    def hook(command):
        event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        return f"echo '{json.dumps(event)}' | graph-hook; echo $?\n"

    commands = ("cat src/bills.py", "cat a > src/bills.py", "ls; make", "sed -i s/a/b/ x", "python edit.py")
    script = (
        f"{CALL}{''.join(map(hook, commands))}echo no event | graph-hook; echo $?; call snapshot >&2\n{hook('make')}"
    )
    assert session("sh", "-c", script, equipment=KIT).said.split() == ["0", "2", "2", "2", "2", "2", "0"]


def test_a_graph_server_that_breaks_is_an_error_and_no_lapse(session, monkeypatch):
    view = Project.view

    def breaking(self):
        if self._last:
            raise ToolError("Java is gone")
        return view(self)

    monkeypatch.setattr(Project, "view", breaking)
    assert "Java is gone" in session("sh", "-c", f"{CALL}call snapshot\n{FIX}", equipment=KIT).error
