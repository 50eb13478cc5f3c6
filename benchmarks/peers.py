"""Cold `opdiff diff` beside the tools that compare the same profiles, each in its own venv."""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import openpyxl

from benchmarks.inputs import Inputs
from benchmarks.measuring import OPDIFF, Result, megabytes, run, shown, watching
from benchmarks.speed import PAIR

_MSPROF = "msprof-analyze==26.2.0"
_HTA = "HolisticTraceAnalysis==0.5.0"
_THEIR_LIBRARIES = ("numpy==2.4.6", "pandas==3.1.2")
_ASCEND_COPIES = 45
_KINETO_COPIES = 5
_TARGET = 0.2
_OPDIFF_ROUNDS = 3
_FIRST_XLSX_ROW = 4
_XLSX_CALLS = {
    "ApiCompare": (5, 9),
    "KernelCompare": (7, 12),
    "ModuleCompareStatistic": (7, 11),
    "MemoryCompareStatistic": (4, 7),
}
"""The columns that count each side's calls, in the workbook of msprof-analyze."""

Calls = Counter[tuple[str, str]]
"""How many calls a peer compared, by table and side."""
_SIDES = ("base", "candidate")


@dataclass
class _Cost:
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{shown(self.seconds)} and {megabytes(self.peak_bytes)}"


@dataclass
class _Peer:
    requirement: str
    compare: Callable[[Path, Sequence[Path], Path], tuple[_Cost, Calls]]
    """Takes the venv's `bin`, the two profiles and an empty folder."""
    writes_xlsx: bool


def peers(inputs: Inputs) -> Iterator[Result]:
    ascend = inputs.corpus / "ascend" / "text-level1"
    yield from _beside(
        _Peer(_MSPROF, _msprof_compare, writes_xlsx=True),
        inputs,
        "the Ascend pair",
        [ascend / f"rank{rank}_ascend_pt" for rank in (0, 1)],
        [inputs.ascend("text", _ASCEND_COPIES, rank) for rank in (0, 1)],
        _ASCEND_COPIES,
    )
    yield from _beside(
        _Peer(_HTA, _hta_compare, writes_xlsx=False),
        inputs,
        "the `owlv2` pair",
        [inputs.packed(name) for name in PAIR],
        [inputs.kineto(_KINETO_COPIES, name) for name in PAIR],
        _KINETO_COPIES,
    )


def _beside(
    peer: _Peer, inputs: Inputs, pair: str, small: list[Path], large: list[Path], copies: int
) -> Iterator[Result]:
    programs = _installed(peer.requirement, inputs.folder)
    name = peer.requirement.replace("==", " ")
    per_copy = Calls()
    for profiles, steps, what, target in (
        (small, 1, pair, None),
        (large, copies, f"{pair} repeated to {megabytes(_size(large) / 2)} a side", _TARGET),
    ):
        with tempfile.TemporaryDirectory(dir=inputs.folder) as scratch:
            theirs, calls = peer.compare(programs, profiles, Path(scratch))
            per_copy = per_copy or calls
            if not all(calls.values()) or any(n != per_copy[k] * steps for k, n in calls.items()):
                raise SystemExit(
                    f"{name} did not compare all of {what}, so its time means nothing: it counted "
                    f"{dict(calls)}, and each count must be above 0 and {steps} × {dict(per_copy)}."
                )
            outputs: dict[str, list[str | Path]] = {"--json": []}
            if peer.writes_xlsx:
                outputs["-o x.xlsx"] = ["-o", Path(scratch, "opdiff.xlsx")]
            for label, options in outputs.items():
                ours = _opdiff_diff(profiles, options, steps)
                yield Result(
                    f"`opdiff diff {label}` against {name}, on {what}",
                    f"{ours} against {theirs}",
                    ours.seconds / theirs.seconds,
                    target,
                )


def _opdiff_diff(profiles: Sequence[Path], options: Sequence[str | Path], steps: int) -> _Cost:
    """The median of a few runs, since a short time is the noisier one."""
    costs = []
    for _ in range(_OPDIFF_ROUNDS):
        cost, printed = _cold([*OPDIFF, "diff", *profiles, "--json", *options])
        found = [len(json.loads(printed)[side]["steps"]) for side in _SIDES]
        if found != [steps, steps]:
            raise SystemExit(f"opdiff found {found} steps in {profiles}, which hold {steps} each.")
        costs.append(cost)
    return _Cost(statistics.median(c.seconds for c in costs), max(c.peak_bytes for c in costs))


def _msprof_compare(programs: Path, profiles: Sequence[Path], output: Path) -> tuple[_Cost, Calls]:
    """Without a selection it makes every comparison. `--force` accepts another user's files."""
    base, candidate = profiles
    command: list[str | Path] = [programs / "msprof-analyze", "compare", "--force"]
    cost, printed = _cold([*command, "-bp", base, "-d", candidate, "-o", output])
    report = next(output.glob("*.xlsx"), None)
    if report is None:
        raise SystemExit(f"msprof-analyze wrote no workbook for {profiles}:\n{printed[-2000:]}")
    calls = Calls()
    with closing(openpyxl.load_workbook(report, read_only=True)) as workbook:
        for sheet, columns in _XLSX_CALLS.items():
            rows = list(workbook[sheet].iter_rows(min_row=_FIRST_XLSX_ROW, values_only=True))
            for side, column in zip(_SIDES, columns, strict=True):
                calls[sheet, side] = sum(row[column] or 0 for row in rows)
    return cost, calls


def _hta_compare(programs: Path, profiles: Sequence[Path], output: Path) -> tuple[_Cost, Calls]:
    script = Path(__file__).with_name("hta_diff.py")
    # -I keeps this folder's modules from shadowing those that HTA imports.
    cost, _ = _cold([programs / "python", "-I", script, *profiles, output])
    calls = Calls()
    for device in ("CPU", "GPU"):
        with (output / f"{device}.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        for side in _SIDES:
            calls[device, side] = sum(int(float(row[f"{side}_counts"])) for row in rows)
    return cost, calls


def _cold(command: Sequence[str | Path]) -> tuple[_Cost, str]:
    """One new process, start-up included, and what it printed."""
    began, pipe = time.perf_counter(), subprocess.PIPE
    with (
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        ) as process,
        watching(process.pid) as usage,
    ):
        printed, errors = process.communicate()
        seconds = time.perf_counter() - began
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors[-2000:]}")
    return _Cost(seconds, usage.peak_bytes), printed


def _installed(requirement: str, folder: Path) -> Path:
    """The venv's `bin`. A venv cannot be moved, so a file in it marks it as finished."""
    venv, wanted = folder / requirement.replace("==", "-"), (requirement, *_THEIR_LIBRARIES)
    mark = venv / "installed.txt"
    if not mark.exists() or tuple(mark.read_text().split()) != wanted:
        run([sys.executable, "-m", "venv", "--clear", venv])
        run([venv / "bin" / "python", "-m", "pip", "install", *wanted])
        mark.write_text("\n".join(wanted))
    return venv / "bin"


def _size(profiles: Sequence[Path]) -> int:
    files = (file for path in profiles for file in (path, *path.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files)
