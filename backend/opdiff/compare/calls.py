"""Pair two sequences of calls one by one, in their recorded order."""

from collections.abc import Sequence

from rapidfuzz.distance import Indel

from opdiff.compare.names import Names, without_numbers
from opdiff.profile.columns import Interner


def pair_calls(
    base: Sequence[str], candidate: Sequence[str], names: Names
) -> list[tuple[int | None, int | None]]:
    """Positions on both sides, with `None` opposite a call that only one side makes."""
    keys: Interner[str] = Interner()
    tokens = {name: keys[without_numbers(names[name])] for name in {*base, *candidate}}
    pairs: list[tuple[int | None, int | None]] = []
    for block in Indel.opcodes(
        [tokens[name] for name in base], [tokens[name] for name in candidate]
    ):
        before, after = (
            range(block.src_start, block.src_end),
            range(block.dest_start, block.dest_end),
        )
        if block.tag == "equal":
            pairs += zip(before, after, strict=True)
        else:
            pairs += [(position, None) for position in before] + [
                (None, position) for position in after
            ]
    return pairs
