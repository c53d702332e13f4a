"""What the words in a results table mean, as harnesses and spreadsheets in many languages write them."""

from __future__ import annotations

import re

from engine.analysis.tables import column_key, label_key

_EMPTY = {"", "-", "\u2013", "\u2014", "na", "n/a", "nan", "null", "none"}
_SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[^\W\d_][\w/.]*[!?]?")
"""Such as #DIV/0!, #NV or #¡VALOR!."""

_TRUE_AND_FALSE = """
    TRUE/FALSE T/F YES/NO Y/N PASS/FAIL PASSED/FAILED SOLVED/UNSOLVED RESOLVED/UNRESOLVED
    WAHR/FALSCH VRAI/FAUX VERDADERO/FALSO VERDADEIRO/FALSO VERO/FALSO WAAR/ONWAAR SANT/FALSKT SANN/USANN SAND/FALSK
    TOSI/EPÄTOSI PRAWDA/FAŁSZ PRAVDA/NEPRAVDA IGAZ/HAMIS DOĞRU/YANLIŞ ИСТИНА/ЛОЖЬ ІСТИНА/ХИБНІСТЬ
    JA/NEIN JA/NEE JA/NEJ JA/NEI OUI/NON SÍ/NO SÌ/NO SI/NO SIM/NÃO
"""
_TRUTHS = {word: not place for pair in _TRUE_AND_FALSE.split() for place, word in enumerate(pair.split("/"))}

FAILED = {"fail", "failed", "failure"}
"""Statuses that usually speak of the tests, and sometimes of the run."""
PASSED = {"pass", "passed", "solved", "resolved", "correct", "accepted"}
_FINISHED = {"scored", "graded", "evaluated", "ok", "done", "complete", "completed", "finished", "submitted"}
_SUCCEEDED = {"success", "successful", "succeeded"}
_ARM_AT_FAULT = {
    "partial", "unsolved", "unresolved", "incorrect", "wrong", "wrong_answer", "test_failed", "tests_failed",
    "regression", "syntax_error", "compile_error", "no_code", "no_patch", "empty_patch", "unchanged", "tampered",
    "token_limit", "window_exceeded", "call_limit", "edit_failed", "repetition",
}  # fmt: skip
LIMITS = {"timeout", "timed_out", "out_of_memory", "crashed"}
"""Outcomes of the arm's code or run. Leaving them out would flatter a slow arm, but a harness may mean its own."""
_SCORED = LIMITS | FAILED | PASSED | _FINISHED | _SUCCEEDED | _ARM_AT_FAULT


def is_empty(cell: str) -> bool:
    return cell.casefold() in _EMPTY or bool(_SPREADSHEET_ERROR.fullmatch(cell))


def truth(cell: str) -> bool | None:
    """None if the cell is neither true nor false."""
    if number := re.fullmatch(r"([01])([.,]0+)?", cell.lstrip("'")):
        return number[1] == "1"
    return _TRUTHS.get(label_key(cell.lstrip("'")).upper())


def status_key(status: str) -> str:
    """`API error` is `api_error`."""
    return "" if is_empty(status) else column_key(label_key(status))


def is_scored(status: str) -> bool:
    """Whether a `status_key` says that the score is the arm's own. A row with no status has only its score to go by."""
    return not status or status in _SCORED
