"""What Ascend's text and database exports share, so that both give every figure one meaning."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from opdiff.catalog.ascend import COLLECTIVE_CORE, LAUNCH_OP
from opdiff.catalog.calls import CANN_LAUNCH, GRAPH_LAUNCH
from opdiff.core.columns import NO_TIME, NONE, Ints, distinct, find, full, matching, pick, split_by
from opdiff.profile.model import (
    Allocations,
    Calls,
    Handovers,
    OpKind,
    Pool,
    Recording,
    Spans,
    WorkKind,
)
from opdiff.profile.passes.nesting import nest
from opdiff.profile.readers.calls import describe_calls, lost_launches
from opdiff.profile.readers.chrome.tables import Linked


@dataclass
class Queue:
    """torch_npu's task queue: an op enqueues work, and another thread launches it."""

    enqueues: Linked
    dequeues: Linked

    def handovers(self) -> Handovers:
        enqueues, dequeues = self.enqueues, self.dequeues
        enqueue = find(enqueues.correlation, dequeues.correlation)
        return Handovers(
            dequeues.thread,
            dequeues.start,
            dequeues.end,
            dequeues.name,
            pick(enqueues.thread, enqueue),
            *(pick(times, enqueue, NO_TIME) for times in (enqueues.start, enqueues.end)),
        )

    def requests(self, threads: Ints, times: Ints) -> tuple[Ints, Ints]:
        """Follow launches back to their enqueue. One made outside a dequeue stays where it is."""
        forest = nest(self.dequeues)
        dequeue = pick(forest.order, forest.innermost(threads, times))
        enqueue = find(self.enqueues.correlation, pick(self.dequeues.correlation, dequeue))
        queued = (dequeue != NONE) & (enqueue != NONE)
        return (
            np.where(queued, pick(self.enqueues.thread, enqueue), threads),
            np.where(queued, pick(self.enqueues.start, enqueue), times),
        )


def place_allocations(allocations: Allocations, ops: Spans, queue: Queue) -> None:
    """Ascend records no thread for an allocation, so find the one that was inside an op."""
    time = allocations.time
    allocations.request_thread, allocations.request_time = _thread_at(ops, time), time.copy()
    dequeue_thread = _thread_at(queue.dequeues, time)
    queued = (allocations.pool == Pool.WORKSPACE) & (dequeue_thread != NONE)
    allocations.request_thread[queued], allocations.request_time[queued] = queue.requests(
        dequeue_thread[queued], time[queued]
    )


def _thread_at(spans: Spans, times: Ints) -> Ints:
    """The thread whose innermost span at each time began last."""
    forest = nest(spans)
    best, latest = full(len(times), NONE), full(len(times), NO_TIME)
    for thread in distinct(spans.thread).tolist():
        start = pick(forest.start, forest.innermost(full(len(times), thread), times), NO_TIME)
        best, latest = np.where(start > latest, thread, best), np.maximum(start, latest)
    return best


def mark_launch_ops(recording: Recording, queue: Queue) -> None:
    """A launch op is named like `aclnnMm`, or like the dequeue that carries it out."""
    strings, ops = list(recording.strings), recording.ops
    dequeued = {strings[name].partition("@")[2] for name in distinct(queue.dequeues.name).tolist()}
    names = [recording.strings[name] for name in dequeued if name in recording.strings]
    launches = matching(LAUNCH_OP, ops.name, strings) | np.isin(ops.name, names)
    launches &= ~matching(re.compile("::"), ops.name, strings)
    ops.kind = np.where(launches, OpKind.LAUNCH, ops.kind)


def host_calls(recording: Recording, calls: Linked, tasks: Ints) -> Calls:
    """CANN calls. `tasks` holds the connection id of everything that ran on the device."""
    strings = list(recording.strings)
    launches = matching(CANN_LAUNCH, calls.name, strings) & (calls.correlation >= 0)
    lost = lost_launches(calls, strings, launches, tasks)
    if not recording.work.in_graph.any():  # a graph's tasks do not carry the id of its launch
        lost |= matching(GRAPH_LAUNCH, calls.name, strings)
    return describe_calls(calls, strings, lost)


def collective_name(name: str) -> str:
    """Drop the numbers that differ between runs from `hcom_allReduce__586_0_1`."""
    # Matched backward, since a search would start again at every underscore.
    return re.sub(r"^(?:\d+_)+_*", "", name[::-1])[::-1]


def name_collectives(recording: Recording, details: dict[str, tuple[str, float | None]]) -> None:
    """Give collectives stable names, and the group and transfer milliseconds in `details`."""
    work, strings, described = recording.work, list(recording.strings), list(recording.collectives)
    collectives = np.flatnonzero(work.kind == WorkKind.COMMUNICATION)
    for name, found in split_by(work.name[collectives]):
        rows = collectives[found]
        group, transfer_ms = details.get(strings[name], ("", None))
        collective = described[work.collective[rows[0]]]
        work.collective[rows] = recording.collectives[collective._replace(group=group)]
        work.name[rows] = work.type[rows] = recording.strings[collective_name(strings[name])]
        work.core[rows] = recording.strings[COLLECTIVE_CORE]
        if isinstance(transfer_ms, int | float) and 0 <= transfer_ms < 1e9:
            work.transfer[rows] = round(transfer_ms * 1e6)


def text_ids(recording: Recording, texts: Iterable[str]) -> Ints:
    return recording.strings.ids("" if text == "N/A" else text for text in texts)
