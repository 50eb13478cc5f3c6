"""What a replay tells its observers."""

from typing import NamedTuple

from opdiff.memory.state import Block, Segment, State


class Event(NamedTuple):
    position: int
    """Its index in the device's history."""
    action: str
    address: int
    size: int
    """As recorded. For a block that is the requested size."""
    stream: int
    stack: int


class ReplayHooks:
    """Override any of these. Each sees the live state, and must not change it.

    Names follow the replay, which runs backward: undoing a free *allocates* a block.
    """

    def pre_undo_event(self, event: Event, state: State) -> bool | None:
        """Sees the state after `event`. `False` stops the replay."""
        return None

    def post_undo_event(self, event: Event, state: State) -> bool | None:
        """Sees the state before `event`. `False` stops the replay."""
        return None

    def pre_replay_alloc_block(self, block: Block, state: State) -> None:
        """A block is about to be inserted."""

    def post_replay_alloc_block(self, block: Block, state: State) -> None:
        """It has been."""

    def pre_replay_free_block(self, block: Block, state: State) -> None:
        """A block is about to be removed."""

    def post_replay_free_block(self, block: Block, state: State) -> None:
        """It has been."""

    def pre_replay_map_or_alloc_segment(self, segment: Segment, state: State) -> None:
        """A range is about to be inserted. A mapped one may merge with its neighbours."""

    def post_replay_map_or_alloc_segment(self, segment: Segment, state: State) -> None:
        """It has been."""

    def pre_replay_unmap_or_free_segment(self, segment: Segment, state: State) -> None:
        """A range is about to be removed. A mapped one may be part of a larger segment."""

    def post_replay_unmap_or_free_segment(self, segment: Segment, state: State) -> None:
        """It has been."""
