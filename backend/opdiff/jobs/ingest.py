"""The job that analyses an upload and stores its ranks."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from opdiff.compare.side import Side
from opdiff.errors import InputError
from opdiff.jobs.task import Report, Task
from opdiff.limits import LimitError, Limits
from opdiff.profile.columns import NONE
from opdiff.profile.digest import ANALYSIS_VERSION, Digest
from opdiff.profile.fold import Folding, digest_of
from opdiff.profile.loading import open_ranks, read_rank
from opdiff.profile.readers.discovery import Source
from opdiff.store.database import Database
from opdiff.store.rank_rows import RankWriter
from opdiff.store.records import Detected

_READING = 0.6
"""The share of a rank's time that goes to reading it."""
_WARNINGS_KEPT = 100
_DEVICES_KEPT = 64


def ingest(task: Task, report: Report) -> dict[str, Any]:
    if task.file is None or task.run_id is None or task.database_url is None:
        raise InputError("Analysis needs the database. Run it on the server or an analysis worker.")
    limits = Limits.from_env()
    writer = RankWriter(Database(task.database_url), task.run_id, task.job_id, task.attempt)
    report(0, "Unpacking")
    lowest: Digest | None = None
    numbers: list[int] = []
    warned: dict[str, list[int]] = defaultdict(list)
    unread: list[InputError] = []
    with open_ranks(task.file, limits, task.file_name, task.scratch) as sources:
        for done, source in enumerate(sources):

            def report_rank(share: float, doing: str, done: int = done) -> None:
                which = f" rank {done + 1} of {len(sources)}" if len(sources) > 1 else ""
                report((done + share) / len(sources), doing + which)

            digest = _store_rank(source, limits, writer, report_rank, unread)
            if digest is not None:
                lowest = lowest or digest
                numbers.append(digest.metadata.rank or 0)
                for warning in digest.metadata.warnings:
                    warned[warning.text].append(numbers[-1])
    if lowest is None:
        raise unread[0]
    warnings = [f"A rank was left out. {error}" for error in unread]
    warnings += [
        text if len(sources) == 1 else f"{_ranks(found)}: {text}" for text, found in warned.items()
    ]
    return _result(lowest, numbers, warnings[:_WARNINGS_KEPT])


def _store_rank(
    source: Source, limits: Limits, writer: RankWriter, report: Report, unread: list[InputError]
) -> Digest | None:
    """One unreadable rank does not cost the others."""
    try:
        profile = read_rank(source, limits, lambda share: report(share * _READING, "Reading"))
    except LimitError:
        raise
    except InputError as error:
        unread.append(error)
        return None
    report(_READING, "Attributing")
    folding = Folding(profile)
    busiest = digest_of(folding)
    digests = [
        busiest,
        *(digest_of(folding, device) for device in busiest.totals.devices[1:_DEVICES_KEPT]),
    ]
    report((1 + _READING) / 2, "Storing")
    writer.write(folding, digests, str(source.name))
    return busiest


def _ranks(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:8])) + (
        f" and {len(numbers) - 8} more" if len(numbers) > 8 else ""
    )
    return f"Rank{'s' * (len(numbers) > 1)} {listed}"


def _result(lowest: Digest, ranks: list[int], warnings: list[str]) -> dict[str, Any]:
    detected = asdict(lowest.metadata) | {
        "ranks": ranks,
        "step_count": int((lowest.steps.id != NONE).sum()),
        "warnings": warnings,
        "notes": [note.text for note in lowest.metadata.notes],
    }
    return {
        "analysis_version": ANALYSIS_VERSION,
        "step_us": float(Side(lowest).per_step(lowest.steps.wall).mean[0]),
        "peak_allocated_bytes": lowest.totals.peak_allocated,
        "detected": Detected.model_validate(detected).model_dump(),
    }
