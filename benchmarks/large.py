"""One very large trace: its time, its memory, and the cores that read it."""

import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import GIGABYTE_COPIES, Inputs
from benchmarks.measuring import (
    OPDIFF,
    Result,
    Usage,
    against,
    median_round,
    megabytes,
    timed,
    watching,
    yardstick,
)
from benchmarks.serving import serving

_GIGABYTE = 10**9
_OPS_IN_A_COPY = 24_378
_LINEAR = 1.2
_ROUNDS = 5
_WITH_CORES = 0.9
"""Only decoding is shared, and on two cores the rest is already 0.4 of the time."""


def summary(inputs: Inputs) -> Iterator[Result]:
    path = inputs.kineto(GIGABYTE_COPIES // 2)
    cores, size = os.sched_getaffinity(0), path.stat().st_size
    rounds = [[_summary(path, some) for some in ({min(cores)}, cores)] for _ in range(_ROUNDS)]
    at = median_round([many[0] for _, many in rounds], [one[0] for one, _ in rounds])
    (alone, _), (seconds, usage) = rounds[at]
    work = f"`summary` of {megabytes(size)}"
    yield _memory(f"Peak memory of {work}, against the file", usage, size)
    yield against(f"{work} on {len(cores)} cores, against one", seconds, alone, _WITH_CORES)


def _summary(path: Path, cores: set[int]) -> tuple[float, Usage]:
    command: list[str | Path] = ["taskset", "-c", ",".join(map(str, cores)), *OPDIFF]
    with (
        subprocess.Popen([*command, "summary", path, "--json"], stdout=subprocess.DEVNULL) as child,
        watching(child.pid) as usage,
    ):
        seconds = timed(child.wait)
    if child.returncode:
        raise SystemExit(f"The summary of {path} failed.")
    return seconds, usage


def gigabytes(inputs: Inputs) -> Iterator[Result]:
    """The yardstick would need 25 GB for the larger, so that is held against five of the smaller.

    Some come before it and some after, since the disk's speed drifts. All stay stored until the
    end: else each small one would get the page cache that the one before had freed, and a virtual
    machine can take 15 times as long to fill new pages.
    """
    small, large = (inputs.kineto(GIGABYTE_COPIES * times) for times in (1, 5))
    parse = yardstick(small)
    with tempfile.TemporaryDirectory(dir=inputs.folder) as stored:
        uploads = [
            _upload(inputs, GIGABYTE_COPIES * times, Path(stored, str(number)))
            for number, times in enumerate((1, 1, 5, 1, 1, 1))
        ]
    longer, usage = uploads.pop(2)
    times, usages = zip(*uploads, strict=True)
    work = f"Upload to `ready` of {megabytes(small.stat().st_size)}"
    yield against(work, statistics.median(times), parse, 0.8)
    most = max(usages, key=lambda one: one.peak_bytes)
    yield _memory("Its peak memory, of the server and all its processes", most, _GIGABYTE)
    work = f"Upload to `ready` of {megabytes(large.stat().st_size)}, against five of those"
    yield against(work, longer, sum(times), _LINEAR)
    yield _memory("Its peak memory", usage, 2 * _GIGABYTE)


def _upload(inputs: Inputs, copies: int, data_dir: Path) -> tuple[float, Usage]:
    path = inputs.kineto(copies)
    with serving(inputs.folder, data_dir=data_dir) as server:
        # Else only the larger file would reach the client from the disk, not from the page cache.
        with path.open("rb") as file, Path(os.devnull).open("wb") as nowhere:
            shutil.copyfileobj(file, nowhere)
        with watching(server.pid) as usage:
            run_id, seconds = server.upload(path)
        if (ops := server.get(f"/runs/{run_id}/summary")["op_count"]) != copies * _OPS_IN_A_COPY:
            raise SystemExit(f"{copies} copies of {_OPS_IN_A_COPY} ops gave {ops}.")
    return seconds, usage


def _memory(work: str, usage: Usage, most: int) -> Result:
    measured = f"{megabytes(usage.peak_bytes)} against {megabytes(most)}"
    return Result(work, measured, usage.peak_bytes / most, 1)
