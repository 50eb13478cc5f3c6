"""Gather one side's rows under table keys, and join the two sides into a grid."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from opdiff.compare.grid import Figures, Grid
from opdiff.compare.metrics import COLUMNS
from opdiff.compare.names import Names
from opdiff.compare.noise import Estimate
from opdiff.compare.side import Side
from opdiff.profile.columns import NONE, Array, Floats, Interner, Ints, extremes, group, ints

Key = tuple[str, ...]
MICROSECONDS = 1e-3


class Sheet:
    """One side's view of a table whose keys it shares with the other side."""

    def __init__(
        self, side: Side, names: Names, keys: Interner[Key], labels: dict[int, dict[str, str]]
    ) -> None:
        self.side, self.digest, self.names = side, side.digest, names
        self._keys, self._labels = keys, labels
        self.used: set[int] = set()

    @property
    def size(self) -> int:
        return len(self._keys)

    def row(self, key: Key, **labels: str) -> int:
        """The row of `key`. A label that is no part of the key keeps its first non-empty text."""
        row = self._keys[key]
        known = self._labels.setdefault(row, {})
        for name, text in labels.items():
            known[name] = known.get(name) or text
        self.used.add(row)
        return row

    def rows(self, place: Callable[..., int], *columns: Array) -> Ints:
        """`place` gives a row or `NONE`, and is called once per distinct combination."""
        at, first = group(*columns)
        return ints(
            place(*values) for values in zip(*(c[first].tolist() for c in columns), strict=True)
        )[at]

    def sum(self, rows: Ints, step: Ints, values: Array, scale: float = 1) -> Estimate:
        return self.side.estimate(self.samples(rows, step, values)).scaled(scale)

    def samples(self, rows: Ints, step: Ints, values: Array) -> Floats:
        return self.side.samples(rows, len(self._keys), step, values)

    def spread(
        self, prefix: str, rows: Ints, total: Estimate, count: Estimate, low: Ints, high: Ints
    ) -> dict[str, Estimate]:
        """The mean, minimum and maximum of one call."""
        kept = (rows != NONE) & (high != NONE)
        least, greatest = extremes(rows[kept], low[kept], high[kept], len(self._keys))
        return {
            f"{prefix}mean_us": ratio(total.mean, count.mean),
            f"{prefix}min_us": Estimate.exact(least * MICROSECONDS).where(greatest != NONE),
            f"{prefix}max_us": Estimate.exact(greatest * MICROSECONDS).where(greatest != NONE),
        }


def ratio(numerator: Floats, denominator: Floats) -> Estimate:
    return Estimate.exact(numerator / np.where(denominator > 0, denominator, np.nan))


def only(estimates: dict[str, Estimate], known: bool) -> dict[str, Estimate]:
    return {key: estimate.where(known) for key, estimate in estimates.items()}


@dataclass(frozen=True)
class TableKind:
    title: str
    description: str
    labels: tuple[str, ...]
    measure: Callable[[Sheet], dict[str, Estimate]]
    ranked_by: tuple[str, ...]
    """The first of these that was recorded orders the table by default."""


def join(kind: TableKind, sides: Iterable[Side], names: Names) -> Grid:
    keys: Interner[Key] = Interner()
    labels: dict[int, dict[str, str]] = {}
    sheets = [Sheet(side, names, keys, labels) for side in sides]
    # The candidate adds keys, so the base is measured again once all of them are known.
    kind.measure(sheets[0])
    candidate, base = kind.measure(sheets[1]), kind.measure(sheets[0])
    figures = {key: Figures.of(base[key], candidate[key]) for key in base}
    rows = np.arange(len(keys))
    ranked = next(
        (key for key in kind.ranked_by if np.isfinite(figures[key].delta).any()), kind.ranked_by[-1]
    )
    return Grid(
        [COLUMNS[key] for key in (*kind.labels, *figures)],
        {name: [labels[row].get(name, "") for row in range(len(keys))] for name in kind.labels},
        figures,
        (np.isin(rows, list(sheets[0].used)), np.isin(rows, list(sheets[1].used))),
        default_sort=f"{ranked}.abs_delta",
    )
