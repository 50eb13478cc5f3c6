"""Large jobs: 1,024 stored ranks, analysis spread over workers, and false stragglers."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.inputs import Inputs, from_tests
from benchmarks.measuring import Result, against, median_round, megabytes, timed, watching
from benchmarks.serving import serving
from opdiff.service.cluster import read_cluster

_LATE_RANK = 517
_SPREAD_RANKS = 32
_SPREAD_ROUNDS = 5
_JOBS_OF_A_SHAPE = 20


def _job(inputs: Inputs, name: str, **options: Any) -> Path:
    if not (path := inputs.folder / f"{name}.zip").exists():
        inputs.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=inputs.folder) as scratch:
            job = from_tests("builders.cluster").Cluster(data=128, tensor=8, skew_us=2e6, **options)
            shutil.move(
                shutil.make_archive(f"{scratch}/job", "zip", job.write(Path(scratch, name))), path
            )
    return path


def thousand_ranks(inputs: Inputs) -> Iterator[Result]:
    """In CPU time, of one thread. Each request asks for other steps, so that none is cached."""
    paths = _job(inputs, "job-1024"), _job(inputs, "job-1024-late", throttled={_LATE_RANK: 1.3})
    with serving(inputs.folder) as server:
        base, candidate = (server.upload(path)[0] for path in paths)
        server.rest()
        process = psutil.Process(server.pid)

        def measured(path: str, **query: Any) -> tuple[Any, float]:
            before = sum(process.cpu_times()[:2])
            return server.get(path, **query), sum(process.cpu_times()[:2]) - before

        with watching(server.pid) as usage:
            overview, alone = measured(f"/runs/{candidate}/ranks", steps="1-7")
            diff, both = measured(f"/compare/{base}/{candidate}", all_ranks=True, steps="0-6")
    if not [overview["straggler"]] == diff["causes"][0]["ranks"] == [_LATE_RANK]:
        raise SystemExit(
            f"The late rank was missed: {overview['text']} {diff['causes'][0]['text']}"
        )
    yield against("Job against job at 1,024 ranks, against one overview (CPU)", both, alone, 5)
    yield Result(
        "The server's memory, of 1 GB", megabytes(usage.peak_bytes), usage.peak_bytes / 1e9, 1
    )


def spread(inputs: Inputs) -> Iterator[Result]:
    """Each worker is held to one core, as if on a host of its own.

    A core's speed drifts, so one and two workers take turns, and the cores take turns to be alone.
    """
    path, cores, rounds = inputs.ranks(_SPREAD_RANKS), sorted(os.sched_getaffinity(0))[:2], []
    if len(cores) < 2:
        raise SystemExit("This part needs two cores.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        from_tests("support.team").Team(Path(scratch)) as team,
    ):
        for _ in range(_SPREAD_ROUNDS):
            times = []
            for core in cores:
                _start_worker(team, core)
                times.append(timed(lambda: team.server.upload(path)))
            rounds.append(times)
            for name in list(team.workers):
                team.stop_worker(name)
            cores.reverse()
        shares = team.server.get("/jobs", kind="ingest_share", state="succeeded")["total"]
    if shares != _SPREAD_ROUNDS:
        raise SystemExit(f"The second worker took a share in {shares} of {_SPREAD_ROUNDS} rounds.")
    one, two = rounds[median_round([two for _, two in rounds], [one for one, _ in rounds])]
    yield against(f"{_SPREAD_RANKS} ranks on two workers against one", two, one, 0.7)


def _start_worker(team: Any, core: int) -> None:
    usable = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        team.start_worker(f"worker{core}", OPDIFF_DATABASE_URL=team.database_url)
    finally:
        os.sched_setaffinity(0, usable)


def stragglers(inputs: Inputs) -> Iterator[Result]:
    """Generated jobs with skewed clocks, whose kernels vary by 2% to 10%."""
    cluster = from_tests("builders.cluster").Cluster
    shapes: list[dict[str, Any]] = [
        {"data": 2, "steps": 3},
        {"data": 2},
        {"data": 4, "tensor": 2},
        {"data": 4, "tensor": 2, "named": False},
        {"data": 3, "stages": 2},
        {"data": 16, "steps": 5},
    ]
    for faults in ({}, {"throttled": {1: 1.3}}):
        found: list[list[int]] = []
        for number, shape in enumerate(shapes):
            for index in range(_JOBS_OF_A_SHAPE):
                noise = {"seed": 100 * number + index, "jitter": (0.02, 0.05, 0.1)[index % 3]}
                with tempfile.TemporaryDirectory() as scratch:
                    job = cluster(skew_us=2e6, **noise, **shape, **faults)
                    read = read_cluster(job.write(Path(scratch, "job")), "auto", False, None)
                found.append([read.ranks[at] for at in read.job.lateness.stragglers])
        wrong = sum(bool(set(ranks) - set(faults.get("throttled", ()))) for ranks in found)
        work = "A device 30% slower" if faults else "Healthy jobs"
        right = f"found in {sum(1 in ranks for ranks in found)}, " if faults else ""
        yield Result(work, f"{right}a sound rank blamed in {wrong}, of {len(found)}")
