"""Give replays the ops of an eager run of the model, which launches nearly the same kernels."""

from dataclasses import dataclass

import numpy as np

from opdiff.core.columns import NO_TIME, NONE, Ints, distinct, pick, split_by
from opdiff.core.errors import InputError
from opdiff.core.messages import Message
from opdiff.profile.model import Origin, Profile, Replayed, WorkKind
from opdiff.profile.passes.graphs.aligning import Launches, align, events_of
from opdiff.profile.passes.graphs.grafting import Donor, Graft, graft_ops, with_ancestors
from opdiff.profile.passes.graphs.replays import in_launch_order, replays_in

_STEPS_TRIED = 3
_LEAST_ALIGNED = 0.5


@dataclass
class _EagerStep:
    launches: Launches
    owners: Ints
    phase: int
    tokens: int


def borrow_ops(profile: Profile, eager: Profile) -> None:
    """Whole steps are lined up, so that the kernels between graphs keep each graph in its place."""
    work, metadata = profile.work, profile.metadata
    wanting = profile.replayed_without_ops
    if not wanting.any():
        metadata.note("nothing_to_borrow", Message("graphs.nothing_to_borrow"))
        return
    lenders, donor = _eager_steps(eager), Donor.of(eager)
    # What surrounds the launches, such as an annotation around the model, is there already.
    around = distinct(profile.ops.name[with_ancestors(profile.ops, work.owner[wanting])])
    present = {profile.strings[name] for name in around.tolist()}
    allowed = ~np.array([name in present for name in eager.strings])[eager.ops.name]
    known: dict[tuple[bytes, bytes, int], list[tuple[Ints, Graft]]] = {}
    for step, rows in _steps(profile):
        if not wanting[rows].any():
            continue
        phase, tokens = _workload(profile, step)
        replays = [one for one in replays_in(work, rows) if wanting[rows[one]].all()]
        layout = np.array([[one[0], one[-1]] for one in replays]).tobytes()
        if (key := (work.name[rows].tobytes(), layout, tokens)) not in known:
            lender, owners = _best_lender(events_of(profile, rows), lenders, phase, tokens)
            enough = (owners[wanting[rows]] != NONE).mean() >= _LEAST_ALIGNED
            same_size = tokens == lender.tokens or NONE in (tokens, lender.tokens)
            known[key] = [
                (one, Graft(donor, owners[one], allowed, Replayed.BORROWED, same_size))
                for one in replays
                if enough
            ]
        for one, graft in known[key]:
            graft.replays.append(rows[one])
    graft_ops(profile, [graft for grafts in known.values() for _, graft in grafts])
    time = (work.end - work.start)[wanting]
    share = metadata.borrowed_share = float(
        time[~profile.replayed_without_ops[wanting]].sum() / max(time.sum(), 1)
    )
    if share:
        metadata.warn("ops_borrowed", Message("graphs.borrowed", percent=int(share * 100)))
    else:
        metadata.warn("ops_borrowed", Message("graphs.not_borrowed"))


def _steps(profile: Profile) -> list[tuple[int, Ints]]:
    rows = in_launch_order(profile, np.flatnonzero(profile.work.launch_time != NO_TIME))
    return [(step, rows[at]) for step, at in split_by(profile.work.step[rows])]


def _workload(profile: Profile, step: int) -> tuple[int, int]:
    markers = profile.markers
    return (0, NONE) if step == NONE else (int(markers.phase[step]), int(markers.tokens[step]))


def _eager_steps(eager: Profile) -> list[_EagerStep]:
    """Later steps first, since the first may warm up; and one of each sequence and size."""
    work = eager.work
    unlike: dict[tuple[bytes, tuple[int, int]], Ints] = {}
    has_op = (work.origin == Origin.OP) & ~eager.replayed_without_ops
    if not (has_op & (work.kind != WorkKind.COPY)).any():
        raise InputError(Message("graphs.not_eager"))
    steps = _steps(eager)[::-1]
    whole = [
        (step, rows) for step, rows in steps if step != NONE and not eager.markers.partial[step]
    ]
    for step, rows in whole or steps:
        unlike.setdefault((work.name[rows].tobytes(), _workload(eager, step)), rows)
    return [
        _EagerStep(
            events_of(eager, rows), np.where(has_op[rows], work.owner[rows], NONE), *workload
        )
        for (_, workload), rows in unlike.items()
    ]


def _best_lender(
    events: Launches, lenders: list[_EagerStep], phase: int, tokens: int
) -> tuple[_EagerStep, Ints]:
    def distance(lender: _EagerStep) -> tuple[bool, int, int]:
        return (
            lender.phase != phase,
            abs(lender.tokens - tokens),
            abs(len(lender.launches) - len(events)),
        )

    tried = [
        (one, *align(events, one.launches)) for one in sorted(lenders, key=distance)[:_STEPS_TRIED]
    ]
    most = max(int((found != NONE).sum()) for _, found, _ in tried)
    lender, found, _ = next(one for one in tried if (one[1] != NONE).sum() >= 0.98 * most)
    return lender, pick(lender.owners, found)
