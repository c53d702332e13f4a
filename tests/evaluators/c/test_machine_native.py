"""The chunked decoder: its gates, its speed, and its agreement with h11."""

import random
import re
import runpy
import subprocess

import h11
import pytest

from evaluators.c.native import NativeAdapter
from evaluators.c.workspace import held_out_cases
from tests.support.c_scoring import CHUNKED, as_reply, edited
from tests.support.commands import ROOT

FOLDER = ROOT / "fixtures/mn_http_chunked"
STRICTER = {
    "a size over 64 bits": rb"(?:^|\n)0*[1-9a-fA-F][0-9a-fA-F]{16}\Z",
    "a line over 256 bytes": rb"[^\n]{257}\Z",
    "white space after a size": rb"(?:^|\n)[0-9a-fA-F]+[ \t]\Z",
    "a control byte in an extension or a trailer": rb"[;:][^\n]*(?:[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\r[^\n])\Z",
    "a bare line feed in or after the trailers": rb"(?s)(?:^|\n)0+(?:;[^\n]*)?\r\n(?:.*[^\r])?\n\Z",
    "a folded trailer": rb"\r\n[ \t]\Z",
}
"""What the body up to the refused byte looks like, where h11 goes on. docs/machine-native.md lists the same."""


def by_h11(body):
    connection = h11.Connection(h11.SERVER)
    connection.receive_data(b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n" + body)
    data = b""
    try:
        while (event := connection.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.EndOfMessage):
                return "done", data, len(body) - len(connection.trailing_data[0])
            data += getattr(event, "data", b"")
    except h11.RemoteProtocolError:
        return "error", data, None
    return "more", data, len(body)


def test_readable_decoder_agrees_with_h11_or_is_stricter_in_a_documented_way(tmp_path):
    sources = [FOLDER / "repo/src/chunked.c", FOLDER / "repo/tests/driver.c"]
    subprocess.run(["gcc", f"-I{FOLDER}/repo/include", *sources, "-o", tmp_path / "driver"], check=True)
    generate = runpy.run_path(str(FOLDER / "tasks/mn_http_chunked/hidden/generate.py"))["case"]
    cases = [*held_out_cases(CHUNKED).values(), *(generate(random.Random(seed)) for seed in range(3000))]
    for number, case in enumerate(cases):
        (tmp_path / str(number)).write_bytes(case)
    printed = subprocess.check_output(["./driver", *map(str, range(len(cases)))], cwd=tmp_path, text=True)
    results = re.findall(r"(\w+), consumed (\d+), produced (\d+), data (\w*)\n  hash of the data (\w+)", printed)
    assert results[0::3] == results[1::3] == results[2::3]  # However the input is split.

    statuses, reasons = set(), set()
    for case, (status, consumed, produced, shown, _) in zip(cases, results[::3], strict=True):
        body = case.partition(b"\n")[2]
        theirs, data, used = by_h11(body)
        statuses.add(status)
        assert data[: int(produced)][:400].hex() == shown
        if status != "error":
            assert (status, int(produced), int(consumed)) == (theirs, len(data), used)
        elif theirs == "done" or len(data) > int(produced):  # Otherwise it refuses too, or waits for the line to end.
            found = {name for name, form in STRICTER.items() if re.search(form, body[: int(consumed) + 1])}
            assert found, body[: int(consumed) + 1][-60:]
            reasons |= found
    assert (statuses, reasons) == ({"done", "more", "error"}, set(STRICTER))


@pytest.mark.slow
def test_study_scores_gates_and_reports_speed_apart(cli):
    replies = [as_reply(CHUNKED), as_reply(CHUNKED, CHUNKED.known_bad)]
    cli("task=mn_http_chunked", "protocol=machine-native", *cli.replay({CHUNKED.id: replies}))
    fast, wrong = sorted(cli.rows(), key=lambda row: row["repetition"])
    assert (fast["score"], fast["solved"], wrong["score"], wrong["outcome"]) == (100, True, 0, "gate_failed")
    assert fast["metrics"].keys() >= {"speed_ratio", "speed_small", "speed_large", "speed_annotated", "cyclomatic"}
    assert (wrong["metrics"]["gate_held_out"], wrong["metrics"]["gate_visible"]) == (0, 1)
    assert "speed_ratio" not in wrong["metrics"]
    said = cli("report").out
    assert all(words in said for words in ("gate failures: 1 of 2", "covers mn_http_chunked only", "machine-native-v1"))


def test_decoder_with_a_memory_of_its_own_fails_a_gate(c):
    files = edited(
        CHUNKED, ("    struct chunked local", "    static volatile int calls;\n    calls++;\n    struct chunked local")
    )
    verdict = c.score(CHUNKED, files, NativeAdapter())
    assert (verdict.score, verdict.tests["strict/stateless"], verdict.parts["gate_generated"]) == (0, "failed", 1)


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        (["task=mn_http_chunked"], "use protocol=machine-native"),
        (["task=telemetry", "protocol=machine-native"], "this protocol measures speed"),
        (["task=telemetry", "protocol=open-tests"], "no feedback can come from them"),
        (["task=storefront", "protocol=machine-native"], "an evaluator only for c"),
    ],
)
@pytest.mark.parametrize("command", [[], ["plan"], ["validate"]])
def test_pairing_that_makes_no_sense_is_refused(cli, command, overrides, reason):
    assert reason in cli(*command, "model=ollama", "model.name=any", *overrides, status=2).err
