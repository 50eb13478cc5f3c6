"""Clocks, the yardstick, and the table that results go into."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

OPDIFF = (sys.executable, "-m", "opdiff")
_PARSE = """import json, sys, time
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        began = time.perf_counter()
        document = json.load(file)
        print(time.perf_counter() - began)
    del document
"""
_SAMPLE_SECONDS = 0.05


@dataclass
class Result:
    work: str
    measured: str
    ratio: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        return self.ratio is not None and self.at_most is not None and self.ratio > self.at_most

    def row(self) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f} ×"
        target = "" if self.at_most is None else f"{self.at_most:g} ×"
        return (
            f"| {self.work} | {self.measured} | {ratio} | {target}{' **missed**' * self.missed} |"
        )


def against(work: str, seconds: float, reference: float, at_most: float | None = None) -> Result:
    return Result(
        work, f"{shown(seconds)} against {shown(reference)}", seconds / reference, at_most
    )


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median_of(repeats: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(repeats))


def median_round(seconds: Sequence[float], references: Sequence[float]) -> int:
    """The machine's speed drifts, so each time is set against its own round's reference."""
    ratios = [own / reference for own, reference in zip(seconds, references, strict=True)]
    return ratios.index(statistics.median_high(ratios))


def run(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def yardstick(*paths: Path) -> float:
    """`json.load` alone, in a new process, without start-up or freeing the result."""
    return sum(map(float, run([sys.executable, "-c", _PARSE, *paths]).split()))


@dataclass
class Usage:
    peak_bytes: int = 0
    cores: float = 0


@contextmanager
def watching(pid: int) -> Iterator[Usage]:
    """The resident memory of a process and all below it, summed; and the machine's busy cores."""
    usage, done, root = Usage(), threading.Event(), psutil.Process(pid)

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess):
                family = [root, *root.children(recursive=True)]
                usage.peak_bytes = max(usage.peak_bytes, sum(p.memory_info().rss for p in family))

    sampler = threading.Thread(target=sample)
    sampler.start()
    psutil.cpu_percent(percpu=True)
    try:
        yield usage
    finally:
        usage.cores = sum(psutil.cpu_percent(percpu=True)) / 100
        done.set()
        sampler.join()


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"
