"""A study's results, as a script sees them."""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.analysis import wording
from engine.analysis.plain import comparison_row
from engine.analysis.serving import serving_warnings
from engine.api import InfrastructureError
from engine.preregistration.findings import analysis_of, findings_of
from engine.printing import log
from engine.reporting.report.rendering import FOLDER, PAGE
from engine.store import study as stored
from engine.store.records import ROW, flat_name
from engine.studies.publishing import write_report

if TYPE_CHECKING:
    from pandas import DataFrame


class Study:
    """Each method reads the store anew, so a study can be watched while it runs."""

    def __init__(self, store: Path, name: str) -> None:
        self.store, self.name = store.absolute(), name
        stored.check_exists(store, name)

    def __repr__(self) -> str:
        return f"open_study({self.name!r}, store={str(self.store)!r})"

    def rows(self) -> list[dict[str, Any]]:
        """The current row of each trial, as the command `export` prints it."""
        return [json.loads(json.dumps(one.record.row())) for one in self._read().current()]

    def to_pandas(self) -> DataFrame:
        """Those rows, with a column for each metric. A trial in error has no score."""
        import pandas

        rows = [(row, row.pop("metrics")) for row in self.rows()]
        flat = [row | {flat_name(name): value for name, value in metrics.items()} for row, metrics in rows]
        return pandas.DataFrame(flat, columns=None if flat else ROW).astype({"score": float, "solved": "boolean"})

    def comparisons(self) -> list[dict[str, Any]]:
        """Those that a run ends with, in the fields of `analyze --json`, with `exploratory` and `warnings`."""
        study, rows = self._read(), []
        for findings in findings_of(study, analysis_of(study)):
            for warning in serving_warnings(study, (arm.cell for arm in findings.lane.arms)):
                log.warning(warning)
            for one in (*findings.comparisons, *findings.unplanned):
                remarks = {"exploratory": one.exploratory, "warnings": list(wording.gaps([one]))}
                rows.append(comparison_row(findings.lane, one) | remarks)
        return rows

    def report(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the report, and return the path of its HTML page. The Markdown is beside it."""
        study = self._read()
        folder = Path(out).expanduser() if out else study.folder / FOLDER
        write_report(study, analysis_of(study), folder)
        return folder / PAGE

    def _read(self) -> stored.Study:
        study = stored.Study.existing(self.store, self.name)
        for gap in study.gaps():
            log.warning(gap)
        return study


class TrialsFailed(InfrastructureError):
    """A run left trials in error. The others are in `study`, and the same call runs just these again."""

    def __init__(self, study: Study, errors: Counter[str]) -> None:
        lines = [f"  in {count}: {message}" for message, count in errors.most_common(5)]
        super().__init__("\n".join([f"{errors.total()} trial(s) are in error and not scored", *lines]))
        self.study, self.errors = study, errors
