"""One device's segments and live blocks at one moment."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field


@dataclass(slots=True, eq=False)
class Segment:
    address: int
    size: int
    stream: int
    small: bool
    expandable: bool
    pool: int = 0
    allocated_bytes: int = 0
    active_bytes: int = 0
    starts: list[int] = field(default_factory=list, repr=False)
    """The addresses of its live blocks, in order."""

    @property
    def end(self) -> int:
        return self.address + self.size


@dataclass(slots=True, eq=False)
class Block:
    address: int
    size: int
    """The allocator's true size."""
    requested: int
    stack: int
    """An index into `History.stacks`: where it was allocated."""
    born: int
    """The event that allocated it, or -1 for a block older than the history."""
    pending: bool
    """Freed, but still in use by another stream: active, and no longer allocated."""
    segment: Segment = field(repr=False)


class State:
    """Read it, but leave changing it to the replay."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        """In address order."""
        self.blocks: dict[int, Block] = {}
        """The live ones, by address."""
        self.allocated_bytes = self.active_bytes = self.reserved_bytes = 0
        self._starts: list[int] = []

    def segment_at(self, address: int) -> Segment | None:
        segment = self.segments[at - 1] if (at := bisect_right(self._starts, address)) else None
        return segment if segment and address < segment.address + segment.size else None

    def segments_touching(self, start: int, end: int) -> list[Segment]:
        """Those that overlap the range or border on it."""
        near = self.segments[
            max(bisect_left(self._starts, start) - 1, 0) : bisect_right(self._starts, end)
        ]
        return [segment for segment in near if segment.end >= start]

    def replace_segments(self, old: list[Segment], new: list[Segment]) -> None:
        """The blocks of the old ones move to whichever new one holds them."""
        moving = [address for segment in old for address in segment.starts]
        for segment in old:
            at = bisect_left(self._starts, segment.address)
            del self._starts[at], self.segments[at]
            self.reserved_bytes -= segment.size
        for segment in new:
            at = bisect_left(self._starts, segment.address)
            self._starts.insert(at, segment.address)
            self.segments.insert(at, segment)
            self.reserved_bytes += segment.size
            segment.starts = moving[
                bisect_left(moving, segment.address) : bisect_left(moving, segment.end)
            ]
            for block in map(self.blocks.__getitem__, segment.starts):
                block.segment = segment
                segment.active_bytes += block.size
                segment.allocated_bytes += 0 if block.pending else block.size

    def free_place(self, segment: Segment, start: int, end: int) -> int | None:
        """Where in `segment.starts` the range belongs, if it is inside the segment and free."""
        starts = segment.starts
        at = bisect_left(starts, start)
        if end > (starts[at] if at < len(starts) else segment.address + segment.size):
            return None
        return None if at and starts[at - 1] + self.blocks[starts[at - 1]].size > start else at

    def insert(self, block: Block, at: int) -> None:
        segment, size = block.segment, block.size
        segment.starts.insert(at, block.address)
        self.blocks[block.address] = block
        segment.active_bytes += size
        self.active_bytes += size
        if not block.pending:
            segment.allocated_bytes += size
            self.allocated_bytes += size

    def remove(self, block: Block) -> None:
        """For an allocated block."""
        segment, size = block.segment, block.size
        del segment.starts[bisect_left(segment.starts, block.address)], self.blocks[block.address]
        segment.active_bytes -= size
        segment.allocated_bytes -= size
        self.active_bytes -= size
        self.allocated_bytes -= size

    def revive(self, block: Block) -> None:
        """A pending block becomes allocated again."""
        block.pending = False
        block.segment.allocated_bytes += block.size
        self.allocated_bytes += block.size
