"""Which device events make up each replay of a graph, and which call launched it."""

import numpy as np

from opdiff.catalog.calls import GRAPH_LAUNCH
from opdiff.core.columns import NO_TIME, NONE, Ints, distinct, full, group, matching, pick, split_by
from opdiff.profile.model import Handovers, Profile, Recording, Work
from opdiff.profile.passes.nesting import nest


def in_launch_order(profile: Profile, rows: Ints) -> Ints:
    """Within a replay that is the order of capture: by node id where there is one, else by start.

    Ascend numbers each stream's tasks apart, which orders nothing.
    """
    work = profile.work
    node = work.graph_node[rows] * (profile.metadata.vendor != "ascend")
    keys = (work.start[rows], node, work.launch_thread[rows], work.launch_time[rows])
    return rows[np.lexsort(keys)]


def replays_in(work: Work, rows: Ints) -> list[Ints]:
    """Split rows in launch order into their replays. The result indexes `rows`."""
    at = np.flatnonzero(work.in_graph[rows])
    launches = np.stack([work.launch_time[rows[at]], work.launch_thread[rows[at]]])
    return np.split(at, np.flatnonzero(np.diff(launches).any(axis=0)) + 1) if len(at) else []


def requested_at(handovers: Handovers, threads: Ints, times: Ints) -> tuple[Ints, Ints]:
    """Follow calls that came through Ascend's task queue back to where they were enqueued."""
    forest = nest(handovers)
    dequeue = pick(forest.order, forest.innermost(threads, times))
    thread = pick(handovers.enqueue_thread, dequeue)
    queued = thread != NONE
    return np.where(queued, thread, threads), np.where(
        queued, pick(handovers.enqueue_start, dequeue), times
    )


def link_replays(recording: Recording, strings: list[str]) -> None:
    """Ascend's graph tasks do not name their launch, but replays run in the order of the calls."""
    work, calls = recording.work, recording.calls
    rows = np.flatnonzero((work.graph != NONE) & (work.launch_time == NO_TIME))
    if not len(rows) or not recording.metadata.format.startswith("ascend"):
        return
    calls = calls.take(matching(GRAPH_LAUNCH, calls.name, strings))
    calls = calls.take(np.argsort(calls.start, kind="stable"))
    rows = rows[np.argsort(work.start[rows], kind="stable")]
    replay, first = _replay_numbers(work.take(rows))
    begins = work.start[rows[first]]
    call, unused = full(len(first), NONE), 0
    # Replays that outnumber the calls were launched before the recording.
    for number in np.argsort(begins)[max(len(first) - len(calls), 0) :].tolist():
        if calls.start[unused] <= begins[number]:
            call[number], unused = unused, unused + 1
    thread, time = requested_at(recording.handovers, calls.thread, calls.start)
    work.launch_thread[rows] = pick(thread, call[replay])
    work.launch_time[rows] = pick(time, call[replay], NO_TIME)


def _replay_numbers(tasks: Work) -> tuple[Ints, Ints]:
    """For tasks in time order. A graph begins anew when one of its tasks comes again."""
    task, _ = group(tasks.stream, tasks.graph_node)
    number = full(len(tasks), 0)
    for _, rows in split_by(tasks.graph):
        if (tasks.graph_node[rows] != NONE).all():
            # The first replay may be cut. The profiler waits for the last.
            opener = task[rows][len(rows) - len(distinct(task[rows]))]
            number[rows] = np.cumsum(task[rows] == opener)
    return group(tasks.graph, number)
