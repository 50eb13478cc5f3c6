"""Sort the events of a Chrome trace into columns, before knowing which profiler wrote it."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from opdiff.catalog.tensors import Inputs, is_sizes
from opdiff.core.columns import (
    NONE,
    Array,
    Floats,
    Interner,
    Ints,
    Table,
    full,
    ints,
)
from opdiff.io import timestamps
from opdiff.io.json_depth import is_nested_over
from opdiff.profile.model import (
    Collective,
    KernelDetail,
    OpKind,
    Recording,
    Spans,
)
from opdiff.profile.readers.chrome import arguments
from opdiff.profile.readers.chrome.blocks import Alike
from opdiff.profile.readers.chrome.event import Args, Event
from opdiff.profile.readers.chrome.tables import (
    FlowEnds,
    HostCalls,
    Linked,
    MemoryEvents,
    RawOps,
    Tasks,
    Waits,
)

_SPAN_GROUPS = {
    "cpu_op": "op",
    "operator": "op",
    "user_annotation": "annotation",
    "python_function": "frame",
    "runtime": "call",
    "kernel": "kernel",
    "gpu_memcpy": "copy",
    "gpu_memset": "copy",
    "memcpy": "copy",
    "memset": "copy",
    "mtia_ccp_events": "mtia",
    "cuda_sync": "sync",
    "cpu_instant_event": "instant",  # the Python exporter writes every event as a span
    "enqueue": "enqueue",
    "dequeue": "dequeue",
    "": "bare",
}
_MAX_INPUT_DEPTH = 32
_FLOWS = ("fwdbwd", "forward_backward", "async_npu", "hosttodevice")


@lru_cache(1024)
def group_of(phase: str, category: str) -> str | None:
    category = category.lower()
    if phase == "X":
        is_call = category.endswith(("_runtime", "_driver"))
        return "call" if is_call else _SPAN_GROUPS.get(category)
    if phase in ("s", "f") and category in _FLOWS:
        return f"{category.replace('forward_backward', 'fwdbwd')}:{phase}"
    return {"i": "instant", "I": "instant", "M": "label"}.get(phase)


def _grouped(events: list[Event]) -> dict[str | None, list[Event]]:
    if isinstance(events, Alike) and events:
        return {group_of(events[0].ph, events[0].cat): events}
    groups: dict[str | None, list[Event]] = defaultdict(list)
    members_of: dict[str, dict[str, list[Event]]] = defaultdict(dict)
    for event in events:  # it calls nothing that it need not
        try:
            members_of[event.ph][event.cat].append(event)
        except KeyError:
            members_of[event.ph][event.cat] = groups[group_of(event.ph, event.cat)]
            members_of[event.ph][event.cat].append(event)
    return groups


@dataclass
class SortedPiece:
    """What an `EventSorter` made of some events, to pass to another process."""

    event_count: int
    parts: dict[str, Table]
    rows: list[tuple[str, str]]
    strings: list[str]
    inputs: list[Inputs]
    collectives: list[Collective]
    kernel_details: list[KernelDetail]
    stacks: list[tuple[int, str]]
    process_names: dict[str, str]
    thread_names: dict[tuple[str, str], str]


class EventSorter:
    """Threads are indexes into `rows`, the (pid, tid) pairs. The other ids are the recording's."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.event_count = 0
        self.rows: Interner[tuple[str, str]] = Interner()
        self.process_names: dict[str, str] = {}
        self.thread_names: dict[tuple[str, str], str] = {}
        self._parts: dict[str, list[Any]] = defaultdict(list)
        # Nothing here may refer back to `self`: a cycle would keep every column alive.
        rows = self.rows
        self._row_ids = _Memo(lambda row: rows[str(row[0]), str(row[1])])
        self._inputs = _Memo(lambda text: recording.inputs[_parse_inputs(text)])
        self._stacks = _Memo(lambda text: arguments.add_stack(text, recording.stacks))
        self._grids = _Memo(lambda text: recording.kernel_details[_parse_grid(text)])

    def add(self, events: list[Event]) -> None:
        """Empties the list, so that the next block is built in memory that is still cached."""
        self.event_count += len(events)
        for group, members in _grouped(events).items():
            if group == "label":
                self._add_labels(members)
            elif group is not None:
                self._parts[group].append(self._columns(group, members))
        events.clear()

    def piece(self) -> SortedPiece:
        own = self.recording
        return SortedPiece(
            self.event_count,
            {group: parts[0].concat(parts) for group, parts in self._parts.items()},
            list(self.rows),
            list(own.strings),
            list(own.inputs),
            list(own.collectives),
            list(own.kernel_details),
            list(own.stacks),
            self.process_names,
            self.thread_names,
        )

    def add_piece(self, piece: SortedPiece) -> None:
        """The same as `add` of its events, ids included."""
        own, stacks = self.recording, [0]
        for parent, frame in piece.stacks[1:]:
            stacks.append(own.stacks[stacks[parent], frame])
        ids = dict.fromkeys(
            ("name", "kernel", "kernel_file", "type"), own.strings.ids(piece.strings)
        )
        ids["thread"], ids["stack"] = self.rows.ids(piece.rows), ints(stacks)
        ids["inputs"] = own.inputs.ids(piece.inputs)
        ids["collective"] = own.collectives.ids(piece.collectives)
        ids["detail"] = own.kernel_details.ids(piece.kernel_details)
        for group, part in piece.parts.items():
            renumbered = {key: ids[key][old] for key, old in part.columns().items() if key in ids}
            self._parts[group].append(replace(part, **renumbered))
        self.event_count += piece.event_count
        self.process_names |= piece.process_names
        self.thread_names |= piece.thread_names

    def _columns(self, group: str, events: list[Event]) -> Table:
        if group == "instant":
            kept = [event for event in events if event.name == "[memory]"]
            return self._memory(events if len(kept) == len(events) else kept)
        if ":" in group:
            # Ids are only compared, and a fork hashes as its parent does.
            return FlowEnds(_ints([hash(str(e.id)) for e in events]), *self._places(events))
        thread, start = self._places(events)
        end = start + timestamps.from_durations(_floats([event.dur for event in events]))
        spans = (thread, start, end, self.recording.strings.ids([event.name for event in events]))
        if group == "frame":
            return Spans(*spans)
        args = [event.args for event in events]
        if group in ("op", "annotation"):
            return self._ops(spans, args, OpKind.OP if group == "op" else OpKind.ANNOTATION)
        if group == "sync":
            names = ("correlation", "device", "awaited_stream", "awaited_correlation")
            return Waits(*spans, *(_ints([getattr(arg, name) for arg in args]) for name in names))
        external = _ints([arg.external for arg in args])
        if group == "call":
            kernel = self._texts([arg.kernel if type(arg.kernel) is str else "" for arg in args])
            return HostCalls(*spans, external, _ints([arg.correlation for arg in args]), kernel)
        if group in ("enqueue", "dequeue"):
            return Linked(*spans, external, _ints([arg.correlation_id for arg in args]))
        if group == "bare" and any(arg.shapes or arg.old_shapes for arg in args):
            self._parts["bare_op"].append(self._ops(spans, args, OpKind.OP))
        elif group == "bare":
            self._parts["bare_op"].append(RawOps.of(**Spans(*spans).columns()))
        return Tasks(
            *spans,
            external=external,
            detail=self._grids.ids([b"\0".join((arg.grid, arg.block)) for arg in args]),
            graph=_ints([arg.model if arg.task_type else arg.graph for arg in args]),
            graph_node=_ints([arg.task if arg.task_type else arg.graph_node for arg in args]),
            correlation=_ints(
                [arg.correlation if arg.connection_id < 0 else arg.connection_id for arg in args]
            ),
            type=self.recording.strings.ids([arg.task_type for arg in args]),
            device=_ints([arg.device for arg in args]),
            bytes=_ints([arg.bytes for arg in args]),
            collective=_ints(
                [
                    self._collective(e.args, e.name) if e.args.collective or e.args.data_type else 0
                    for e in events
                ]
            ),
        )

    def _places(self, events: list[Event]) -> tuple[Ints, Ints]:
        return self._threads(events), start_times(events)

    def _threads(self, events: list[Event]) -> Ints:
        if isinstance(events, Alike):
            return full(len(events), self._row_ids[events[0].pid, events[0].tid])
        pids, tids = [event.pid for event in events], [event.tid for event in events]
        if events and pids.count(pids[0]) == tids.count(tids[0]) == len(events):
            return full(len(events), self._row_ids[pids[0], tids[0]])
        if events and pids.count(pids[0]) == len(events):
            return _Memo(lambda tid: self._row_ids[pids[0], tid]).ids(tids)
        return self._row_ids.ids(zip(pids, tids, strict=True))

    def _ops(self, spans: tuple[Ints, Ints, Ints, Ints], args: list[Args], kind: OpKind) -> RawOps:
        join = b"\0".join
        texts = [join((a.shapes or a.old_shapes, a.dtypes, a.strides, a.scalars)) for a in args]
        stacks = [arg.stack for arg in args]
        return RawOps(
            *spans,
            external=_ints([arg.external for arg in args]),
            kind=full(len(args), kind),
            inputs=self._inputs.ids(texts),
            stack=self._stacks.ids(stacks) if any(stacks) else full(len(args), 0),
            collective=_ints([self._collective(arg) if arg.collective else 0 for arg in args]),
            kernel_file=self._texts([arg.kernel_file for arg in args]),
            sequence=_ints([arg.sequence for arg in args]),
            forward_thread=_ints([arg.forward_thread for arg in args]),
        )

    def _texts(self, texts: list[str]) -> Array:
        """For a column that is mostly empty."""
        return self.recording.strings.ids(texts) if any(texts) else full(len(texts), 0)

    def _collective(self, args: Args, name: str = "") -> int:
        elements = max(args.elements_in, args.elements_out) if args.collective else args.count
        described = arguments.describe_collective(
            args.collective or name,
            arguments.scalar_text(args.group),
            args.group_size,
            elements,
            args.dtype or args.data_type,
        )
        return self.recording.collectives[described]

    def _memory(self, events: list[Event]) -> MemoryEvents:
        thread, time = self._places(events)
        args = [event.args for event in events]
        return MemoryEvents(
            time=time,
            pool=_ints([arg.device_type != 0 for arg in args]),
            device=_ints([arg.device_id for arg in args]),
            allocated=_ints([arg.allocated for arg in args]),
            reserved=_ints([arg.reserved for arg in args]),
            thread=thread,
            address=_ints([arg.address & (1 << 63) - 1 for arg in args]),
            size=_ints([arg.size for arg in args]),
        )

    def _add_labels(self, events: list[Event]) -> None:
        for event in events:
            label = arguments.scalar_text(event.args.name)
            if event.name == "process_name":
                self.process_names[str(event.pid)] = label
            elif event.name == "thread_name":
                self.thread_names[str(event.pid), str(event.tid)] = label


class _Memo(dict[Any, int]):
    def __init__(self, compute: Callable[[Any], int]) -> None:
        self._compute = compute

    def __missing__(self, key: Any) -> int:
        self[key] = value = self._compute(key)
        return value

    def ids(self, keys: Iterable[Any]) -> Ints:
        return ints(map(self.__getitem__, keys))


def start_times(events: list[Event]) -> Ints:
    """A slim event's is a number, and a full one's is text."""
    times: list[Any] = [event.ts for event in events]
    with suppress(struct.error):
        return timestamps.from_exact(_floats(times))
    if len(set(map(type, times))) > 1:
        times = [time if type(time) is msgspec.Raw else b"%.3f" % time for time in times]
    return timestamps.parse_many(times)


def _floats(values: list[float]) -> Floats:
    """In a third of the time that numpy takes to convert them."""
    return np.frombuffer(struct.pack(f"{len(values)}d", *values))


def _ints(values: list[int]) -> Ints:
    try:
        return np.fromiter(values, np.int64, len(values))
    except OverflowError:
        return ints(value if abs(value) < 1 << 63 else NONE for value in values)


@lru_cache(4096)  # for processes that sort each piece afresh
def _parse_inputs(text: bytes) -> Inputs:
    return arguments.parse_inputs(*map(_json, text.split(b"\0")[:4]))


def _parse_grid(text: bytes) -> KernelDetail:
    grid, block = (_sizes(part) for part in text.split(b"\0")[:2])
    return KernelDetail(grid, block)


def _sizes(text: bytes) -> tuple[int, ...]:
    try:
        sizes = msgspec.json.decode(text, type=tuple[int, ...], strict=False)
    except (msgspec.MsgspecError, UnicodeDecodeError):
        return ()
    return sizes if is_sizes(sizes) else ()


def _json(text: bytes) -> Any:
    try:
        value = msgspec.json.decode(text.decode(errors="replace")) if text else None
    except (msgspec.MsgspecError, RecursionError):
        return None
    may_be_deep = text.count(b"[") + text.count(b"{") > _MAX_INPUT_DEPTH
    return None if may_be_deep and is_nested_over(value, _MAX_INPUT_DEPTH) else value
