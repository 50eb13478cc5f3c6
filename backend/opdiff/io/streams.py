"""Open a file as plain bytes, whatever its compression."""

import io
import zlib
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, cast

import zstandard
from isal import isal_zlib

from opdiff.core.limits import Limits
from opdiff.core.messages import Message
from opdiff.io.text import decode, json_as_utf8

Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1."""

CHUNK_BYTES = 1 << 20
UNPACKED_SIZE = Message("limits.unpacked")
_ISAL_ERROR = cast("type[Exception]", isal_zlib.error)  # its stub declares an instance
STREAM_ERRORS = (EOFError, zlib.error, _ISAL_ERROR, zstandard.ZstdError)
_GZIP = b"\x1f\x8b"
# The last is the skippable frame with which pzstd begins.
_COMPRESSED = (_GZIP, b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_ZSTD_WINDOW_BYTES = 1 << 31
_GZIP_WINDOW = 16 + zlib.MAX_WBITS


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith(_COMPRESSED)


class _Gunzip(io.RawIOBase):
    """Unlike `igzip.open`, it hands on all that precedes a cut before it raises."""

    def __init__(self, packed: io.BufferedReader) -> None:
        self._packed = packed
        self._member = isal_zlib.decompressobj(_GZIP_WINDOW)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            if self._member.eof:
                packed = (self._member.unused_data + self._packed.read1()).lstrip(b"\0")
                if not packed:
                    return 0
                self._member = isal_zlib.decompressobj(_GZIP_WINDOW)
            else:
                packed = self._member.unconsumed_tail or self._packed.read1(1 << 16)
            if data := self._member.decompress(packed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
            if not packed and not self._member.eof:
                raise EOFError(Message("files.compressed_data_cut"))


def open_plain(stream: io.BufferedReader, stack: ExitStack, limits: Limits) -> io.BufferedReader:
    """The file's content under any layers of gzip and zstd."""
    layers = 0
    while (magic := stream.peek(4)[:4]).startswith(_COMPRESSED):
        layers += 1
        limits.check("max_archive_depth", layers, Message("limits.compression_layers"))
        if magic.startswith(_GZIP):
            inner: Any = _Gunzip(stream)
        else:
            decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW_BYTES)
            inner = decompressor.stream_reader(stream, read_across_frames=True)
        stream = stack.enter_context(io.BufferedReader(inner))
    return stream


class Chunks:
    """A file's content in pieces. A broken compressed stream ends early instead of raising."""

    def __init__(
        self, path: Path, limits: Limits, progress: Progress | None = None, size: int = CHUNK_BYTES
    ) -> None:
        self.path, self._limits, self._progress, self.size = path, limits, progress, size
        self.broken = False

    def __iter__(self) -> Generator[bytes, None, None]:
        with closing(self.raw()) as chunks:
            yield from json_as_utf8(chunks)

    def text(self) -> str:
        """All at once, for the files that are not streamed."""
        data = bytearray()
        with closing(self.raw()) as chunks:
            for chunk in chunks:
                data += chunk
                self._limits.check("max_table_bytes", len(data), Message("limits.table"))
        return decode(bytes(data))

    def raw(self) -> Generator[bytes, None, None]:
        unpacked = 0
        with self.path.open("rb") as file, ExitStack() as stack:
            try:
                stream = open_plain(file, stack, self._limits)
            except STREAM_ERRORS:
                self.broken = True
                return
            while not self.broken and (chunk := self._read(stream)):
                unpacked += len(chunk)
                self.count_as_read(unpacked, file.tell())
                yield chunk

    def is_plain_utf8(self) -> bool:
        """Then the chunks are the file's own bytes, and can be read from anywhere in it."""
        with self.path.open("rb") as file, closing(iter(self)) as chunks:
            return file.read(4) == next(chunks, b"")[:4]

    def count_as_read(self, unpacked: int, of_file: int) -> None:
        self._limits.check("max_unpacked_bytes", unpacked, UNPACKED_SIZE)
        if self._progress:
            self._progress(of_file / self.path.stat().st_size)

    def _read(self, stream: io.BufferedReader) -> bytes:
        """Read piece by piece, since a failing `read` drops what it had already unpacked."""
        pieces, left = [], self.size
        try:
            while left and (piece := stream.read1(left)):
                pieces.append(piece)
                left -= len(piece)
        except STREAM_ERRORS:
            self.broken = True
        return b"".join(pieces)
