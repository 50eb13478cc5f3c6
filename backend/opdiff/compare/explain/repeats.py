"""Margins for device time within a single step, from the kernels that it runs more than once."""

from collections.abc import Sequence

import numpy as np

from opdiff.analysis.noise import Estimate
from opdiff.analysis.side import Side
from opdiff.analysis.tables.grid import Cell, Figures
from opdiff.compare.explain.evidence import VariantFigures
from opdiff.core.columns import Flags
from opdiff.core.once import kept_with_first
from opdiff.profile.digest.tables import KernelRows
from opdiff.profile.model import WorkKind

_MOSTLY_REPEATED = 0.5


def compute_change(
    figures: Sequence[VariantFigures], variants: Sequence[Flags] | None = None
) -> Cell:
    """The step time of these variants' compute kernels, by default of all."""
    base, candidate = (
        _estimate(own.side, None if variants is None else variants[index])
        for index, own in enumerate(figures)
    )
    cell = Figures.of(base.in_us(), candidate.in_us()).cell(0)
    if np.isnan(base.variance + candidate.variance).any() or not (cell.base or cell.candidate):
        cell.margin = None
    return cell


@kept_with_first
def _compute(side: Side) -> KernelRows:
    return side.work.take(side.digest.kernels.kind[side.work.kernel] == WorkKind.COMPUTE)


def _estimate(side: Side, variants: Flags | None) -> Estimate:
    work = _compute(side)
    work = work if variants is None else work.take(variants[work.variant].nonzero()[0])
    wall, time = work.wall @ side.step_weights[work.step], work.time.sum()
    if not time:
        return Estimate(np.array([wall]), np.zeros(1), np.ones(1))
    many = work.take((work.count > 1).nonzero()[0])
    if many.time.sum() < _MOSTLY_REPEATED * time:
        return Estimate.exact(np.array([wall]))
    # Only the extremes are stored. They bound the variance (Bhatia and Davis), exactly for two.
    mean = many.time / many.count
    each = (many.longest - mean) * (mean - many.shortest) * many.count / (many.count - 1)
    relative = each @ many.count / max(float(mean**2 @ many.count), 1)
    once = np.square(work.time[work.count == 1].astype(np.float64)).sum()
    variance = (each @ many.count + relative * once) * (wall / time) ** 2
    parts = each * many.count
    degrees = parts.sum() ** 2 / (parts**2 / (many.count - 1)).sum() if parts.any() else 1.0
    return Estimate(np.array([wall]), np.array([variance]), np.array([degrees]))
