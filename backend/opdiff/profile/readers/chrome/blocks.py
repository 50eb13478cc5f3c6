"""Cut a trace's text into blocks of whole events, and decode one that is sound."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, cast

import msgspec

from opdiff.profile.readers.chrome.event import Event
from opdiff.profile.readers.chrome.slim_events import SlimEvent, decoder_if_alike

DECODE_ERRORS = (msgspec.MsgspecError, UnicodeDecodeError, RecursionError)
BOUNDARY = re.compile(rb"\}\s*,\s*(?=\{|\Z)")
"""Between two events, but also between two objects inside one: only decoding tells."""
_SEARCHED_FIRST, _SEARCHED_BYTES = 1 << 12, 1 << 16

_decode_events = msgspec.json.Decoder(list[Event], strict=False).decode
_decode_slim = msgspec.json.Decoder(list[SlimEvent], strict=False).decode


class Alike(list[Event]):
    """Events of one category, phase and thread."""


class BlockDecoder:
    """Kineto writes long stretches of events that are `Alike`. Within one, the parser checks that
    as it goes, which spares the sorter four passes over them.
    """

    def __init__(self) -> None:
        self._alike: msgspec.json.Decoder[Any] | None = None

    def decode(self, block: bytes | bytearray) -> list[Event]:
        """`block` is a JSON list. One event of another category makes all of it full `Event`s."""
        if self._alike:
            with suppress(msgspec.ValidationError):
                return Alike(self._alike.decode(block))
            self._alike = None
        try:
            events = cast("list[Event]", _decode_slim(block))
        except msgspec.ValidationError:
            return _decode_events(block)
        self._alike = decoder_if_alike(events)
        return Alike(events) if self._alike else events


def last_boundary(data: bytes, start: int, end: int) -> re.Match[bytes] | None:
    while (end := data.rfind(b"}", start, end)) != -1:
        if boundary := BOUNDARY.match(data, end):
            return boundary
    return None


def whole_events(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut again just before an event wherever one begins near a chunk's end."""
    rest = b""
    for chunk in chunks:
        cut = _cut(chunk)
        yield b"".join((rest, memoryview(chunk)[:cut]))
        rest = chunk[cut:]
    yield rest


def cuts_in_file(file: int, chunk_bytes: int) -> Iterator[tuple[int, int]]:
    """The start and end of the same pieces, for which only the end of each chunk is read."""
    start, size = 0, os.fstat(file).st_size
    for chunk in range(0, size, chunk_bytes):
        high = min(chunk + chunk_bytes, size)
        for searched in (_SEARCHED_FIRST, _SEARCHED_BYTES):
            low = max(high - searched, chunk)
            if (end := low + _cut(os.pread(file, high - low, low))) < high:
                break
        yield start, end
        start = end
    yield start, size


def _cut(chunk: bytes) -> int:
    low = max(len(chunk) - _SEARCHED_BYTES, 0)
    boundary = last_boundary(chunk, low, len(chunk))
    if boundary and boundary.end() == len(chunk):  # what follows is not known yet
        boundary = last_boundary(chunk, low, boundary.start())
    return boundary.end() if boundary else len(chunk)
