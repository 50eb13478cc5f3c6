"""One side's merged tree, as the alignment reads it."""

from collections import defaultdict

import numpy as np

from opdiff.analysis.side import Side
from opdiff.catalog.names import Names
from opdiff.catalog.ops import LIBRARY_OP
from opdiff.core.columns import Floats
from opdiff.core.once import cached_property
from opdiff.profile.digest.tables import OUTSIDE_OPS
from opdiff.profile.model import OpKind

Siblings = dict[str, list[int]]
_WRAPPER_DEPTH = 4


def roll_up(own: Floats, parent: list[int]) -> Floats:
    """Add each row to all its ancestors. Parents come before their children."""
    totals = own.copy()
    rows = list(totals.reshape(len(own), -1))  # a list gives them quicker than the array does
    for row in range(len(parent) - 1, 0, -1):
        rows[parent[row]] += rows[row]
    return totals


class SideTree:
    """One side's nodes that ran in the chosen steps."""

    def __init__(self, side: Side, names: Names) -> None:
        self.side, digest, host, work = side, side.digest, side.host, side.work
        size, parent = len(digest.nodes), digest.nodes.parent.tolist()
        host_node, work_node = (
            digest.variants.node[host.variant],
            digest.variants.node[work.variant],
        )
        own_device = side.mean(work_node, size, work.step, work.time)
        own_host = side.mean(host_node, size, host.step, host.host_self)
        weight = sum(time / max(time.sum(), 1) for time in (own_device, own_host))
        rows = np.bincount(np.append(host_node, work_node), minlength=size)
        ran, device, self.weight = roll_up(
            np.stack([rows, own_device, weight], axis=1), parent
        ).T.tolist()
        self.calls: list[float] = side.mean(host_node, size, host.step, host.calls).tolist()
        self.has_work, self.own_work = [time > 0 for time in device], (own_device > 0).tolist()
        self.keys = [names[name] for name in side.node_names]
        self.kinds: list[int] = digest.nodes.kind.tolist()
        self.children: list[list[int]] = [[] for _ in parent]
        for node in np.argsort(digest.nodes.offset[1:], kind="stable").tolist():
            if ran[node + 1] or self.keys[node + 1] == OUTSIDE_OPS:
                self.children[parent[node + 1]].append(node + 1)

    @cached_property
    def stages(self) -> list[int]:
        stages: list[int] = self.side.stages.tolist()
        return stages

    def subtree(self, node: int) -> list[int]:
        """The node and all below it."""
        found = [node]
        for member in found:
            found += self.children[member]
        return found

    def lift(self, nodes: list[int], siblings: Siblings) -> Siblings:
        for node in nodes:
            for child in self.children[node]:
                siblings.setdefault(self.keys[child], []).append(child)
        return siblings

    def by_key(self, nodes: list[int]) -> Siblings:
        found: Siblings = {}
        for node in nodes:
            found.setdefault(self.keys[node], []).append(node)
        return found

    def count(self, nodes: list[int]) -> float:
        return sum(self.calls[node] for node in nodes)

    def is_label(self, nodes: list[int]) -> bool:
        """Judged by name, since Ascend records annotations as ops."""
        return not any("::" in self.keys[node] or self.own_work[node] for node in nodes)

    def below(self, nodes: list[int]) -> dict[str, float]:
        """Calls by name in the few levels under `nodes`, not looking inside library ops."""
        found: dict[str, float] = defaultdict(float)
        for _ in range(_WRAPPER_DEPTH):
            nodes = [
                c for n in nodes if not LIBRARY_OP.match(self.keys[n]) for c in self.children[n]
            ]
            for node in nodes:
                found[self.keys[node]] += self.calls[node]
        return found

    def explained(self, node: int, spare: dict[str, float], depth: int = 0) -> float:
        """The weight under `node` that the other side's spare calls would pair with."""
        weight = 0.0
        for child in self.children[node]:
            if (calls := spare.get(self.keys[child], 0)) > 0 and self.kinds[child] != OpKind.BUCKET:
                weight += self.weight[child] * min(1, calls / max(self.calls[child], 1e-9))
            elif depth < _WRAPPER_DEPTH:
                weight += self.explained(child, spare, depth + 1)
        return weight

    def wraps(self, nodes: list[int], spare: dict[str, float], share: float) -> bool:
        """Whether that `share` of the weight under `nodes` would pair if they were dissolved."""
        # An op's own time argues against it being a mere wrapper; an annotation's does not.
        judged = [
            n
            for node in nodes
            for n in ([node] if LIBRARY_OP.match(self.keys[node]) else self.children[node])
        ]
        weight = sum(self.weight[node] for node in judged)
        return weight > 0 and sum(self.explained(node, spare) for node in nodes) >= share * weight
