"""Make a large profile by repeating a real one in time, with new ids in each copy."""

import gzip
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

_ID_STRIDE = 10**7
_STEP_STRIDE = 1000
_SHIFTED = re.compile(
    r'("ts": ?"?|ProfilerStep#|"(?:id|correlation(?:_id)?|connection_id|External id|Sequence number'
    r'|Python (?:parent )?id)": ?"?)([1-9]\d*)'
)
_EPOCH_US = re.compile(r"(?<![\d.])()(1\d{15})(?=\.)")
_DB_TABLES = (
    "PYTORCH_API CONNECTION_IDS CANN_API TASK COMPUTE_TASK_INFO COMMUNICATION_OP "
    "COMMUNICATION_TASK_INFO OP_MEMORY MEMORY_RECORD"
)
_DB_TIMES = re.compile(r"startNs|endNs|timestamp|(allocation|release|activeRelease)Time")
_DB_IDS = re.compile(r"id|connectionId|globalTaskId|opId|sequenceNumber")


class _Timed(msgspec.Struct):
    ph: str = ""
    ts: float = 0
    dur: float = 0


def _copies(text: str, pattern: re.Pattern[str], copies: int, period_us: int) -> Iterator[str]:
    """Only the whole microseconds of a time change, so every nanosecond is kept."""
    pieces = pattern.split(text)
    numbers = [int(number) for number in pieces[2::3]]
    strides = [
        _STEP_STRIDE if "#" in key else period_us if not key or '"ts"' in key else _ID_STRIDE
        for key in pieces[1::3]
    ]
    for copy in range(copies):
        pieces[2::3] = [str(n + copy * stride) for n, stride in zip(numbers, strides, strict=True)]
        yield "".join(pieces)


def _write_events(path: Path, events: list[msgspec.Raw], copies: int, head: str, tail: str) -> int:
    """Return the time between copies."""
    timed = [msgspec.json.decode(event, type=_Timed, strict=False) for event in events]
    spans = [event for event in timed if event.ph == "X" and event.ts]
    period_us = int(max(e.ts + e.dur for e in spans) - min(e.ts for e in spans)) + 1000
    text = b",\n  ".join(msgspec.json.format(bytes(event), indent=0) for event in events).decode()
    with path.open("w", encoding="utf-8") as file:
        for copy, part in enumerate(_copies(text, _SHIFTED, copies, period_us)):
            file.write((",\n  " if copy else head) + part)
        file.write(tail)
    return period_us


def repeat_kineto(source: Path, target: Path, copies: int, rank: int | None = None) -> None:
    """One event to a line, as the profiler writes them."""
    document = msgspec.json.decode(
        gzip.decompress(source.read_bytes()), type=dict[str, msgspec.Raw]
    )
    events = msgspec.json.decode(document.pop("traceEvents"), type=list[msgspec.Raw])
    if rank is not None:
        document["distributedInfo"] = msgspec.Raw(b'{"rank": %d}' % rank)
    head = msgspec.json.encode(document).decode()[:-1] + ', "traceEvents": [\n  '
    _write_events(target, events, copies, head, "\n]}\n")


def _copied(source: Path, target: Path) -> Path:
    """Without the source's permissions, which may be read-only."""
    for file in filter(Path.is_file, source.rglob("*")):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return target / "ASCEND_PROFILER_OUTPUT"


def repeat_ascend_text(source: Path, target: Path, copies: int) -> None:
    output = _copied(source, target)
    trace = output / "trace_view.json"
    events = msgspec.json.decode(trace.read_bytes(), type=list[msgspec.Raw])
    period_us = _write_events(trace, events, copies, "[", "]")
    for name in ("kernel_details", "operator_details", "operator_memory", "memory_record"):
        table = output / f"{name}.csv"
        header, _, rows = table.read_bytes().decode().partition("\n")
        repeated = "".join(_copies(rows, _EPOCH_US, copies, period_us))
        table.write_bytes(f"{header}\n{repeated}".encode())


def repeat_ascend_db(source: Path, target: Path, copies: int) -> None:
    (path,) = _copied(source, target).glob("ascend_pytorch_profiler*.db")
    with closing(sqlite3.connect(path)) as database, database:
        span = "SELECT max(endNs + 0) - min(startNs + 0) FROM PYTORCH_API"
        period_ns = 2 * database.execute(span).fetchone()[0]
        for table in _DB_TABLES.split():
            terms = []
            for _, name, *_ in database.execute(f"PRAGMA table_info({table})"):
                stride = period_ns if _DB_TIMES.fullmatch(name) else _ID_STRIDE
                moves = _DB_TIMES.fullmatch(name) or _DB_IDS.fullmatch(name)
                shifted = f'"{name}" + ("{name}" + 0 >= 0) * :copy * {stride}'
                terms.append(shifted if moves else f'"{name}"')
            database.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
            database.executemany(
                f"INSERT INTO {table} SELECT {', '.join(terms)} FROM first_{table}",
                ({"copy": copy} for copy in range(1, copies)),
            )
