"""What one side ran at a place in the tree: calls, inputs, kernels, modules and a stack."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from opdiff.analysis.side import Side
from opdiff.catalog.categories import short_kernel_name
from opdiff.catalog.tensors import dtypes_text, shapes_text
from opdiff.core.columns import Flags, Ints, among, group
from opdiff.profile.model import WorkKind

_LISTED = 8
_READ = 100
"""Of an op's variants, the heaviest. A new shape each step gives thousands."""


@dataclass
class InputUse:
    shapes: str
    dtypes: str
    calls: float


@dataclass
class KernelUse:
    name: str
    full_name: str
    calls: float
    device_us: float


@dataclass
class Evidence:
    """Per step. Each list holds its few heaviest entries."""

    calls: float
    inputs: list[InputUse]
    kernels: list[KernelUse]
    modules: list[str]
    stack: list[str]
    """Outermost first. For a backward op, that of its forward op."""


class VariantFigures:
    """One side's means per variant, and per kernel of each variant, in nanoseconds."""

    def __init__(self, side: Side) -> None:
        self.side = side
        host, work, size = side.host, side.work, len(side.digest.variants)
        self.calls = side.mean(host.variant, size, host.step, host.calls)
        self.wall = side.mean(host.variant, size, host.step, host.idle)
        self.wall += side.mean(work.variant, size, work.step, work.wall)
        at, first = group(work.variant, work.kernel)
        kernels = side.digest.kernels.take(work.kernel[first])
        self._variant, self._kind = work.variant[first], kernels.kind
        self._names, self._name = np.unique(kernels.name, return_inverse=True)
        self._count, self._time = (
            side.mean(at, len(first), work.step, c) for c in (work.count, work.time)
        )

    def variants_of(self, nodes: list[int]) -> Ints:
        digest = self.side.digest
        wanted = np.zeros(len(digest.nodes), bool)
        wanted[nodes] = True
        return np.flatnonzero(wanted[digest.variants.node] & ((self.calls > 0) | (self.wall > 0)))

    def kernels(
        self, variants: Flags, kinds: tuple[WorkKind, ...] = tuple(WorkKind)
    ) -> dict[str, KernelUse]:
        """By recorded name."""
        rows = variants[self._variant].nonzero()[0]
        rows = rows[among(self._kind[rows], kinds)]
        at, found = self._name[rows], dict[str, KernelUse]()
        calls, time = np.bincount(at, self._count[rows]), np.bincount(at, self._time[rows])
        for index in np.bincount(at).nonzero()[0].tolist():
            name = self.side.digest.strings[self._names[index]]
            use = float(calls[index]), float(time[index]) / 1000
            found[name] = KernelUse(short_kernel_name(name), name, *use)
        return found

    def module_wall(self, variants: Ints) -> dict[str, float]:
        modules, at = np.unique(self.side.digest.variants.module[variants], return_inverse=True)
        paths = map(self.side.module_path, modules.tolist())
        return dict(zip(paths, np.bincount(at, self.wall[variants]).tolist(), strict=True))

    def evidence(
        self, own: Ints, kernels: dict[str, KernelUse], module: str | None = None
    ) -> Evidence:
        """`own` are the variants of the op itself. The stack is from `module`, if it ran there."""
        digest = self.side.digest
        # An overload that calls another of its name, as `aten::sort` does, is one call.
        node, names = digest.variants.node[own], digest.nodes.name
        parent, is_own = digest.nodes.parent[node], np.zeros(len(names) + 1, bool)
        is_own[node] = True
        own = own[~(is_own[parent] & (names[parent] == names[node]))]
        own = own[np.argsort(-self.wall[own], kind="stable")]
        inputs: dict[tuple[str, str], float] = defaultdict(float)
        for variant in own[:_READ].tolist():
            recorded = digest.inputs[digest.variants.inputs[variant]]
            if shapes := shapes_text(recorded):
                inputs[shapes, dtypes_text(recorded)] += float(self.calls[variant])
        first = own[np.sort(np.unique(digest.variants.module[own], return_index=True)[1])]
        modules = [self.side.module_path(path) for path in digest.variants.module[first].tolist()]
        typical = first[modules.index(module) if module in modules else 0] if len(own) else None
        longest = sorted(kernels.values(), key=lambda use: (-use.device_us, use.full_name))
        return Evidence(
            calls=float(self.calls[own].sum()),
            inputs=[InputUse(*key, calls) for key, calls in inputs.items()][:_LISTED],
            kernels=longest[:_LISTED],
            modules=[path for path in dict.fromkeys(modules) if path][:_LISTED],
            stack=[] if typical is None else self.side.stack(int(digest.variants.stack[typical])),
        )
