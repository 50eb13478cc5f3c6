"""What one side runs in each step, without any times."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from opdiff.analysis.side import Side
from opdiff.analysis.stages import Stage, under
from opdiff.catalog import compiled
from opdiff.catalog.categories import Category
from opdiff.catalog.layers import Weighted, weighted
from opdiff.catalog.names import Names
from opdiff.catalog.ops import LIBRARY_OP
from opdiff.catalog.tensors import Inputs
from opdiff.core.columns import (
    NONE,
    Flags,
    Floats,
    Ints,
    among,
    distinct,
    full,
    ints,
    matching,
    pick,
)
from opdiff.core.once import cached_property, kept_with_first
from opdiff.profile.digest.tables import BUCKETS, Digest
from opdiff.profile.model import Origin

_STEPS_READ = 48
"""Where every step has shapes of its own, reading them all would cost more than the comparison."""


@dataclass
class Use:
    """The calls of one op at one place with the same inputs."""

    node: int
    name: str
    inputs: Inputs
    stage: Stage
    category: Category
    outermost: bool
    """An op that the model's own code called."""
    counts: Floats
    """One for each of `Program.steps`."""


class Program:
    def __init__(self, side: Side, names: Names) -> None:
        self.side, self.digest, self.names = side, side.digest, names
        self.stages = side.stages
        steps = np.flatnonzero(side.counts(np.arange(len(side.digest.steps))))
        if len(steps) > _STEPS_READ:  # at random, since a stride can miss every eighth step
            steps = np.sort(np.random.default_rng(0).choice(steps, _STEPS_READ, replace=False))
        self.steps = steps
        self._column = full(len(side.digest.steps) + 1, NONE)
        self._column[steps] = np.arange(len(steps))

    def per_step(self, key: Ints, step: Ints, values: Ints) -> dict[int, Floats]:
        """Sum `values` by key, with one figure for each of `steps`."""
        read = (self._column[step] != NONE) & (values != 0)
        keys, row = np.unique(key[read], return_inverse=True)
        sums = np.zeros((len(keys), len(self.steps)))
        np.add.at(sums, (row, self._column[step[read]]), values[read])
        return dict(zip(keys.tolist(), sums, strict=True))

    @cached_property
    def uses(self) -> list[Use]:
        digest, host, nodes = self.digest, self.side.host, self.digest.nodes
        in_library = pick(under(digest, LIBRARY_OP), nodes.parent, 0)
        is_library = matching(LIBRARY_OP, nodes.name, digest.strings)
        counts = self.per_step(host.variant, host.step, host.calls)
        variants = ints(counts)
        node = digest.variants.node[variants]
        return list(
            map(
                Use,
                node.tolist(),
                map(self.side.node_names.__getitem__, node.tolist()),
                map(digest.inputs.__getitem__, digest.variants.inputs[variants].tolist()),
                map(list(Stage).__getitem__, self.stages[node].tolist()),
                map(list(Category).__getitem__, nodes.category[node].tolist()),
                (is_library & (in_library == 0))[node].tolist(),
                counts.values(),
            )
        )

    def ops(self, stage: Stage) -> list[Use]:
        """What the model's own code calls in a stage."""
        return [use for use in self.uses if use.outermost and use.stage == stage]

    def named(self, pattern: str | re.Pattern[str], stage: Stage | None = None) -> list[Use]:
        if not (names := _names_with(self.digest, pattern)):
            return []
        return [use for use in self.uses if use.name in names and stage in (None, use.stage)]

    def count(self, uses: Iterable[Use]) -> Floats:
        return sum((use.counts for use in uses), np.zeros(len(self.steps)))

    def counts_by_name(self, uses: Iterable[Use]) -> dict[str, Floats]:
        """Equivalent ops share a name. One that is absent has zeros."""
        counts: dict[str, Floats] = defaultdict(lambda: self.count(()))
        for use in uses:
            counts[self.names[use.name]] += use.counts
        return counts

    def under(self, pattern: str | re.Pattern[str]) -> Flags:
        return under(self.digest, re.compile(pattern))

    def in_stages(self, *stages: Stage) -> Flags:
        return among(self.stages, stages)

    @cached_property
    def weighted(self) -> list[tuple[Use, Weighted]]:
        """The forward ops that apply a weight."""
        # Eager code also multiplies activations, or benchmarks a bare matmul.
        bare = ~self.under(compiled.WRAPPER)
        found = (
            (use, weighted(use.name, use.inputs))
            for use in self.ops(Stage.FORWARD)
            if not (bare[use.node] and use.name in ("aten::mm", "aten::matmul"))
        )
        return [(use, applied) for use, applied in found if applied]

    @cached_property
    def kernel_names(self) -> set[str]:
        names = self.digest.kernels.name[distinct(self.side.work.kernel)]
        return {self.digest.strings[name] for name in names.tolist()}

    @cached_property
    def has_ops(self) -> bool:
        return any(use.outermost for use in self.uses)

    @cached_property
    def compiled(self) -> bool:
        """A graph replays compiled kernels without the wrappers that first launched them."""
        return bool(self.named(compiled.WRAPPER)) or any(
            map(compiled.FUSED_KERNEL.match, self.kernel_names)
        )

    @cached_property
    def replays(self) -> Floats:
        """Graph launches in each step."""
        calls = self.digest.calls
        is_replay = matching(compiled.GRAPH_REPLAY, calls.name, self.digest.strings)
        launches = self.per_step(full(len(calls), 0), calls.step, calls.count * is_replay)
        return launches.get(0, self.count(()))

    @cached_property
    def graphed(self) -> bool:
        ran = self.digest.variants.node[self.side.work.variant]
        in_bucket = self.under(re.escape(BUCKETS[Origin.GRAPH_LAUNCH]))
        return bool(self.replays.any() or in_bucket[ran].any())

    @property
    def eager(self) -> bool:
        """Every op that the model calls is in the trace, under its own name."""
        return self.has_ops and not self.compiled and not self.graphed


@kept_with_first
def _names_with(digest: Digest, pattern: str | re.Pattern[str]) -> set[str]:
    names = digest.nodes.name[matching(re.compile(pattern), digest.nodes.name, digest.strings)]
    return {digest.strings[name] for name in names.tolist()}
