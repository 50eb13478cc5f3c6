"""Bytes to text."""

import codecs
import json
from collections.abc import Iterator
from itertools import chain

from opdiff.core.errors import InputError
from opdiff.core.messages import Message

# GB18030 includes the GBK that spreadsheets save on Chinese Windows.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be",
    "gb18030",
)  # fmt: skip


def decode(data: bytes) -> str:
    """What fits no encoding is damaged UTF-8, whose bad bytes become U+FFFD."""
    import chardet  # takes a tenth of a second to get ready, and most profiles hold no table

    found = chardet.detect(data, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    if found["encoding"] is None:
        raise InputError(Message("files.not_text"))
    return data.decode(found["encoding"], errors="replace").removeprefix("\ufeff")


def json_as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A trace is parsed as UTF-8 bytes, and is too large to become text all at once."""
    first = next(chunks, b"")
    encoding = json.detect_encoding(first[:4])
    if encoding.startswith("utf-8"):
        return chain([first.removeprefix(codecs.BOM_UTF8)], chunks)
    return map(str.encode, codecs.iterdecode(chain([first], chunks), encoding, "replace"))
