"""What one side ran at a place in the tree: calls, inputs, kernels, modules and a stack."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from opdiff.compare.side import Side
from opdiff.profile.categories import short_kernel_name
from opdiff.profile.columns import Flags, Ints, group
from opdiff.profile.model import WorkKind
from opdiff.profile.tensors import dtypes_text, shapes_text

_LISTED = 8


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


class SiteFigures:
    """One side's means per site, and per kernel of each site, in nanoseconds."""

    def __init__(self, side: Side) -> None:
        self.side = side
        host, work, size = side.host, side.work, len(side.digest.sites)
        self.calls = side.mean(host.site, size, host.step, host.calls)
        self.wall = side.mean(host.site, size, host.step, host.idle)
        self.wall += side.mean(work.site, size, work.step, work.wall)
        at, first = group(work.site, work.kernel)
        self._site, self._kernel = work.site[first], work.kernel[first]
        self._count, self._time = (
            side.mean(at, len(first), work.step, c) for c in (work.count, work.time)
        )

    def sites_of(self, nodes: list[int]) -> Ints:
        digest = self.side.digest
        wanted = np.zeros(len(digest.nodes), bool)
        wanted[nodes] = True
        return np.flatnonzero(wanted[digest.sites.node] & ((self.calls > 0) | (self.wall > 0)))

    def kernels(
        self, sites: Flags, kinds: tuple[WorkKind, ...] = tuple(WorkKind)
    ) -> dict[str, KernelUse]:
        """By recorded name."""
        digest, found = self.side.digest, dict[str, KernelUse]()
        rows = sites[self._site] & np.isin(digest.kernels.kind[self._kernel], kinds)
        for row in np.flatnonzero(rows).tolist():
            name = digest.strings[digest.kernels.name[self._kernel[row]]]
            use = found.setdefault(name, KernelUse(short_kernel_name(name), name, 0, 0))
            use.calls += float(self._count[row])
            use.device_us += float(self._time[row]) / 1000
        return found

    def module_wall(self, sites: Ints) -> dict[str, float]:
        wall: dict[int, float] = defaultdict(float)
        for module, time in zip(
            self.side.digest.sites.module[sites].tolist(), self.wall[sites].tolist(), strict=True
        ):
            wall[module] += time
        return {self.side.module_path(module): time for module, time in wall.items()}

    def evidence(
        self, own: Ints, kernels: dict[str, KernelUse], module: str | None = None
    ) -> Evidence:
        """`own` are the sites of the op itself. The stack is from `module`, if it ran there."""
        digest = self.side.digest
        own = own[np.argsort(-self.wall[own], kind="stable")]
        inputs: dict[tuple[str, str], float] = defaultdict(float)
        for site in own.tolist():
            recorded = digest.inputs[digest.sites.inputs[site]]
            if shapes := shapes_text(recorded):
                inputs[shapes, dtypes_text(recorded)] += float(self.calls[site])
        modules = [self.side.module_path(path) for path in digest.sites.module[own].tolist()]
        typical = own[modules.index(module) if module in modules else 0] if len(own) else None
        return Evidence(
            calls=float(self.calls[own].sum()),
            inputs=[InputUse(*key, calls) for key, calls in inputs.items()][:_LISTED],
            kernels=sorted(kernels.values(), key=lambda use: -use.device_us)[:_LISTED],
            modules=[path for path in dict.fromkeys(modules) if path][:_LISTED],
            stack=[] if typical is None else self.side.stack(int(digest.sites.stack[typical])),
        )
