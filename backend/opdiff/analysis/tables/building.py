"""Gather one side's rows under table keys, and join the two sides into a grid."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from opdiff.analysis.noise import Estimate
from opdiff.analysis.side import Side
from opdiff.analysis.tables.columns import COLUMNS
from opdiff.analysis.tables.grid import Figures, Grid
from opdiff.catalog.names import Names
from opdiff.core.columns import NONE, Array, Floats, Interner, Ints, extremes, group, ints
from opdiff.core.messages import Message, Text
from opdiff.profile.digest.tables import TimedRows

Key = tuple[Text, ...]
Amounts = tuple[Ints, Ints, Array]
"""Each amount's row, its step and its value."""
_ROWS_AT_ONCE = 2048


class TableBuilder:
    """One side's view of a table whose keys it shares with the other side."""

    def __init__(
        self, side: Side, names: Names, keys: Interner[Key], labels: dict[int, dict[str, Text]]
    ) -> None:
        self.side, self.digest, self.names = side, side.digest, names
        self._keys, self._labels = keys, labels
        self.used: set[int] = set()

    @property
    def size(self) -> int:
        return len(self._keys)

    def row(self, key: Key, **labels: Text) -> int:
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

    def sum(self, rows: Ints, step: Ints, values: Array) -> Estimate:
        return self.sum_of((rows, step, values))

    def sum_of(self, *terms: Amounts) -> Estimate:
        """Rows go in blocks, since each has up to 64 samples and shapes may never repeat."""
        has_any = np.zeros(self.size + 1, bool)  # the spare slot is for `NONE`
        for rows, _, values in terms:
            has_any[rows[values != 0]] = True
        has_any[NONE] = False
        number = np.cumsum(has_any) * has_any  # 0 stands for every row without an amount
        count, blocks = int(has_any.sum()) + 1, []
        numbered = [(number[rows], step, values) for rows, step, values in terms]
        for first in range(0, count, _ROWS_AT_ONCE):
            size = min(_ROWS_AT_ONCE, count - first)
            samples = np.zeros(())
            for at, step, values in numbered:
                inside = np.flatnonzero((at >= max(first, 1)) & (at < first + size))
                samples = samples + self.side.samples(
                    at[inside] - first, size, step[inside], values[inside]
                )
            blocks.append(self.side.estimate(samples))
        return Estimate.concat(blocks).take(number[:-1])

    def time(self, rows: Ints, step: Ints, nanoseconds: Array) -> Estimate:
        return self.sum(rows, step, nanoseconds).in_us()

    def spread(
        self, prefix: str, rows: Ints, total: Estimate, count: Estimate, low: Ints, high: Ints
    ) -> dict[str, Estimate]:
        """The mean, minimum and maximum of one call."""
        kept = (rows != NONE) & (high != NONE)
        least, greatest = extremes(rows[kept], low[kept], high[kept], len(self._keys))
        return {
            f"{prefix}mean_us": ratio(total.mean, count.mean),
            f"{prefix}min_us": Estimate.exact(least / 1000).where(greatest != NONE),
            f"{prefix}max_us": Estimate.exact(greatest / 1000).where(greatest != NONE),
        }

    def timed(self, rows: Ints, source: TimedRows) -> dict[str, Estimate]:
        """The total time, the number of calls, and the spread of one call."""
        time = self.time(rows, source.step, source.time)
        count = self.sum(rows, source.step, source.count)
        spread = self.spread("", rows, time, count, source.shortest, source.longest)
        return {"total_us": time, "calls": count, **spread}


def ratio(numerator: Floats, denominator: Floats) -> Estimate:
    return Estimate.exact(numerator / np.where(denominator > 0, denominator, np.nan))


def only(estimates: dict[str, Estimate], known: bool) -> dict[str, Estimate]:
    return {key: estimate.where(known) for key, estimate in estimates.items()}


@dataclass(frozen=True)
class TableKind:
    name: str
    labels: tuple[str, ...]
    measure: Callable[[TableBuilder], dict[str, Estimate]]
    ranked_by: tuple[str, ...]
    """The first of these that was recorded orders the table by default."""

    @property
    def title(self) -> Message:
        return Message(f"tables.{self.name}")

    @property
    def description(self) -> Message:
        return Message(f"tables.{self.name}_help")


def join(kind: TableKind, sides: tuple[Side, Side], names: Names) -> Grid:
    # No side uses row 0, so it shows what a side reads, 0 or missing, in a row that it lacks.
    keys: Interner[Key] = Interner([()])
    labels: dict[int, dict[str, Text]] = {}
    builders = [TableBuilder(side, names, keys, labels) for side in sides]
    base = kind.measure(builders[0])
    known_to_base = len(keys)
    candidate = kind.measure(builders[1])
    # By name, so that the order of rows that tie does not depend on how a file was laid out.
    spelt = [tuple(map(str, key)) for key in keys]
    rows = ints(sorted(range(1, len(keys)), key=spelt.__getitem__))
    base_rows = np.where(rows < known_to_base, rows, 0)
    figures = {
        key: Figures.of(base[key].take(base_rows), candidate[key].take(rows)) for key in base
    }
    ranked = next(
        (key for key in kind.ranked_by if np.isfinite(figures[key].delta).any()), kind.ranked_by[-1]
    )
    texts = {name: [labels[row].get(name, "") for row in rows.tolist()] for name in kind.labels}
    return Grid(
        [COLUMNS[key] for key in (*kind.labels, *figures)],
        {name: list(map(str, column)) for name, column in texts.items()},
        figures,
        (np.isin(rows, list(builders[0].used)), np.isin(rows, list(builders[1].used))),
        default_sort=f"{ranked}.abs_delta",
        worded=texts,
    )
