"""Write a study's report as Markdown and as one HTML page, and attach it to the study's MLflow experiment."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from engine.cli.arguments import Parser, stored_settings
from engine.preregistration.findings import analysis_of, overlaid
from engine.printing import plain
from engine.reporting.report.blocks import Paragraph
from engine.reporting.report.rendering import FOLDER, MARKDOWN, PAGE
from engine.store.study import Study
from engine.studies.publishing import write_report


def report(arguments: Sequence[str]) -> int:
    parser = Parser("report", __doc__)
    parser.add_argument("--out", type=Path, metavar="DIR", help="instead of the folder report in the study's own")
    options = parser.read(arguments)
    settings = stored_settings(options)
    study = Study.existing(settings.store_path, settings.study)
    folder = options.out or study.folder / FOLDER
    content = write_report(study, overlaid(analysis_of(study), settings.analysis, options.overrides), folder)
    for section in (section for section in content.sections if section.title in ("Verdict", "")):
        lines = [section.lane, *(block.text for block in section.blocks if isinstance(block, Paragraph))]
        print(plain("\n".join(filter(None, lines))))
    print(plain(f"\n{folder / PAGE}\n{folder / MARKDOWN}"))
    return 0
