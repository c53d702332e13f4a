"""What `status` and `solved` do to the results of someone else's table."""

import pytest

from engine.analysis.table_results import read_results
from engine.api import InputError


@pytest.fixture
def read(tmp_path):
    """Takes the score and one more cell for each task of an arm. Gives the arm and the notes."""

    def run(column, *rows, metric="score", encoding="utf-8"):
        lines = [f"model;condition;task;score;{column}", *(f"m;b0;t{n};{row}" for n, row in enumerate(rows))]
        (tmp_path / "table.csv").write_bytes("\n".join(lines).encode(encoding))
        (lane,), notes = read_results(tmp_path / "table.csv", metric)
        return lane.arms[0], " ".join(notes)

    return run


@pytest.mark.parametrize(
    "status", ["error", "api_error", "API Error", "rate-limited", "api_timeout", "cancelled", "Fehler"]
)
@pytest.mark.parametrize("scored", ["scored", "OK", "completed", ""])
def test_row_that_was_not_scored_is_missing_and_named(read, scored, status):
    arm, notes = read("status", f"80;{scored}", f"40;{scored}", f"0;{status}")
    assert (arm.estimate.mean, arm.values["t2"]) == (60, [None])
    assert f"The status is {status!r} in 1 row, counted as missing: line 4." in notes


@pytest.mark.parametrize(
    "status", ["failed", "FAIL", "unresolved", "Syntax error", "no_patch", "n/a", "edit_failed", "repetition"]
)
def test_failure_of_the_arm_counts(read, status):
    arm, notes = read("status", "100;passed", f"0;{status}")
    assert (arm.estimate.mean, notes) == (50, "")


def test_failed_counts_with_a_note_where_it_may_speak_of_the_run(read):
    arm, notes = read("status", "100;success", "0;failed")
    assert arm.estimate.mean == 50
    assert "'failed' (1 row)" in notes


def test_timeout_counts_with_a_note_since_leaving_it_out_would_flatter_a_slow_arm(read):
    arm, notes = read("status", "100;solved", "0;timeout")
    assert arm.estimate.mean == 50
    assert "'timeout' (1 row)" in notes


def test_outcome_that_names_an_error_counts_with_a_note(read):
    arm, notes = read("outcome", "100;solved", "0;api_error", "50;syntax_error")
    assert arm.estimate.mean == 50
    assert "the outcome names an error: line 3." in notes


def test_statuses_that_are_all_unknown_count_with_a_note_but_for_errors(read):
    arm, notes = read("status", "100;bestanden", "0;durchgefallen", "0;api_error")
    assert (arm.estimate.mean, arm.values["t2"]) == (50, [None])
    assert "'bestanden' (1 row), 'durchgefallen' (1 row)" in notes


def test_score_beside_an_error_counts_with_a_note(read):
    arm, notes = read("error", "90;", "60;FALSE", "0;RateLimitError: 429")
    assert arm.estimate.mean == 50
    assert "the column error is filled in: line 4." in notes


@pytest.mark.parametrize(
    "words",
    ["WAHR FALSCH", "Vrai Faux", "VERDADERO FALSO", "WAAR ONWAAR", "TOSI EPÄTOSI", "PRAWDA FAŁSZ", "ИСТИНА ЛОЖЬ",
     "doğru yanl\u0131ş", "DOĞRU YANLIŞ", "1,0 0,00", "ja nein", "True False"],
)  # fmt: skip
def test_solved_is_read_in_the_language_of_the_spreadsheet(read, words):
    true, false = words.split()
    rows = f"90;{true}", f"90;{false}", f"90;{false}", f"90;{false}"
    arm, notes = read("solved", *rows)
    assert (arm.pass_at(1), notes) == (0.25, "")
    assert read("solved", *rows, metric="solved")[0].estimate.mean == 25


def test_unreadable_solved_gives_no_pass_rate_from_the_rest(read):
    arm, notes = read("solved", "100;PRAWDA", "0;FAŁSZ", encoding="cp1250")
    assert (arm.estimate.mean, arm.pass_at(1)) == (50, None)
    assert "neither true nor false in line 3" in notes
    with pytest.raises(InputError, match="line 3: the solved 'maybe' is neither true nor false"):
        read("solved", "100;yes", "0;maybe", metric="solved")


def test_empty_solved_is_reported(read):
    assert "pass@k leaves out 1 row in which solved is empty: line 3" in read("solved", "100;TRUE", "0;")[1]


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#NV", "#WERT!", "#¡VALOR!", "#NAME?", "#ЗНАЧ!"])
def test_spreadsheet_error_in_any_language_is_a_missing_score(read, error):
    arm, notes = read("note", "80;", f"{error};")
    assert arm.values["t1"] == [None]
    assert "empty in 1 row" in notes


def test_column_too_narrow_for_its_number_is_refused(read):
    with pytest.raises(InputError, match="'####' is not a number"):
        read("note", "####;")
