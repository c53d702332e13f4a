"""Write a study's report as Markdown and as one HTML page, and attach it to the study's MLflow experiment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from engine.api import InfrastructureError, InputError
from engine.cli.arguments import Parser, stored_settings
from engine.preregistration.findings import analysis_of, overlaid
from engine.printing import plain, say
from engine.reporting.report.blocks import Paragraph
from engine.reporting.report.outline import report_of
from engine.reporting.report.rendering import FOLDER, MARKDOWN, PAGE, files_of
from engine.store.mlflow.attachment import attach
from engine.store.mlflow.backend import Backend
from engine.store.study import Study
from engine.writing import write_atomically


def report(arguments: Sequence[str]) -> int:
    parser = Parser("report", __doc__)
    parser.add_argument("--out", type=Path, metavar="DIR", help="instead of the folder report in the study's own")
    options = parser.read(arguments)
    settings = stored_settings(options)
    study = Study.existing(settings.store_path, settings.study)
    if not study.cells:
        raise InputError(f"the study {study.name!r} has no cell to report on; run it first")
    content = report_of(study, overlaid(analysis_of(study), settings.analysis, options.overrides))
    folder = options.out or study.folder / FOLDER
    files = files_of(content, study, folder)
    _write(folder, files)
    for section in (section for section in content.sections if section.title in ("Verdict", "")):
        lines = [section.lane, *(block.text for block in section.blocks if isinstance(block, Paragraph))]
        print(plain("\n".join(filter(None, lines))))
    print(plain(f"\n{folder / PAGE}\n{folder / MARKDOWN}"), flush=True)
    try:
        with Backend(study.store).faults_named():
            attach(study, files)
    except InfrastructureError as error:
        say(f"warning: the report is written, but not attached to its experiment: {error}")
    return 0


def _write(folder: Path, files: Mapping[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot hold the report: {error.strerror}") from None
    for name, text in files.items():
        write_atomically(folder / name, text.encode())
