"""Steps whose names and shapes never repeat, against the same steps with steady ones."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.inputs import Inputs
from benchmarks.measuring import OPDIFF, Result, against, median_round, megabytes, timed

STEPS, BLOCKS = 2000, 10
_BLOCK = ("aten::layer_norm", "aten::mm", "aten::gelu", "aten::add")
_ROUNDS = 5
_EXPORT_BYTES = 500 * 10**6


def varying(inputs: Inputs) -> Iterator[Result]:
    steady, changing = (
        [write_trace(inputs.folder, varies, seed) for seed in (0, 1)] for varies in (False, True)
    )
    workbook = inputs.folder / "varying.xlsx"
    rounds = [
        (_diff(steady), _diff(changing), _diff(changing, "-o", workbook)) for _ in range(_ROUNDS)
    ]
    (steady_times, steady_peaks), (times, peaks), (export_times, export_peaks) = (
        zip(*work, strict=True) for work in zip(*rounds, strict=True)
    )
    steady_memory, memory, export_memory = map(max, (steady_peaks, peaks, export_peaks))
    work = f"`opdiff diff` of {STEPS:,} steps with new names and shapes, against steady ones"
    at = median_round(times, steady_times)
    yield against(work, times[at], steady_times[at], 2)
    measured = f"{megabytes(memory)} against {megabytes(steady_memory)}"
    yield Result("Its peak memory", measured, memory / steady_memory, 1.5)
    at = median_round(export_times, times)
    yield against("The same with an xlsx report, against without", export_times[at], times[at], 3)
    measured = f"{megabytes(export_memory)} against {megabytes(_EXPORT_BYTES)}"
    yield Result("Its peak memory", measured, export_memory / _EXPORT_BYTES, 1)


def _diff(pair: list[Path], *options: str | Path) -> tuple[float, int]:
    """The seconds that it takes, and the peak bytes of its largest process."""
    process = subprocess.Popen(
        [*OPDIFF, "diff", *pair, "--json", *options], stdout=subprocess.DEVNULL
    )
    ended = []
    seconds = timed(lambda: ended.append(os.wait4(process.pid, 0)))
    _, process.returncode, usage = ended[0]
    if process.returncode:
        raise SystemExit(f"Comparing {pair[0]} with {pair[1]} failed.")
    return seconds, usage.ru_maxrss * 1024


def write_trace(folder: Path, varies: bool, seed: int) -> Path:
    path = folder / f"{'varying' if varies else 'steady'}-{seed}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            file.write('{"traceEvents": [')
            for number, event in enumerate(_events(varies, random.Random(seed))):
                file.write(",\n" * bool(number) + json.dumps(event))
            file.write("]}")
    return path


def _events(varies: bool, rng: random.Random) -> Iterator[dict[str, Any]]:
    def span(cat: str, name: str, start: int, length: float, **args: Any) -> dict[str, Any]:
        row = {"pid": 0, "tid": 7} if cat == "kernel" else {"pid": 1, "tid": 1}
        return {"ph": "X", "cat": cat, "name": name, "ts": start, "dur": length, "args": args} | row

    for step, drawn in enumerate(rng.sample(range(1000, 1000 + 2 * STEPS), STEPS)):
        start, length = 10**9 + 5000 * step, drawn if varies else 3000
        yield span("user_annotation", f"ProfilerStep#{step}", start, 5000)
        yield span("user_annotation", f"iteration {step * varies}", start + 1, 4990)
        for block in range(BLOCKS):
            request = rng.getrandbits(64) * varies
            yield span("user_annotation", f"blocks.{block} {request:016x}", start + 2, 400)
            for at, name in enumerate(_BLOCK):
                now, dims = start + 5 + 100 * at, [[8, length, 512 * (1 + at)], [512, 512]]
                described = {"Input Dims": dims, "Input type": ["float", "float"]}
                yield span("cpu_op", name, now, 20, **described)
                yield span("cuda_runtime", "cudaLaunchKernel", now + 2, 5, correlation=now)
                took = round(length / 60 * rng.gauss(1, 0.02), 3)
                yield span("kernel", f"{name[6:]}_kernel", now + 9, took, correlation=now)
            start += 450
