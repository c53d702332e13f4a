"""What Bubblewrap shows of this machine."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from engine.sandboxes.pythons import Python

# Programs and libraries alone: users keep checkouts under /usr/src and /usr/local.
_SYSTEM = (
    "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/include",
    "/usr/share/zoneinfo", "/etc/alternatives", "/etc/ld.so.cache",
)  # fmt: skip


def system_mounts(ours: Python | None, theirs: Python | None = None) -> list[str]:
    """The system's programs, the engine's Python and a task's, which comes with its headers.

    Every installed package is hidden: one may hold an answer.
    """
    paths = {path: path for path in map(Path, _SYSTEM)}
    if ours:
        paths |= {ours.inside(path): path for path in (ours.prefix / "lib", ours.prefix / "lib64", ours.executable)}
    if theirs:
        parts = (*(theirs.prefix / name for name in ("lib", "lib64", "include")), theirs.executable)
        paths |= {theirs.inside(path): path for path in parts}
    mounts, masks = [], []
    for inside, path in paths.items():
        if path.is_symlink():
            mounts += ["--symlink", str(path.readlink()), str(inside)]
        elif path.exists():
            mounts += read_only(path, inside)
            for packages in path.glob("python*/*-packages") if path.name.startswith("lib") else ():
                if not packages.is_symlink() and not packages.parent.is_symlink():
                    place = str(inside / packages.relative_to(path))
                    masks += ["--tmpfs", place, "--remount-ro", place]
    return mounts + masks


def beside_system(shown: Mapping[str, Path]) -> list[str]:
    """Those of these, by path inside, that `system_mounts` does not show already."""
    others = (Path(inside) for inside in shown if not any(map(Path(inside).is_relative_to, _SYSTEM)))
    return [word for inside in others for word in read_only(shown[str(inside)], inside)]


def read_only(source: Path, inside: Path) -> list[str]:
    # Left to itself, Bubblewrap makes the folders above a mount for their owner alone.
    above = [word for folder in reversed(inside.parents[:-1]) for word in ("--dir", str(folder))]
    return [*above, "--ro-bind", str(source), str(inside)]
