"""A verdict for each kind of step, and what a server's phases mean for the whole."""

from dataclasses import dataclass, replace

import numpy as np

from opdiff.analysis.generation import generates, has_traffic
from opdiff.analysis.history import RunSpread
from opdiff.analysis.side import Side
from opdiff.compare.explain.gates import Check, check_time
from opdiff.compare.explain.passes import other_length
from opdiff.compare.explain.pauses import longer_pauses
from opdiff.compare.explain.verdict import Judgement, Timing, Verdict, headline, judge, measure
from opdiff.compare.kinds.weighting import PairedKind, PairedKinds
from opdiff.core.columns import Floats
from opdiff.core.messages import Message, sentences

_STEP = Message("verdict.step")
_MATTERS = 0.1
"""Of the base's time."""


@dataclass
class KindSide:
    steps: int
    """Without warm-up."""
    share: float
    """How often it ran, of this side's steps."""
    without_counterpart: int
    """Steps that were left out because the other side had none like them."""
    us_per_token: float | None


@dataclass
class KindChange:
    """Times are means per step of this kind; null on a side that never ran it."""

    id: str
    """Picks it, as the steps `kind:ID`."""
    label: Message
    base_us: float | None
    candidate_us: float | None
    delta_us: float | None
    """Null where the sides cannot be compared."""
    margin_us: float | None
    verdict: Verdict
    base: KindSide
    candidate: KindSide


@dataclass
class PhaseChange:
    phase: str
    base_us: float | None
    candidate_us: float | None
    delta_us: float | None
    verdict: Verdict


class ByKind:
    def __init__(self, paired: PairedKinds) -> None:
        self._paired = paired
        self.pauses = longer_pauses(paired.sides)
        self._timings: dict[str, Timing] = {}
        self.kinds = [self._change(kind) for kind in paired.kinds]
        counted = [paired.picked] if paired.picked else paired.kinds
        self._phases = [kind for kind in counted if kind.phase and len(counted) > 1]
        """Empty where one phase is the whole."""
        self.phases = [
            PhaseChange(one.id, one.base_us, one.candidate_us, one.delta_us, one.verdict)
            for one, kind in zip(self.kinds, paired.kinds, strict=True)
            if kind.phase
        ]

    def timing(self, sides: tuple[Side, Side]) -> Timing:
        timing = measure(sides, strict=self._paired.serving or self._paired.interpolated)
        return replace(
            timing, unsound=timing.unsound or self._other_traffic() or other_length(sides)
        )

    def overall(self, timing: Timing, own: Judgement, said: Message) -> tuple[Judgement, Message]:
        """A phase that changed is a change, however little of the time it takes."""
        changed = [
            (judgement.verdict, self._about(kind, headline(of_kind, judgement, _STEP)))
            for kind in self._phases
            if (of_kind := self._timings.get(kind.id)) and (judgement := judge(of_kind)).is_change
        ]
        changed.sort(key=lambda entry: entry[0] != "slower")
        if own.is_change:
            return own, sentences(said, *(text for way, text in changed if way != own.verdict))
        if changed:
            return Judgement(changed[0][0]), sentences(*(text for _, text in changed))
        doubts = [Message("verdict.not_compared", kind=one.label) for one in self._not_compared()]
        doubts += [self.pauses.warning] if self.pauses else []
        if doubts and not timing.unsound and (own.verdict == "unchanged" or self._not_compared()):
            own = Judgement("inconclusive", doubts[0])
            return own, headline(timing, own, _STEP)
        for kind in self._phases if own.verdict == "unchanged" else []:
            of_kind = self._timings.get(kind.id)
            if of_kind and of_kind.is_unproven and (unsure := judge(of_kind)).advice:
                return unsure, self._about(kind, headline(of_kind, unsure, _STEP))
        return own, said

    def checks(self, threshold: float, runs: RunSpread | None, has_units: bool) -> list[Check]:
        """A phase that takes little of the time need not be proven innocent."""
        found = []
        if self.pauses and self.pauses.percent > threshold:
            found.append(Check("step_time", threshold, None, "cannot_tell", self.pauses.warning))
        if has_units and not self._paired.same_work:
            return found  # the units say what steps of other sizes are worth
        for kind in self._phases:
            if timing := self._timings.get(kind.id):
                subject = Message("gates.phase_time", phase=kind.label)
                check = check_time(timing, threshold, subject, runs)
                excused = (check.delta_percent or 0) <= threshold and not self._matters(kind)
                if check.outcome != "cannot_tell" or not excused:
                    found.append(replace(check, phase=kind.id))
        for kind in self._not_compared():
            reason = Message("verdict.not_compared", kind=kind.label)
            found.append(Check("step_time", threshold, None, "cannot_tell", reason, kind.id))
        return found

    def _not_compared(self) -> list[PairedKind]:
        """Where nothing overlaps, the runs are compared per step and no phase is left out."""
        return [kind for kind in self._phases if not any(kind.strata) and self._matters(kind)]

    def _matters(self, kind: PairedKind) -> bool:
        base = self._paired.sides[0].unweighted
        wall = base.digest.steps.wall
        return bool(wall[kind.rows[0]].sum() >= _MATTERS * wall[base.choice.chosen].sum())

    def _other_traffic(self) -> Message | None:
        """Two fixed sizes are a benchmark, and compare per step. Unlike traffic proves nothing."""
        paired = self._paired
        shared = any(all(kind.shares) for kind in paired.kinds)
        if paired.serving and not paired.same_work and (self._sizes_vary() or not shared):
            return Message("verdict.other_traffic")
        if not paired.same_work and self._serves_unannotated():
            return Message("verdict.other_traffic" if paired.work else "verdict.unknown_traffic")
        return None

    def _sizes_vary(self) -> bool:
        """A benchmark has one size for each phase."""
        paired = self._paired
        return paired.work_varies and any(
            len(rows) and np.ptp(values[rows])
            for kind in paired.kinds
            if kind.phase and paired.work
            for values, rows in zip(paired.work.values, kind.rows, strict=True)
        )

    def _serves_unannotated(self) -> bool:
        sides = self._paired.sides
        return any(
            stratum and not stratum.pairing and has_traffic(side.digest, stratum.rows)
            for kind in self._paired.kinds
            for side, stratum in zip(sides, kind.strata, strict=True)
        ) and all(generates(side.digest) for side in sides)

    @staticmethod
    def _about(kind: PairedKind, text: Message) -> Message:
        return Message("common.about", subject=kind.label, text=text)

    def _change(self, kind: PairedKind) -> KindChange:
        paired = self._paired
        if all(kind.strata):
            sides = paired.sides_of(kind)
            timing = self._timings[kind.id] = self.timing(sides)
            time, verdict = timing.time, judge(timing).verdict
            times = (time.base, time.candidate, time.delta, time.margin)
            weights = [side.step_weights for side in sides]
        else:
            weights = [
                np.isin(np.arange(len(side.digest.steps)), rows) / max(len(rows), 1)
                for side, rows in zip(paired.sides, kind.rows, strict=True)
            ]
            before, after = (
                float(own @ side.digest.steps.wall) / 1000 if own.any() else None
                for side, own in zip(paired.sides, weights, strict=True)
            )
            times, verdict = (before, after, None, None), "inconclusive"
        base, candidate = (self._side(kind, at, weights[at], times[at]) for at in (0, 1))
        return KindChange(kind.id, kind.label, *times, verdict, base, candidate)

    def _side(self, kind: PairedKind, index: int, weights: Floats, us: float | None) -> KindSide:
        count, stratum = len(kind.rows[index]), kind.strata[index]
        tokens = self._paired.sides[index].digest.steps.tokens
        stated = us is not None and bool((tokens[weights > 0] > 0).all())
        return KindSide(
            steps=count,
            share=kind.shares[index],
            without_counterpart=count - (len(stratum.rows) if stratum else 0),
            us_per_token=(us or 0) / float(weights @ tokens) if stated else None,
        )
