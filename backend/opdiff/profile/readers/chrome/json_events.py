"""Stream the events of a Chrome trace in typed blocks, repairing only what is damaged."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from opdiff.core.errors import InputError
from opdiff.core.limits import Limits
from opdiff.core.messages import Message
from opdiff.io.streams import Chunks
from opdiff.profile.model import Metadata
from opdiff.profile.readers.chrome.blocks import (
    DECODE_ERRORS,
    BlockDecoder,
    last_boundary,
    whole_events,
)
from opdiff.profile.readers.chrome.event import Event
from opdiff.profile.readers.chrome.json_repair import (
    NEXT_EVENT,
    IncompleteError,
    Repairer,
    UnreadableError,
)

BLOCK_BYTES = 1 << 22
_SMALLEST_BLOCK = 1 << 11
_BATCH_EVENTS = 1000
_HEADER_RESTARTS = 200
_EVENT_SIZE, _GAP_SIZE = Message("limits.event"), Message("limits.between_events")
_HEADER_SIZE = Message("limits.before_events")

_decode_event = msgspec.json.Decoder(Event, strict=False).decode
EVENT_LIST = re.compile(rb'(?<!\\)"traceEvents"\s*:\s*\[')
_SEPARATORS = re.compile(rb"[\s,\0]*")
_ERROR_BYTE = re.compile(r"\(byte (\d+)\)")
_ERROR_FIELD = re.compile(r"`\$\.(args\.)?([^`]+)`$")
_EVENT_SIGN = re.compile(rb'"ph"\s*:\s*"[Xisf]"')


class EventStream:
    """Iterate for lists of events; afterwards `header` holds the keys around the event list."""

    def __init__(self, chunks: Chunks, limits: Limits) -> None:
        self._source, self._limits = chunks, limits
        self._pieces = whole_events(chunks)
        self._between_pieces: Callable[[], None] = lambda: None
        self._data, self._at, self._ended = b"", 0, False
        self._repairs: Counter[str] = Counter()
        self._lost = self._searched = 0
        self._opened = self._closed = False
        self._bare_list = False
        self.header: dict[str, Any] = {}

    def read_from(self, pieces: Iterator[bytes], between: Callable[[], None]) -> None:
        """In place of the chunks. `between` may skip some, when the next one begins an event."""
        self._pieces, self._between_pieces = pieces, between

    def __iter__(self) -> Iterator[list[Event]]:
        self.open_list()
        # No block is larger than an event may be, so that the limit holds in sound blocks too.
        largest = min(BLOCK_BYTES, self._limits.max_event_bytes)
        window, pending, decoder = largest, list[Event](), BlockDecoder()
        while self._skip_separators(after_event=False):
            if len(pending) >= _BATCH_EVENTS:
                yield pending
                pending = []
            cut = last_boundary(self._data, self._at, self._at + window)
            if cut is None:
                pending = _joined(pending, self._read_one())
                window = min(max(window * 2, _SMALLEST_BLOCK), largest)
                continue
            try:
                block = memoryview(self._data)[self._at : cut.start() + 1]
                pending = _joined(pending, decoder.decode(b"".join((b"[", block, b"]"))))
            except DECODE_ERRORS as error:
                # Damage, or a cut inside an event: close in on it, down to one event.
                byte = _ERROR_BYTE.search(str(error))
                window = min(int(byte[1]), len(block) - 1) if byte else len(block) // 2
                continue
            self._at = cut.end()
            window = min(window * 2, largest)
            if self._at == len(self._data):
                yield pending
                pending = []
                self._between_pieces()
        yield pending

    @property
    def cut_short(self) -> bool:
        return not self._closed or self._source.broken

    def report(self, metadata: Metadata) -> None:
        """Warn about whatever was repaired or lost."""
        if self._repairs:
            kinds = [
                Message("trace.repair_count", kind=Message(f"repairs.{kind}"), count=count)
                for kind, count in self._repairs.items()
            ]
            metadata.warn("json_repaired", Message("trace.repaired", kinds=kinds))
        if self._lost:
            metadata.warn("events_lost", Message("trace.damaged", count=self._lost))
        if self.cut_short:
            metadata.warn("truncated", Message("trace.truncated"))

    def _fill(self, wanted: int) -> None:
        """Have `wanted` bytes ahead of the position, unless the file ends first."""
        ahead = len(self._data) - self._at
        if ahead >= wanted or self._ended:
            return
        parts = [self._data[self._at :]] if ahead else []
        while ahead < wanted and not self._ended:
            chunk = next(self._pieces, None)
            self._ended = chunk is None
            parts.append(chunk or b"")
            ahead += len(parts[-1])
        self._data, self._at, self._searched = b"".join(parts), 0, 0

    def _grow(self, subject: Message) -> bool:
        """Read further because one thing does not fit; false at the end of the file."""
        if self._ended:
            return False
        ahead = len(self._data) - self._at
        self._limits.check("max_event_bytes", ahead, subject)
        self._fill(2 * ahead + 1)
        return True

    def open_list(self) -> None:
        """Read up to the first event, which puts the keys before it into `header`."""
        if self._opened:
            return
        self._opened = True
        while not (first := self._data.lstrip()[:1]) and self._grow(_HEADER_SIZE):
            pass
        if first == b"[":
            self._bare_list, self._at = True, self._data.index(b"[") + 1
            return
        while (opening := EVENT_LIST.search(self._data)) is None:
            if first != b"{" or not self._grow(_HEADER_SIZE):
                raise InputError(Message("trace.no_event_list"))
        self._read_header(self._data[: opening.start()] + b'"traceEvents": []}')
        self._at = opening.end()

    def _read_header(self, text: bytes) -> None:
        try:
            self.header.update(msgspec.json.decode(text, type=dict[str, Any]))
            return
        except DECODE_ERRORS:
            self._repairs["header"] += 1
        # Start again at each line, so that one bad value does not hide the keys after it.
        members: dict[str, Any] = {}
        text, at = text.lstrip(), 0
        for _ in range(_HEADER_RESTARTS):
            repairer = Repairer(text, at)
            try:
                repairer.members(members)
                break
            except UnreadableError:
                at = text.find(b"\n", max(repairer.position, at + 1))
                if at == -1:
                    break
        with suppress(*DECODE_ERRORS):
            self.header.update(msgspec.json.decode(msgspec.json.encode(members)))

    def _skip_separators(self, after_event: bool) -> bool:
        """Move to the next event; false when there is none."""
        commas = passed = 0
        while not self._closed:
            self._fill(1)
            separators = _SEPARATORS.match(self._data, self._at)
            assert separators is not None
            commas += separators[0].count(b",")
            self._at = separators.end()
            passed += len(separators[0])
            self._check_gap(passed)
            if self._at == len(self._data):
                if self._ended:
                    return False
                continue
            closes = self._data[self._at] == ord("]")
            if commas != int(after_event and not closes):
                self._repairs["commas"] += 1
            if not closes:
                return True
            self._close_list()
            commas = 0
        return False

    def _check_gap(self, size: int) -> None:
        self._limits.check("max_event_bytes", size, _GAP_SIZE)

    def _close_list(self) -> None:
        """A bracket ends the list unless events follow it."""
        self._at += 1
        while not (sign := _EVENT_SIGN.search(self._data, max(self._at, self._searched))):
            if not self._grow(Message("limits.after_events")):
                self._closed = True
                rest = self._data[self._at :].strip(b" \t\r\n\0")
                if rest or not self._bare_list:
                    self._read_header(b'{"traceEvents": []' + rest)
                return
        self._searched = sign.start()  # so that many brackets do not each search the same text
        self._repairs["brackets"] += 1

    def _read_one(self) -> list[Event]:
        while True:
            repairer = Repairer(self._data, self._at)
            try:
                fields = repairer.value()
            except IncompleteError:
                if not self._grow(_EVENT_SIZE):
                    return self._skip_damage(cut_short=True)
            except UnreadableError:
                return self._skip_damage()
            else:
                break
        if not isinstance(fields, dict):
            return self._skip_damage()
        self._limits.check("max_event_bytes", repairer.position - self._at, _EVENT_SIZE)
        self._at = repairer.position
        self._repairs.update(repairer.repairs)
        self._skip_separators(after_event=True)
        return self._typed(fields)

    def _skip_damage(self, cut_short: bool = False) -> list[Event]:
        passed = 0
        while (resume := NEXT_EVENT.search(self._data, self._at)) is None:
            if self._ended:
                self._lost += not cut_short
                self._at = len(self._data)
                return []
            step = max(0, len(self._data) - self._at - 64)  # keep what may begin a boundary
            self._at, passed = self._at + step, passed + step
            self._check_gap(passed)
            self._fill(65)
        self._lost += 1
        self._at = resume.end()
        return []

    def _typed(self, fields: dict[str, Any]) -> list[Event]:
        """Convert an event, reading a field of an unexpected type as absent."""
        while True:
            try:
                return [_decode_event(msgspec.json.encode(fields))]
            except msgspec.MsgspecError as error:
                field = _ERROR_FIELD.search(str(error))
                holder = fields["args"] if field and field[1] else fields
                if field is None or field[2] not in holder:
                    self._lost += 1
                    return []
                del holder[field[2]]


def _joined(first: list[Event], second: list[Event]) -> list[Event]:
    """A block stays `Alike` only by itself."""
    return first + second if first else second
