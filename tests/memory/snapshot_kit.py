"""Snapshots written by hand, and simulated ones that come with their true states."""

import pickle
import random

from opdiff.memory.policy import MIB
from opdiff.memory.recording import RecordingAllocator

BASE = 1 << 40


def frames(*names):
    """Innermost first."""
    return [{"filename": f"{name}.py", "line": 10, "name": name} for name in names]


def event(action, offset, size, stream=0, stack=(), **extra):
    return {
        "action": action,
        "addr": BASE + offset,
        "size": size,
        "stream": stream,
        "frames": frames(*stack),
        **extra,
    }


def freed(offset, size):
    return [event("free_requested", offset, size), event("free_completed", offset, size)]


def segment(offset, size, *live, **extra):
    """`live` holds (offset, size) or (offset, size, state), in order; gaps become inactive."""
    blocks, cursor = [], offset
    for start, length, *state in (*live, (offset + size, 0)):
        if start > cursor:
            blocks.append(_block(cursor, start - cursor, "inactive"))
        if length:
            blocks.append(_block(start, length, *state))
        cursor = start + length
    return {
        "device": 0,
        "address": BASE + offset,
        "total_size": size,
        "stream": 0,
        "segment_type": "small" if size == 2 * MIB else "large",
        "segment_pool_id": (0, 0),
        "is_expandable": False,
        "frames": [],
        "blocks": blocks,
        **extra,
    }


def _block(offset, size, state="active_allocated"):
    return {
        "address": BASE + offset,
        "size": size,
        "requested_size": size,
        "state": state,
        "frames": [],
    }


def cuda(segments, events):
    return {"segments": segments, "device_traces": [events], "allocator_settings": {}}


def write(folder, dump, name="snapshot.pickle"):
    path = folder / name
    path.write_bytes(pickle.dumps(dump))
    return path


def random_run(config, seed, steps=150, streams=(0, 7), after_step=None):
    """A seeded mix of requests, frees, delayed frees and empty_cache calls."""
    chance = random.Random(seed)
    allocator = RecordingAllocator(config)
    # A lasting block that shows whether the device pads its requests.
    allocator.malloc(512)
    live, pending = [], []
    for _ in range(steps):
        roll = chance.random()
        if roll < 0.03:
            allocator.empty_cache()
        elif roll < 0.12 and pending:
            allocator.complete(pending.pop(chance.randrange(len(pending))))
        elif roll < 0.52 and live:
            chunk = live.pop(chance.randrange(len(live)))
            delayed = chance.random() < 0.2
            allocator.release(chunk, pending=delayed)
            pending += [chunk] * delayed
        else:
            size = chance.choice(
                [
                    chance.randint(1, MIB),
                    chance.randint(MIB, 12 * MIB),
                    chance.randint(MIB, 90 * MIB),
                    chance.randint(1, 24) * MIB,
                ]
            )
            stack = frames(f"op{chance.randrange(5)}", f"layer{chance.randrange(3)}", "main")
            if chunk := allocator.malloc(size, chance.choice(streams), stack):
                live.append(chunk)
        if after_step:
            after_step(allocator)
    return allocator


def check_invariants(state, near=None):
    """With `near`, an address range, blocks are checked only in the segments that touch it."""
    end = reserved = active = allocated = count = 0
    for one in state.segments:
        assert one.size > 0
        assert one.address >= end
        end = one.address + one.size
        assert 0 <= one.allocated_bytes <= one.active_bytes <= one.size
        reserved += one.size
        active += one.active_bytes
        allocated += one.allocated_bytes
        count += len(one.starts)
        if near is None or (one.address <= near[1] and near[0] <= end):
            _check_blocks(state, one)
    assert (state.reserved_bytes, state.active_bytes) == (reserved, active)
    assert (state.allocated_bytes, len(state.blocks)) == (allocated, count)


def _check_blocks(state, holder):
    end, active, pending = holder.address, 0, 0
    for block in map(state.blocks.__getitem__, holder.starts):
        if block.size <= 0 or block.address < end or block.segment is not holder:
            raise AssertionError(f"{block} is misplaced in {holder}")
        end = block.address + block.size
        active += block.size
        pending += block.size * block.pending
    assert end <= holder.end
    assert (holder.active_bytes, holder.allocated_bytes) == (active, active - pending)


def layout(state):
    """A replay's state in a form that compares with `dumped_layout`."""
    return [
        (
            (one.address, one.size, one.stream, one.small, one.expandable),
            [(a, state.blocks[a].size, state.blocks[a].pending) for a in one.starts],
        )
        for one in state.segments
    ]


def dumped_layout(segments):
    return [
        (
            (
                one["address"],
                one["total_size"],
                one["stream"],
                one["segment_type"] == "small",
                one["is_expandable"],
            ),
            [
                (block["address"], block["size"], block["state"] != "active_allocated")
                for block in one["blocks"]
                if block["state"] != "inactive"
            ],
        )
        for one in segments
    ]
