"""Ubuntu's AppArmor, played by a `bwrap` that fails as the real one does until `sudo` has loaded a profile."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from engine.api import InfrastructureError, Toolchain
from engine.sandboxes.bubblewrap import Bubblewrap
from tests.support.commands import ROOT


@pytest.fixture
def ubuntu(tmp_path, monkeypatch):
    if not (real := shutil.which("bwrap")):
        pytest.skip("Bubblewrap is not installed")
    (folder := tmp_path / "ubuntu").mkdir()
    (folder / "complaint").write_text("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted\n")
    programs = {
        "bwrap": f'[ -f {folder}/apparmor_parser ] && exec {real} "$@"; cat {folder}/complaint >&2; exit 1',
        "sudo": f'if [ "$1" = tee ]; then cat; else echo "$@"; fi >{folder}/"$1"',
    }
    for name, text in programs.items():
        (folder / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


def ensure_sandbox(answer):
    """On a terminal, unless there is no answer."""
    ours, terminal = pty.openpty()
    try:
        os.write(ours, f"{answer}\n".encode())
        command, stdin = ["scripts/ensure-sandbox", sys.executable], terminal if answer else subprocess.DEVNULL
        return subprocess.run(command, cwd=ROOT, stdin=stdin, capture_output=True, text=True)
    finally:
        os.close(ours)
        os.close(terminal)


def test_doctor_says_why_and_gives_the_command(cli, ubuntu):
    said = cli("doctor", "--sandbox", status=1).out
    assert "Failed RTM_NEWADDR" in said
    assert "Ubuntu's AppArmor" in said
    assert "sudo apparmor_parser -r" in said


def test_another_failure_is_not_laid_to_apparmor(ubuntu):
    (ubuntu / "complaint").write_text("bwrap: Can't mount proc\n")
    with pytest.raises(InfrastructureError, match=r"^Bubblewrap does not start: bwrap: Can't mount proc$"):
        Bubblewrap().prepare(Toolchain())


def test_profile_is_loaded_on_a_yes(ubuntu):
    done = ensure_sandbox("y")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f'"{ubuntu}/bwrap" flags=(unconfined) {{ userns, }}' in (ubuntu / "tee").read_text()
    assert "ok      sandbox: bubblewrap" in done.stdout


@pytest.mark.parametrize("answer", ["n", None])
def test_apparmor_is_left_alone_without_a_yes(ubuntu, answer):
    done = ensure_sandbox(answer)
    assert (done.returncode, (ubuntu / "tee").exists()) == (1, False)
    assert "sudo apparmor_parser -r" in done.stdout
