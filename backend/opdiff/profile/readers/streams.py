"""Open a file as plain bytes, whatever its compression, or as UTF-8, whatever its encoding."""

import codecs
import io
import json
import zlib
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import zstandard
from isal import igzip, isal_zlib

from opdiff.limits import Limits

Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1."""

CHUNK_BYTES = 1 << 20
STREAM_ERRORS = (EOFError, zlib.error, isal_zlib.error, igzip.BadGzipFile, zstandard.ZstdError)
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_ZSTD_WINDOW_BYTES = 1 << 31


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith((_GZIP, _ZSTD))


class _Eager(io.RawIOBase):
    """Hands on what a decompressor has ready, so that a later fault cannot take it away."""

    def __init__(self, decompressor: Any) -> None:
        self._decompressor = decompressor

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._decompressor.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_plain(stream: io.BufferedReader, stack: ExitStack, limits: Limits) -> io.BufferedReader:
    """The file's content under any layers of gzip and zstd."""
    layers = 0
    while (magic := stream.peek(4)[:4]).startswith((_GZIP, _ZSTD)):
        layers += 1
        limits.check("max_archive_depth", layers, "The number of compression layers")
        if magic.startswith(_GZIP):
            inner: Any = igzip.IGzipFile(fileobj=stream)
        else:
            decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW_BYTES)
            inner = decompressor.stream_reader(stream, read_across_frames=True)
        stream = stack.enter_context(io.BufferedReader(_Eager(inner)))
    return stream


class Chunks:
    """A file's text as UTF-8 chunks. A broken compressed stream ends early instead of raising."""

    def __init__(self, path: Path, limits: Limits, progress: Progress | None = None) -> None:
        self._path, self._limits, self._progress = path, limits, progress
        self.broken = False

    def __iter__(self) -> Generator[bytes, None, None]:
        with closing(self.raw()) as chunks:
            first = next(chunks, b"")
            encoding = _wide_encoding(first)
            if encoding is None:
                yield first.removeprefix(codecs.BOM_UTF8)
                yield from chunks
                return
            decoder = codecs.getincrementaldecoder(encoding)("replace")
            yield decoder.decode(first).removeprefix("\ufeff").encode()
            for chunk in chunks:
                yield decoder.decode(chunk).encode()

    def raw(self) -> Generator[bytes, None, None]:
        unpacked = 0
        size = self._path.stat().st_size
        with self._path.open("rb") as file, ExitStack() as stack:
            try:
                stream = open_plain(file, stack, self._limits)
            except STREAM_ERRORS:
                self.broken = True
                return
            while not self.broken and (chunk := self._read(stream)):
                unpacked += len(chunk)
                self._limits.check("max_unpacked_bytes", unpacked, "The unpacked size in bytes")
                if self._progress:
                    self._progress(file.tell() / size)
                yield chunk

    def _read(self, stream: io.BufferedReader) -> bytes:
        """Read piece by piece, since a failing `read` drops what it had already unpacked."""
        pieces, size = [], 0
        try:
            while size < CHUNK_BYTES and (piece := stream.read1(CHUNK_BYTES)):
                pieces.append(piece)
                size += len(piece)
        except STREAM_ERRORS:
            self.broken = True
        return b"".join(pieces)


def _wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32, by the byte-order mark or the zero bytes of an ASCII first character."""
    encoding = json.detect_encoding(start[:4])
    return None if encoding.startswith("utf-8") else encoding
