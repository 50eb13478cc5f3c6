"""Find passes that have no landmark, in a trace that is nothing but one repetition.

A stack of layers is such a repetition too, so what repeats must show that it is no layer.
"""

import numpy as np

from opdiff.catalog.tensors import Inputs, tensors
from opdiff.core.columns import Ints, distinct, group, ints
from opdiff.profile.passes.steps.roles import Role
from opdiff.profile.passes.steps.sequence import Sequence, holds_layers

_ONCE_A_PASS = Role.EXCHANGE | Role.EMBEDDING | Role.SAMPLING | Role.OPTIMIZER | Role.BACKWARD
_RARITIES_TRIED = 6
_SHIFTS_TRIED = 200
_FEWEST_OPS = 3


def at_periods(sequence: Sequence, inputs: list[Inputs]) -> Ints:
    """Each pass's first model op.

    Rare light ops, such as logging, are left out more and more, and the shortest pass wins.
    """
    model = np.flatnonzero(sequence.having(Role.MODEL))
    rows = np.arange(model[0], model[-1] + 1)
    is_model, name = sequence.having(Role.MODEL)[rows], sequence.name[rows]
    count = np.bincount(name)[name]
    attempts = [
        (is_model | (count > rare), name)
        for rare in [0, *distinct(count[~is_model])[:_RARITIES_TRIED].tolist()]
    ]
    attempts.append((is_model, group(name, sequence.inputs[rows])[0]))
    best = ints([])
    for kept, keys in attempts:
        starts = rows[kept][:: _period(keys[kept]) or len(rows)]
        if len(starts) > max(len(best), 1) and _is_pass(sequence, starts, inputs):
            best = starts
    return _from_exchange(sequence, model, best) if len(best) else best


def _period(keys: Ints) -> int:
    """The shortest shift that changes nothing, or 0. The last repeat may lack its light end."""
    text = keys.astype(np.uint32).tobytes()
    head, shift = text[: max(len(keys) // 3, 1) * 4], 0
    for _ in range(_SHIFTS_TRIED):
        if (shift := text.find(head, shift + 1)) < 0:
            break
        if shift % 4 == 0 and text.startswith(memoryview(text)[shift:]):
            return shift // 4
    return 0


def _is_pass(sequence: Sequence, starts: Ints, inputs: list[Inputs]) -> bool:
    in_every = np.bitwise_and.reduce(np.bitwise_or.reduceat(sequence.role, starts)[:-1])
    if in_every & Role.GRAPH:
        return True
    one = sequence.take(slice(starts[0], starts[1]))
    if len(one) < _FEWEST_OPS:
        return False
    if in_every & _ONCE_A_PASS or holds_layers(one):
        return True
    model = np.flatnonzero(one.having(Role.MODEL))
    may_be_layer = one.having(Role.IN_LAYER).any()
    if not may_be_layer and one.having(Role.REDUCTION)[model[-1] :].any():
        return True
    if len(model) < 2:
        return False
    # A layer takes what the one before it gave, and ends in an activation or a residual sum.
    first, last = (_weight(inputs[one.inputs[row]]) for row in model[[0, -1]])
    if first and last and first[0] != last[1]:
        return True
    activations = np.flatnonzero(one.having(Role.ACTIVATION))
    ends_bare = len(activations) and activations[-1] < model[-1]
    return bool(ends_bare and not may_be_layer)


def _weight(inputs: Inputs) -> tuple[int, int] | None:
    """The width that a linear layer or a convolution takes, and the width that it gives."""
    match [tensor.shape for tensor in tensors(inputs)]:
        case [(_, taken, _, _), (given, channels, _, _), *_] if taken == channels:
            return taken, given
        case [(*_, taken), (given, columns), *_] if taken == columns:
            return taken, given
    return None


def _from_exchange(sequence: Sequence, model: Ints, starts: Ints) -> Ints:
    """A recording that was cut began anywhere in a pass. Passes begin after a result leaves."""
    first, second = np.searchsorted(model, starts[:2])
    one = sequence.take(slice(starts[0], starts[1]))
    exchanges = np.flatnonzero(one.having(_ONCE_A_PASS & ~Role.EMBEDDING))
    if len(model) % (second - first) == 0 or not len(exchanges):
        return starts
    offset = np.searchsorted(model, starts[0] + exchanges[-1], "right") % (second - first)
    return model[offset :: second - first]
