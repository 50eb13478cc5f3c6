"""How a side's steps make a weighted mean, and how sure that mean is.

Steps are averaged in batches, the *samples*, which bounds memory and absorbs slow drift. Every
source of noise is a set of *contrasts*: combinations of samples that would be 0 without it. Their
squares add up to the variance of the mean, for the step and for any part of it alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opdiff.analysis.noise import Estimate, summed
from opdiff.core.columns import NONE, Floats, Ints, distinct, full, group, total
from opdiff.profile.digest.tables import Steps

MAX_SAMPLES = 64
_LEAST_SAMPLES = 16
_RUNS_DISAGREE = 4
_FEW_DEGREES = 4
_LEAST_SPREAD = 0.01
_OVERLAPPING_DIFFERENCES = 0.55
"""Neighbouring second differences share samples, so each is worth this much of a free one."""


class Spread(NamedTuple):
    """The noise of one step, as a share of its time."""

    relative: float
    degrees: float


@dataclass
class Pairing:
    """Both sides ran the same few sizes, so their samples correspond one to one."""

    sample: Ints
    contrasts: Floats
    spread: Spread


@dataclass
class Stratum:
    """The steps of one kind that count, in time order. Noise is the spread left within it."""

    rows: Ints
    weights: Floats
    work: Floats | None = None
    """Set where both sides are weighted to the same work, so that a trend in it is no noise."""
    pairing: Pairing | None = None
    doubt: float = 0
    """A further standard error, as a share of its mean."""
    share_varies: bool = False
    """How often it ran is a matter of chance."""

    @classmethod
    def even(cls, rows: Ints, weight: float = 1) -> "Stratum":
        return cls(rows, np.full(len(rows), weight, np.float64))


class _Batched:
    """One stratum's samples, and the contrasts among them for a mean of its own."""

    def __init__(self, steps: Steps, stratum: Stratum, most: int) -> None:
        self.stratum, self._wall = stratum, np.maximum(steps.wall[stratum.rows], 1).astype(float)
        self.recording, count = steps.recording[stratum.rows], len(stratum.rows)
        if stratum.pairing:
            self.sample = stratum.pairing.sample
        elif stratum.work is None:
            self.sample, _ = group(self.recording, np.arange(count) * most // count)
        else:
            rank = np.argsort(np.argsort(stratum.work, kind="stable"))
            self.sample, _ = group(rank * most // count)
        self.weights = np.bincount(self.sample, stratum.weights)
        self.mean = self.weights / self.weights.sum()
        # Each sample's variance, if every step's noise is the same share of its time.
        squares = np.bincount(self.sample, (stratum.weights * self._wall) ** 2)
        self._scale = squares / self.weights**2
        self._walls = self._averaged(self._wall)
        self.contrasts, self.degrees = self._contrasts()

    @property
    def step_share(self) -> float:
        """The standard error of the mean, for a noise of 100% a step, as a share of the mean."""
        return float(np.sqrt(self.mean**2 @ self._scale) / (self.mean @ self._walls))

    @property
    def spread(self) -> Spread:
        if self.stratum.pairing:
            return self.stratum.pairing.spread
        error = np.linalg.norm(self._walls @ self.contrasts) / (self.mean @ self._walls)
        return Spread(float(error) / self.step_share, self.degrees)

    def by_recording(self, recordings: Ints) -> Floats:
        """One column per recording: its mean less the stratum's, or 0 where it has no step."""
        member = (self.recording[:, None] == recordings) * self.stratum.weights[:, None]
        ran = member.any(axis=0)
        member = member / np.where(ran, member.sum(axis=0), 1)
        work = self.stratum.work
        if work is None:
            own = np.stack([total(self.sample, one, len(self.mean)) for one in member.T], axis=1)
            return np.where(ran, own - self.mean[:, None], 0.0)
        basis = np.vander(work / work.max(), 3) / self._wall[:, None]
        misfit = 1 - basis @ np.linalg.lstsq(basis, np.ones(len(work)), rcond=None)[0]
        return np.outer(self.mean, misfit @ member)

    def _averaged(self, values: Floats) -> Floats:
        return np.bincount(self.sample, self.stratum.weights * values) / self.weights

    def _contrasts(self) -> tuple[Floats, float]:
        count, work = len(self.mean), self.stratum.work
        if self.stratum.pairing or count < (2 if work is None else 3):
            return np.zeros((count, 0)), 0
        if work is None:
            return (np.eye(count) - 1 / count) / np.sqrt(count * (count - 1)), count - 1
        # Each sample against the line through its neighbours, which follows curves and stairs.
        work, inner = self._averaged(work), np.arange(count - 2)
        span = work[2:] - work[:-2]
        apart = span > 1e-9 * work[2:]
        left = np.where(apart, (work[2:] - work[1:-1]) / np.where(apart, span, 1), 0.5)
        contrasts = np.zeros((count, count - 2))
        contrasts[inner, inner], contrasts[inner + 2, inner] = -left, left - 1
        contrasts[inner + 1, inner] = 1
        wanted = self.mean**2 @ self._scale / (count - 2)
        contrasts *= np.sqrt(wanted / (self._scale @ contrasts**2))
        return contrasts, max(1, _OVERLAPPING_DIFFERENCES * (count - 2))


def typical_spread(steps: Steps, strata: list[Stratum]) -> Spread | None:
    """That of the best-sampled kind. It stands in for kinds with too few steps of their own."""
    spreads = (_Batched(steps, stratum, MAX_SAMPLES).spread for stratum in strata)
    best = max(spreads, key=lambda spread: spread.degrees)
    return Spread(max(best.relative, _LEAST_SPREAD), best.degrees) if best.degrees else None


class Sampling:
    """`sample` and `weight` are by row of `Steps`, with a spare slot for the step `NONE`."""

    def __init__(self, steps: Steps, strata: list[Stratum], typical: Spread | None = None) -> None:
        most = max(_LEAST_SAMPLES, MAX_SAMPLES // len(strata))
        batches = [_Batched(steps, stratum, most) for stratum in strata]
        self.weights = np.concatenate([batch.weights for batch in batches])
        self.sample, self.weight = full(len(steps) + 1, NONE), np.zeros(len(steps) + 1)
        self._noise: list[tuple[Floats, float]] = []
        self._between: Floats | None = None
        paired, between, first = [], [], 0
        recordings = distinct(np.concatenate([batch.recording for batch in batches]))
        mean, step_count = self.weights / self.weights.sum(), sum(len(s.rows) for s in strata)
        for batch in batches:
            stratum, count = batch.stratum, len(batch.mean)
            self.sample[stratum.rows] = first + batch.sample
            self.weight[stratum.rows] = stratum.weights
            share = float(batch.weights.sum() / self.weights.sum())
            placed = share * np.eye(len(mean), count, -first)
            own = placed @ batch.mean[:, None]
            if stratum.pairing:
                paired.append(placed @ stratum.pairing.contrasts)
            elif batch.degrees or typical:
                self._noise.append(_own_noise(batch, placed, typical))
            if stratum.doubt:
                self._noise.append((own * stratum.doubt, step_count))
            if stratum.share_varies and share < 1:
                apart = own / share - (mean[:, None] - own) / (1 - share)
                self._noise.append((apart * np.sqrt(share * (1 - share) / step_count), step_count))
            if len(recordings) > 1:
                between.append(placed @ batch.by_recording(recordings))
            first += count
        self._paired = np.hstack(paired) if paired else None
        self._measured = bool(typical or paired or any(batch.degrees for batch in batches))
        if between:
            self._between = np.sum(between, axis=0) / np.sqrt(
                len(recordings) ** 2 - len(recordings)
            )

    @classmethod
    def totals(cls, steps: Steps) -> "Sampling":
        """One sample per recording, which holds the sum of everything in and outside its steps."""
        whole = cls(steps, [Stratum.even(group(steps.recording)[1])])
        whole.sample[:], whole.weight[:] = np.append(steps.recording, 0), 1
        return whole

    def estimate(self, samples: Floats) -> Estimate:
        """`samples` has one column per sample."""
        mean = samples @ self.weights / self.weights.sum()
        if not self._measured:
            return Estimate.exact(mean)
        parts = [_variance(samples, *noise) for noise in self._noise]
        variance, degrees = summed(parts or [(np.zeros(len(mean)), np.ones(len(mean)))])
        if self._between is not None:
            # Steps of one process are alike; what differs between processes shows only here.
            between, runs = _variance(samples, self._between, self._between.shape[1] - 1)
            degrees = np.where(between > _RUNS_DISAGREE * variance, runs, degrees)
            variance = np.maximum(variance, between)
        paired = None if self._paired is None else samples @ self._paired
        return Estimate(mean, variance, degrees, paired)


def _own_noise(batch: _Batched, placed: Floats, typical: Spread | None) -> tuple[Floats, float]:
    """A kind with few steps leans on the typical spread, as if that were a few more steps."""
    contrasts = placed @ batch.contrasts
    if typical is None or batch.degrees >= min(_FEW_DEGREES, typical.degrees):
        return contrasts, batch.degrees
    borrowed = min(_FEW_DEGREES, typical.degrees) if batch.degrees else typical.degrees
    degrees = batch.degrees + borrowed
    assumed = placed @ batch.mean[:, None] * typical.relative * batch.step_share
    parts = (contrasts * np.sqrt(batch.degrees / degrees), assumed * np.sqrt(borrowed / degrees))
    return np.hstack(parts), degrees


def _variance(samples: Floats, contrasts: Floats, degrees: float) -> tuple[Floats, Floats]:
    return np.square(samples @ contrasts).sum(axis=1), np.full(len(samples), float(degrees))
