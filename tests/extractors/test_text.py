"""Bytes to text: the same for every file that holds the same text, however short."""

import random
from functools import partial

import pytest

from extractors.text import decode

decode_sheet = partial(decode, errors="backslashreplace", legacy="cp1252")

MARKED = [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]


@pytest.mark.parametrize(("mark", "encoding"), MARKED)
@pytest.mark.parametrize("read", [decode, decode_sheet])
def test_unicode_is_read_exactly_with_any_line_ends(read, mark, encoding):
    rng = random.Random(0)
    for _ in range(300):
        lines = ["".join(rng.choices("ab;1 éßŁя模型€😀", k=rng.randint(1, 6))) for _ in range(rng.randint(1, 3))]
        assert read((mark + rng.choice(["\n", "\r\n", "\r"]).join(lines)).encode(encoding)) == "\n".join(lines)


@pytest.mark.parametrize("label", ["é", "Größe", "€5 \u2013 œuvre", "«\xa0café\xa0»", '<?xml encoding="koi8-r"?>é'])
def test_short_sheet_from_excel_keeps_its_labels(label):
    assert decode_sheet(label.encode("cp1252")) == label


def test_sheet_in_another_code_page_keeps_its_cells():
    assert decode_sheet("model;score\n、結果;50\n".encode("shift_jis")).endswith(";50\n")


def test_stray_byte_is_refused_or_spoils_only_itself():
    data = "café ".encode() + b"\xe9"
    assert decode(data, "replace") == "café \ufffd"
    with pytest.raises(UnicodeDecodeError):
        decode(data)


def test_empty_file_is_empty_text():
    assert decode(b"") == decode(b"\xff\xfe") == decode_sheet(b"") == ""
