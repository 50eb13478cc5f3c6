"""Read a path into profiles. Readers of tables and databases load on use, to spare start-up."""

import gc
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from opdiff.core.errors import InputError
from opdiff.core.footprint import release_after, reuse_large_blocks
from opdiff.core.limits import Limits
from opdiff.core.messages import Message
from opdiff.io.streams import Chunks, Progress
from opdiff.profile.budget import cores_for
from opdiff.profile.metadata import Notice
from opdiff.profile.model import Metadata, Profile, Recording
from opdiff.profile.passes.attribution import analyse
from opdiff.profile.passes.graphs.captured import Capture, Graph, captured_graphs
from opdiff.profile.readers.ascend.text import is_ascend, read_ascend_trace
from opdiff.profile.readers.chrome.ahead import reading_ahead
from opdiff.profile.readers.chrome.json_events import EventStream
from opdiff.profile.readers.chrome.trace import ChromeTrace
from opdiff.profile.readers.discovery import discover
from opdiff.profile.readers.kineto.trace import read_kineto
from opdiff.profile.readers.ranks.merged import keep_one_process
from opdiff.profile.readers.source import DATABASE, NSIGHT, CaptureSource, ReadOptions, Source

PIECE_BYTES = 1 << 18
"""So much of a trace, and the events made of it, fit a core's own cache."""
_RANKS_NAMED = 64
_CAPTURES_NAMED = 3


@contextmanager
def open_ranks(
    path: Path,
    limits: Limits,
    name: str | None = None,
    scratch_in: Path | None = None,
    options: ReadOptions | None = None,
) -> Iterator[list[Source]]:
    """The ranks under `path`, readable until the block ends."""
    reuse_large_blocks()
    with tempfile.TemporaryDirectory(prefix="opdiff-", dir=scratch_in) as scratch:
        sources = discover(path, Path(scratch), limits, name)
        yield [replace(source, options=options or ReadOptions()) for source in sources]


def load_profile(
    path: str | Path,
    rank: int | None = None,
    limits: Limits | None = None,
    options: ReadOptions | None = None,
) -> Profile:
    """Read one rank, the lowest by default, from a trace, an Ascend folder or an archive."""
    limits = limits or Limits.from_env()
    with open_ranks(Path(path), limits, options=options) as sources:
        profile = _read_chosen(sources, path, rank, limits)
    profile.metadata.ranks_beside = len(sources) - 1
    return profile


def _read_chosen(
    sources: list[Source], path: str | Path, rank: int | None, limits: Limits
) -> Profile:
    if rank is None:
        return read_rank(sources[0], limits)
    found = [source.rank for source in sources]
    if sources[0].rank_is_guess:
        profile = read_rank(replace(sources[0], process=rank), limits)
        if profile.metadata.rank == rank:
            return profile
        found = [profile.metadata.rank or 0]
    elif rank in found:
        return read_rank(sources[found.index(rank)], limits)
    ranks = [str(number) for number in found[:_RANKS_NAMED]]
    raise InputError(Message("rank_files.no_such_rank", path=path, rank=rank, ranks=ranks))


def read_rank(source: Source, limits: Limits, progress: Progress | None = None) -> Profile:
    options, unreadable = source.options, list[Notice]()
    eager = _eager_rank(options.ops_from, source.rank, limits) if options.ops_from else None
    captures = [
        Capture(one.size, one.mode, cache(partial(_read_capture, one, limits, unreadable)))
        for one in source.captures
    ]
    try:
        with _collector_paused():
            recording = _read_recording(source, limits, progress)
            release_after(len(recording.ops) + len(recording.work))
            profile = analyse(recording, options.step_marker, captures, eager)
            release_after(len(profile.ops))
    except InputError as error:
        raise type(error)(Message("common.about", subject=source.name, text=error)) from error
    metadata = profile.metadata
    if not source.rank_is_guess or metadata.rank is None:
        metadata.rank = source.rank
    metadata.warnings += source.warnings + unreadable[:_CAPTURES_NAMED]
    metadata.notes += source.notes
    return profile


def _read_capture(capture: CaptureSource, limits: Limits, faults: list[Notice]) -> list[Graph]:
    try:
        return captured_graphs(read_rank(capture.source, limits), capture.size)
    except InputError as error:
        faults.append(
            Notice("capture_unusable", Message("graphs.capture_unreadable", reason=error))
        )
        return []


def _eager_rank(path: Path, rank: int, limits: Limits) -> Profile:
    """The same rank where there is one, since the stages of a pipeline run other layers."""
    try:
        with open_ranks(path, limits) as sources:
            return read_rank(next((one for one in sources if one.rank == rank), sources[0]), limits)
    except InputError as error:
        raise type(error)(Message("graphs.eager_unreadable", reason=error)) from error


def _read_recording(source: Source, limits: Limits, progress: Progress | None) -> Recording:
    if source.kind == DATABASE:
        from opdiff.profile.readers.ascend.database import read_ascend_db

        return read_ascend_db(source.path, source.sidecars, limits)
    if source.kind == NSIGHT:
        from opdiff.profile.readers.nsight.export import read_nsight

        return read_nsight(source.path, source.process or 0)
    return _read_trace(source, limits, progress)


def _read_trace(source: Source, limits: Limits, progress: Progress | None) -> Recording:
    recording = Recording(Metadata("kineto"))
    trace = ChromeTrace(recording)
    stream = EventStream(chunks := Chunks(source.path, limits, progress, PIECE_BYTES), limits)
    with ExitStack() as stack:
        if (cores := cores_for(source.path, source.options.cores)) > 1:
            ahead = reading_ahead(chunks, trace, cores, limits.max_event_bytes)
            pieces = stack.enter_context(ahead)
            stream.read_from(pieces, pieces.skip_sound_pieces)
        for events in stream:
            trace.add(events)
    if not trace.event_count:
        raise InputError(Message("trace.no_events"))
    stream.report(recording.metadata)
    process = keep_one_process(trace, source.process)
    if is_ascend(trace):
        from opdiff.profile.readers.ascend.sidecars import read_sidecars

        recording.metadata.device_expected = stream.cut_short
        read_sidecars(recording, read_ascend_trace(trace), source.sidecars, limits)
    else:
        read_kineto(trace, stream.header, stream.cut_short)
    if process is not None:
        recording.metadata.rank = process
    return recording


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes millions of short-lived tuples and no cycles; collecting only costs time."""
    if not gc.isenabled():  # whoever paused it, perhaps another thread, resumes it
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
