"""Align two merged trees into one.

Siblings pair by name, so an inserted op disturbs nothing. Of those left over, a wrapper is
dissolved so that its children can pair, and what only implements a paired op counts toward it.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from opdiff.analysis.side import Side
from opdiff.catalog.names import Names, without_numbers
from opdiff.catalog.ops import LIBRARY_OP
from opdiff.compare.align.compiled import Compiled
from opdiff.compare.align.fusions import Fusion
from opdiff.compare.align.side_tree import Siblings, SideTree
from opdiff.core.columns import NONE, Ints, ints
from opdiff.profile.digest.tables import FUNCTION_END, OUTSIDE_OPS
from opdiff.profile.model import OpKind

_MOSTLY = 0.5
_PARTLY = 0.05


@dataclass
class Row:
    parent: int
    key: str
    nodes: tuple[list[int], list[int]]
    cause_row: int
    """The row that answers for this one's time in causes; often itself."""
    wrapper: bool = False
    """Its children were lifted beside it, to pair with the other side's."""
    merged: tuple[list[int], list[int]] = field(default_factory=lambda: ([], []))
    """Launch ops that only one side has, shown as part of this row."""
    fusion: Fusion | None = None
    """Set where it stands for ops and the compiled code that took their place: its children."""
    direct: bool = False
    """Compiled code calls it on one side or both, with arguments of its own making."""

    function: bool = False
    """A Python function's time outside ops."""

    @property
    def paired(self) -> bool:
        return bool(self.nodes[0] and self.nodes[1])


class Alignment:
    """Row 0 is the step. `row_of[side][node]` is `NONE` for a node outside the chosen steps."""

    def __init__(self, base: Side, candidate: Side, names: Names) -> None:
        self._trees = (SideTree(base, names), SideTree(candidate, names))
        self._compiled = Compiled(self._trees)
        self._both_have_stacks = all(
            s.digest.metadata.recorded["stacks"] for s in (base, candidate)
        )
        self.rows = [Row(-1, "", ([0], [0]), cause_row=0)]
        for index, row in enumerate(self.rows):  # the list grows as rows get children
            if row.fusion:
                self._add_members(index, row.fusion)
            elif not row.wrapper:
                self._add_children(index, row)
        self.row_of = tuple(self._row_of(side) for side in (0, 1))

    def _row_of(self, side: int) -> Ints:
        row_of = [NONE] * len(self._trees[side].keys)
        for index, row in enumerate(self.rows):
            for node in row.nodes[side] + row.merged[side]:
                row_of[node] = index
        return ints(row_of)

    def _add_children(self, index: int, row: Row) -> None:
        trees = self._trees
        siblings = (trees[0].lift(row.nodes[0], {}), trees[1].lift(row.nodes[1], {}))
        wrappers: list[tuple[int, str, list[int]]] = []
        in_library_op = row.paired and LIBRARY_OP.match(row.key) is not None
        opened = self._compiled.open(siblings) if row.paired and not in_library_op else None
        wrappers += opened.labels if opened else []
        while row.paired and siblings[0].keys() != siblings[1].keys():
            if in_library_op and self._merge_launches(row, siblings):
                continue
            if _pair_loosely(siblings):
                continue
            found = self._wrappers(siblings)
            if not found:
                break
            lifted = [(side, key, siblings[side].pop(key)) for side, key in found]
            for side, _, nodes in lifted:
                trees[side].lift(nodes, siblings[side])
            wrappers += lifted
        replaced = in_library_op and self._implemented_differently(row, siblings)
        python_time = row.cause_row
        children = [
            Row(index, key, (siblings[0].get(key, []), siblings[1].get(key, [])), 0)
            for key in _interleave(*siblings)
        ]
        if opened:
            children += [Row(index, key, nodes, 0, direct=True) for key, nodes in opened.direct]
            children += [Row(index, one.key, one.nodes, 0, fusion=one) for one in opened.fusions]
            children.sort(key=self._first_run)
        for child in children:
            key, child.cause_row = child.key, len(self.rows)
            is_launch = any(
                trees[s].kinds[n] == OpKind.LAUNCH for s in (0, 1) for n in child.nodes[s]
            )
            inside_launch = row.cause_row != index and row.paired
            child.function = key.endswith(FUNCTION_END) and all(
                trees[s].kinds[n] == OpKind.BUCKET for s in (0, 1) for n in child.nodes[s]
            )
            if (
                not row.paired
                or inside_launch
                or (child.function and not self._both_have_stacks)
                or (is_launch and in_library_op)
                or (replaced and not child.paired)
            ):
                child.cause_row = row.cause_row
            if key == OUTSIDE_OPS:
                python_time = child.cause_row
            self.rows.append(child)
        for side, key, nodes in wrappers:
            # Without the annotation, its own time would have been Python time one level up.
            own_cause_row = row.cause_row if in_library_op else len(self.rows)
            cause_row = python_time if trees[side].is_label(nodes) else own_cause_row
            self.rows.append(
                Row(index, key, ([], nodes) if side else (nodes, []), cause_row, wrapper=True)
            )

    def _first_run(self, row: Row) -> float:
        """As a share of the step, since one side's steps may be far shorter."""
        side = 0 if row.nodes[0] else 1
        digest = self._trees[side].side.digest
        return float(digest.nodes.offset[row.nodes[side]].min() / max(digest.steps.host.max(), 1))

    def _add_members(self, index: int, fusion: Fusion) -> None:
        trees, cause_row = self._trees, self.rows[index].cause_row
        for members, wrapper in ((fusion.members, False), (fusion.wrappers, True)):
            for side in (0, 1):
                for key, nodes in trees[side].by_key(members[side]).items():
                    own = ([], nodes) if side else (nodes, [])
                    self.rows.append(Row(index, key, own, cause_row, wrapper))

    def _merge_launches(self, row: Row, siblings: tuple[Siblings, Siblings]) -> bool:
        found = [
            (side, key)
            for side, key in _unpaired(siblings)
            if self._trees[side].kinds[siblings[side][key][0]] == OpKind.LAUNCH
        ]
        for side, key in found:
            nodes = siblings[side].pop(key)
            row.merged[side].extend(nodes)
            self._trees[side].lift(nodes, siblings[side])
        return bool(found)

    def _wrappers(self, siblings: tuple[Siblings, Siblings]) -> list[tuple[int, str]]:
        """First those whose children lie bare on the other side; else those wrapped on both."""
        unpaired = _unpaired(siblings)
        bare = [
            {
                key: self._trees[1 - side].count(nodes)
                - self._trees[side].count(siblings[side].get(key, []))
                for key, nodes in siblings[1 - side].items()
            }
            for side in (0, 1)
        ]
        found = []
        for side, key in unpaired:
            tree, nodes = self._trees[side], siblings[side][key]
            # Dissolving a label hides no work, so a few old ops inside it are reason enough.
            share = _PARTLY if tree.is_label(nodes) else _MOSTLY
            if tree.wraps(nodes, bare[side], share):
                found.append((side, key))
        if found:
            return found
        wrapped = [
            self._trees[other].below(
                [n for side, key in unpaired if side == other for n in siblings[side][key]]
            )
            for other in (1, 0)
        ]
        return [
            (side, key)
            for side, key in unpaired
            if not LIBRARY_OP.match(key)
            and self._trees[side].wraps(siblings[side][key], wrapped[side], _MOSTLY)
        ]

    def _implemented_differently(self, row: Row, siblings: tuple[Siblings, Siblings]) -> bool:
        """Each side launches this op's device work from places that the other lacks."""
        unpaired, trees = _unpaired(siblings), self._trees
        if not unpaired or any(
            all(any(trees[s].has_work[node] for node in siblings[s][key]) for s in (0, 1))
            for key in siblings[0].keys() & siblings[1].keys()
        ):
            return False
        own = [
            any(trees[s].own_work[node] for node in row.nodes[s] + row.merged[s]) for s in (0, 1)
        ]
        return all(
            (own[side] and not own[1 - side])
            or any(
                trees[side].has_work[node]
                for s, key in unpaired
                if s == side
                for node in siblings[s][key]
            )
            for side in (0, 1)
        )


def _unpaired(siblings: tuple[Siblings, Siblings]) -> list[tuple[int, str]]:
    return [
        (side, key) for side in (0, 1) for key in siblings[side] if key not in siblings[1 - side]
    ]


def _pair_loosely(siblings: tuple[Siblings, Siblings]) -> bool:
    unpaired = [(side, key, without_numbers(key)) for side, key in _unpaired(siblings)]
    loose = [{shared for s, _, shared in unpaired if s == side} for side in (0, 1)]
    found = [
        (side, key, shared)
        for side, key, shared in unpaired
        if shared in loose[1 - side] and shared != key
    ]
    for side, key, shared in found:
        siblings[side].setdefault(shared, []).extend(siblings[side].pop(key))
    return bool(found)


def _interleave(base: Siblings, candidate: Siblings) -> list[str]:
    """The base's order, with each added name after the one that precedes it in the candidate."""
    added: dict[str | None, list[str]] = defaultdict(list)
    previous = None
    for key in candidate:
        if key in base:
            previous = key
        else:
            added[previous].append(key)
    return added[None] + [name for key in base for name in (key, *added[key])]
