"""Which kind of step in the candidate is which in the base, and how often each should count."""

from itertools import product

import numpy as np

from opdiff.analysis.generation import PROMPT
from opdiff.analysis.kinds import OPTIMIZER, Kind
from opdiff.analysis.side import Side
from opdiff.core.columns import Ints, distinct

Match = tuple[Kind | None, Kind | None]
_ALIKE = 0.2


def match_kinds(base: list[Kind], candidate: list[Kind]) -> list[Match]:
    """In the base's order, followed by those that only the candidate has."""
    if _has_phases(base) and _has_phases(candidate):
        by_phase = [{kind.phase: kind for kind in kinds} for kinds in (base, candidate)]
        phases = sorted(by_phase[0].keys() | by_phase[1].keys())
        return [(by_phase[0].get(phase), by_phase[1].get(phase)) for phase in phases]
    pairs = list(product(range(len(base)), range(len(candidate))))
    anchor = max(pairs, key=lambda p: (_likeness(base[p[0]].ops, candidate[p[1]].ops), -sum(p)))
    partner = dict([anchor])

    # The program may have changed throughout, so the other kinds pair by how they differ from it.
    def likeness(pair: tuple[int, int]) -> float:
        return _likeness(
            base[pair[0]].ops ^ base[anchor[0]].ops,
            candidate[pair[1]].ops ^ candidate[anchor[1]].ops,
        )

    for old, new in sorted(pairs, key=likeness, reverse=True):
        alike = likeness((old, new)) >= _ALIKE or base[old].label == candidate[new].label
        if alike and old not in partner and new not in partner.values():
            partner[old] = new
    return [
        *(
            (kind, candidate[partner[at]] if at in partner else None)
            for at, kind in enumerate(base)
        ),
        *((None, kind) for at, kind in enumerate(candidate) if at not in partner.values()),
    ]


def _has_phases(kinds: list[Kind]) -> bool:
    return any(kind.phase for kind in kinds)


def _likeness(these: frozenset[tuple[str, int]], those: frozenset[tuple[str, int]]) -> float:
    return len(these & those) / max(len(these | those), 1)


class Schedule:
    """When one kind runs on one side, among all the steps that have a kind."""

    def __init__(self, side: Side, kind: Kind | None) -> None:
        rows = np.sort(np.concatenate([one.rows for one in side.choice.kinds]))
        steps = side.digest.steps
        self._ids, recording = steps.id[rows], steps.recording[rows]
        self._runs = np.isin(rows, kind.rows if kind else [])
        self.share = float(self._runs.mean())
        self._label = kind.label.code if kind else None
        self._optimizes = any((OPTIMIZER, 0) in one.ops for one in side.choice.kinds)
        gaps: list[int] = []
        self._longest_absence = 0
        for one in distinct(recording).tolist():
            runs = self._runs[recording == one]
            gaps += np.diff(np.flatnonzero(runs)).tolist()
            self._longest_absence = max(self._longest_absence, _longest_absence(runs.tolist()))
        self._gaps = set(gaps)

    @property
    def period(self) -> int | None:
        """Known where it ran at least twice, and always that far apart."""
        return next((gap for gap in self._gaps if self.fits(gap)), None)

    @property
    def is_irregular(self) -> bool:
        return bool(self._gaps) and self.period is None

    def fits(self, period: int) -> bool:
        return self._gaps <= {period} and self._longest_absence < period

    def same_as(self, other: "Schedule") -> bool:
        """Whether one schedule, seen through two windows, explains both sides."""
        if not (self.share and other.share):
            return False
        if period := self.period or other.period:
            return self.fits(period) and other.fits(period)
        return not self._gaps and not other._gaps

    def could_miss(self, other: "Schedule") -> bool:
        """Whether this side, which never ran the kind, may have been recorded between two runs."""
        if other.period:
            return self.fits(other.period)
        if other.share > 0.5 and self._longest_absence > other._longest_absence:
            return False  # most of its steps are of this kind, as between two optimizer steps
        # Step numbers count from the profiler's start, so they cannot rule out what every run does.
        if other._label == PROMPT.code or (other._optimizes and not self._optimizes):
            return True
        ran_at: Ints = other._ids[other._runs]
        return not np.isin(ran_at, self._ids).all()


def _longest_absence(runs: list[bool]) -> int:
    return int(np.diff(np.flatnonzero([True, *runs, True])).max()) - 1
