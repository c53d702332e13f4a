"""Docker if it answers and can get its image, else Bubblewrap. Never no isolation."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from engine.api import InfrastructureError, Toolchain
from engine.sandboxes.bubblewrap import Bubblewrap
from engine.sandboxes.docker import Docker, connect
from engine.sandboxes.launching import Launcher


@dataclass(kw_only=True)
class Auto(Docker):
    def prepare(self, toolchain: Toolchain) -> Launcher:
        answers = False
        try:
            connect().close()
            answers = True
            return super().prepare(toolchain)
        except InfrastructureError as no_docker:
            if toolchain.image:
                raise InfrastructureError(
                    f"a task needs its own Docker image, {toolchain.image}, and {no_docker}"
                ) from None
            if self.image or (answers and self.base_image):
                raise InfrastructureError(f"the image that was named is for Docker, and {no_docker}") from None
            reason = str(no_docker).splitlines()[0]
        try:
            launcher = Bubblewrap().prepare(toolchain)
        except InfrastructureError as no_bubblewrap:
            raise InfrastructureError(f"there is no sandbox: {reason}, and {no_bubblewrap}") from None
        if answers:
            print(f"Using Bubblewrap, since {reason}", file=sys.stderr)
        return launcher
