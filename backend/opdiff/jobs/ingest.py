"""The job that analyses an upload and stores its ranks."""

import os
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

import msgspec
import numpy.ma  # noqa: F401  # `np.isin` would import it while the user waits

from opdiff.analysis.side import Side
from opdiff.core.columns import NONE
from opdiff.core.errors import InputError
from opdiff.core.limits import Limits
from opdiff.core.messages import Message, Text
from opdiff.io.streams import Progress
from opdiff.jobs.shares import Share, Shares
from opdiff.jobs.task import Report, Task
from opdiff.profile.digest.building import Grouping, digest_of
from opdiff.profile.digest.tables import ANALYSIS_VERSION, Digest
from opdiff.profile.model import Profile
from opdiff.profile.readers.source import ReadOptions, Source
from opdiff.service.ranks import RankReader, RankWork, left_out, open_run
from opdiff.store.database import Database
from opdiff.store.events import Events, RankKey
from opdiff.store.rank_rows import RankWriter
from opdiff.store.records import Detected

_READING = 0.7
"""The share of a rank's time that goes to reading it."""
_WARNINGS_KEPT = 100
_DEVICES_KEPT = 64
_RANKS_NAMED = 8


@dataclass
class _Stored:
    """What the run's row needs of a rank, which is little to pass between processes."""

    id: int
    number: int
    warnings: list[Text]


@dataclass
class _Done:
    """A share of the ranks."""

    ranks: list[_Stored]
    unreadable: list[Text]


def ingest(task: Task, report: Report) -> dict[str, Any]:
    attempt = _Attempt.of(task, task.job_id, task.attempt)
    stored, unreadable = list[_Stored](), list[Text]()
    with _opened(task, report) as reader:
        count = len(reader.sources)
        if is_alone := count == 1:
            work, weight = partial(attempt.store_rank, report=report), _READING
            doing = Message("progress.reading")
        else:
            work, weight = partial(attempt.store_rank), 1
            doing = Message("progress.analysing_ranks", count=count)
        report(0, doing)

        def progress(share: Share, done: float) -> None:
            report(weight * (share.first + done * (share.stop - share.first)) / count, doing)

        shares = Shares(task, attempt.database_url, count)
        for share in shares.all:
            told = partial(progress, share)
            if (result := shares.result_of(share, told)) is None:
                done = _analysed(reader, share, work, told)
            else:
                done = msgspec.convert(result, _Done)
            stored += done.ranks
            unreadable += done.unreadable
    if not stored:
        raise InputError(unreadable[0])
    shares.finish({rank.id for rank in stored})
    warned: dict[Text, list[int]] = defaultdict(list)
    for rank in stored:
        for warning in rank.warnings:
            warned[warning].append(rank.number)
    own = (text if is_alone else _of_ranks(ranks, text) for text, ranks in warned.items())
    lowest = Events(_connected(attempt.database_url, os.getpid())).load_digest(
        RankKey(stored[0].id)
    )
    return _result(lowest, stored, [*map(left_out, unreadable), *own][:_WARNINGS_KEPT])


def ingest_share(task: Task, report: Report) -> dict[str, Any]:
    """Store some of a run's ranks, as rows of the attempt that asked for it."""
    inputs, helper = task.inputs, (task.job_id, task.attempt)
    attempt = _Attempt.of(task, inputs["of_job"], inputs["of_attempt"], helper)
    share = Share(inputs["first"], inputs["stop"])
    doing = Message("progress.analysing_ranks", count=share.stop - share.first)
    with _opened(task, report) as reader:
        done = _analysed(reader, share, attempt.store_rank, lambda part: report(part, doing))
    result: dict[str, Any] = msgspec.to_builtins(done)
    return result


def _opened(task: Task, report: Report) -> AbstractContextManager[RankReader]:
    assert task.file
    report(0, Message("progress.unpacking"))
    options = ReadOptions(task.inputs.get("step_marker"), task.ops_file)
    return open_run(task.file, Limits.from_env(), task.file_name, task.scratch, options)


def _analysed(whole: RankReader, share: Share, work: RankWork[_Stored], told: Progress) -> _Done:
    reader = RankReader(whole.sources[share.first : share.stop], whole.limits)
    stored = list(reader.map_readable(work, told))
    return _Done(stored, [error.message for error in reader.errors])


@dataclass
class _Attempt:
    database_url: str
    run_id: int
    job_id: int
    attempt: int
    helper: tuple[int, int] | None

    @classmethod
    def of(
        cls, task: Task, job_id: int, attempt: int, helper: tuple[int, int] | None = None
    ) -> "_Attempt":
        if task.file is None or task.run_id is None or task.database_url is None:
            raise InputError(Message("jobs.needs_database"))
        return cls(task.database_url, task.run_id, job_id, attempt, helper)

    def store_rank(
        self, profile: Profile, source: Source, report: Report = lambda *_: None
    ) -> _Stored:
        report(_READING, Message("progress.attributing"))
        grouping = Grouping(profile)
        busiest = digest_of(grouping)
        others = [digest_of(grouping, device) for device in busiest.totals.devices[1:_DEVICES_KEPT]]
        report((1 + _READING) / 2, Message("progress.storing"))
        database = _connected(self.database_url, os.getpid())
        writer = RankWriter(database, self.run_id, self.job_id, self.attempt, self.helper)
        rank_id = writer.write(grouping, [busiest, *others], str(source.name))
        metadata = busiest.metadata
        return _Stored(rank_id, metadata.rank or 0, [one.text for one in metadata.warnings])


@cache
def _connected(url: str, _process: int) -> Database:
    """One for each process, since two must not share a connection."""
    return Database(url)


def _of_ranks(numbers: list[int], text: Text) -> Message:
    named, more = numbers[:_RANKS_NAMED], numbers[_RANKS_NAMED:]
    return Message("jobs.of_ranks", count=len(numbers), ranks=named, more=len(more), text=text)


def _result(lowest: Digest, stored: list[_Stored], warnings: list[Text]) -> dict[str, Any]:
    steps = lowest.steps
    detected = asdict(lowest.metadata) | {
        "ranks": [rank.number for rank in stored],
        "step_count": int(((steps.id != NONE) & (steps.partial == 0)).sum()),
        "warnings": warnings,
        "notes": [note.text for note in lowest.metadata.notes],
    }
    return {
        "analysis_version": ANALYSIS_VERSION,
        "step_us": float(Side(lowest).per_step(steps.wall).mean[0]),
        "peak_allocated_bytes": lowest.totals.peak_allocated,
        "detected": Detected.model_validate(detected).model_dump(),
    }
