"""What holds in Bubblewrap holds in Docker, and both limit memory."""

import asyncio
import io
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

from engine.agents import enclosures
from engine.agents.boundary import Launch
from engine.agents.command import AgentCommand
from engine.agents.proof import prove_boundary
from engine.agents.reading import read_tree
from engine.api import InfrastructureError, InputError, Toolchain
from engine.sandboxes.docker import Docker, connect
from tests.conftest import reach_docker
from tests.support.agents import FIX, Play, codex_program, graph, shell

HOG = "python -c 'import time; held = b\"x\" * 300_000_000; time.sleep(60)'"


@pytest.fixture
def in_docker(docker_image):
    return ["model.boundary=docker", "sandbox=docker", f"sandbox.base_image={docker_image or 'null'}"]


@pytest.fixture(params=["bubblewrap", "docker"])
def boundary(request, monkeypatch):
    base = reach_docker(monkeypatch) if request.param == "docker" else None
    return agent_on(base, "sh", boundary=request.param, memory_mb=100).boundary_for(Toolchain())


def agent_on(base, *command, boundary="docker", **settings):
    agent = AgentCommand(name="agent", command=command, boundary=boundary, **settings)
    agent.sandbox = Docker(base_image=base)
    return agent


def image_with(base, step):
    recipe = io.BytesIO(f"FROM {base or 'python:3.11-slim'}\nRUN {step}\n".encode())
    return connect().images.build(fileobj=recipe, network_mode="none", rm=True)[0].id


@pytest.mark.slow
def test_the_real_codex_runs_a_pair(cli, tiny, server, in_docker, without_mlflow):
    treatment = [shell(FIX), graph("snapshot"), shell(FIX), graph("snapshot")]
    server.answer = play = Play(
        control=[shell(f"ls /.dockerenv; ls {tiny}"), shell(FIX), shell("run-tests")], treatment=treatment
    )
    codex = [f"model.program={codex_program()}", f"model.base_url={server.url}/v1", "allow_paid=true"]
    cli("run-pair", "tab-total", f"task.path={tiny}", *codex, *in_docker)
    assert "\n/.dockerenv" in play.result("control", 0) and "No such file" in play.result("control", 0)
    assert "tests pass" in play.result("control", 2) and "blocked by PreToolUse hook" in play.result("treatment", 0)
    assert [(row["score"], row["metrics"]["faithful"]) for row in cli.rows()] == [(100, 1)] * 2
    assert {cell.record.pins["boundary"] for cell in cli.study().cells.values()} == {"docker"}


def test_ports_and_files_carry_any_bytes_and_a_port_that_nobody_reads_blocks_nothing(boundary):
    data = bytes(range(256)) * 8000
    script = """if True:
        import os, socket, threading
        deaf = socket.create_connection(("127.0.0.1", 7002))
        threading.Thread(target=deaf.sendall, args=(bytes(20_000_000),), daemon=True).start()
        line = socket.create_connection(("127.0.0.1", 7001))
        line.sendall(open("given", "rb").read())
        line.shutdown(socket.SHUT_WR)
        open("answer", "wb").write(line.makefile("rb").read())
        os.symlink("/proc/self/status", "link")
    """

    async def reverse(reader, writer):
        writer.write((await reader.read())[::-1])
        writer.close()

    async def run():
        launch = Launch(("python", "-c", script), {"/workspace/given": data}, ports=(7001, 7002))
        async with boundary.open(launch) as inside, await asyncio.start_server(reverse, sock=inside.ports[7001]):
            inside.start()
            return await inside.ended, read_tree(inside.workspace, bool, bool)

    ended, files = asyncio.run(run())
    assert (ended.status, ended.errors) == (0, "") and files == {"answer": data[::-1], "given": data}


def test_the_memory_limit_ends_the_largest_process_and_counts_shared_pages_once(boundary):
    forks = "python -c 'import os, time; held = b\"x\" * 40_000_000; os.fork(); os.fork(); time.sleep(0.5)'"
    ended = asyncio.run(boundary.run(Launch(("sh", "-c", f"{forks}; echo $?; sleep 0.3; {HOG}; echo $?"))))
    assert (ended.status, ended.output.split(), ended.memory_kills) == (0, ["0", "137"], 1)


def test_what_is_mounted_below_a_closed_folder_can_be_read(boundary, tmp_path):
    (tmp_path / "note").write_text("read")
    assert (
        asyncio.run(boundary.run(Launch(("cat", "/root/a/note"), mounts={"/root/a/note": tmp_path / "note"}))).output
        == "read"
    )


def test_an_agent_cannot_end_the_first_process(boundary):
    script = "kill -INT 1; kill -KILL 1; cat /proc/1/environ; ls /proc/1/fd/; echo alive"
    ended = asyncio.run(boundary.run(Launch(("sh", "-c", script))))
    assert ended.output == "alive\n"


def test_an_agent_that_outlives_the_memory_limit_is_scored_and_one_that_does_not_is_an_error(agent):
    rows = agent(f"{FIX}\nif [ -e AGENTS.md ]; then exec {HOG}; fi\n{HOG}\ntrue\n", "model.memory_mb=100", status=1)
    assert (rows["control"]["score"], rows["control"]["metrics"]["memory_kills"]) == (100, 1)
    assert rows["treatment"]["status"] == "error" and "raise model.memory_mb from 100" in rows["treatment"]["error"]


@pytest.mark.slow
def test_an_agent_runs_in_a_tasks_own_image_without_its_git_history(agent, tiny, docker_image):
    image = image_with(docker_image, "mkdir -p /testbed/.git && touch /testbed/.git/HEAD /testbed/built")
    with (tiny / "taskset.yaml").open("a") as file:
        file.write(f"environment: {{image: '{image}'}}\n")
    script = f"[ -e /testbed/built ] && [ ! -e /testbed/.git/HEAD ] && pytest --version && {FIX}"
    rows = agent(script, "condition=control", "sandbox=docker", f"sandbox.base_image={docker_image or 'null'}")
    assert rows["control"]["score"] == 100


def test_a_program_may_come_from_an_image_and_one_that_is_not_for_linux_is_refused(docker_image, tmp_path):
    def prove(*command, **settings):
        return asyncio.run(prove_boundary(agent_on(docker_image, *command, **settings), Toolchain(), {}))

    image = image_with(docker_image, "cp /bin/true /usr/local/bin/only-in-the-image")
    assert "inside a Docker container" in prove("only-in-the-image", image=image, boundary="auto")
    with pytest.raises(InputError, match=r"absent is not in the agent's container.*model\.image="):
        prove("absent", image=image)
    (program := tmp_path / "mine").touch(0o755)
    program.write_bytes(bytes.fromhex("cffaedfe0c000001"))
    with pytest.raises(InputError, match=r"mine is a program for macOS.*a Linux copy"):
        prove(str(program))


def test_the_proof_sees_a_leak_through_a_virtual_machine(docker_image, tiny, monkeypatch):
    """There a shared folder has another inode, as this copy has."""
    image = image_with(docker_image, "true")
    agent, launch = agent_on(None, "sh", image=image), enclosures.Container.launch
    copy = shutil.copytree(tiny, tiny.with_name("copy"))
    monkeypatch.setattr(enclosures.Container, "launch", lambda self, mounts: launch(self, {str(tiny): copy}))
    with pytest.raises(InfrastructureError, match="it shows the task set"):
        asyncio.run(prove_boundary(agent, Toolchain(), {tiny: "the task set"}))


def test_docker_takes_the_place_of_a_missing_bubblewrap(docker_image, monkeypatch):
    agent = agent_on(docker_image, "python", boundary="auto")
    assert asyncio.run(agent.machine_pins()) == {}
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    assert asyncio.run(agent.machine_pins()) == {"boundary": "docker"}
    assert agent.boundary_for(Toolchain()).kind == "docker"


@pytest.mark.slow
def test_no_container_outlives_a_killed_engine(cli, tiny, in_docker):
    api = connect().api

    def wait_until(is_there, pid):
        for _ in range(1200):
            ours = api.containers(all=True, filters={"label": f"graphlift.owner={socket.gethostname()}:{pid}"})
            if any(map(is_sleeping, ours)) if is_there else not ours:
                return True
            time.sleep(0.1)
        return False

    def is_sleeping(container):
        try:
            return any(process[-1] == "sleep 600" for process in api.top(container)["Processes"] or ())
        except OSError:
            return False

    given = ["model=agent_command", "model.command=[sleep,'600']", f"task.path={tiny}", "condition=control"]
    with cli.start("run-pair", "tab-total", *given, *in_docker) as engine:
        started = wait_until(True, engine.pid)
        engine.send_signal(signal.SIGKILL)
    assert started and wait_until(False, engine.pid)
