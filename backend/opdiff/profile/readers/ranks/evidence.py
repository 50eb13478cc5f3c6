"""What a file shows of the process that wrote it, found without analysing it."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from opdiff.catalog.ops import STEP_MARKER
from opdiff.core.columns import NO_TIME
from opdiff.core.errors import InputError
from opdiff.core.limits import LimitError, Limits
from opdiff.io.streams import Chunks
from opdiff.io.untrusted_db import open_untrusted
from opdiff.profile.metadata import Metadata
from opdiff.profile.readers.chrome.arguments import count_in
from opdiff.profile.readers.chrome.json_events import EventStream
from opdiff.profile.readers.chrome.sorting import group_of, start_times
from opdiff.profile.readers.kineto.header import read_header
from opdiff.profile.readers.source import DATABASE, Source, first_chunk, read_json

_RANK_KEY = re.compile(rb'"distributedInfo"\s*:\s*\{(?:[^{}]|\{[^{}]*\})*?"rank"\s*:\s*(\d{1,9})')
_RANK_IN_NAME = re.compile(r"(?i)(?:(?<![a-z])rank[-_]?|pytorch_profiler_)(\d{1,6})(?!\d)")
_STEP_BYTES = re.compile(STEP_MARKER.pattern.encode())


@dataclass
class Evidence:
    source: Source
    rank: int | None = None
    world_size: int | None = None
    host: str | None = None
    hardware: frozenset[str] = frozenset()
    first_step: int | None = None
    pid: str | None = None
    """This and the fields after it need `scan`. It stays `None` for a file that cannot be read."""
    devices: set[str] = field(default_factory=set)
    start: int = 0
    end: int = 0

    @classmethod
    def at_a_glance(cls, source: Source, limits: Limits) -> "Evidence":
        found = cls(source, stated_rank(source, limits, search=True))
        with suppress(InputError):  # reading the rank will name the fault
            if source.kind == DATABASE:
                found._read_database()
            else:
                stream = EventStream(Chunks(source.path, limits), limits)
                stream.open_list()
                found._take_header(stream.header)
                steps = _STEP_BYTES.findall(first_chunk(source.path, limits))
                found.first_step = min(map(int, steps), default=None)
        return found

    def scan(self, limits: Limits, whole: bool) -> None:
        """Unless `whole`, it stops once the process and a step are known."""
        if self.source.kind == DATABASE:
            return
        stream, times = EventStream(Chunks(self.source.path, limits), limits), list[int]()
        try:
            for events in stream:
                host = [e for e in events if group_of(e.ph, e.cat) in ("op", "annotation", "call")]
                device = [
                    e for e in events if e.args.task_type or group_of(e.ph, e.cat) == "kernel"
                ]
                self.devices.update(str(event.pid) for event in device)
                self.pid = self.pid or next((str(event.pid) for event in host), None)
                steps = [
                    int(step[1]) for event in host if (step := STEP_MARKER.fullmatch(event.name))
                ]
                self.first_step = (
                    min(steps, default=None) if self.first_step is None else self.first_step
                )
                starts = start_times(host + device)
                ends = starts + [int(min(event.dur, 1e12) * 1000) for event in host + device]
                if (timed := (starts != NO_TIME) & (starts != 0)).any():
                    times += (int(starts[timed].min()), int(ends[timed].max()))
                if not whole and self.pid and self.first_step is not None:
                    break
        except LimitError:
            raise
        except InputError:
            return
        self.pid = self.pid or ("" if times else None)
        origin = self._take_header(stream.header)
        self.start, self.end = origin + min(times, default=0), origin + max(times, default=0)

    def _take_header(self, header: dict[str, Any]) -> int:
        """Returns the time that the events count from."""
        metadata = Metadata("")
        read_header(metadata, header)
        self.world_size, self.host = metadata.world_size, metadata.host
        self.hardware = frozenset(device.name for device in metadata.devices if device.name)
        return metadata.clock_origin or 0

    def _read_database(self) -> None:
        with open_untrusted(self.source.path) as database:
            self.hardware = frozenset(database.names("NPU_INFO").values())
            self.host = next(
                (str(name) for (name,) in database.rows("HOST_INFO", "hostName")), None
            )
            self.first_step = min(database.integers("STEP_TIME", "id")[0].tolist(), default=None)
            pid, device, start, end = database.integers(
                "TASK", "globalPid", "deviceId", "startNs", "endNs"
            )
        self.pid, self.devices = str(pid.max(initial=0)), set(map(str, set(device.tolist())))
        if len(start):
            self.start, self.end = int(start.min()), int(end.max())


def stated_rank(source: Source, limits: Limits, search: bool) -> int | None:
    """From the content, else from the name. Only a `search` looks behind the events."""
    info = read_json(source.sidecars.get("profiler_info.json"), limits) or {}
    if (rank := count_in(info.get("rank_id"))) is not None:
        return rank
    if source.kind == DATABASE:
        from opdiff.profile.readers.ascend.database import rank_of

        with suppress(InputError), open_untrusted(source.path) as database:
            if (rank := rank_of(database)) is not None:
                return rank
    else:
        tail = b""
        with closing(iter(Chunks(source.path, limits))) as chunks:
            for chunk in chunks:
                if found := _RANK_KEY.search(tail + chunk):
                    return int(found[1])
                if not search or (not tail and chunk.lstrip().startswith(b"[")):
                    break
                tail = chunk[-4096:]
    return rank_in_name(source)


def rank_in_name(source: Source) -> int | None:
    in_name = _RANK_IN_NAME.findall(str(source.name))
    return int(in_name[-1]) if in_name else None
