"""The image that candidates run in: a base, and a layer of packages prepared on this machine."""

from __future__ import annotations

import contextlib
import io
import sys
import tarfile
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.api import InfrastructureError, InputError, Toolchain
from engine.hashing import digest
from engine.sandboxes.packages import copied, installed

_MISSING = "import shutil, sys; print(*(name for name in sys.argv[1:] if not shutil.which(name)))"
_PLATFORM = "import platform, sys; print('%d.%d' % sys.version_info[:2], platform.machine(), platform.libc_ver()[1])"


@dataclass(frozen=True)
class Image:
    id: str
    python_path: list[str]
    """The folders of its packages."""
    task_image: str
    """The id of the task's own image, if it is built on one."""


def build_image(client: Any, toolchain: Toolchain, image: str | None, base_image: str) -> Image:
    """An image that holds the toolchain. A task's own image goes before `image`, and that before `base_image`."""
    name = toolchain.image or image or base_image
    is_complete = bool(image) and not toolchain.image
    advice = f"Name an image that it has with sandbox.{'image' if image else 'base_image'}=, or use sandbox=bubblewrap."
    base = fetched = _fetch(client, name, "Build, load or pull it with `docker`." if toolchain.image else advice)
    _drop_credentials(client)
    if toolchain.image:
        _check_python(client, base, toolchain)
    if toolchain.compilers and not is_complete:
        base = _with_compilers(client, base, toolchain)
    packages = [] if is_complete or not toolchain.packages else [copied(toolchain.packages)]
    if toolchain.requirements:
        packages.insert(0, installed(toolchain, _pip_flags(client, base)))
    return Image(
        _with_packages(client, base, packages, name) if packages else base,
        [f"/packages/{number}" for number in range(len(packages))],
        fetched if toolchain.image else "",
    )


def _with_packages(client: Any, base: str, packages: list[Path], base_name: str) -> str:
    from docker.errors import ImageNotFound

    tag = f"graphlift-sandbox:{digest(base, [folder.name for folder in packages])[:16]}"
    with contextlib.suppress(ImageNotFound):
        return str(client.images.get(tag).id)
    print(f"Building the sandbox image {tag} on {base_name}", file=sys.stderr)
    built, _ = client.images.build(
        fileobj=_context(base, packages), custom_context=True, tag=tag, network_mode="none", forcerm=True, rm=True
    )
    return str(built.id)


def _with_compilers(client: Any, base: str, toolchain: Toolchain) -> str:
    """The base itself if it has them. Installing them is the one step of a build that uses the network."""
    from docker.errors import BuildError, ImageNotFound

    compilers = toolchain.compilers
    tag = f"graphlift-compilers:{digest(base, compilers)[:16]}"
    with contextlib.suppress(ImageNotFound):
        return str(client.images.get(tag).id)
    if not _python(client, base, _MISSING, *compilers).split():
        client.images.get(base).tag(tag)
        return base
    print(f"Building the sandbox image {tag}, with {' and '.join(compilers)}", file=sys.stderr)
    install = f"apt-get update && apt-get install -y --no-install-recommends libc6-dev {' '.join(compilers)}"
    recipe = io.BytesIO(f"FROM {base}\nUSER 0\nRUN {install} && rm -rf /var/lib/apt/lists/*\n".encode())
    try:
        return str(client.images.build(fileobj=recipe, tag=tag, forcerm=True, rm=True)[0].id)
    except BuildError as error:
        advice = "Name an image that has them with sandbox.base_image=, or use sandbox=bubblewrap."
        raise InfrastructureError(
            f"Docker cannot install {' and '.join(compilers)} into the sandbox's image: {error.msg}\n"
            + (f"Add them to the task's image, {toolchain.image}." if toolchain.image else advice)
        ) from None


def _fetch(client: Any, name: str, advice: str) -> str:
    from docker.errors import APIError, ImageNotFound

    try:
        return str(client.images.get(name).id)
    except ImageNotFound:
        print(f"Pulling the image {name}", file=sys.stderr)
    try:
        return str(_pull(client, name).id)
    except APIError as error:
        raise InfrastructureError(f"Docker cannot pull {name}: {error.explanation}\n{advice}") from None


def _pull(client: Any, name: str) -> Any:
    """A public image needs no login, so a credential helper that is missing or locked does not stop it."""
    from docker.credentials import StoreError
    from docker.errors import DockerException

    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of a missing helper, and then raises.
            return client.images.pull(name)
    except DockerException as error:
        if not isinstance(error.__cause__, StoreError):
            raise
        print(f"Pulling without a login, since Docker's credential helper failed: {error.__cause__}", file=sys.stderr)
    return client.images.pull(name, auth_config={})


def _drop_credentials(client: Any) -> None:
    """Our builds pull nothing, yet the client would ask every credential helper for every login."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "config.json")
        file.write_text('{"auths": {"none.invalid": {}}}')  # With no entry, it reads the user's file again.
        client.api.reload_config(str(file))


def _python(client: Any, image: str, *arguments: str) -> str:
    """What `python3 -c` prints. The client reads output from few log drivers, so the engine's default will not do."""
    container = client.containers.create(
        image, entrypoint=["python3", "-c", *arguments], network_mode="none", log_config={"type": "json-file"}
    )
    try:
        container.start()
        if container.wait()["StatusCode"]:
            raise InfrastructureError(f"python3 fails in the image: {container.logs().decode(errors='replace')[-600:]}")
        return str(container.logs(stderr=False).decode())
    finally:
        container.remove(force=True, v=True)


def _check_python(client: Any, image: str, toolchain: Toolchain) -> None:
    from docker.errors import APIError

    try:
        version = _python(client, image, _PLATFORM).split()[0]
    except APIError as error:
        raise InfrastructureError(f"Docker cannot run python3 in {toolchain.image}: {error.explanation}") from None
    if tuple(map(int, version.split("."))) < (3, 11):
        raise InputError(f"the task's image {toolchain.image} has Python {version}; the sandbox needs 3.11 or later")


def _pip_flags(client: Any, image: str) -> list[str]:
    """Make pip choose wheels for the image's Python, which need not be this machine's."""
    version, machine, *glibc = _python(client, image, _PLATFORM).split()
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
