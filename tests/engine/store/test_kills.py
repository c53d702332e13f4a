"""`GRAPHLIFT_KILLS=50` makes this the long version."""

import os
import random
import time

import pytest

from tests.support.killing import KilledStudy

KILLS = int(os.environ.get("GRAPHLIFT_KILLS", "3"))


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["bubblewrap", "docker"])
def test_random_kills_lose_nothing_and_leave_nothing(cli, tmp_path, tiny, server, sandbox, request):
    overrides = [f"task.path={tiny}", "condition=b0,ma_kg", "repetitions=3", f"sandbox={sandbox}"]
    if sandbox == "docker":
        overrides.append(f"sandbox.base_image={request.getfixturevalue('docker_image') or 'null'}")
    chance, kills, studies = random.Random(sandbox), 0, 0
    while kills < KILLS:
        (folder := tmp_path / str(studies := studies + 1)).mkdir()
        server.requests.clear()
        study = KilledStudy(folder, server, overrides, chance)
        while kills + study.kills < KILLS and study.kill_once(while_starting=chance.random() < 0.15):
            pass
        study.finish_and_check(trials=12)
        kills += study.kills
        if sandbox == "docker":
            assert_no_container_of(study.pids)


def assert_no_container_of(pids):
    from engine.sandboxes.docker import OWNER_LABEL, connect

    deadline = time.monotonic() + 30
    while any(
        int(container["Labels"][OWNER_LABEL].rpartition(":")[2]) in pids
        for container in connect().api.containers(all=True, filters={"label": OWNER_LABEL})
    ):
        assert time.monotonic() < deadline, "a container was left behind"
        time.sleep(0.1)
