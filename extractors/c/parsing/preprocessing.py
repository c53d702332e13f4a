"""Expand macros and includes with the C compiler, without letting the code name a file outside the project.

Both back ends parse this one text, which is also what the compiler would compile. It holds no directive, so
neither parser opens a file.
"""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from extractors.c.errors import ToolError, UnreadableError
from extractors.c.settings import Settings
from extractors.c.syntax import Unit
from extractors.text import decode as decode_text

MAX_EXPANDED_BYTES = 8_000_000

_GAP = r"(?:[ \t\f\v]|/\*.*?\*/)*+"
_PRAGMA = rf"pragma{_GAP}(?:GCC|clang)"
# These would open any file that they are given, and a macro can spell them, so no search of the text finds them all.
_DISARMED = ("-D_Pragma(x)=", "-D__has_include(x)=0", "-D__has_include_next(x)=0", "-D__has_embed(...)=0")
_DIRECTIVE = re.compile(
    rf"(?:^|(?<=\*/))[ \t\f\v]*(?:#|%:)(?={_GAP}(?P<name>(?:include_next|include|import|embed|line|{_PRAGMA})\b|\d)"
    rf'{_GAP}(?:"(?P<quoted>[^"\n]*)"|<(?P<angled>[^>\n]*)>)?)',
    re.M | re.S,
)
_SPLICE = re.compile(r"\\[ \t\f\v]*$")
_TRIGRAPH = re.compile(r"\?\?[=/]")
_MARKER = re.compile(r'# (\d+) "((?:[^"\\]|\\.)*)"((?: \d)*)')
_ERROR = re.compile(r"^(?:\./)*(.+?:\d+):(?:\d+:)? (?:fatal )?error: (.*)", re.M)
_REFUSAL = "error an include must be a plain relative path that stays inside the project: "


@dataclass(frozen=True)
class Preprocessor:
    command: Sequence[str]
    root: Path
    files: Collection[str]
    system_dirs: Sequence[str]

    @classmethod
    def over(cls, files: Mapping[str, bytes], root: Path, settings: Settings) -> Preprocessor:
        """Write the files under `root`, which must be empty."""
        compiler = shutil.which("gcc") or shutil.which("cc") or shutil.which("clang")
        if not compiler:
            raise ToolError("reading C needs gcc or clang on PATH; on Debian: sudo apt-get install gcc libc6-dev")
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(_defused(path, content, root).encode())
        found = sorted({posixpath.dirname(path) or "." for path in files if path.endswith(".h")} | {"."})
        command = [compiler, "-E", "-w", "-x", "c", f"-std={settings.standard}", *_DISARMED]
        system_dirs = _system_dirs(command)
        command += [f"-D{define}" for define in settings.defines]
        command += [f"-I./{folder}" for folder in settings.include_dirs]
        # A folder that was only guessed must not put its own `time.h` in front of the system's.
        guessed = [] if settings.include_dirs else found
        command += [word for folder in guessed for flag in ("-iquote", "-idirafter") for word in (flag, f"./{folder}")]
        return cls(command, root, set(files), system_dirs)

    def expand(self, path: str, scratch: Path) -> Unit:
        output, errors = scratch / "expanded", scratch / "errors"
        with output.open("wb") as out, errors.open("wb") as err:
            status = subprocess.call([*self.command, f"./{path}"], cwd=self.root, stdout=out, stderr=err, env=_env())
        if output.stat().st_size > MAX_EXPANDED_BYTES:
            raise UnreadableError(f"its macros expand to more than {MAX_EXPANDED_BYTES:,} bytes")
        unit = self._unit(path, output.read_bytes().decode(errors="replace"))
        if status:
            message = _ERROR.search(errors.read_text("utf-8", "replace").replace(f"{self.root}/", ""))
            if not message:
                raise UnreadableError("the preprocessor ran out of time or memory")
            raise UnreadableError(f"{message[1]}: {message[2].removeprefix('#error ')}"[:300])
        return unit

    def _unit(self, path: str, expanded: str) -> Unit:
        lines, origins, includes = [], [], []
        file, number, entered = "", 1, []
        for line in expanded.split("\n"):
            if marker := _MARKER.fullmatch(line):
                including, file, number = file, self._file(marker[2]), int(marker[1])
                if " 1" in marker[3]:
                    entered.append((including, file))
                elif " 2" in marker[3] and entered and all(pair := entered.pop()):
                    includes.append((*pair, number - 1))
                continue
            # A pragma, or a directive that a macro spelled out and that a second parser would obey.
            if line.strip() and not line.lstrip().startswith(("#", "%:")):
                lines.append(line)
                origins.append((file, number))
            number += 1
        return Unit(path, "\n".join(lines) + "\n", origins, includes)

    def _file(self, spelled: str) -> str:
        """The project's name for a file, or an empty one for a system header."""
        name = posixpath.normpath(re.sub(r"\\(.)", r"\1", spelled)).removeprefix(f"{self.root}/")
        if name in self.files:
            return name
        if name.startswith(("<", *self.system_dirs)):
            return ""
        raise UnreadableError("it includes a file that is neither the project's nor a system header")


def _defused(path: str, content: bytes, root: Path) -> str:
    """Turn an include that could leave the project into `#error`, and disarm `#line` and the compilers' pragmas.

    Rewriting is harmless inside a comment or `#if 0`, so there is no need to know where those are.
    """
    text = _spliced(_TRIGRAPH.sub(lambda found: "#" if found[0] == "??=" else "\\", decode(content)))
    edits = {edit[0]: edit for directive in _DIRECTIVE.finditer(text) if (edit := _edit(directive, path, root))}
    parts, reached = [], 0
    for start, end, replacement in sorted(edits.values()):
        parts += [text[reached:start], replacement]
        reached = max(reached, end)
    return "".join([*parts, text[reached:]])


def _edit(directive: re.Match[str], path: str, root: Path) -> tuple[int, int, str] | None:
    start, name = directive.start("name"), directive["quoted"] or directive["angled"]
    if directive["name"].startswith(("line", "pragma")) or directive["name"].isdigit():
        return start, start, "pragma "
    if not name or directive["name"] == "embed" or name.startswith("/") or "\\" in name:
        return start, start, _REFUSAL
    if ".." not in name.split("/"):
        return None
    # The compiler would also try the name under each system folder, which `..` leads out of.
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
    if directive["quoted"] and not target.startswith("..") and not re.search(r"[*]|//", name):
        return *directive.span("quoted"), str(root / target)
    return start, start, _REFUSAL


def decode(content: bytes) -> str:
    """The text as a compiler would see it."""
    return decode_text(content, "replace").lstrip("\ufeff").replace("\0", " ")


def _spliced(text: str) -> str:
    """Join continued lines, and keep the numbers of those that follow."""
    lines, pending, joined = [], "", 0
    for line in text.split("\n"):
        pending += line
        if splice := _SPLICE.search(pending, max(0, len(pending.rstrip(" \t\f\v")) - 1)):
            pending, joined = pending[: splice.start()], joined + 1
        else:
            lines += [pending, *[""] * joined]
            pending, joined = "", 0
    return "\n".join([*lines, pending])


def _system_dirs(command: Sequence[str]) -> list[str]:
    ended = subprocess.run([*command, "-v", "-"], input="", capture_output=True, text=True, env=_env(), check=False)
    listed = re.search(r"<\.\.\.> search starts here:\n(.*)End of search list", ended.stderr, re.S)
    if ended.returncode or not listed:
        problems = [line for line in ended.stderr.splitlines() if "error" in line]
        raise ToolError(f"{command[0]} cannot preprocess C: {' '.join(problems) or ended.stderr[-300:]}")
    folders = [posixpath.normpath(line.strip()) + "/" for line in listed[1].splitlines()]
    if not any(Path(folder, "stdlib.h").exists() for folder in folders):
        raise ToolError("the C library's headers are not installed; on Debian: sudo apt-get install libc6-dev")
    return folders


def _env() -> dict[str, str]:
    """No `CPATH`, and the same messages and `__DATE__` everywhere."""
    return {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "SOURCE_DATE_EPOCH": "0"}
