"""Nest spans by time containment on their thread, and find the innermost span at an instant."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from opdiff.profile.columns import NO_TIME, NONE, Ints, full, split_by
from opdiff.profile.model import Spans


@dataclass
class Forest:
    """Spans in tree order. Children lie inside their parents, and siblings do not overlap."""

    order: Ints
    """The input row of each span."""
    thread: Ints
    start: Ints
    end: Ints
    parent: Ints
    last: Ints
    depth: Ints

    @cached_property
    def changes(self) -> tuple[Ints, Ints, Ints]:
        """Each change of the innermost span, by thread and time: (thread, time, span after it)."""
        rows = np.arange(len(self.start))
        # Positions in a depth-first walk, which is in time order within a thread.
        enter, leave = 2 * rows - self.depth, 2 * self.last - self.depth + 1
        thread, time, span = (np.empty(2 * len(rows), np.int64) for _ in range(3))
        thread[enter] = thread[leave] = self.thread
        time[enter], time[leave] = self.start, self.end
        span[enter], span[leave] = rows, self.parent
        return thread, time, span

    def innermost(self, threads: Ints, times: Ints) -> Ints:
        """The innermost span on each thread at each time (ends are exclusive), or `NONE`."""
        thread, time, span = self.changes
        found = full(len(times), NONE)
        for wanted, rows in split_by(threads):
            low, high = np.searchsorted(thread, [wanted, wanted + 1])
            if low < high:
                at = np.searchsorted(time[low:high], times[rows], "right") - 1
                found[rows] = np.where(at >= 0, span[low + at], NONE)
        return np.where(times == NO_TIME, NONE, found)


def nest(spans: Spans) -> Forest:
    """Build the forest. Of two spans that cross, the one that loses less time is shortened."""
    order = np.lexsort((-spans.end, spans.start, spans.thread))
    thread, start, end = spans.thread[order], spans.start[order], spans.end[order]
    count = len(order)
    ends: list[int] = end.tolist()
    parent, last, depth = [NONE] * count, [0] * count, [0] * count
    thread_starts = np.flatnonzero(np.diff(thread, prepend=NONE)).tolist()
    for low, high in zip(thread_starts, [*thread_starts[1:], count], strict=False):
        open_spans: list[int] = []
        for row, begins in enumerate(start[low:high].tolist(), low):
            while open_spans:
                top = open_spans[-1]
                if ends[top] > begins:
                    overrun = ends[row] - ends[top]
                    if overrun <= ends[top] - begins:
                        if overrun > 0:
                            ends[row] = ends[top]
                        parent[row], depth[row] = top, len(open_spans)
                        break
                    ends[top] = begins
                last[open_spans.pop()] = row - 1
            open_spans.append(row)
        for top in open_spans:
            last[top] = high - 1
    return Forest(
        order,
        thread,
        start,
        *(np.array(column, np.int64) for column in (ends, parent, last, depth)),
    )


def subtree_totals(own: Ints, last: Ints) -> Ints:
    """Each node's value plus those of all nodes below it, for nodes in tree order."""
    running = np.concatenate([[0], np.cumsum(own)])
    totals: Ints = running[last + 1] - running[:-1]
    return totals
