"""Which ranks make each collective together. Where a trace does not say, its times may."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from opdiff.analysis.cluster.records import RankRecord
from opdiff.catalog.parallel import GroupRole, described_role
from opdiff.core.columns import NO_TIME, NONE, Flags, Floats, Ints, distinct, full, ints
from opdiff.profile.metadata import ProcessGroup
from opdiff.profile.model import Collective

_ENDS_AGREE = 0.15
"""Of the collectives' mean duration."""
_CLOCK_JITTER_NS = 5000
_CALLS_COMPARED = 128
_SHOW_A_PATTERN = 3
_Ranges = tuple[tuple[int, int, int], ...]


@dataclass
class RankGroup:
    name: str
    """Empty where the trace gives none."""
    description: str
    size: int | None
    role: GroupRole | None
    ranks: list[int]
    """The recorded ranks that communicate in it."""
    role_inferred: bool = False
    """The role comes from the group's collectives, not from its description."""
    members_inferred: bool = False
    """These ranks are taken for a group because their collectives end together."""


def world_size(records: list[RankRecord]) -> int:
    """Ascend states it only through the ranks in its communication matrix."""
    sizes = [records[-1].figures.rank + 1]
    for metadata in (record.metadata for record in records):
        sizes.append(metadata.world_size or 0)
        sizes += [max(link.source, link.target) + 1 for link in metadata.links]
        sizes += [group.ranges[-1][1] for group in metadata.groups if group.ranges]
    return max(sizes)


class Groups:
    """`of[rank][collective]` indexes `all`. It is `NONE` where the group cannot be told."""

    def __init__(self, records: list[RankRecord], shared_calls: list[Flags]) -> None:
        """`shared_calls` marks each rank's calls in the steps that all ranks have."""
        self.world_size = world_size(records)
        self.all: list[RankGroup] = []
        self.ranges: list[_Ranges] = []
        self._index: dict[tuple[str, _Ranges], int] = {}
        self.of = [self._stated(record) for record in records]
        self._infer(records, shared_calls)
        for record, own in zip(records, self.of, strict=True):
            for index in set(own.tolist()) - {NONE}:
                self.all[index].ranks.append(record.figures.rank)
        # More ranks than it has members: several groups go by that name.
        crowded = [at for at, one in enumerate(self.all) if one.size and len(one.ranks) > one.size]
        for own in self.of if crowded else ():
            own[np.isin(own, crowded)] = NONE
        for index in crowded:
            self.all[index].ranks = []

    def _stated(self, record: RankRecord) -> Ints:
        found, rank = full(len(record.collectives), NONE), record.figures.rank
        own = [g for g in record.metadata.groups if any(rank in range(*r) for r in g.ranges)]
        known: dict[tuple[str, int | None], int] = {}
        for index in distinct(record.calls.collective).tolist():
            collective = record.collectives[index]
            if (key := (collective.group, collective.group_size)) not in known:
                known[key] = self._group_of(collective, own, record)
            found[index] = known[key]
        return found

    def _group_of(self, call: Collective, own: list[ProcessGroup], record: RankRecord) -> int:
        name = call.group.strip()
        if name:
            if listed := next((group for group in own if group.name == name), None):
                return self._add(name, listed.description, tuple(listed.ranges), None)
            links = [link for link in record.metadata.links if link.group == name]
            index = self._add(name, "", (), call.group_size)
            # A ring shows only its neighbours, but links to itself and all the others are a mesh.
            peers = {rank for link in links for rank in (link.source, link.target)}
            if len(peers) == self.world_size:
                self.all[index].size = self.world_size
            return index
        fitting = {
            tuple(group.ranges): group
            for group in reversed(own)
            if (size := _size(tuple(group.ranges))) > 1 and call.group_size in (None, size)
        }
        if len(fitting) == 1:
            ((ranges, group),) = fitting.items()
            return self._add(group.name, group.description, ranges, None)
        if self.world_size in (call.group_size, 2):
            return self._add("", "", ((0, self.world_size, 1),), None)
        return NONE

    def _add(self, name: str, description: str, ranges: _Ranges, size: int | None) -> int:
        if (name, ranges) not in self._index:
            self._index[name, ranges] = len(self.all)
            self.ranges.append(ranges)
            role = described_role(description)
            self.all.append(RankGroup(name, description, _size(ranges) or size, role, []))
        return self._index[name, ranges]

    def _infer(self, records: list[RankRecord], shared_calls: list[Flags]) -> None:
        alike: dict[bytes, list[tuple[int, Ints]]] = defaultdict(list)
        operations: dict[str, int] = {}
        for at, record in enumerate(records):
            unknown = (self.of[at] == NONE) & ~record.point_to_point
            rows = np.flatnonzero(unknown[record.calls.collective] & shared_calls[at])
            if len(rows):
                codes = ints(
                    operations.setdefault(one.operation, len(operations))
                    for one in record.collectives
                )
                alike[np.bincount(codes[record.calls.collective[rows]]).tobytes()].append(
                    (at, rows)
                )
        for members in alike.values():
            for together in _ending_together([(records[at], rows) for at, rows in members]):
                whole = len(together) == len(records)
                size = self.world_size if whole and len(records) == self.world_size else None
                self.all.append(RankGroup("", "", size, None, [], members_inferred=True))
                self.ranges.append(())
                for at, rows in (members[one] for one in together.tolist()):
                    for index in distinct(records[at].calls.collective[rows]).tolist():
                        stated = records[at].collectives[index].group_size
                        if stated is None or stated >= len(together):
                            self.of[at][index] = len(self.all) - 1


def _size(ranges: _Ranges) -> int:
    return sum(len(range(*arguments)) for arguments in ranges)


def _ending_together(members: list[tuple[RankRecord, Ints]]) -> list[Ints]:
    """The sets of two or more ranks whose calls end at the same times, but for their clocks."""
    count = len(members[0][1])
    sample = distinct(np.linspace(0, count - 1, _CALLS_COMPARED).astype(np.int64))
    if any(record.calls.start[rows[0]] == NO_TIME for record, rows in members):
        return []
    origin = members[0][0].metadata.clock_origin or 0
    ends: Floats = np.array(
        [
            np.sort((record.calls.start + record.calls.time)[rows])[sample]
            + float((record.metadata.clock_origin or 0) - origin)
            for record, rows in members
        ]
    )
    if count >= _SHOW_A_PATTERN:  # with fewer, only agreeing clocks are evidence
        ends -= np.median(ends, axis=1, keepdims=True)
    lengths = np.array([record.calls.time[rows].mean() for record, rows in members])
    left, found = np.arange(len(members)), []
    while len(left) > 1:
        apart = np.abs(ends[left] - ends[left[0]]).mean(axis=1)
        allowed = _ENDS_AGREE * np.maximum(lengths[left], np.median(lengths)) + _CLOCK_JITTER_NS
        if (together := apart <= allowed).sum() > 1:
            found.append(left[together])
        left = left[~together]
    return found
