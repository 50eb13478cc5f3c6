"""One side's timeline, tied to the rows of the aligned tree and cut to a viewport."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from opdiff.analysis.tables.grid import Cell
from opdiff.catalog.categories import short_kernel_name
from opdiff.compare.align.tree import WORK_KINDS, RowKind, Tree
from opdiff.core.columns import NONE, Flags, Interner, Ints, distinct, group
from opdiff.core.once import cached_property
from opdiff.profile.timeline.blocks import API, OP, Blocks, column_edges
from opdiff.profile.timeline.drawing import Drawing
from opdiff.profile.timeline.events import Timeline
from opdiff.profile.timeline.lanes import Lane, Lanes, TrackKind

LabelKind = Literal[RowKind, "api"]
_LABEL_KINDS: dict[int, LabelKind] = {OP: "op", API: "api", **WORK_KINDS}


@dataclass
class TimelineTrack:
    kind: TrackKind
    thread: str | None
    device: int | None
    stream: int | None
    event_count: int
    first_lane: int
    lane_count: int


@dataclass
class TimelineStep:
    id: int | None
    start_us: float
    """Where its marker begins."""
    end_us: float
    """Where its window ends."""
    chosen: bool


@dataclass
class TimelineOutline:
    """Times are from the start of the trace."""

    end_us: float
    tracks: list[TimelineTrack]
    steps: list[TimelineStep]
    peak_allocated_bytes: int | None
    left_out: int
    """Events with no lane: nested too deeply, or on too many threads or streams."""


@dataclass
class BlockLabel:
    name: str
    kind: LabelKind
    node_id: str | None
    """Its row of the tree; null when it runs only outside the chosen steps."""
    wall_us: Cell | None
    """That row's share of a step; for a kernel that only one side runs, its op's."""


@dataclass
class LaneBlocks:
    """Columns, one entry per block. Events too close to tell apart share a block."""

    lane: int
    start_us: list[float]
    duration_us: list[float]
    count: list[int]
    busy: list[float]
    """The share of the block that its events fill."""
    label: list[int]
    """An index into the window's labels."""
    op_id: list[int | None]
    """The op, or the op that owns the event."""
    kernel_id: list[int] | None
    """In the lanes of streams."""


@dataclass
class MemoryLevels:
    time_us: list[float]
    allocated_bytes: list[int]


@dataclass
class TimelineWindow:
    lanes: list[LaneBlocks]
    labels: list[BlockLabel]
    memory: MemoryLevels
    marks_us: list[list[float]]
    """From when to when the calls of the asked row run."""


class SideTimeline:
    def __init__(
        self, tree: Tree, side: int, drawing: Drawing, load_lanes: Callable[[], Lanes]
    ) -> None:
        self.tree, self.side, self.layout = tree, side, drawing.layout
        self.digest = tree.sides[side].digest
        self.row_of = tree.alignment.row_of[side]
        self._drawing, self._load_lanes = drawing, load_lanes
        self._streams = {
            t.first_lane for t in self.layout.tracks if t.kind in ("stream", "communication")
        }
        self._marked: tuple[int, Blocks] | None = None

    @cached_property
    def lanes(self) -> Lanes:
        """With every event. Finding and marking calls needs them, and drawing does not."""
        return self._load_lanes()

    @property
    def timeline(self) -> Timeline:
        return self.lanes.timeline

    def outline(self) -> TimelineOutline:
        layout, steps = self.layout, self.digest.steps
        # A pooled side lists the steps of its first run first, and that run's timeline is shown.
        ends = (steps.start + steps.wall)[: len(layout.markers)]
        chosen = set(self.tree.sides[self.side].choice.chosen.tolist())
        spans = zip(
            layout.markers.id.tolist(),
            layout.markers.start.tolist(),
            ends.tolist(),
            strict=True,
        )
        return TimelineOutline(
            end_us=max(int(ends.max()), layout.end) / 1000,
            tracks=[
                TimelineTrack(
                    track.kind,
                    None if track.thread == NONE else self.digest.threads[track.thread],
                    known(track.device),
                    known(track.stream),
                    track.event_count,
                    track.first_lane,
                    track.lane_count,
                )
                for track in layout.tracks
            ],
            steps=[
                TimelineStep(known(number), start / 1000, end / 1000, index in chosen)
                for index, (number, start, end) in enumerate(spans)
            ],
            peak_allocated_bytes=layout.peak_allocated,
            left_out=layout.left_out,
        )

    def window(
        self, start_ns: int, end_ns: int, columns: int, lanes: list[int], marked: int | None
    ) -> TimelineWindow:
        edges = column_edges(start_ns, end_ns, columns)
        labels: Interner[tuple[int, int, int]] = Interner()
        drawn = [self._lane(lane, edges, labels) for lane in lanes]
        curve = self._drawing.memory(edges)
        marks = Blocks.of() if marked is None else self._marks(marked).visible(edges)
        return TimelineWindow(
            drawn,
            [self._label(*key) for key in labels],
            MemoryLevels(_us(curve.start), curve.bytes.tolist()),
            (np.stack([marks.start, marks.end], axis=1) / 1000).tolist(),
        )

    def ops_of(self, row: int) -> Ints:
        """The calls that a row of ops stands for."""
        return np.flatnonzero(self.is_node_of([row])[self.timeline.ops.node])

    def is_node_of(self, rows: list[int]) -> Flags:
        """For each node of this side, whether one of these rows stands for it."""
        aligned = self.tree.alignment.rows
        wanted = np.zeros(len(self.row_of), bool)
        wanted[[node for row in rows for node in aligned[row].nodes[self.side]]] = True
        return wanted

    def work_of(self, row: int) -> Ints:
        """The device events of a row of kernels, or those that a bucket holds."""
        tree, work = self.tree, self.timeline.work
        op = tree.op_row(row)
        rows = np.flatnonzero((self.row_of == op)[work.node])
        if op == row:
            return rows
        names = distinct(work.name[rows]).tolist()
        named = [n for n in names if short_kernel_name(self.digest.strings[n]) == tree.names[row]]
        return rows[np.isin(work.name[rows], named)]

    def row_of_work(self, name: int, node: int, kind: int) -> int:
        readable = short_kernel_name(self.digest.strings[name])
        return self.tree.kernel_row(int(self.row_of[node]), readable, kind)

    def is_op(self, row: int) -> bool:
        return self.tree.kinds[row] in ("op", "annotation")

    def _marks(self, row: int) -> Blocks:
        """The last is kept, since panning asks for it again and again."""
        marked = self._marked
        if marked is None or marked[0] != row:
            lane = (
                Lane(self.timeline.ops, self.ops_of(row))
                if self.is_op(row)
                else Lane(self.timeline.work, self.work_of(row))
            )
            marked = self._marked = (row, Blocks.one_each(lane.events, lane.in_time_order()))
        return marked[1]

    def _lane(self, number: int, edges: Ints, labels: Interner[tuple[int, int, int]]) -> LaneBlocks:
        blocks = self._drawing.blocks(number, edges)
        keys = (blocks.name, blocks.node, blocks.kind)
        at, first = group(*keys)
        label = labels.ids(zip(*(key[first].tolist() for key in keys), strict=True))[at]
        length = blocks.end - blocks.start
        return LaneBlocks(
            number,
            _us(blocks.start),
            _us(length),
            blocks.count.tolist(),
            np.minimum((blocks.busy + 1) / (length + 1), 1).round(2).tolist(),
            label.tolist(),
            [known(owner) for owner in blocks.op.tolist()],
            blocks.row.tolist() if number in self._streams else None,
        )

    def _label(self, name: int, node: int, kind: int) -> BlockLabel:
        tree, text, row = self.tree, self.digest.strings[name], int(self.row_of[node])
        if kind in WORK_KINDS:
            text, row = short_kernel_name(text), self.row_of_work(name, node, kind)
        if row == NONE:
            return BlockLabel(text, _LABEL_KINDS[kind], None, None)
        replaced = kind in WORK_KINDS and tree.grid.status(row) != "paired"
        wall = tree.grid.figures["wall_us"].cell(tree.parent[row] if replaced else row)
        return BlockLabel(text, _LABEL_KINDS[kind], tree.ids[row], wall)


def _us(nanoseconds: Ints) -> list[float]:
    microseconds: list[float] = (nanoseconds / 1000).tolist()
    return microseconds


def known(number: int) -> int | None:
    return None if number == NONE else number
