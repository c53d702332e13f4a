import signal
import subprocess
import sys

import psutil
import pytest

CONDITION = """
import asyncio, subprocess, time

def hang():
    print("stuck", subprocess.Popen(["sleep", "600"]).pid, flush=True)
    time.sleep(600)

class Stuck:
    async def solve(self, brief, bench):
        {}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stuck", "how"),
    [("hang()", signal.SIGTERM), ("await asyncio.to_thread(hang)", signal.SIGINT)],
)
def test_a_signal_ends_a_run_that_is_stuck_with_what_it_started(cli, tiny, server, stuck, how):
    (cli.folder / "stuck.py").write_text(CONDITION.format(stuck))
    overrides = [f"task.path={tiny}", "task.only=tab-total", "repetitions=1", "sandbox=bubblewrap", *server.overrides]
    command = [sys.executable, "-m", "engine", *overrides, "condition=b0", "condition._target_=stuck.Stuck"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            child = psutil.Process(int(run.stdout.readline().split()[1]))
            run.send_signal(how)
            _, said = run.communicate(timeout=120)
        finally:
            run.kill()
    assert (run.returncode, "Stopped. Finished work is kept" in said) == (130, True)
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
