"""Proof, from inside a real boundary, that an agent sees nothing that it must not."""

from __future__ import annotations

import asyncio
import json
import os
import secrets
import shutil
import socket
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from engine import folders
from engine.agents.base import Agent
from engine.agents.boundary import GRAPH_TOOLS, HOME, WORKSPACE, Boundary, Launch
from engine.api import Equipment, InfrastructureError, InputError, Toolchain
from extractors.c.joern.tools import jar_folder

_LOOK_AROUND = """
import glob, importlib.util, json, os, socket, sys
asked = json.load(sys.stdin)
def identity(path):
    try:
        return [os.stat(path).st_dev, os.stat(path).st_ino]
    except OSError:
        return None
folders = os.environ["PATH"].split(":")
programs = [path for folder in folders for name in asked["tools"] for path in glob.glob(f"{folder}/{name}")]
print(json.dumps({
    "paths": [path for path, outside in asked["paths"].items() if identity(path) == outside],
    "tools": [path for path in programs if os.path.isfile(path)],
    "packages": [name for name in ("extractors", "evaluators") if importlib.util.find_spec(name)],
    "namespaces": {name: os.readlink(f"/proc/self/ns/{name}") for name in asked["namespaces"]},
    "interfaces": [name for _, name in socket.if_nameindex() if name in asked["interfaces"]],
    "other run": [path for path in asked["other run"] if os.path.exists(path)],
    "environment": dict(os.environ),
    "home": os.listdir(os.environ["HOME"]),
}))
"""
_NAMESPACES = ("net", "pid", "ipc")


async def version_of(launch: Launch) -> str:
    ended = await (await asyncio.to_thread(Boundary, Toolchain(), 16)).run(launch)
    if ended.status or not ended.output.split():
        raise InfrastructureError(f"the agent does not run inside its boundary: {ended.errors.strip()[-600:]}")
    return ended.output.split()[-1]


async def prove_boundary(agent: Agent, toolchain: Toolchain, study: Mapping[Path, str]) -> str:
    """Look around where the control arm would run, beside another run. `study` names its own secret places."""
    hidden = {path.resolve(): what for path, what in (_always_hidden() | dict(study)).items()}
    launch = agent.launch(Equipment(), {})
    answers = {path.resolve(): what for path, what in study.items()}
    for source in (*launch.mounts.values(), *agent.copied()):
        for path, what in (hidden if source in launch.mounts.values() else answers).items():
            if path.is_relative_to(source) or source.is_relative_to(path):
                raise InputError(f"an agent may not be shown {source}: that would show {what} ({path})")
    boundary = await asyncio.to_thread(Boundary, toolchain, agent.disk_mb)
    marks = [f"{folder}/{secrets.token_hex(8)}" for folder in (WORKSPACE, HOME, "/tmp", "/dev/shm")]
    present = {path: what for path, what in hidden.items() if os.access(path, os.F_OK)}
    asked = {
        "paths": {str(path): [path.stat().st_dev, path.stat().st_ino] for path in present},
        "tools": GRAPH_TOOLS,
        "namespaces": _NAMESPACES,
        "interfaces": [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))],
        "other run": marks,
    }
    probe = Launch(("python", "-c", _LOOK_AROUND), {}, launch.environment, launch.mounts, json.dumps(asked).encode())
    async with boundary.open(Launch(("true",), dict.fromkeys(marks, b""))):
        ended = await boundary.run(probe)
    if ended.status:
        raise InfrastructureError(f"nothing runs inside an agent's boundary: {ended.errors.strip()[-600:]}")
    if leaks := list(_leaks(json.loads(ended.output), hidden, agent.model.key)):
        raise InfrastructureError(f"the agent's boundary does not isolate: it shows {'; '.join(leaks)}")
    kinds = ", ".join(dict.fromkeys(present.values()))
    return f"seen from inside: a fresh home, no network, no key, no graph tool, no other run, and none of: {kinds}"


def _leaks(seen: Mapping[str, Any], hidden: Mapping[Path, str], key: str) -> Iterator[str]:
    yield from (f"{hidden[Path(path)]} ({path})" for path in seen["paths"])
    yield from (f"the graph tool {path}" for path in seen["tools"])
    yield from (f"Graphlift's package {name}" for name in seen["packages"])
    yield from (f"the network interface {name}" for name in seen["interfaces"])
    for name, inside in seen["namespaces"].items():
        if inside == str(Path("/proc/self/ns", name).readlink()):
            yield f"the host's {name} namespace"
    yield from ["another run's files"] * bool(seen["other run"])
    yield from (f"{name} in its home" for name in seen["home"] if name != ".local")
    yield from (f"the key, in {name}" for name, value in seen["environment"].items() if len(key) >= 8 and key in value)


def _always_hidden() -> dict[Path, str]:
    specs = filter(None, map(find_spec, ("engine", "evaluators", "extractors", "conditions")))
    places = {Path(place): "Graphlift's code" for spec in specs for place in spec.submodule_search_locations or ()}
    checkout = folders.shipped("fixtures").parent
    places |= {checkout / name: "Graphlift's code" for name in (".git", "tests")}
    places |= {checkout / "fixtures": "the shipped task sets", folders.cache("proofs"): "the tasks' proofs"}
    homes = [Path.home() / ".codex", Path.home() / ".claude", *map(Path, filter(None, [os.environ.get("CODEX_HOME")]))]
    settings = ("config.toml", "auth.json", "AGENTS.md", "hooks.json", "sessions", "settings.json", "CLAUDE.md")
    places |= {home / name: "the user's agent settings" for home in homes for name in settings}
    joern = [jar_folder(), *map(Path, filter(None, map(shutil.which, ("joern", "joern-parse", "joern-export"))))]
    return places | dict.fromkeys(joern, "Joern")
