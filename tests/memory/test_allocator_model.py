"""The allocator model, one rule at a time."""

import pytest

from opdiff.memory.allocator import NPU_ALIGNMENT, Allocator, AllocatorConfig
from opdiff.memory.policy import MIB, divisions_from, round_size
from opdiff.memory.recording import RecordingAllocator


def model(**config):
    return RecordingAllocator(AllocatorConfig(**config))


def driver_calls(allocator):
    return [
        (event["action"].removeprefix("segment_"), event["size"] // MIB)
        for event in allocator.events
        if event["action"].startswith("segment_")
    ]


@pytest.mark.parametrize(
    ("requested", "pad", "divisions", "size"),
    [
        (1, 0, (), 512),
        (512, 0, (), 512),
        (513, 0, (), 1024),
        (480, 32, (), 512),
        (481, 32, (), 1024),
        (1200 * MIB, 0, (4,) * 16, 1280 * MIB),
        (1024 * MIB, 0, (4,) * 16, 1024 * MIB),
        (1100, 0, (4,) * 16, 1536),
        (5 * MIB, 0, (0, 0, 2, *[0] * 13), 6 * MIB),
        (9 * MIB, 0, (0, 0, 2, *[0] * 13), 9 * MIB),
        (70_000, 0, (2, *[0] * 15), 96 << 10),
        (65 << 30, 0, (*[0] * 15, 2), 96 << 30),
    ],
)
def test_rounding(requested, pad, divisions, size):
    assert round_size(requested, pad, divisions) == size


def test_recorded_divisions_become_a_table():
    assert divisions_from({"1": 0, "4": 2, "8": "x"}) == (0, 0, 2, *[0] * 13)
    assert divisions_from(4) == (4,) * 16
    for junk in (None, "4", {"1": 0}, {"1": -3}, [None], 1.5, True):
        assert divisions_from(junk) == ()


@pytest.mark.parametrize(
    ("requested", "pad", "reserved"),
    [(MIB, 0, 2), (MIB, 32, 20), (10 * MIB - 512, 0, 20), (10 * MIB, 0, 10), (11 * MIB, 0, 12)],
)
def test_a_miss_reserves_by_size_class(requested, pad, reserved):
    allocator = model(pad=pad)
    allocator.malloc(requested)
    assert allocator.reserved == reserved * MIB


def test_a_large_block_keeps_a_tail_of_up_to_one_mib():
    assert model().malloc(11 * MIB).size == 12 * MIB
    assert model().malloc(11 * MIB - 512).size == 11 * MIB - 512
    assert model(expandable=True).malloc(19 * MIB + 512).size == 19 * MIB + 512


def test_the_smallest_sufficient_gap_wins_and_then_the_lowest():
    allocator = model()
    chunks = [allocator.malloc(size) for size in (4096, 512, 2048, 512, 2048, 512)]
    addresses = [chunk.address for chunk in chunks]
    for index in (4, 0, 2):
        allocator.release(chunks[index])
    assert [allocator.malloc(2048).address for _ in range(3)] == [addresses[i] for i in (2, 4, 0)]


def test_freed_neighbours_merge():
    allocator = model()
    chunks = [allocator.malloc(6 * MIB) for _ in range(3)]
    for index in (0, 2, 1):
        allocator.release(chunks[index])
    allocator.malloc(20 * MIB)
    assert driver_calls(allocator) == [("alloc", 20)]


def test_streams_and_private_pools_share_nothing():
    allocator = Allocator(AllocatorConfig())
    for stream, private in ((0, 0), (7, 0), (0, 1)):
        allocator.free(allocator.allocate(512, stream, private))
    assert allocator.reserved == 6 * MIB
    allocator.empty_cache()
    assert allocator.reserved == 2 * MIB


def test_a_pending_block_is_not_reused():
    allocator = model()
    chunk = allocator.malloc(12 * MIB)
    allocator.release(chunk, pending=True)
    allocator.malloc(12 * MIB)
    allocator.complete(chunk)
    allocator.malloc(12 * MIB)
    assert allocator.reserved == 24 * MIB


def test_empty_cache_releases_only_whole_segments_large_first():
    allocator = model()
    small, large, _ = (allocator.malloc(size) for size in (512, 30 * MIB, 2 * MIB))
    allocator.release(small)
    allocator.release(large)
    allocator.empty_cache()
    assert driver_calls(allocator)[3:] == [("free", 30), ("free", 2)]
    assert allocator.reserved == 20 * MIB


@pytest.mark.parametrize(
    ("requested", "size", "reserved"), [(30, 30, 130), (80, 80, 180), (82, 100, 100)]
)
def test_max_split_size_protects_large_blocks(requested, size, reserved):
    allocator = model(max_split_size=64 * MIB)
    allocator.release(allocator.malloc(100 * MIB))
    assert allocator.malloc(requested * MIB).size == size * MIB
    assert allocator.reserved == reserved * MIB


def test_a_cap_releases_the_cache_before_it_fails():
    allocator = model(cap=50 * MIB)
    allocator.release(allocator.malloc(30 * MIB))
    assert allocator.malloc(40 * MIB)
    assert allocator.malloc(10 * MIB)
    assert allocator.malloc(512) is None
    assert driver_calls(allocator) == [("alloc", 30), ("free", 30), ("alloc", 40), ("alloc", 10)]
    assert allocator.events[-1]["action"] == "oom"


@pytest.mark.parametrize(("requested", "released"), [(30, [70]), (120, [100, 70])])
def test_a_cap_releases_oversize_blocks_first(requested, released):
    allocator = model(cap=180 * MIB, max_split_size=64 * MIB)
    for chunk in [allocator.malloc(size) for size in (512, 70 * MIB, 100 * MIB)]:
        allocator.release(chunk)
    assert allocator.malloc(requested * MIB)
    assert [size for action, size in driver_calls(allocator) if action == "free"] == released


def test_an_expandable_segment_maps_only_the_missing_pages():
    allocator = model(expandable=True)
    first, second = allocator.malloc(15 * MIB), allocator.malloc(40 * MIB)
    assert second.address == first.address + 15 * MIB
    assert driver_calls(allocator) == [("map", 20), ("map", 40)]


def test_empty_cache_unmaps_whole_pages_which_are_then_refilled():
    allocator = model(expandable=True)
    first, middle, _ = (allocator.malloc(size * MIB) for size in (15, 50, 15))
    allocator.release(middle)
    allocator.empty_cache()
    assert [segment["total_size"] for segment in allocator.segments()] == [20 * MIB] * 2
    assert allocator.malloc(48 * MIB).address == first.address + 15 * MIB
    assert driver_calls(allocator)[-2:] == [("unmap", 40), ("map", 40)]
    assert len(allocator.segments()) == 1


def test_a_block_that_can_grow_is_kept_for_last():
    allocator = model(expandable=True)
    hole, _ = allocator.malloc(10 * MIB), allocator.malloc(6 * MIB)
    address = hole.address
    allocator.release(hole)
    assert allocator.malloc(3 * MIB).address == address


def test_an_npu_aligns_large_expandable_blocks():
    allocator = model(expandable=True, pad=32, alignment=NPU_ALIGNMENT)
    first, second, third = (allocator.malloc(size) for size in (MIB, MIB, 2 * MIB))
    assert second.address == first.address + MIB + 512
    assert third.address == first.address + 2 * MIB + NPU_ALIGNMENT
