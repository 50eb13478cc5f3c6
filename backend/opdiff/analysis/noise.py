"""Means over steps, and the margin of a difference between two of them."""

from dataclasses import dataclass, replace

import numpy as np

from opdiff.core.columns import Array, Flags, Floats, Ints

_DEGREES = np.array([np.inf, 60, 30, 20, 15, 12, 10, 8, 7, 6, 5, 4, 3, 2.5, 2, 1.5, 1])
_T_975 = np.array(
    [1.960, 2.000, 2.042, 2.086, 2.131, 2.179, 2.228, 2.306, 2.365, 2.447, 2.571, 2.776, 3.182,
     3.575, 4.303, 6.017, 12.706]
)  # fmt: skip
_T_995 = np.array(
    [2.576, 2.660, 2.750, 2.845, 2.947, 3.055, 3.169, 3.355, 3.499, 3.707, 4.032, 4.604, 5.841,
     7.164, 9.925, 17.820, 63.657]
)  # fmt: skip


@dataclass
class Estimate:
    """One mean per row. NaN is a missing figure, or an unknown variance."""

    mean: Floats
    variance: Floats
    """Of the mean."""
    degrees: Floats
    paired: Floats | None = None
    """Where the sides ran the same work: deviations, one column per degree of freedom. What the
    two sides' columns do not share is noise."""

    @classmethod
    def exact(cls, values: Array) -> "Estimate":
        """Figures that are no means, such as a minimum, and so have no margin."""
        unknown = np.full(len(values), np.nan)
        return cls(values.astype(np.float64), unknown, unknown)

    @classmethod
    def concat(cls, parts: list["Estimate"]) -> "Estimate":
        """Of rows that were sampled alike."""
        paired = [part.paired for part in parts if part.paired is not None]
        return cls(
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.variance for part in parts]),
            np.concatenate([part.degrees for part in parts]),
            np.concatenate(paired) if paired else None,
        )

    def per(self, count: float) -> "Estimate":
        paired = None if self.paired is None else self.paired / count
        return Estimate(self.mean / count, self.variance / count**2, self.degrees, paired)

    def in_us(self) -> "Estimate":
        """From nanoseconds."""
        return self.per(1000)

    def take(self, rows: Ints) -> "Estimate":
        paired = None if self.paired is None else self.paired[rows]
        return Estimate(self.mean[rows], self.variance[rows], self.degrees[rows], paired)

    def where(self, known: Flags | bool) -> "Estimate":
        """Missing wherever not `known`."""
        return replace(self, mean=np.where(known, self.mean, np.nan))


def margin(base: Estimate, candidate: Estimate, strict: bool = False) -> Floats:
    """Half of Welch's 95% interval, or with `strict` of the 99% one.

    A side with one step is taken to vary as the other does.
    """
    if np.isnan(base.variance).all() and np.isnan(candidate.variance).all():
        return np.full(len(base.mean), np.nan)
    parts = [_filled(base, candidate), _filled(candidate, base)]
    if base.paired is not None and candidate.paired is not None:
        degrees = np.full(len(base.mean), float(base.paired.shape[1]))
        parts.append((np.square(candidate.paired - base.paired).sum(axis=1), degrees))
    variance, degrees = summed(parts)
    quantiles = _T_995 if strict else _T_975
    margins: Floats = np.interp(1 / degrees, 1 / _DEGREES, quantiles) * np.sqrt(variance)
    return margins


def summed(parts: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Independent variances with their degrees of freedom, as one (Satterthwaite's rule)."""
    variances, degrees = (np.array(column) for column in zip(*parts, strict=True))
    variance = variances.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        effective = 1 / (np.square(variances / variance) / degrees).sum(axis=0)
    return variance, np.where(np.isnan(effective), degrees.max(axis=0), effective)


def _filled(own: Estimate, other: Estimate) -> tuple[Floats, Floats]:
    unknown = np.isnan(own.variance)
    # Both variances then rest on the other side's steps, and share their degrees of freedom.
    variance = np.where(unknown, 0.0, own.variance)
    variance = np.where(np.isnan(other.variance), own.variance * (own.degrees + 2), variance)
    return variance, np.where(unknown, other.degrees, own.degrees)
