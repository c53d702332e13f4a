"""Compare two protocols, registrations or studies. To say which is meant, write protocol:v2 or study:pilot."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.api import InputError
from engine.cli.arguments import Parser, stored_settings
from engine.planning.sweep import Composer
from engine.preregistration import document
from engine.preregistration.design import Design, leaves
from engine.preregistration.differences import changed_values, differences
from engine.preregistration.findings import analysis_of
from engine.printing import plain
from engine.reading import MAX_YAML_BYTES, read_text, read_yaml, unknown
from engine.store.study import Study, study_names

KINDS = ("protocol", "study", "registration")
"""In the order in which a bare name is tried."""

Side = Design | dict[str, Any]


def diff(arguments: Sequence[str]) -> int:
    parser = Parser("diff", __doc__)
    parser.add_argument("names", nargs=2, metavar="NAME", help="a protocol, study or registration; or a YAML file")
    options = parser.read(arguments)
    finder = _Finder(options)
    first, second = map(finder.kinds, options.names)
    shared = [kind for kind in first if kind in second]
    kinds = [shared[0]] * 2 if shared else [first[-1], second[-1]]
    before, after = map(finder.load, kinds, options.names)
    if isinstance(before, Design) and isinstance(after, Design):
        lines = differences(before, after)
    elif isinstance(before, dict) and isinstance(after, dict):
        lines = list(changed_values(before, after))
    else:
        raise InputError(f"a {kinds[0]} cannot be compared with a {kinds[1]}")
    sides = [f"{kind} {name.removeprefix(f'{kind}:')}" for kind, name in zip(kinds, options.names, strict=True)]
    print(plain("\n".join([" -> ".join(sides), *(lines or ["No difference."])])))
    return 0


class _Finder:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.store = options, stored_settings(options).store_path
        protocols = self._composer().loader.get_group_options("protocol")
        registrations = [path.stem for path in document.FOLDER.glob("*.yaml")]
        self.names = dict(zip(KINDS, (protocols, study_names(self.store), registrations), strict=True))

    def kinds(self, name: str) -> list[str]:
        """What the name may stand for."""
        if _is_file(name):
            return ["registration" if "registration" in read_yaml(Path(name)) else "protocol"]
        if found := [kind for kind in KINDS if name.removeprefix(f"{kind}:") in self.names[kind]]:
            return found
        known = [one for names in self.names.values() for one in names]
        raise InputError(unknown("protocol, study, registration or file", name, known))

    def load(self, kind: str, name: str) -> Side:
        bare = name.removeprefix(f"{kind}:")
        if kind == "registration":
            return document.read(Path(name) if _is_file(name) else document.FOLDER / f"{bare}.yaml").versions[-1].design
        if kind == "study":
            study = Study.existing(self.store, bare)
            return Design.of_study(study, analysis_of(study))
        if not _is_file(name):
            return self._protocol(bare)
        with tempfile.TemporaryDirectory() as folder:  # Composed like any other, so that its `defaults` count.
            Path(folder, "protocol").mkdir()
            for beside in Path(name).parent.glob("*.yaml"):
                Path(folder, "protocol", beside.name).symlink_to(beside.resolve())
            Path(folder, "protocol", "compared-file.yaml").write_text(read_text(Path(name), MAX_YAML_BYTES), "utf-8")
            return self._protocol("compared-file", folder)

    def _protocol(self, name: str, folder: str | None = None) -> dict[str, Any]:
        return dict(leaves(self._composer(folder).sweep([f"protocol={name}"], complete=False)[0].values["protocol"]))

    def _composer(self, folder: str | None = None) -> Composer:
        return Composer([folder, self.options.config_dir], self.options.config_name)


def _is_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))
