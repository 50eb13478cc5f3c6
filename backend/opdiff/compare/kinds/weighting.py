"""Make two sides comparable.

How often the program does a thing is part of the change, so each side keeps its own mix of kinds.
What work arrives is not, so both are weighted to the base's.
"""

from dataclasses import dataclass, replace

import numpy as np

from opdiff.analysis.kinds import Kind, kinds_by_structure, phase_name
from opdiff.analysis.sampling import Stratum, typical_spread
from opdiff.analysis.side import Side
from opdiff.analysis.steps import Reason, StepChoice
from opdiff.analysis.work import Work, find_work, server_load
from opdiff.compare.kinds.matching import Match, Schedule, match_kinds
from opdiff.compare.kinds.overlap import in_order, overlap
from opdiff.core.columns import Floats, Ints, full, ints, rows_in
from opdiff.core.errors import InputError
from opdiff.core.messages import Message
from opdiff.profile.model import Phase

_ENOUGH_OVERLAP = 0.25
"""Of the base's steps. With less, the program's sizes are taken to have changed."""
_SMOOTH = 0.1
_WITHIN_RANGE = 1.1


@dataclass
class PairedKind:
    id: str
    label: Message
    phase: Phase
    rows: tuple[Ints, Ints]
    """Each side's steps of this kind, without warm-up."""
    shares: tuple[float, float]
    """How often it ran, of each side's steps."""
    strata: list[Stratum | None]
    """Those of `rows` that count."""
    same_work: bool = False
    """Both sides were weighted to the same work."""
    other_context: float | None = None
    """The candidate's context over the base's, where only the tokens could be matched."""
    schedule_changed: bool = False
    """The program runs it more or less often; neither chance nor the window explains that."""
    schedule_unclear: bool = False
    """The sides ran it a different share of the time, which chance or the window may explain."""


class PairedKinds:
    """`sides` are weighted. `kinds` lists all kinds, also when only one is `picked`."""

    def __init__(self, base: Side, candidate: Side) -> None:
        self.sides = self._plain = (base.unweighted, candidate.unweighted)
        self.kinds: list[PairedKind] = []
        self.work: Work | None = None
        self.picked: PairedKind | None = None
        self.serving = False
        if base.is_whole or candidate.is_whole:
            return
        self._choices = [side.choice for side in self._plain]
        self.work = self._find_work()
        if self.work is None:
            self._choices = [self._with_ordinary_starts(index) for index in (0, 1)]
        self.serving = all(any(k.phase for k in choice.kinds) for choice in self._choices)
        if not self.serving:
            self._choices = [self._without_phases(index) for index in (0, 1)]
        matches = match_kinds(*(choice.kinds for choice in self._choices))
        self.kinds = [self._paired(number, match) for number, match in enumerate(matches, 1)]
        self._match_work()
        if not (self.serving and self.same_work):
            self._keep_own_mix(matches)
        self._typical = [
            typical_spread(side.digest.steps, self._strata(index, self.kinds))
            for index, side in enumerate(self._plain)
        ]
        self.picked = self._find_picked()
        counted = [self.picked] if self.picked else self.kinds
        self.sides = self._side(0, counted), self._side(1, counted)

    @property
    def same_work(self) -> bool:
        return any(kind.same_work for kind in self.kinds)

    @property
    def interpolated(self) -> bool:
        """Whether noise had to be told from a trend in the work, or steps were paired by their
        times. Both are less sure than pairing equal sizes."""
        strata = self._strata(1, self.kinds)
        return any((one.work is None) != (one.pairing is None) for one in strata)

    @property
    def work_varies(self) -> bool:
        """Whether each side's steps differ in size."""
        return self.work is not None and all(
            np.ptp(values[side.unweighted.choice.chosen]) > 0
            for values, side in zip(self.work.values, self.sides, strict=True)
        )

    def sides_of(self, kind: PairedKind) -> tuple[Side, Side]:
        """The two sides with the steps of this kind alone."""
        if len(self.kinds) == 1:
            return self.sides
        return self._side(0, [kind]), self._side(1, [kind])

    def _side(self, index: int, kinds: list[PairedKind]) -> Side:
        side, choice, strata = self._plain[index], self._choices[index], self._strata(index, kinds)
        counted = np.concatenate([stratum.rows for stratum in strata])
        wanted = np.concatenate([kind.rows[index] for kind in kinds])
        left_out: dict[int, Reason] = dict(choice.left_out)
        left_out |= dict.fromkeys(
            rows_in(choice.chosen, wanted, wanted=False).tolist(), "not_chosen"
        )
        left_out |= dict.fromkeys(rows_in(wanted, counted, wanted=False).tolist(), "no_counterpart")
        choice = replace(choice, chosen=np.sort(counted), left_out=left_out)
        return side.weighted(strata, self._typical[index], choice)

    @staticmethod
    def _strata(index: int, kinds: list[PairedKind]) -> list[Stratum]:
        return [stratum for kind in kinds if (stratum := kind.strata[index])]

    def _find_work(self) -> Work | None:
        return find_work([(side.digest, side.choice.chosen) for side in self._plain])

    def _with_ordinary_starts(self, index: int) -> StepChoice:
        """Where sizes are unknown, a slow start is no warm-up if the other side varies as much."""
        own, other = self._plain[index], self._plain[1 - index]
        wall, choice = own.digest.steps.wall, own.choice
        spread = max(
            walls.max() / max(walls.min(), 1)
            for kind in other.choice.kinds
            for walls in [other.digest.steps.wall[rows_in(kind.rows, other.choice.chosen)]]
        )
        left_out = dict(choice.left_out)
        for kind in choice.kinds:
            fastest = wall[kind.rows].min()
            for row in kind.rows[wall[kind.rows] <= _WITHIN_RANGE * spread * fastest].tolist():
                left_out.pop(row, None)
        return StepChoice.without(len(wall), left_out, choice.kinds, choice.picked)

    def _without_phases(self, index: int) -> StepChoice:
        """Phases that only one side states have nothing to pair with."""
        choice = self._choices[index]
        if not any(kind.phase for kind in choice.kinds):
            return choice
        return replace(choice, kinds=kinds_by_structure(self._plain[index].digest, choice.chosen))

    def _paired(self, number: int, match: Match) -> PairedKind:
        old, new = (
            rows_in(kind.rows, choice.chosen) if kind else ints([])
            for kind, choice in zip(match, self._choices, strict=True)
        )
        before, after = (
            len(kind.rows) / sum(len(one.rows) for one in choice.kinds) if kind else 0.0
            for kind, choice in zip(match, self._choices, strict=True)
        )
        # The side with more kinds knows better what sets this one apart.
        order = match[::-1] if len(self._choices[1].kinds) > len(self._choices[0].kinds) else match
        named: Kind = next(filter(None, order))
        phase = named.phase if self.serving else Phase.UNSTATED
        strata = [Stratum.even(rows) if len(rows) else None for rows in (old, new)]
        key = phase_name(phase) or str(number)
        return PairedKind(key, named.label, phase, (old, new), (before, after), strata)

    def _match_work(self) -> None:
        if self.work is None:
            self._pair_in_order()
            return
        found = [self._overlap(kind, self.work) for kind in self.kinds]
        if not self.serving:
            found = [
                pair if pair and len(pair[0].rows) >= _ENOUGH_OVERLAP * len(kind.rows[0]) else None
                for kind, pair in zip(self.kinds, found, strict=True)
            ]
            paired = sum(len(k.rows[0]) for k, pair in zip(self.kinds, found, strict=True) if pair)
            alone = sum(len(pair[0].rows) for pair in found if pair) == 1
            count = len(self._choices[0].chosen)
            # One step, such as the last batch of an epoch, does not stand for several others.
            if paired < _ENOUGH_OVERLAP * count or (alone and count > 2):
                found = [None] * len(found)
        for kind, pair in zip(self.kinds, found, strict=True):
            if pair:
                kind.strata, kind.same_work = list(pair), True
            elif self.serving and any(found):
                kind.strata = [None, None]
            elif not self.serving:
                self._doubt_few_steps(kind)

    def _overlap(self, kind: PairedKind, work: Work) -> tuple[Stratum, Stratum] | None:
        if not all(map(len, kind.rows)):
            return None
        steps = [side.digest.steps.take(kind.rows[at]) for at, side in enumerate(self._plain)]
        sizes = [values[rows] for values, rows in zip(work.values, kind.rows, strict=True)]

        def by(sizes: list[Floats]) -> tuple[Stratum, Stratum] | None:
            old, new = zip(kind.rows, sizes, (own.wall for own in steps), strict=True)
            # Graphs pad a decode batch to a captured size.
            return overlap(old, new, 1 if kind.phase == Phase.DECODE else _SMOOTH)

        pair = by(server_load(steps) if work.op is None else sizes)
        if pair or work.op is not None or any((own.attended <= 0).any() for own in steps):
            return pair
        if pair := by([size.clip(min=1) for size in sizes]):
            before, after = (
                float(np.average(side.digest.steps.attended[one.rows], weights=one.weights))
                for side, one in zip(self._plain, pair, strict=True)
            )
            kind.other_context = after / before
            # At most, all of the time follows the context. That bound is two standard errors.
            longer = pair[after > before]
            longer.doubt += (1 - min(before, after) / max(before, after)) / 2
        return pair

    def _pair_in_order(self) -> None:
        steps = [side.digest.steps for side in self._plain]
        if any(own.recording.any() for own in steps):
            return
        for old, new in (kind.strata for kind in self.kinds):
            if old and new and (pair := in_order(steps[0].wall[old.rows], steps[1].wall[new.rows])):
                old.pairing, new.pairing = pair

    def _doubt_few_steps(self, kind: PairedKind) -> None:
        """A rare kind got whatever sizes came, which its own few steps cannot show."""
        for side, stratum in zip(self._plain, kind.strata, strict=True):
            usual = rows_in(side.choice.kinds[0].rows, side.choice.chosen)
            if stratum and len(stratum.rows) < min(3, len(usual)):
                wall = side.digest.steps.wall
                stratum.doubt = wall[usual].std() / max(wall[stratum.rows].mean(), 1)

    def _keep_own_mix(self, matches: list[Match]) -> None:
        shares = np.array([kind.shares for kind in self.kinds])
        usual = int(np.argmax(shares.sum(axis=1)))
        for index, (kind, match) in enumerate(zip(self.kinds, matches, strict=True)):
            if index == usual or self.serving or kind.shares[0] == kind.shares[1]:
                continue
            old, new = (Schedule(side, one) for side, one in zip(self._plain, match, strict=True))
            if old.same_as(new):
                shares[index, 1] = shares[index, 0]
                continue
            if old.share and new.share:
                kind.schedule_unclear = old.is_irregular or new.is_irregular
            else:
                absent, present = (new, old) if old.share else (old, new)
                kind.schedule_unclear = absent.could_miss(present)
            kind.schedule_changed = not kind.schedule_unclear
        if shares[usual, 1] and (rest := 1 - shares[:, 1].sum() + shares[usual, 1]) > 0:
            shares[usual, 1] = rest
        for kind, own in zip(self.kinds, shares, strict=True):
            for stratum, share, choice in zip(kind.strata, own, self._choices, strict=True):
                if stratum and len(self.kinds) > 1:
                    stratum.weights *= share * len(choice.chosen) / stratum.weights.sum()
                    stratum.share_varies = kind.schedule_unclear

    def _find_picked(self) -> PairedKind | None:
        wanted = {choice.picked for choice in self._choices} - {None}
        if not wanted:
            return None
        found = [kind for kind in self.kinds if {kind.id} == wanted]
        if not found:
            ids, asked = [kind.id for kind in self.kinds], sorted(str(key)[:40] for key in wanted)
            raise InputError(Message("kinds.no_such_kind", wanted=asked, ids=ids))
        if not all(found[0].strata):
            raise InputError(Message("kinds.nothing_to_compare", kind=found[0].label))
        return found[0]

    def kind_of_steps(self, index: int) -> list[str | None]:
        """Each step's kind, by its id."""
        kind = full(len(self._plain[index].digest.steps), len(self.kinds))
        for number, paired in enumerate(self.kinds):
            kind[paired.rows[index]] = number
        ids = [*(paired.id for paired in self.kinds), None]
        return [ids[number] for number in kind.tolist()]
