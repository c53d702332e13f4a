"""The outer Bubblewrap boundary: an empty root with the system's programs, a fresh home and no network."""

from __future__ import annotations

import asyncio
import contextlib
import marshal
import os
import secrets
import socket
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, cast

from engine.api import Files, InfrastructureError, Toolchain
from engine.reading import MB
from engine.sandboxes.bubblewrap import Bubblewrap

if TYPE_CHECKING:
    from engine.sandboxes.bubblewrap import BubblewrapLauncher

WORKSPACE, HOME = "/workspace", "/home/agent"
BIN = f"{HOME}/.local/bin"
GRAPH_TOOLS = ("joern*", "c2cpg*", "graphlift*")
"""The names that are masked wherever the system keeps programs."""
PROCESSES = 1024
OUTPUT_KEPT = 16 * MB
START_SECONDS = 60

_INSIDE = Path(__file__).with_name("inside.py").read_text()


@dataclass(frozen=True)
class Launch:
    """A program, and all that it finds in its boundary."""

    command: Sequence[str]
    files: Files = field(default_factory=dict)
    """By absolute path, in the home or the workspace."""
    environment: Mapping[str, str] = field(default_factory=dict)
    mounts: Mapping[str, Path] = field(default_factory=dict)
    """By path inside, what is shown of the host, read-only."""
    prompt: bytes = b""
    ports: Sequence[int] = ()
    """Loopback ports inside, on which the engine answers."""


@dataclass(frozen=True)
class ProgramOutput:
    status: int
    output: str
    errors: str


Ended = ProgramOutput
"""Its released name."""


@dataclass
class Inside:
    """A boundary that is set up. Its workspace can still be read after its program has ended."""

    workspace: int
    ports: Mapping[int, socket.socket]
    _line: socket.socket
    ended: asyncio.Task[ProgramOutput]

    def start(self) -> None:
        self._line.send(b".")

    async def stop(self) -> ProgramOutput:
        """When this returns, no process is left inside."""
        self._line.close()
        return await asyncio.shield(self.ended)


class Boundary:
    def __init__(self, toolchain: Toolchain, disk_mb: int) -> None:
        """This blocks: it may install the toolchain."""
        self._launcher = launcher = cast("BubblewrapLauncher", Bubblewrap().prepare(toolchain))
        self.python, self.python_path = str(launcher.python), launcher.python_path
        disks = [word for path in (WORKSPACE, HOME, "/tmp", "/dev/shm") for word in launcher.disk(path, disk_mb * MB)]
        self._command = [*launcher.command, "--dir", "/home", *disks, *launcher.mounts, *_masks(launcher.mounts)]

    async def run(self, launch: Launch) -> ProgramOutput:
        """For a short program that needs nothing of the engine."""
        async with self.open(launch) as inside:
            inside.start()
            await asyncio.wait([inside.ended], timeout=START_SECONDS)
            return await inside.stop()

    @contextlib.asynccontextmanager
    async def open(self, launch: Launch) -> AsyncIterator[Inside]:
        ours, theirs = socket.socketpair()
        with ours, contextlib.ExitStack() as held:
            with theirs:
                process = await asyncio.create_subprocess_exec(
                    *self._command_for(launch),
                    stdin=theirs.fileno(),
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.PIPE,
                    env={},
                    cwd="/",
                    start_new_session=True,
                )
            ended = asyncio.create_task(_wait(process))
            try:
                if not (handed := await asyncio.to_thread(_hand_over, ours, self._order(launch))):
                    ours.close()
                    raise InfrastructureError(f"the agent's boundary did not start: {(await ended).errors[-600:]}")
                held.callback(os.close, handed[0])
                sockets = (held.enter_context(socket.socket(fileno=descriptor)) for descriptor in handed[1:])
                yield Inside(handed[0], dict(zip(launch.ports, sockets, strict=True)), ours, ended)
            finally:
                ours.close()
                await asyncio.wait([ended], timeout=START_SECONDS)

    def _command_for(self, launch: Launch) -> list[str]:
        mounts = []
        for inside, source in launch.mounts.items():
            mounts += [word for above in reversed(Path(inside).parents[:-1]) for word in ("--dir", str(above))]
            mounts += ["--ro-bind", str(source), inside]
        sealed = ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
        return [*self._command, *mounts, *_masks(mounts), *sealed, self.python, "-I", "-S", "-c", _INSIDE]

    def _order(self, launch: Launch) -> bytes:
        environment = self._launcher.environment | {"HOME": HOME, "USER": "agent", "PATH": f"{BIN}:/usr/bin:/bin"}
        python = f'#!/bin/sh\nexec {self.python} "$@"\n'.encode()
        order = {
            "user": 20_000 + secrets.randbelow(40_000) if self._launcher.as_root else 0,
            "command": list(launch.command),
            "files": {f"{BIN}/python": python, f"{BIN}/python3": python, **launch.files},
            "environment": environment | dict(launch.environment),
            "prompt": launch.prompt,
            "ports": list(launch.ports),
            "workspace": WORKSPACE,
            "processes": PROCESSES,
        }
        return marshal.dumps(order)


def _masks(mounts: Sequence[str]) -> Iterator[str]:
    """A link needs none: it leads to a masked file, or to nothing."""
    shown = [(Path(mounts[n + 1]), Path(mounts[n + 2])) for n, word in enumerate(mounts) if word == "--ro-bind"]
    for source, inside in shown:
        for path in (one for name in GRAPH_TOOLS for place in ("", "bin/") for one in source.glob(place + name)):
            if not path.is_symlink() and not path.parent.is_symlink():
                place = str(inside / path.relative_to(source))
                yield from (
                    ("--tmpfs", place, "--remount-ro", place) if path.is_dir() else ("--ro-bind", os.devnull, place)
                )


def _hand_over(line: socket.socket, order: bytes) -> list[int]:
    line.settimeout(START_SECONDS)
    try:
        line.sendall(order)
        handed = socket.recv_fds(line, 1, 16)[1]
    except OSError:
        return []
    for descriptor in handed:
        os.set_inheritable(descriptor, False)
    return handed


async def _wait(process: asyncio.subprocess.Process) -> ProgramOutput:
    assert process.stdout and process.stderr
    output, errors = await asyncio.gather(_drain(process.stdout), _drain(process.stderr))
    return ProgramOutput(await process.wait(), output, errors)


async def _drain(stream: asyncio.StreamReader) -> str:
    """All of it or, if that is too much, its start and its end."""
    kept, dropped = bytearray(), 0
    while data := await stream.read(MB):
        kept += data
        if (extra := len(kept) - OUTPUT_KEPT) > 0:
            del kept[OUTPUT_KEPT - MB : OUTPUT_KEPT - MB + extra]
            dropped += extra
    if dropped:
        kept[OUTPUT_KEPT - MB : OUTPUT_KEPT - MB] = b"\n[%d bytes left out]\n" % dropped
    return kept.decode(errors="replace")
