"""Sort a large trace's events on several cores.

Other processes decode the pieces ahead, on the guess that each holds whole and sound events. The
stream uses a result only when it has reached that piece's first byte between two events, and reads
every other piece itself. So damage is repaired as on one core, and the result is the same.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from opdiff.core.parallel import in_order, most_in_flight
from opdiff.io.streams import Chunks
from opdiff.profile.model import Metadata, Recording
from opdiff.profile.readers.chrome.blocks import (
    DECODE_ERRORS,
    BlockDecoder,
    cuts_in_file,
    whole_events,
)
from opdiff.profile.readers.chrome.sorting import EventSorter, SortedPiece

_SLOT_BYTES = 1 << 20
_BATCH_PIECES = 16
"""Each result repeats the names that it uses, and must be renumbered by one process."""


class _Piece(NamedTuple):
    """Where a piece's text lies in a file that the forks share. An empty one is for the stream."""

    offset: int
    size: int
    text: Callable[[], bytes]


class ReadAhead:
    """Iterates over the pieces that are left for the stream to read."""

    def __init__(
        self, batches: Iterator[tuple[list[_Piece], SortedPiece | None]], sorter: EventSorter
    ) -> None:
        self._batches, self._sorter, self._left = batches, sorter, deque[_Piece]()

    def __iter__(self) -> "ReadAhead":
        return self

    def __next__(self) -> bytes:
        self._left = self._left or deque(next(self._batches)[0])
        return self._left.popleft().text()

    def skip_sound_pieces(self) -> None:
        """Give the sorter all that follow without a fault. The next byte must begin an event."""
        while not self._left and (following := next(self._batches, None)):
            pieces, events = following
            if events is None:
                self._left += pieces
            else:
                self._sorter.add_piece(events)


@contextmanager
def reading_ahead(
    chunks: Chunks, sorter: EventSorter, cores: int, largest: int
) -> Iterator[ReadAhead]:
    """A piece above `largest` is left to the stream, which holds each event to its limit."""
    in_place, waiting = chunks.is_plain_utf8(), deque[list[_Piece]]()
    shared = os.open(chunks.path, os.O_RDONLY) if in_place else os.memfd_create("opdiff-pieces")

    def places() -> Iterator[list[tuple[int, int]]]:
        pieces = _in_place(chunks, shared) if in_place else _copied(chunks, shared, cores)
        while batch := list(islice(pieces, _BATCH_PIECES)):
            waiting.append(batch)
            yield [(one.offset, one.size if one.size < largest else 0) for one in batch]

    try:
        with closing(in_order(partial(_sorted, shared), places(), cores)) as results:
            yield ReadAhead(((waiting.popleft(), events) for events in results), sorter)
    finally:
        os.close(shared)


def _in_place(chunks: Chunks, file: int) -> Iterator[_Piece]:
    for start, end in cuts_in_file(file, chunks.size):
        chunks.count_as_read(end, end)
        yield _Piece(start, end - start, partial(os.pread, file, end - start, start))


def _copied(chunks: Chunks, memory: int, cores: int) -> Iterator[_Piece]:
    """Into shared memory, since a pipe would cost a quarter of the parsing."""
    for number, text in enumerate(whole_events(chunks)):
        offset = number % (most_in_flight(cores) * _BATCH_PIECES) * _SLOT_BYTES
        size = os.pwrite(memory, text, offset) if len(text) <= _SLOT_BYTES else 0
        yield _Piece(offset, size, partial(bytes, text))


def _sorted(shared: int, places: list[tuple[int, int]]) -> SortedPiece | None:
    sorter, decoder = EventSorter(Recording(Metadata(""))), BlockDecoder()
    for offset, size in places:
        block = bytearray(1 + size)
        os.preadv(shared, [memoryview(block)[1:]], offset)
        end = block.rfind(b",")
        if block[end:].rstrip() != b",":
            return None
        block[0], block[end] = b"[]"
        try:
            events = decoder.decode(block)
        except DECODE_ERRORS:
            return None
        if not events:
            return None
        sorter.add(events)
    return sorter.piece()
