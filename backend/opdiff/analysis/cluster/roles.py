"""What each group is for, which stage of a pipeline a rank runs, and which ranks are peers."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from opdiff.analysis.cluster.groups import RankGroup
from opdiff.analysis.cluster.matching import MatchedCalls
from opdiff.analysis.cluster.records import RankRecord
from opdiff.catalog.parallel import GroupRole
from opdiff.core.columns import NONE, Interner, Ints, distinct, full, group, ints, split_by

_NEARLY_ALL = 0.9
_REDUCTIONS = ("all_reduce", "reduce_scatter")


class Roles:
    """Arrays are by rank. Ranks with the same `peers` should take equally long."""

    def __init__(self, job: MatchedCalls) -> None:
        self._job, groups = job, job.groups.all
        calls = job.calls.take(job.matched)
        pairs = group(calls.group, calls.rank)[1]
        members = {at: calls.rank[pairs[rows]] for at, rows in split_by(calls.group[pairs])}
        order = self._sending_order()
        self._infer_roles(is_pipeline=len(set(order.tolist())) > 1)
        stated = self._stated_stages()
        self.stage: Ints | None = None
        self.linked = self._linked(members.values())
        """Equal for ranks that collectives keep in step."""
        if (stated != NONE).all():
            self.stage = self.peers = stated
        elif len(set(order.tolist())) > 1:
            # The middle stages may send alike, but only the copies of one stage reduce together.
            self.stage = self.peers = self._linked(
                own for own in members.values() if len(set(order[own].tolist())) == 1
            )
        else:
            self.peers = self._linked(
                own for at, own in members.items() if not groups[at].members_inferred
            )
            self.peers[np.bincount(self.peers)[self.peers] == 1] = NONE
        if self.stage is not None:
            self.linked = full(len(order), 0)

    def _sending_order(self) -> Ints:
        """Equal for ranks that send and receive in the same order, as all do in a ring."""
        job = self._job
        calls = job.calls.take(job.calls.point_to_point & (job.calls.step == 0))
        own = {at: calls.kind[rows].tolist() for at, rows in split_by(calls.rank)}
        return Interner[tuple[str, ...]]().ids(
            tuple(job.kinds[kind].operation for kind in own.get(at, ()))
            for at in range(len(job.records))
        )

    def _stated_stages(self) -> Ints:
        """A rank's place in its pipeline group."""
        job, stages = self._job, full(len(self._job.records), NONE)
        for at, record in enumerate(job.records):
            for index in set(job.groups.of[at].tolist()) - {NONE}:
                one, ranges = job.groups.all[index], job.groups.ranges[index]
                # Sends in the group of all ranks say nothing of who is in which pipeline.
                if one.role != "pipeline" or (one.role_inferred and one.size != len(one.ranks)):
                    continue
                if ranges and not (one.role_inferred and one.size in (2, job.groups.world_size)):
                    rank = record.figures.rank
                    stages[at] = sum(len(range(a, min(b, rank), step)) for a, b, step in ranges)
        return stages

    def _linked(self, groups: Iterable[Ints]) -> Ints:
        label = np.arange(len(self._job.records))
        for own in groups:
            if len(found := distinct(label[own])) > 1:
                label[np.isin(label, found)] = found[0]
        return group(label)[0]

    def _infer_roles(self, is_pipeline: bool) -> None:
        job = self._job
        position = {rank: at for at, rank in enumerate(job.ranks.tolist())}
        for index, one in enumerate(job.groups.all):
            if one.role is None and one.ranks and not one.members_inferred:
                at = position[one.ranks[0]]
                own = np.flatnonzero(job.groups.of[at] == index)
                one.role = _role(one, job.records[at], own, is_pipeline, job.groups.world_size)
                one.role_inferred = one.role is not None


def _role(
    one: RankGroup, record: RankRecord, own: Ints, is_pipeline: bool, world_size: int
) -> GroupRole | None:
    if record.point_to_point[own].any():
        return "pipeline" if is_pipeline and record.point_to_point[own].all() else None
    calls = np.bincount(record.calls.collective, minlength=len(record.collectives))[own]
    kinds = [record.collectives[index] for index in own.tolist()]
    moved = calls * ints(kind.bytes or 0 for kind in kinds)
    by_operation: dict[str, float] = defaultdict(float)
    for kind, amount in zip(kinds, moved.tolist(), strict=True):
        by_operation[kind.operation] += amount
    if by_operation["all_to_all"] > _NEARLY_ALL * moved.sum() and one.size != world_size:
        return "expert"
    reduced = moved * np.isin([kind.operation for kind in kinds], _REDUCTIONS)
    if not reduced.any():
        return None
    # Gradients are reduced only on the way back; a split layer reduces both ways.
    backward = reduced @ record.backward_share[own] / reduced.sum()
    if backward > _NEARLY_ALL:
        return "data"
    return "tensor" if 1 / 3 <= backward <= 2 / 3 else None
