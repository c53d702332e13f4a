"""An agent is a model that is run, not asked: a program in a boundary, and the endpoint that it talks to."""

from __future__ import annotations

import os
import shutil
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from engine.agents.boundary import BIN, Ended, Launch
from engine.api import Equipment, Files, InputError, Reply, Request
from engine.models.openai_compatible import OpenAICompatible

MODEL_PORT, TESTS_PORT, GRAPH_PORT, HOOK_PORT = range(47_001, 47_005)
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}/v1"
"""The proxy, as an agent sees it."""
GRAPH_COMMAND, HOOK_COMMAND = f"{BIN}/graph-mcp", f"{BIN}/graph-hook"


@dataclass(kw_only=True)
class Agent(OpenAICompatible):
    temperature: NonNegativeFloat | None = None
    reasoning_effort: str = "high"
    timeout_seconds: PositiveFloat = 1800.0
    """For the whole run."""
    call_seconds: PositiveFloat = 600.0
    """For one try of a model call."""
    max_calls: PositiveInt = 200
    """Model calls in one run. It takes the place of the protocol's limit, which is sized for pipelines."""
    concurrency: PositiveInt = 1
    """Pairs at once."""
    disk_mb: PositiveInt = 1024
    """For each of the workspace, the home and /tmp."""
    usd_per_million_cached: NonNegativeFloat | None = None
    """For prompt tokens that the provider had cached. None charges them in full."""

    incidental: ClassVar[frozenset[str]] = OpenAICompatible.incidental - {"timeout_seconds"} | {
        "usd_per_million_cached",
        "call_seconds",
    }

    output_name: ClassVar[str] = "stdout.txt"
    """The artifact that keeps its standard output."""

    @property
    def provider(self) -> str:
        """Apart from the server's other models, since its limit counts runs and not calls."""
        return f"{super().provider} (agents)"

    @property
    def on_loopback(self) -> bool:
        return not self.url or OpenAICompatible(name=self.name, base_url=self.url).on_loopback

    async def identify(self) -> Mapping[str, str]:
        return {**await super().identify(), **await self.program_pins()}

    @abstractmethod
    async def program_pins(self) -> Mapping[str, str]:
        """What tells this machine's copy of the program from another."""

    @abstractmethod
    def launch(self, equipment: Equipment, workspace: Files) -> Launch:
        """The command, and the files that set it up with this equipment. Raises `InputError` if it is not installed."""

    def copied(self) -> Iterable[Path]:
        """The host's files among those."""
        return ()

    def final_message(self, ended: Ended) -> str:
        return ended.output[-4000:]

    @property
    def runs_hooks(self) -> bool:
        """Whether it is known to call the hooks of a equipment."""
        return False

    def failure(self, ended: Ended, *, worked: bool) -> str:
        """Why this ending says nothing about the arm, if it does not. `worked`: it did anything at all."""
        if ended.status and not worked:
            return f"it ended with status {ended.status} before doing anything: {(ended.errors or ended.output)[-600:]}"
        return ""

    async def complete(self, request: Request) -> Reply:
        raise InputError(f"{self.name} is an agent, which is run and not asked; use condition=control,treatment")


def find_program(name: str) -> str | None:
    return shutil.which(os.path.expanduser(name))  # noqa: PTH111  (A Path would drop the ./ that skips PATH.)
