"""What a sandbox must hold to run a repository's tests."""

from __future__ import annotations

from collections.abc import Sequence

from engine.api import Files, Toolchain


def toolchain_for(files: Files, source_roots: Sequence[str], requirements: Sequence[str]) -> Toolchain:
    own = sorted(own_modules(files, source_roots)) if requirements else []
    return Toolchain(packages=("pytest",), requirements=tuple(requirements), own_modules=tuple(own))


def own_modules(files: Files, source_roots: Sequence[str]) -> set[str]:
    """The top-level names for which an import finds the repository, whatever is installed."""
    prefixes = ["" if root == "." else f"{root}/" for root in source_roots]
    paths = (path.removeprefix(p) for p in prefixes for path in files if path.startswith(p) and path.endswith(".py"))
    return set(filter(str.isidentifier, (path.removesuffix("/__init__.py").removesuffix(".py") for path in paths)))
