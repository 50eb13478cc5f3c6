"""Type the difference at each place of the aligned tree."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from opdiff.catalog.categories import Category
from opdiff.catalog.costs import matrix_flops
from opdiff.compare.align.tree import Tree
from opdiff.compare.explain.evidence import VariantFigures
from opdiff.compare.explain.inputs import InputChange, UsesByRow
from opdiff.core.columns import Floats, ints, pick
from opdiff.core.once import cached_property
from opdiff.profile.digest.windows import IDLE
from opdiff.profile.model import WorkKind

CauseKind = Literal[
    "added",
    "removed",
    "fused",
    "communication",
    "calls",
    "dtype",
    "shapes",
    "kernel_changed",
    "kernel_time",
    "copy",
    "host",
]
_COMPUTE, _COMMUNICATION, _COPY = (int(kind) for kind in WorkKind)
_EXPLAINS = 0.25
"""A change fits as a cause when it accounts for this much of the difference at its place."""
_BY_CHANCE = 0.02
_EXAMINED = 1000


@dataclass
class Finding:
    kind: CauseKind
    row: int
    parts: list[int]
    """Of compute, communication, copies and idle time."""
    delta: float


class Findings:
    """`samples[side][row, part, sample]` is wall time. Over rows and parts it sums to the step."""

    def __init__(
        self, tree: Tree, figures: tuple[VariantFigures, VariantFigures], work_varies: bool
    ) -> None:
        self.tree, self.figures, self.work_varies = tree, figures, work_varies
        self.rows = tree.alignment.rows
        cause_rows = ints(row.cause_row for row in self.rows)
        self.variant_cause_rows = [pick(cause_rows, rows) for rows in tree.variant_rows]
        self.samples = [self._samples(index) for index in (0, 1)]
        base, candidate = (
            side.estimate(samples.reshape(-1, samples.shape[2])).mean.reshape(-1, IDLE + 1)
            for side, samples in zip(tree.sides, self.samples, strict=True)
        )
        self._base, self._candidate, self.delta = base, candidate, candidate - base
        # Ascend records no shapes for tensor lists, so across vendors they are left out.
        self._with_lists = (
            len({side.digest.metadata.vendor == "ascend" for side in tree.sides}) == 1
        )

    @cached_property
    def all(self) -> list[Finding]:
        size = np.abs(self.delta).sum(axis=1)
        rows = np.argsort(-size, kind="stable")[:_EXAMINED]
        return [
            Finding(kind, row, parts, delta)
            for row in rows[size[rows] > 1e-3].tolist()
            for kind, parts in self._kinds(row)
            if (delta := _sum(self.delta, row, parts))
        ]

    def input_change(self, rows: list[int]) -> InputChange:
        """The inputs of the rows' own ops."""
        base, candidate = (uses.at(rows) for uses in self._uses)
        return InputChange(base, candidate, self._with_lists, self.work_varies)

    @cached_property
    def _uses(self) -> list[UsesByRow]:
        answering = [row for index, row in enumerate(self.rows) if row.cause_row == index]
        own = ([node for row in answering for node in row.nodes[side]] for side in (0, 1))
        return list(map(UsesByRow, self.figures, own, self.variant_cause_rows))

    def _samples(self, index: int) -> Floats:
        side, cause_rows = self.tree.sides[index], self.variant_cause_rows[index]
        digest, host, work, width = side.digest, side.host, side.work, IDLE + 1
        on_host = (
            digest.nodes.category[digest.variants.node[host.variant]] == Category.COMMUNICATION
        )
        waits = cause_rows[host.variant] * width + np.where(on_host, _COMMUNICATION, IDLE)
        runs = cause_rows[work.variant] * width + digest.kernels.kind[work.kernel]
        size = len(self.rows) * width
        samples = side.samples(waits, size, host.step, host.idle) + side.samples(
            runs, size, work.step, work.wall
        )
        return samples.reshape(len(self.rows), width, -1)

    def _kinds(self, row: int) -> list[tuple[CauseKind, list[int]]]:
        if self.rows[row].function:
            return [("host", [IDLE])]
        if not self.rows[row].paired:
            return [("added" if self.rows[row].nodes[1] else "removed", [*range(IDLE + 1)])]
        rest = [_COMPUTE, _COPY, IDLE]
        found: list[tuple[CauseKind, list[int]]] = [("communication", [_COMMUNICATION])]
        if self.rows[row].fusion:
            return [*found, ("fused", rest)]
        if self._calls_explain(row, rest):
            return [*found, ("calls", rest)]
        # A device does not wait for longer because a tensor is larger.
        on_device = all(side.digest.has_device for side in self.tree.sides)
        busy = [_COMPUTE, _COPY] if on_device else rest
        if kind := self._inputs_explain(row, busy):
            return [*found, (kind, busy), ("host", [IDLE] if on_device else [])]
        compute: CauseKind = "kernel_changed" if self._kernels_explain(row) else "kernel_time"
        return [*found, (compute, [_COMPUTE]), ("copy", [_COPY]), ("host", [IDLE])]

    def _calls(self, row: int) -> tuple[float, float] | None:
        """None where they cannot be compared, as when several ops were fused into one."""
        nodes, sides = self.rows[row].nodes, self.tree.sides
        names = [
            {side.node_names[node] for node in own} for side, own in zip(sides, nodes, strict=True)
        ]
        calls = self.tree.grid.figures["calls"]
        before, after = float(calls.base[row]), float(calls.candidate[row])
        fused = names[0].isdisjoint(names[1]) and len(names[0]) != len(names[1])
        return (before, after) if before > 0 and after > 0 and not fused else None

    def _calls_explain(self, row: int, parts: list[int]) -> bool:
        calls, delta = self._calls(row), _sum(self.delta, row, parts)
        if not calls or math.isclose(*calls, rel_tol=_BY_CHANCE if self.work_varies else 1e-5):
            return False
        before, after = calls
        each = (
            _sum(self._base, row, parts) / before + _sum(self._candidate, row, parts) / after
        ) / 2
        return bool((after - before) * each * np.sign(delta) >= _EXPLAINS * abs(delta))

    def _inputs_explain(self, row: int, parts: list[int]) -> CauseKind | None:
        if not (delta := _sum(self.delta, row, parts)):
            return None
        change, enough = self.input_change([row]), _EXPLAINS * abs(delta)
        if change.dtypes_explain(enough):
            return "dtype"
        # Compiled code passes transposed views and its own output, so only the work compares.
        if self.rows[row].direct and math.isclose(self._flops(0, row), self._flops(1, row)):
            return None
        before, after = self._calls(row) or (1, 1)
        base_time = _sum(self._base, row, parts) * after / before
        return "shapes" if change.shapes_explain(base_time, delta, enough) else None

    def _flops(self, index: int, row: int) -> float:
        figures = self.figures[index]
        digest, names = figures.side.digest, figures.side.node_names
        own = figures.variants_of(self.rows[row].nodes[index])
        calls = digest.variants.take(own)
        flops = [
            matrix_flops(names[node], digest.inputs[inputs])
            for node, inputs in zip(calls.node.tolist(), calls.inputs.tolist(), strict=True)
        ]
        return float(figures.calls[own] @ flops)

    def _kernels_explain(self, row: int) -> bool:
        if not self.delta[row, _COMPUTE]:
            return False
        before, after = (
            figures.kernels(cause_rows == row, (WorkKind.COMPUTE,))
            for figures, cause_rows in zip(self.figures, self.variant_cause_rows, strict=True)
        )
        swapped = same = 0.0
        for name in before.keys() | after.keys():
            old, new = before.get(name), after.get(name)
            change = abs((new.device_us if new else 0) - (old.device_us if old else 0))
            if old and new and abs(new.calls - old.calls) <= 0.05 * max(new.calls, old.calls):
                same += change
            else:
                swapped += change
        return swapped > 0 and swapped >= _EXPLAINS * (swapped + same)


def _sum(times: Floats, row: int, parts: list[int]) -> float:
    if len(parts) == 1:
        return times.item(row, parts[0])
    return float(sum(map(times[row].tolist().__getitem__, parts)))
