"""Nest spans by time containment on their thread, and find the innermost span at an instant."""

from itertools import pairwise

import numpy as np

from opdiff.core.columns import (
    NO_TIME,
    NONE,
    Array,
    Indexes,
    Ints,
    Table,
    distinct,
    full,
    pick,
    slices,
    split_by,
)
from opdiff.core.once import cached_property
from opdiff.profile.model import Ops, Spans

_FEW_SPANS = 64
_MOST_LEADING_BITS = 22
_SPLITMIX = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


class Changes(Table):
    """By thread and time, each instant from which a thread has another value."""

    thread: Indexes
    time: Ints
    value: Indexes

    def at(self, threads: Ints, times: Ints) -> Ints:
        """The value on each thread at each time, or `NONE`."""
        found = full(len(times), NONE)
        for part in slices(len(times)):
            for wanted, rows in split_by(threads[part]):
                low, high = np.searchsorted(self.thread, np.array([wanted, wanted + 1], np.int32))
                if low < high:
                    at = np.searchsorted(self.time[low:high], times[part][rows], "right") - 1
                    found[part][rows] = np.where(at >= 0, self.value[low + at], NONE)
        found[times == NO_TIME] = NONE
        return found


class Forest(Table):
    """Spans in tree order. Children lie inside their parents, and siblings do not overlap."""

    order: Indexes
    """The input row of each span."""
    thread: Indexes
    start: Ints
    end: Ints
    parent: Indexes
    last: Indexes
    depth: Indexes

    @cached_property
    def changes(self) -> Changes:
        """Of the innermost span. Ends are exclusive."""
        count = 2 * len(self)
        found = Changes.of(time=np.empty(count, np.int64))
        for part in slices(len(self)):
            depth = self.depth[part]
            rows = part.start + np.arange(len(depth))
            # Positions in a depth-first walk, which is in time order within a thread.
            enter, leave = 2 * rows - depth, 2 * self.last[part].astype(np.int64) - depth + 1
            found.thread[enter] = found.thread[leave] = self.thread[part]
            found.time[enter], found.time[leave] = self.start[part], self.end[part]
            found.value[enter], found.value[leave] = rows, self.parent[part]
        return found

    def innermost(self, threads: Ints, times: Ints) -> Ints:
        """The innermost span on each thread at each time, or `NONE`."""
        return self.changes.at(threads, times)


def nest(spans: Spans) -> Forest:
    """Build the forest. Of two spans that cross, the one that loses less time is shortened."""
    order = _tree_order(spans)
    thread = spans.thread[order]
    forest = Forest.of(order=order, thread=thread, start=spans.start[order], end=spans.end[order])
    forest.parent[:] = NONE
    bounds = [0, *(np.flatnonzero(thread[1:] != thread[:-1]) + 1).tolist(), len(order)]
    for low, high in pairwise(bounds):
        if high - low < _FEW_SPANS or not _nest_at_once(forest, low, high):
            _nest_one_by_one(forest, low, high)
    return forest


def _tree_order(spans: Spans) -> Ints:
    """By thread and start, the longest first. Sorting all by their ends would take most of the
    time, since a trace is in order of starts already, and few of those are equal.
    """
    order: Array = np.lexsort((spans.start, spans.thread)).astype(np.int32)
    start, tied = spans.start[order], np.zeros(len(order), bool)
    tied[1:] = start[1:] == start[:-1]
    tied[:-1] |= tied[1:]
    rows = order[tied]
    order[tied] = rows[np.lexsort((-spans.end[rows], spans.start[rows], spans.thread[rows]))]
    return order


def _nest_at_once(forest: Forest, low: int, high: int) -> bool:
    """One thread's rows, without a loop over them. False if any spans cross."""
    own, count = forest.take(slice(low, high)), high - low
    rows = np.arange(count, dtype=np.int32)
    own.last[:] = np.searchsorted(own.start, own.end)
    np.maximum(own.last - 1, rows, out=own.last)
    own.depth[:] = np.bincount(own.last + 1, minlength=count + 1)[:-1]
    np.subtract(rows, np.cumsum(own.depth, dtype=np.int32), out=own.depth)
    own.last += low
    # A first child follows its parent. Level by level, its siblings follow it.
    is_first = np.append(True, own.depth[1:] > own.depth[:-1])
    by_level = np.argsort(own.depth.astype(np.min_scalar_type(own.depth.max())), kind="stable")
    eldest = 0
    for part in slices(count):
        row = by_level[part]
        opened = is_first[row]
        parent = np.append(eldest, row[opened])[np.cumsum(opened)] - 1
        if ((parent != NONE) & (own.end[row] > own.end[parent])).any():
            own.parent[:] = NONE
            return False
        own.parent[row], eldest = np.where(parent != NONE, parent + low, NONE), parent[-1] + 1
    return True


def _nest_one_by_one(forest: Forest, low: int, high: int) -> None:
    # Views, since lists of millions of Python integers would double the peak memory.
    starts, ends, parent, last, depth = (
        column.data
        for column in (forest.start, forest.end, forest.parent, forest.last, forest.depth)
    )
    open_spans: list[int] = []
    for row, begins in enumerate(starts[low:high], low):
        while open_spans:
            top = open_spans[-1]
            if (top_end := ends[top]) > begins:
                overrun = ends[row] - top_end
                if overrun <= top_end - begins:
                    if overrun > 0:
                        ends[row] = top_end
                    parent[row] = top
                    break
                ends[top] = begins
            last[open_spans.pop()] = row - 1
        depth[row] = len(open_spans)
        open_spans.append(row)
    for top in open_spans:
        last[top] = high - 1


def keep_ops(ops: Ops, rows: Ints) -> None:
    """Select or reorder ops in place, keeping their links to each other."""
    moved = np.full(len(ops), NONE, np.int32)
    moved[rows] = np.arange(len(rows))
    ops.keep(rows)
    ops.forward = pick(moved, ops.forward)


def distinct_paths(name: Ints, depth: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Number tree rows by the names from their root down: each row's path, each path's first row.

    Paths are told apart by a 64-bit hash. Among a million, two collide once in 40 million traces.
    """
    # A running sum in which each row counts from itself to the end of its subtree.
    steps, parts = np.zeros(len(name) + 1, np.uint64), slices(len(name))
    hashes = steps[:-1]
    for part in parts:
        mixed = (depth[part].astype(np.int64) << 32 | name[part]).astype(np.uint64) + np.uint64(1)
        for factor in _SPLITMIX:
            mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(factor)
        mixed ^= mixed >> np.uint64(31)
        hashes[part] += mixed
        np.subtract.at(steps, last[part] + 1, mixed)
    np.cumsum(hashes, out=hashes)
    known = distinct(np.concatenate([distinct(hashes[part]) for part in parts]))
    path, first = np.empty(len(name), np.int32), full(len(known), len(name))
    # Hashes are spread evenly, so their leading bits nearly always give their place.
    bits = min(len(known).bit_length() + 3, _MOST_LEADING_BITS)
    shift, places = np.uint64(64 - bits), np.zeros(1 << bits, np.int32)
    places[known >> shift] = np.arange(len(known))
    for part in parts:
        by_hash = places[hashes[part] >> shift]
        missed = known[by_hash] != hashes[part]
        by_hash[missed] = np.searchsorted(known, hashes[part][missed])
        path[part] = by_hash
        np.minimum.at(first, by_hash, part.start + np.arange(len(by_hash)))
    numbered: Array = np.argsort(np.argsort(first)).astype(np.int32)[path]
    return numbered, np.sort(first)


def subtree_totals(own: Ints, last: Ints) -> Ints:
    """Each node's value plus those of all nodes below it, for nodes in tree order."""
    running = np.concatenate([[0], np.cumsum(own)])
    totals: Ints = running[last + 1] - running[:-1]
    return totals
