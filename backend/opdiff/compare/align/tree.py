"""The aligned tree with its figures, down to the kernels."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import numpy as np

from opdiff.analysis.noise import Estimate
from opdiff.analysis.side import Side
from opdiff.analysis.tables.columns import COLUMNS
from opdiff.analysis.tables.grid import Cell, Figures, Grid, Order, Status
from opdiff.catalog.categories import short_kernel_name
from opdiff.compare.align.alignment import Alignment, Row
from opdiff.compare.align.side_tree import roll_up
from opdiff.core.columns import NONE, Array, Flags, Interner, Ints, group, ints, split_by
from opdiff.core.errors import NotFoundError
from opdiff.core.messages import Message
from opdiff.profile.model import OpKind, WorkKind

RowKind = Literal["op", "annotation", "bucket", "kernel", "collective", "copy"]
OP_KINDS: dict[int, RowKind] = {
    OpKind.OP: "op",
    OpKind.LAUNCH: "op",
    OpKind.ANNOTATION: "annotation",
    OpKind.BUCKET: "bucket",
}
WORK_KINDS: dict[int, RowKind] = {
    WorkKind.COMPUTE: "kernel",
    WorkKind.COMMUNICATION: "collective",
    WorkKind.COPY: "copy",
}
ROOT = "root"
RECORDED_ORDER = "order"


@dataclass
class TreeRow:
    id: str
    """Made from the path, so it lasts across step choices and swapped sides."""
    name: str
    candidate_name: str | None
    """Set where the candidate calls it something else."""
    kind: RowKind
    status: Status
    wrapper: bool
    """Only one side has this level, so its children are listed beside it."""
    child_count: int
    values: dict[str, Cell]


class Tree:
    """The alignment's rows, followed by one row per kernel name under each of them."""

    def __init__(self, sides: tuple[Side, Side], alignment: Alignment) -> None:
        self.sides, self.alignment = sides, alignment
        rows = alignment.rows
        self.variant_rows = [
            row_of[side.digest.variants.node]
            for side, row_of in zip(sides, alignment.row_of, strict=True)
        ]
        kernels = self._kernels = Interner[tuple[int, str, int]]()
        self.work_rows = [len(rows) + self._kernel_rows(index) for index in (0, 1)]
        self.parent = [row.parent for row in rows] + [parent for parent, _, _ in kernels]
        self.side_names = [
            [
                row.fusion.names[index] if row.fusion else _joint_name(side, row.nodes[index])
                for row in rows
            ]
            for index, side in enumerate(sides)
        ]
        self.names = [base or candidate for base, candidate in zip(*self.side_names, strict=True)]
        self.names += [name for _, name, _ in kernels]
        self.kinds = [self._op_kind(row) for row in rows] + [
            WORK_KINDS[kind] for _, _, kind in kernels
        ]
        self.ids = self._ids(
            [f"{row.key}\0{row.wrapper}" for row in rows]
            + [f"{name}\0{kind}" for _, name, kind in kernels]
        )
        self.index_of = {key: index for index, key in enumerate(self.ids)}
        self._children = dict(split_by(ints(self.parent)))
        self.grid = self._grid()

    def row(self, index: int) -> TreeRow:
        is_op = index < len(self.alignment.rows)
        other = self.side_names[1][index] if is_op else ""
        return TreeRow(
            id=self.ids[index],
            name=self.names[index],
            candidate_name=other if other and other != self.names[index] else None,
            kind=self.kinds[index],
            status=self.grid.status(index),
            wrapper=is_op and self.alignment.rows[index].wrapper,
            child_count=len(self._children.get(index, ())),
            values=self.grid.row(index).values,
        )

    def find(self, row_id: str) -> int:
        if row_id not in self.index_of:
            raise NotFoundError(Message("views.no_such_row", row=repr(row_id[:40])))
        return self.index_of[row_id]

    def children(self, index: int, sort: str | None = None, order: Order = "desc") -> Ints:
        found = self._children.get(index, ints([]))
        return found if sort == RECORDED_ORDER else self.grid.sorted(found, sort, order)

    def kernel_row(self, owner: int, name: str, kind: int) -> int:
        """The row of a kernel's readable name under the row `owner`, or `NONE`."""
        found = self._kernels.get((owner, name, kind))
        return NONE if found is None else len(self.alignment.rows) + found

    def op_row(self, index: int) -> int:
        """The row itself, or for a kernel the row that launched it."""
        return index if index < len(self.alignment.rows) else self.parent[index]

    def variants_below(self, side: int, index: int) -> Flags:
        """Which of a side's variants are at or under a row; for a kernel, those of its op alone."""
        size = len(self.alignment.rows)
        below = np.zeros(size + 1, bool)  # the spare slot is for variants outside the chosen steps
        below[self.op_row(index)] = True
        for row in range(index + 1, size):
            below[row] = below[self.parent[row]]
        return below[self.variant_rows[side]]

    def path(self, index: int) -> list[int]:
        """The rows from the top level down to `index`."""
        path = []
        while index > 0:
            path.append(index)
            index = self.parent[index]
        return path[::-1]

    def walk(self) -> list[tuple[int, int]]:
        """Every row with its depth, in recorded order."""
        found, pending = [], [(0, -1)]
        while pending:
            found.append(pending.pop())
            index, depth = found[-1]
            pending += [
                (child, depth + 1) for child in self.children(index, RECORDED_ORDER)[::-1].tolist()
            ]
        return found[1:]

    def _kernel_rows(self, index: int) -> Ints:
        digest, work = self.sides[index].digest, self.sides[index].work
        owner = self.variant_rows[index][work.variant]
        at, first = group(owner, work.kernel)
        described = digest.kernels.take(work.kernel[first])
        names = (short_kernel_name(digest.strings[name]) for name in described.name.tolist())
        keys = zip(owner[first].tolist(), names, described.kind.tolist(), strict=True)
        return self._kernels.ids(keys)[at]

    def _op_kind(self, row: Row) -> RowKind:
        index = 0 if row.nodes[0] else 1
        kind = int(self.sides[index].digest.nodes.kind[row.nodes[index][0]])
        return "op" if row.fusion else OP_KINDS[kind]

    def _ids(self, keys: list[str]) -> list[str]:
        ids, ordered = {ROOT}, [ROOT]
        for parent, key in zip(self.parent[1:], keys[1:], strict=True):
            text = f"{ordered[parent]}/{key}"
            while (
                digest := hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
            ) in ids:
                text += "+"  # one wrapper name can be dissolved twice under one parent
            ids.add(digest)
            ordered.append(digest)
        return ordered

    def _grid(self) -> Grid:
        base, candidate = self._estimates(0), self._estimates(1)
        present = []
        for index in (0, 1):
            flags = np.zeros(len(self.parent), bool)
            flags[: len(self.alignment.rows)] = [
                bool(row.nodes[index]) for row in self.alignment.rows
            ]
            flags[self.work_rows[index]] = True
            present.append(flags)
        searchable = self.side_names[1] + [""] * (len(self.parent) - len(self.alignment.rows))
        return Grid(
            [COLUMNS[key] for key in ("name", *base)],
            {"name": self.names, "candidate_name": searchable},
            {key: Figures.of(base[key], candidate[key]) for key in base},
            (present[0], present[1]),
            default_sort="wall_us.abs_delta",
        )

    def _estimates(self, index: int) -> dict[str, Estimate]:
        side, size = self.sides[index], len(self.parent)
        digest, host, work = side.digest, side.host, side.work

        def of_host(values: Array) -> Array:
            return side.samples(self.variant_rows[index][host.variant], size, host.step, values)

        def of_work(values: Array) -> Array:
            return side.samples(self.work_rows[index], size, work.step, values)

        is_own = np.zeros(len(digest.nodes), bool)
        is_own[[node for row in self.alignment.rows for node in row.nodes[index]]] = True
        is_kernel = digest.kernels.kind[work.kernel] != WorkKind.COPY
        own_device, own_host = of_work(work.time), of_host(host.host_self)
        own = (
            of_work(work.wall) + of_host(host.idle),
            own_device,
            own_host,
            of_work(work.count * is_kernel),
            of_host(host.allocated_self),
        )
        totals = roll_up(np.stack(own, axis=1), self.parent)
        wall, device, host_time, kernels, allocated = (
            side.estimate(totals[:, part]) for part in range(len(own))
        )
        launched = side.samples(self.variant_rows[index][work.variant], size, work.step, work.time)
        calls = of_host(host.calls * is_own[digest.variants.node[host.variant]]) + of_work(
            work.count
        )
        is_op = np.arange(size) < len(self.alignment.rows)
        is_called = np.array(self.kinds) != "bucket"
        is_called[[at for at, row in enumerate(self.alignment.rows) if row.fusion]] = False
        return {
            "wall_us": wall.in_us(),
            "device_us": device.in_us().where(side.has_kernels),
            "device_self_us": side.estimate(launched + own_device).in_us().where(side.has_kernels),
            "host_us": host_time.in_us().where(is_op),
            "host_self_us": side.estimate(own_host).in_us().where(is_op),
            "calls": side.estimate(calls).where(is_called),
            "kernels": kernels.where(side.has_kernels),
            "allocated_bytes": allocated.where(is_op & digest.totals.allocations_recorded),
        }


def _joint_name(side: Side, nodes: list[int]) -> str:
    if len(nodes) == 1:
        return side.node_names[nodes[0]]
    return " + ".join(dict.fromkeys(side.node_names[node] for node in nodes[:3]))
