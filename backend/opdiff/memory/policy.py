"""The sizes that PyTorch's caching allocator works with, and how it rounds a request."""

from collections.abc import Sequence

MIB = 1 << 20
MIN_BLOCK = 512
# Rounded requests up to this size come from the small pool.
SMALL_SIZE = MIB
SMALL_SEGMENT = 2 * MIB
# Larger requests share segments of LARGE_SEGMENT until they reach OWN_SEGMENT_SIZE.
LARGE_SEGMENT = 20 * MIB
OWN_SEGMENT_SIZE = 10 * MIB
NPU_PAD = 32
# One entry for each power of two from 1 MiB; the first and last also cover what lies beyond.
DIVISION_INTERVALS = 16


def round_up(size: int, step: int) -> int:
    return -(-size // step) * step


def round_size(request: int, pad: int, divisions: Sequence[int] = ()) -> int:
    """The block size that a request asks for. `divisions` is the per-power-of-two table."""
    size = request + pad
    if size <= MIN_BLOCK:
        return MIN_BLOCK
    if divisions:
        power = size.bit_length() - 1
        count = divisions[min(max(power - 20, 0), len(divisions) - 1)]
        if count > 1 and size > MIN_BLOCK * count:
            return round_up(size, (1 << power) >> (count.bit_length() - 1))
    return (size + MIN_BLOCK - 1) & -MIN_BLOCK


def segment_size(rounded: int) -> int:
    """What the allocator reserves when no cached block fits."""
    if rounded <= SMALL_SIZE:
        return SMALL_SEGMENT
    return LARGE_SEGMENT if rounded < OWN_SEGMENT_SIZE else round_up(rounded, SMALL_SEGMENT)


def divisions_from(recorded: object) -> tuple[int, ...]:
    """The table in a snapshot's settings, which maps MiB as text to a count. Empty if unset."""
    if isinstance(recorded, dict):
        keys = [1 << index for index in range(DIVISION_INTERVALS)]
        values = [recorded.get(str(key), recorded.get(key)) for key in keys]
    elif isinstance(recorded, list | tuple):
        values = list(recorded[:DIVISION_INTERVALS])
    else:
        values = [recorded] * DIVISION_INTERVALS
    table = tuple(
        value if isinstance(value, int) and 1 < value < 1 << 31 else 0 for value in values
    )
    return table if any(table) else ()
