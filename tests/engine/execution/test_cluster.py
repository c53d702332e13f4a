"""`executor=ray` on real Ray, which here only ever runs in a network namespace with nothing but loopback."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.answers import SPLIT
from tests.support.commands import ROOT

APART = ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]


@pytest.fixture(autouse=True)
def ray_and_namespaces():
    if not find_spec("ray"):
        pytest.skip("Ray is not installed")
    if not shutil.which("ip") or os.geteuid() or subprocess.run([*APART, "true"], capture_output=True).returncode:
        pytest.skip("a private network needs root, unshare and ip")


@pytest.mark.slow
def test_two_nodes_give_the_local_rows_though_one_is_killed(cli):
    command = [*APART, sys.executable, "-m", "tests.support.cluster", cli.folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    local, cluster = json.loads(done.stdout).values()
    assert "Ray: 2 node(s)" in cluster["said"] and "its jobs go to the other 1" in cluster["said"]
    assert len(local["rows"]) == 18 and len({row["score"] for row in local["rows"]}) > 1
    ours, theirs = ([row | {"study": "", "seconds": 0} for row in seen["rows"]] for seen in (local, cluster))
    assert ours == theirs
    assert (cluster["calls"], cluster["most"]) == (local["calls"], 2)


@pytest.mark.slow
def test_without_an_address_a_cluster_is_started(cli, tiny):
    run = [sys.executable, "-m", "engine", *cli.replay({"split-bill": [SPLIT]}), f"task.path={tiny}", "executor=ray"]
    done = subprocess.run(
        [*APART, "sh", "-c", f"ip link set lo up && {shlex.join(run)}"],
        capture_output=True,
        env=os.environ | {"HOME": str(cli.folder)},
    )
    assert done.returncode == 0, done.stderr
    assert b"Ray: 1 node(s)" in done.stderr
    assert [row["score"] for row in cli.rows()] == [100]
