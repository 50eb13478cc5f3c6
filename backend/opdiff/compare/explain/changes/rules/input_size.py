"""Batch size, sequence length, image size, or another size of the input."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from math import prod

import numpy as np

from opdiff.analysis.stages import Stage
from opdiff.catalog.layers import Shape
from opdiff.catalog.tensors import Inputs, shapes_text, tensors
from opdiff.compare.explain.changes import models, series
from opdiff.compare.explain.changes.program import Program
from opdiff.compare.explain.changes.runs import Found, Runs
from opdiff.core import units
from opdiff.core.columns import NONE, Floats, Ints
from opdiff.core.messages import Message
from opdiff.profile.model import Phase

_MOST = 0.6
_WORTH_NAMING = 0.2


def find(runs: Runs) -> Iterator[Found]:
    if all(program.digest.steps.phase.any() for program in runs):
        sizes = _served(runs)
    else:
        sizes = _batches(runs) if all(p.weighted for p in runs) else []
        sizes = sizes or _any_dimension(runs)
    if sizes:
        title = Message("changes.sizes", sizes=sizes)
        rows = runs.with_other_inputs(shapes_text) | (runs.recounted & runs.in_stages(Stage.DATA))
        rows &= ~runs.in_stages(Stage.OPTIMIZER)
        if runs.base.graphed and runs.candidate.graphed:
            rows |= runs.in_stages(Stage.FORWARD)  # a graph's kernels have no shapes to compare
        yield Found("input_size", title, runs.cells(rows))


def _size(what: str, before: str, after: str) -> Message:
    return Message("changes.size", what=what, before=before, after=after)


def _served(runs: Runs) -> list[Message]:
    """Traffic is no change, unless the two runs have no size in common to compare at."""
    steps = [program.digest.steps.take(program.steps) for program in runs]
    # Traffic drifts, so two short recordings of it often lie apart.
    is_fixed = any(
        all(series.usual(own.tokens[own.phase == phase]) for phase in set(own.phase.tolist()))
        for own in steps
    )
    if runs.comparison.kinds.same_work or not is_fixed:
        return []
    for phase in (Phase.DECODE, Phase.PREFILL):
        before, after = (s.tokens[(s.phase == phase) & (s.tokens != NONE)] for s in steps)
        if series.differs(before, after):
            return [_size(phase.name.lower(), series.shown(before), series.shown(after))]
    before, after = (s.tokens[s.tokens != NONE] for s in steps)
    if not np.isin(steps[0].phase, steps[1].phase).any() and series.differs(before, after):
        return [_size("tokens", series.shown(before), series.shown(after))]
    return []


def _batches(runs: Runs) -> list[Message]:
    """What the first layer is given."""
    (old_kind, before), (new_kind, after) = map(_first_input, runs)
    if (old_kind, before.shape[1]) != (new_kind, after.shape[1]):
        # Compiled code flattens its inputs, and may hide the first layer.
        if "convolution" in (old_kind, new_kind):
            return []
        (_, before), (_, after) = (_first_input(program, "linear") for program in runs)
        old, new = before.prod(1), after.prod(1)
        same_layers = len({_linear_weights(program) for program in runs}) == 1
        changed = same_layers and series.differs(old, new)
        return [_size("rows", series.shown(old), series.shown(new))] if changed else []
    if before.shape[1] == 1 and (flattened := _flattened(runs, before[:, 0], after[:, 0])):
        return flattened
    changed_axes = [series.differs(old, new) for old, new in zip(before.T, after.T, strict=True)]
    return [
        _size(what, series.shown_together(before.T[axes]), series.shown_together(after.T[axes]))
        for what, axes in _axes(runs.base, old_kind, before).items()
        if any(changed_axes[axis] for axis in axes)
    ]


def _flattened(runs: Runs, before: Ints, after: Ints) -> list[Message]:
    """Where batch and sequence are one dimension, attention still shows the sequence."""
    old, new = (max(_sequence_lengths(program), default=0) for program in runs)
    rows = series.usual(before), series.usual(after)
    if old and new != old and rows[0] and rows[1] and rows[0] * new == rows[1] * old:
        return [_size("sequence", units.number(old), units.number(new))]
    return []


def _sequence_lengths(program: Program) -> set[int]:
    uses = program.named(r"^aten::(?:_?scaled_dot_product\w*attention|_?softmax$)", Stage.FORWARD)
    inputs = (tensors(use.inputs) for use in uses)
    return {found[0].shape[-2] for found in inputs if found and len(found[0].shape) > 2}


def _linear_weights(program: Program) -> frozenset[Shape]:
    return frozenset(shape for kind, shape in models.weights(program) if kind == "linear")


def _first_input(program: Program, kind: str | None = None) -> tuple[str, Ints]:
    """The kind of the first layer, and the dimensions of its input with a row for each step."""
    found = [(use, one) for use, one in program.weighted if kind in (None, one.kind)]
    if not found:
        return "", np.zeros((0, 1), np.int64)
    first, applied = min(found, key=lambda entry: program.digest.nodes.offset[entry[0].node])
    calls: dict[Shape, Floats] = defaultdict(lambda: program.count(()))
    for use, one in found:
        if use.node == first.node:
            calls[one.batch] += use.counts
    # One node holds every layer of the kind. Positions are embedded for one sample only, and
    # images shrink on their way, so there the largest input is the batch.
    batches = sorted(calls, key=prod, reverse=True)
    counts = np.stack([calls[batch] for batch in batches])
    if applied.kind != "linear":
        counts = np.minimum(counts, 1)
    inputs = [batches[at] for at in counts.argmax(0)[counts.any(0)].tolist()]
    return applied.kind, np.array([one for one in inputs if len(one) == len(inputs[0])])


def _axes(program: Program, kind: str, dimensions: Ints) -> dict[str, list[int]]:
    """What each dimension of the first layer's input means."""
    rank = dimensions.shape[1]
    if kind == "convolution":
        return {"batch": [0], "image" if rank > 2 else "length": [*range(1, rank)]}
    queries = [
        found[0].shape
        for use in program.named(r"^aten::_?scaled_dot_product\w*attention", Stage.FORWARD)
        if (found := tensors(use.inputs)) and len(found[0].shape) == 4
    ]
    if rank == 1:
        return {"batch" if program.eager and not _sequence_lengths(program) else "rows": [0]}
    if rank > 2:
        return {"batch": [0], "other": [*range(1, rank)]}
    seen = {(shape[0], shape[2]) for shape in queries}
    first, second = dimensions[0].tolist()
    if (second, first) in seen and (first, second) not in seen:
        return {"batch": [1], "sequence": [0]}
    return {"batch": [0], "sequence": [1]}


def _any_dimension(runs: Runs) -> list[Message]:
    """One size that took the place of another in a good part of the ops."""
    if runs.has("model_size", "layers", "parallelism", "compile", "graph_breaks", "attention"):
        return []
    before, after = (_steady_shapes(runs, index) for index in (0, 1))
    swaps, ops = Counter[tuple[int, int]](), 0
    for row in before.keys() & after.keys():
        old, new = sorted(before[row] - after[row]), sorted(after[row] - before[row])
        if old and list(map(len, old)) == list(map(len, new)):
            pairs = zip(sum(old, ()), sum(new, ()), strict=True)
            swaps.update({pair for pair in pairs if pair[0] != pair[1]})
            ops += 1
    if not swaps or ops < _WORTH_NAMING * len(before):
        return []
    (was, now), count = swaps.most_common(1)[0]
    return [_size("other", str(was), str(now))] if count >= _MOST * swaps.total() else []


def _steady_shapes(runs: Runs, index: int) -> dict[int, set[Shape]]:
    """By row, each call's sizes in one list. Rows whose shapes vary by step are left out."""
    program, row_of = [*runs][index], runs.comparison.tree.alignment.row_of[index]
    shapes: dict[int, set[Shape]] = {}
    varying = set()
    for use in program.ops(Stage.FORWARD):
        row = int(row_of[use.node])
        shapes.setdefault(row, set()).add(_all_sizes(use.inputs))
        if 0 in use.counts.tolist():
            varying.add(row)
    return {row: found for row, found in shapes.items() if row not in varying}


@lru_cache(1 << 12)
def _all_sizes(inputs: Inputs) -> Shape:
    return sum((tensor.shape for tensor in tensors(inputs, False)), ())
