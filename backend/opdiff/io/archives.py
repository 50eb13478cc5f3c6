"""List the files under a path, unpacking archives into a scratch folder.

Members are written under numbers, never under their own names, so no name or link in an
archive can reach outside that folder. Each is judged by its start, before the rest is unpacked.
"""

import io
import lzma
import os
import re
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO

from opdiff.core import units
from opdiff.core.errors import InputError, is_disk_full
from opdiff.core.limits import LimitError, Limits
from opdiff.core.messages import Message
from opdiff.io.streams import (
    CHUNK_BYTES,
    STREAM_ERRORS,
    UNPACKED_SIZE,
    Chunks,
    is_compressed,
    open_plain,
)

SQLITE_MAGIC = b"SQLite format 3\0"
_ARCHIVE_ERRORS: tuple[type[Exception], ...] = (
    zipfile.BadZipFile,
    tarfile.TarError,
    lzma.LZMAError,
    NotImplementedError,
    RuntimeError,
    ValueError,
    OSError,
    OverflowError,
    IndexError,  # from `tarfile`, when a sparse header is cut short
    MemoryError,  # unpacking goes piece by piece, unless a header asks for a huge dictionary
    *STREAM_ERRORS,
)
_TAR_HEADER, _MEMBERS = Message("limits.tar_header"), Message("limits.archive_members")
_LEFT_FREE = 64 << 20
_STARTS_KEPT, _START_BYTES = 16, 256
_LITTER = re.compile(
    r"(?i)(?:^|/)(?:\._[^/]*$|\.ds_store$|(?:__macosx|\.git|\.ipynb_checkpoints)/"
    r"|FRAMEWORK/torch\.\w+$|PROF_\d{6}_\d+_\w+/)"
)


@dataclass(frozen=True)
class Member:
    name: PurePosixPath
    """Where the user would say the file is. Only for grouping and messages."""
    path: Path
    is_skipped: bool = False
    """It was not unpacked, and `path` holds at most its first bytes."""


def is_litter(name: PurePosixPath) -> bool:
    """Desktop droppings, and the raw data that Ascend keeps beside its export."""
    return _LITTER.search(str(name)) is not None


def files_under(folder: Path) -> Iterator[Member]:
    """The regular files of a folder, in name order, without litter."""
    for parent, folders, names in os.walk(folder):
        folders.sort()
        for path in sorted(Path(parent, name) for name in names):
            name = _member_name(path.relative_to(folder).as_posix())
            if path.is_file() and not is_litter(name):
                yield Member(name, path)


class _TarStream(io.RawIOBase):
    """Watches what `tarfile` reads: it takes a header of any size, and a bad one for the end."""

    def __init__(self, stream: io.BufferedReader, limits: Limits) -> None:
        self._stream, self._limits = stream, limits
        self._position = self._content_end = self.member_end = 0

    def read(self, size: int = -1) -> bytes:
        beyond = self._position - self.member_end - tarfile.RECORDSIZE
        self._limits.check("max_event_bytes", beyond, _TAR_HEADER)
        data = self._stream.read(size)
        if content := len(data.rstrip(b"\0")):
            self._content_end = self._position + content
        self._position += len(data)
        return data

    def check_end(self) -> None:
        """A whole archive ends in zeros. Reading them also makes gzip verify its checksum."""
        while self._content_end <= self.member_end and self.read(CHUNK_BYTES):
            pass
        if not self._content_end <= self.member_end < self._position:
            raise tarfile.ReadError(Message("files.archive_end_missing"))


class Unpacker:
    def __init__(
        self, scratch: Path, limits: Limits, is_wanted: Callable[[Member, bool], bool]
    ) -> None:
        """`is_wanted` gets a member cut after one chunk, and whether it may be the only one."""
        self._scratch, self._limits, self._is_wanted = scratch, limits, is_wanted
        self._written = self._entries = self._bytes = self._skipped = 0
        self.damaged: list[InputError] = []
        """One for each archive that could not be unpacked. The files beside it are still listed."""

    def members(self, path: Path, name: str) -> list[Member]:
        root = _member_name(name)
        if not path.is_dir():
            return list(self._expand(Member(root, path), depth=1))
        return [
            member
            for file in files_under(path)
            for member in self._expand(Member(root / file.name, file.path), depth=1)
        ]

    def _expand(self, file: Member, depth: int) -> Iterator[Member]:
        start = b"" if file.is_skipped else self._start(file.path)
        is_zip, is_tar = _is_zip(start), _is_tar(start)
        if (is_zip or start.startswith(SQLITE_MAGIC)) and is_compressed(file.path):
            file = self._write(file.name, Chunks(file.path, self._limits).raw())
        if not is_zip and not is_tar:
            yield file
            return
        self._limits.check("max_archive_depth", depth, Message("limits.archive_depth"))
        try:
            inner = list(self._unzip(file) if is_zip else self._untar(file))
        except _ARCHIVE_ERRORS as error:
            if is_disk_full(error):
                raise
            if is_zip and _begins_like_checkpoint(start):
                return  # training may be saving it at this moment
            said = error.args[0] if error.args else None
            cause = said if isinstance(said, Message) else str(error)[:200] or type(error).__name__
            fault = Message("files.bad_archive", name=file.name.name, cause=cause)
            self.damaged.append(InputError(fault))
            return
        finally:
            if file.path.parent == self._scratch:
                file.path.unlink()
        for member in inner:
            yield from self._expand(member, depth + 1)

    def _unzip(self, file: Member) -> Iterator[Member]:
        with zipfile.ZipFile(file.path) as archive:
            entries = archive.infolist()
            if {"data.pkl", "version"} <= {entry.filename.partition("/")[2] for entry in entries}:
                return  # `torch.save` writes a zip, often beside the traces and far larger
            self._count(len(entries))
            self._check_size(self._bytes + sum(entry.file_size for entry in entries))
            files = list(filter(_is_file, entries))
            for entry in files:
                name = file.name / _member_name(entry.filename)
                with archive.open(entry) as content:
                    yield from self._extract(name, content, entry.file_size, len(files) == 1)

    def _untar(self, file: Member) -> Iterator[Member]:
        with file.path.open("rb") as packed, ExitStack() as stack:
            stream = _TarStream(open_plain(packed, stack, self._limits), self._limits)
            archive = stack.enter_context(tarfile.open(fileobj=stream, mode="r|"))
            passed, is_first = self._bytes, True
            for entry in archive:
                self._count(1)
                passed += entry.size  # litter is not written, but it is unpacked to get past it
                self._check_size(passed)
                stream.member_end = archive.offset
                name = _member_name(entry.name)
                wanted = entry.isfile() and not is_litter(name)
                if wanted and (content := archive.extractfile(entry)):
                    yield from self._extract(file.name / name, content, entry.size, is_first)
                    is_first = False
            stream.check_end()

    def _extract(
        self, name: PurePosixPath, content: IO[bytes], size: int, may_be_alone: bool
    ) -> Iterator[Member]:
        first, cut = content.read(CHUNK_BYTES), Member(name, self._scratch / "start")
        self._check_room(name, len(first))
        cut.path.write_bytes(first)
        start = self._start(cut.path)
        if _is_zip(start) and _holds_tensors(start):
            return
        must_be_opened = _is_zip(start) or _is_tar(start) or start.startswith(SQLITE_MAGIC)
        if must_be_opened or self._is_wanted(cut, may_be_alone):
            self._check_room(name, size)
            yield self._write(name, chain([first], _pieces(content)))
            return
        # A few starts are enough to say what an archive without a profile holds instead.
        self._skipped = min(self._skipped + 1, _STARTS_KEPT + 1)
        path = self._scratch / f"skipped-{self._skipped}"
        path.write_bytes(start[:_START_BYTES] if self._skipped <= _STARTS_KEPT else b"")
        yield Member(name, path, is_skipped=True)

    def _start(self, path: Path) -> bytes:
        with closing(Chunks(path, self._limits).raw()) as chunks:
            return next(chunks, b"")

    def _count(self, entries: int) -> None:
        self._entries += entries
        self._limits.check("max_archive_members", self._entries, _MEMBERS)

    def _check_size(self, size: int) -> None:
        self._limits.check("max_unpacked_bytes", size, UNPACKED_SIZE)

    def _check_room(self, name: PurePosixPath, size: int) -> None:
        """Some is left over, since a server's database may be on the same disk."""
        usage = shutil.disk_usage(self._scratch)
        # Some network file systems state no size.
        if usage.total and size > usage.free - min(_LEFT_FREE, usage.total // 16):
            folder, free = str(self._scratch.parent), units.size(usage.free)
            raise LimitError(Message("files.no_room", name=name.name, folder=folder, free=free))

    def _write(self, name: PurePosixPath, pieces: Iterable[bytes]) -> Member:
        self._written += 1
        path = self._scratch / str(self._written)
        with path.open("xb") as file:
            for piece in pieces:
                self._bytes += len(piece)
                self._check_size(self._bytes)
                self._check_room(name, len(piece))
                file.write(piece)
        return Member(name, path)


def _is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]


def _is_file(entry: zipfile.ZipInfo) -> bool:
    is_link = stat.S_ISLNK(entry.external_attr >> 16)
    is_folder = entry.filename.endswith("/")  # `is_dir` fails on an empty name
    return not (is_folder or is_link or is_litter(_member_name(entry.filename)))


def _first_name(start: bytes) -> bytes:
    return start[30 : 30 + int.from_bytes(start[26:28], "little")]


def _holds_tensors(start: bytes) -> bool:
    """A zip from `torch.save` or `numpy.savez`. Unlike a user's, they are not compressed."""
    is_stored = start[8:10] == b"\0\0"
    return is_stored and (_begins_like_checkpoint(start) or _first_name(start).endswith(b".npy"))


def _begins_like_checkpoint(start: bytes) -> bool:
    return _first_name(start).partition(b"/")[2] in (b"data.pkl", b".format_version", b"data/0")


def _pieces(content: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: content.read(CHUNK_BYTES), b"")


def _member_name(name: str) -> PurePosixPath:
    text = name.encode(errors="replace").decode().replace("\\", "/")
    return PurePosixPath(*(part for part in text.split("/") if part != ".."))
