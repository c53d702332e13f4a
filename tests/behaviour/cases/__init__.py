"""The cases, in groups. Each group is a file in `goldens/`.

A case is given fixed results in place of the steps around it wherever it can be, so that it changes with its own step
alone. They use only what the latest release has, so that they can be run against it.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from functools import cache, partial
from importlib.util import find_spec
from unittest import mock

from tests.behaviour.cases import (
    agents,
    arms,
    changes,
    clients,
    containers,
    graphs,
    languages,
    loop,
    own_tools,
    programs,
    replies,
    scoring,
    swebench,
)

GROUPS = {
    "briefs": (arms.briefs, ()),
    "python-arms": (partial(arms.arms, "python"), ()),
    "c-arms": (partial(arms.arms, "c"), ()),
    "changes": (changes.changes, ()),
    "clients": (clients.served, ()),
    "embedded": (clients.embedded, ("onnxruntime",)),
    "python-graphs": (partial(graphs.graphs, "python"), ()),
    "c-graphs": (partial(graphs.graphs, "c"), ()),
    "indexed-graphs": (graphs.indexed, ("bwrap", "go", "node")),
    "agents": (agents.agents, ("bwrap",)),
    "agent-programs": (programs.programs, ()),
    "tool-loop": (loop.loop, ("bwrap",)),
    "own-tools": (own_tools.own_tools, ("bwrap",)),
    "containers": (containers.containers, ()),
    "python-replies": (partial(replies.replies, "python"), ()),
    "c-replies": (partial(replies.replies, "c"), ()),
    "python-scoring": (scoring.python, ("bwrap",)),
    "c-scoring": (scoring.c, ("bwrap", "gcc", "clang")),
    "languages": (languages.languages, ("bwrap", "node", "npm")),
    "swebench": (swebench.swebench, ("bwrap", "git", "patch", "swebench")),
}
"""What makes each group's cases, and the programs or packages that it needs."""
PACKAGES = {"onnxruntime", "swebench"}
"""The rest are programs, though a package may have the same name, as `clang` does."""


def lacking(group):
    missing = (name for name in GROUPS[group][1] if not (find_spec if name in PACKAGES else shutil.which)(name))
    return next((f"{name} is not installed" for name in missing), "")


@cache
def _cache():
    """Empty at first, since a kept proof would hide a change to proving."""
    return tempfile.TemporaryDirectory()


@cache
def observe(group):
    """Run a group's cases in an empty folder."""
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        mock.patch.dict(os.environ, GRAPHLIFT_CACHE=_cache().name, OPENAI_API_KEY="", MLFLOW_TRACKING_URI=""),
        mock.patch("engine.store.mlflow.follower.Mirror"),
    ):
        return list(GROUPS[group][0]())


def everything():
    return {group: observe(group) for group in GROUPS if not lacking(group)}


def versions():
    from engine.behaviour import STEPS  # Release 1 has no such module.

    return {name: step.version for name, step in STEPS.items()}
