"""Bytes to text, and the rows of a CSV file."""

import re

import pytest

from opdiff.core.errors import InputError
from opdiff.io.csv_rows import read_csv
from opdiff.io.text import decode

TEXT = "name,size\r\n" + "add,1\r\n" * 50 + "矩阵乘法,2\r\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"]
)
def test_encodings(encoding):
    assert decode(TEXT.encode(encoding)) == TEXT


def test_chinese_only_in_the_last_row_of_a_large_file():
    rows = "add,1\n" * 100_000
    assert decode(f"{rows}合计,2\n".encode()) == f"{rows}合计,2\n"
    # The encoding is told from the start of a file, so in GBK the word is lost, but nothing else.
    assert re.fullmatch("[^\0-~]+,2\n", decode(f"{rows}合计,2\n".encode("gbk")).removeprefix(rows))


@pytest.mark.parametrize("bad", [b"\xff", b"\xe9", b"\x96"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("text", [TEXT, "name,size\nadd,1\n", "name,size\nadd,1\n卷积核,2\n"])
def test_one_bad_byte_costs_one_character(text, encoding, bad):
    damaged = text.encode(encoding).replace(b"add,", b"add" + bad + b",", 1)
    assert decode(damaged) == text.replace("add,", "add\ufffd,", 1)


def test_a_bad_byte_that_would_make_the_whole_file_valid_gb18030():
    damaged = b"name,rem\xe9rk\nadd,1\n"
    assert "rk" not in damaged.decode("gb18030")
    assert decode(damaged) == "name,rem\ufffdrk\nadd,1\n"


def test_a_picture_is_not_text():
    with pytest.raises(InputError, match="not text"):
        decode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_rows_keep_their_lines_and_a_stray_quote_spoils_only_its_own(delimiter):
    text = 'My ops\n\nOp Name,Size\n"two\nlines",1\n"open,2\nb,"3"\nc,4'.replace(",", delimiter)
    table = read_csv(text, {"opname", "size"}.issubset)
    assert (table.header_line, table.keys) == (3, ["opname", "size"])
    assert [(row.line, row.cells, row.unclosed_quote) for row in table.rows] == [
        (4, ["two\nlines", "1"], False),
        (6, [f"open{delimiter}2\n"], True),
        (7, ["b", "3"], False),
        (8, ["c", "4"], False),
    ]
    assert read_csv(text, {"other"}.issubset) is None
