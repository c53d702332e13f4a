"""Bubblewrap: namespaces around this machine's Python, with no daemon and no image."""

from __future__ import annotations

import os
import secrets
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from engine.api import InfrastructureError, Toolchain
from engine.reading import MB
from engine.sandboxes.base import Backend, refuse_image
from engine.sandboxes.launching import SUPERVISOR, Launcher, Line, Shape
from engine.sandboxes.packages import package_folders
from engine.sandboxes.process import ProcessLine

# Programs and libraries alone: users keep checkouts under /usr/src and /usr/local.
_SYSTEM = (
    "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/include",
    "/usr/share/zoneinfo", "/etc/alternatives", "/etc/ld.so.cache",
)  # fmt: skip
_STOPPED_BY_APPARMOR = ("Failed RTM_NEWADDR", "setting up uid map: Permission denied")


@dataclass(kw_only=True)
class Bubblewrap(Backend):
    def prepare(self, toolchain: Toolchain) -> Launcher:
        refuse_image(toolchain, BubblewrapLauncher.kind)
        if not (program := shutil.which("bwrap")):
            raise InfrastructureError("Bubblewrap is not installed; on Debian: sudo apt-get install bubblewrap")
        flags = subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout
        _check_starts(program, BubblewrapLauncher(program, flags, []))
        return BubblewrapLauncher(program, flags, package_folders(toolchain))


def _check_starts(program: str, launcher: BubblewrapLauncher) -> None:
    command = [*launcher.command, *launcher.mounts, str(launcher.python), "-V"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False)
    reason = done.stderr.strip()[-600:] or f"exit status {done.returncode}"
    if any(sign in reason for sign in _STOPPED_BY_APPARMOR):
        raise InfrastructureError(
            f"Bubblewrap may not set up its namespaces ({reason}).\n"
            "Since 24.04, Ubuntu's AppArmor lets a program do so only if a profile allows it. "
            "This allows Bubblewrap, for all users:\n"
            f"  {_allowing(Path(program).resolve())}"
        )
    if done.returncode:
        raise InfrastructureError(f"Bubblewrap does not start: {reason}")


def _allowing(program: Path) -> str:
    """A shell command. `scripts/ensure-sandbox` finds it in the message, and offers to run it."""
    profile = f'abi <abi/4.0>, profile graphlift-bwrap "{program}" flags=(unconfined) {{ userns, }}'
    file = "/etc/apparmor.d/graphlift-bwrap"
    return f"echo {shlex.quote(profile)} | sudo tee {file} && sudo apparmor_parser -r {file}"


class BubblewrapLauncher(Launcher):
    kind = "bubblewrap"

    def __init__(self, program: str, flags: str, packages: list[Path]) -> None:
        self.python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        self.python_path = [f"/packages/{number}" for number in range(len(packages))]
        self.as_root = os.geteuid() == 0
        self.sizes_disks = "--size" in flags
        self.command = [program, "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
        self.command += [f"--unshare-{name}" for name in ("ipc", "pid", "net", "uts", "cgroup-try")]
        self.command += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev", "--mqueue", "/dev/mqueue"]
        if self.as_root:
            self.command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        else:
            self.command += ["--unshare-user", *(["--disable-userns"] if "--disable-userns" in flags else [])]
        self.mounts = _system_mounts(self.python)
        for folder, inside in zip(packages, self.python_path, strict=True):
            self.mounts += _read_only(folder, Path(inside))

    def launch(self, shape: Shape) -> Line:
        disks = [*self.disk("/tmp", shape.disk_bytes), *self.disk("/dev/shm", 64 * MB)]
        sealed = ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
        command = [*self.command, *disks, *self.mounts, *sealed, str(self.python), *SUPERVISOR]
        line = ProcessLine(command, self.environment)
        # Processes are counted by user, so each sandbox has its own: a fork bomb starves no neighbour.
        line.user, line.count_processes = 20_000 + secrets.randbelow(40_000) if self.as_root else 0, True
        return line

    def disk(self, path: str, size: int) -> list[str]:
        return [*(["--size", str(size)] if self.sizes_disks else []), "--perms", "1777", "--tmpfs", path]


def _system_mounts(python: Path) -> list[str]:
    """The system's programs and this Python, with every installed package hidden: one may hold an answer."""
    prefix = Path(sys.base_prefix).resolve()
    paths = [*map(Path, _SYSTEM), prefix / "lib", prefix / "lib64", python]
    mounts, masks = [], []
    for path in dict.fromkeys(paths):
        if path.is_symlink():
            mounts += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            mounts += _read_only(path, path)
            for packages in path.glob("python*/*-packages"):
                if not packages.is_symlink() and not packages.parent.is_symlink():
                    masks += ["--tmpfs", str(packages), "--remount-ro", str(packages)]
    return mounts + masks


def _read_only(source: Path, inside: Path) -> list[str]:
    # Left to itself, Bubblewrap makes the folders above a mount for their owner alone.
    above = [word for folder in reversed(inside.parents[:-1]) for word in ("--dir", str(folder))]
    return [*above, "--ro-bind", str(source), str(inside)]
