"""The image that candidates run in: a base, and a layer of packages prepared on this machine."""

from __future__ import annotations

import contextlib
import io
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.api import InfrastructureError, Toolchain
from engine.hashing import digest
from engine.sandboxes.packages import copied, installed

_HAS = "import shutil, sys; sys.exit(not all(map(shutil.which, sys.argv[1:])))"
_PLATFORM = "import platform, sys; print('%d.%d' % sys.version_info[:2], platform.machine(), platform.libc_ver()[1])"


def build_image(client: Any, toolchain: Toolchain, image: str | None, base_image: str) -> tuple[str, list[str]]:
    """The id of an image that holds the toolchain, and the folders of its packages."""
    from docker.errors import ImageNotFound

    base = _fetch(client, image or base_image, "sandbox.image" if image else "sandbox.base_image")
    if toolchain.compilers and not image:
        base = _with_compilers(client, base, toolchain.compilers)
    packages = [] if image or not toolchain.packages else [copied(toolchain.packages)]
    if toolchain.requirements:
        packages.insert(0, installed(toolchain, _pip_flags(client, base)))
    inside = [f"/packages/{number}" for number in range(len(packages))]
    if not packages:
        return base, inside
    tag = f"graphlift-sandbox:{digest(base, [folder.name for folder in packages])[:16]}"
    try:
        return client.images.get(tag).id, inside
    except ImageNotFound:
        print(f"Building the sandbox image {tag} on {image or base_image}", file=sys.stderr)
    built, _ = client.images.build(
        fileobj=_context(base, packages), custom_context=True, tag=tag, network_mode="none", forcerm=True, rm=True
    )
    return built.id, inside


def _with_compilers(client: Any, base: str, compilers: Sequence[str]) -> str:
    """The base itself if it has them. Installing them is the one step of a build that uses the network."""
    from docker.errors import BuildError, ContainerError, ImageNotFound

    tag = f"graphlift-compilers:{digest(base, compilers)[:16]}"
    with contextlib.suppress(ImageNotFound):
        return str(client.images.get(tag).id)
    with contextlib.suppress(ContainerError):
        client.containers.run(base, entrypoint=["python3", "-c", _HAS, *compilers], network_mode="none", remove=True)
        client.images.get(base).tag(tag)
        return base
    print(f"Building the sandbox image {tag}, with {' and '.join(compilers)}", file=sys.stderr)
    install = f"apt-get update && apt-get install -y --no-install-recommends libc6-dev {' '.join(compilers)}"
    recipe = io.BytesIO(f"FROM {base}\nUSER 0\nRUN {install} && rm -rf /var/lib/apt/lists/*\n".encode())
    try:
        return str(client.images.build(fileobj=recipe, tag=tag, forcerm=True, rm=True)[0].id)
    except BuildError as error:
        raise InfrastructureError(
            f"Docker cannot install {' and '.join(compilers)} into the sandbox's image: {error.msg}\n"
            "Name an image that has them with sandbox.base_image=, or use sandbox=bubblewrap."
        ) from None


def _fetch(client: Any, name: str, key: str) -> str:
    from docker.errors import APIError, ImageNotFound

    try:
        return str(client.images.get(name).id)
    except ImageNotFound:
        print(f"Pulling the image {name}", file=sys.stderr)
    try:
        return str(client.images.pull(name).id)
    except APIError as error:
        raise InfrastructureError(
            f"Docker cannot pull {name}: {error.explanation}\n"
            f"Name an image that it has with {key}=, or use sandbox=bubblewrap."
        ) from None


def _pip_flags(client: Any, image: str) -> list[str]:
    """Make pip choose wheels for the image's Python, which need not be this machine's."""
    printed = client.containers.run(image, entrypoint=["python3", "-c", _PLATFORM], network_mode="none", remove=True)
    version, machine, *glibc = printed.decode().split()
    minors = range(int(glibc[0].split(".")[1]), 16, -1) if glibc else ()
    systems = [*(f"manylinux_2_{minor}" for minor in minors), "manylinux2014"] if glibc else ["musllinux_1_2"]
    return ["--only-binary=:all:", f"--python-version={version}", *(f"--platform={s}_{machine}" for s in systems)]


def _context(base: str, packages: list[Path]) -> io.BytesIO:
    # Compiled by the image's own Python, since a container cannot write bytecode.
    recipe = f"""
        FROM {base}
        USER 0
        COPY packages /packages
        RUN ["python3", "-c", "import compileall; compileall.compile_dir('/packages', quiet=2)"]
    """.encode()
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        entry = tarfile.TarInfo("Dockerfile")
        entry.size = len(recipe)
        archive.addfile(entry, io.BytesIO(recipe))
        for number, folder in enumerate(packages):
            archive.add(folder, f"packages/{number}")
    context.seek(0)
    return context
