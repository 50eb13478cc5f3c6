"""A kind of step runs more or less often, such as one with the optimizer or with evaluation."""

from collections.abc import Iterator

import numpy as np

from opdiff.analysis.kinds import Kind
from opdiff.catalog.names import without_numbers
from opdiff.catalog.routine import OPTIMIZER_STEP
from opdiff.compare.align.fusions import PLUMBING
from opdiff.compare.explain.changes.runs import Found, Runs
from opdiff.compare.kinds.matching import Schedule
from opdiff.compare.kinds.weighting import PairedKind
from opdiff.core.columns import distinct
from opdiff.core.messages import Message

_USUAL, _COMPILING = "kinds.usual", "kinds.with_compilation"


def find(runs: Runs) -> Iterator[Found]:
    paired = runs.comparison.kinds
    if paired.picked or not paired.kinds or any(kind.phase for kind in paired.kinds):
        return
    # The steps between two of the optimizer differ among themselves, which is no further change.
    for title in list(_optimizer(runs)) or _other_kinds(runs):
        yield Found("schedule", title, runs.cells(runs.recounted))


def _optimizer(runs: Runs) -> Iterator[Message]:
    """Read from the ops, so that it does not hang on how the steps were sorted into kinds."""
    schedules = []
    for program in runs:
        digest, host = program.digest, program.digest.host
        steps = host.step[program.under(OPTIMIZER_STEP)[digest.variants.node[host.variant]]]
        kind = Kind(distinct(steps), Message("kinds.with_optimizer"))
        schedules.append(Schedule(program.side.unweighted, kind))
    old, new = schedules
    if all(one.share and not one.is_irregular for one in schedules) and not old.same_as(new):
        yield Message("changes.optimizer_schedule", before=_how_often(old), after=_how_often(new))


def _other_kinds(runs: Runs) -> Iterator[Message]:
    kinds = [kind for kind in runs.comparison.kinds.kinds if kind.label.code != _COMPILING]
    if runs.has("recompile") or not any(kind.schedule_changed for kind in kinds):
        return
    # The usual steps are what the others leave, so it is one of the others that was rescheduled.
    others = [kind for kind in kinds if kind.label.code != _USUAL]
    others.sort(key=lambda kind: -abs(kind.shares[1] - kind.shares[0]))
    for kind in [kind for kind in others if kind.schedule_changed] or others[:1]:
        if _is_real(runs, kind):
            before, after = (_how_often(_schedule(runs, kind, index)) for index in (0, 1))
            yield Message("changes.schedule", kind=kind.label, before=before, after=after)


def _is_real(runs: Runs, kind: PairedKind) -> bool:
    """Kinds part where that matters for the time, so a side may hold such steps unnoticed."""
    name = kind.label.params.get("name")
    if not isinstance(name, str):
        return True
    if PLUMBING.match(name):
        return False  # such as a slice that only the shorter batches need
    if any(
        len(rows) == 1 and share < 1 for rows, share in zip(kind.rows, kind.shares, strict=True)
    ):
        return False  # what happens once is no schedule
    if all(kind.shares):
        return True
    lacking = runs.candidate if kind.shares[0] else runs.base
    calls = lacking.count(use for use in lacking.uses if without_numbers(use.name) == name)
    return not np.ptp(calls)


def _schedule(runs: Runs, paired: PairedKind, index: int) -> Schedule:
    side = runs.comparison.sides[index].unweighted
    own = (kind for kind in side.choice.kinds if np.isin(paired.rows[index], kind.rows).any())
    return Schedule(side, next(own, None))


def _how_often(schedule: Schedule) -> Message:
    if not schedule.share:
        return Message("changes.never")
    if period := 1 if schedule.share == 1 else schedule.period:
        return Message("changes.every", period=period)
    return Message("changes.some_steps", share=f"{schedule.share:.0%}")
