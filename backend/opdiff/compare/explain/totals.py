"""The step's time by stage and by class of work. Each list adds up to the step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from opdiff.analysis.noise import Estimate
from opdiff.analysis.side import Side
from opdiff.analysis.stages import Stage
from opdiff.analysis.tables.device import work_classes
from opdiff.analysis.tables.grid import Cell, Figures
from opdiff.catalog.categories import Category
from opdiff.core.columns import Ints
from opdiff.core.messages import Message
from opdiff.core.once import kept_with_first
from opdiff.profile.model import OpKind, WorkKind

StageName = Literal["data", "forward", "backward", "optimizer", "communication", "other"]
ClassName = Literal[
    "vector",
    "matmul",
    "convolution",
    "attention",
    "communication",
    "copy",
    "conversion",
    "idle",
    "outside_ops",
]
_CLASSES: tuple[ClassName, ...] = get_args(ClassName)


@dataclass
class Total:
    name: StageName | ClassName
    label: Message
    time_us: Cell


def stage_totals(sides: tuple[Side, Side]) -> list[Total]:
    """Time in which the device waits goes to the stage that the host was in."""

    def of(side: Side) -> Estimate:
        digest = side.digest
        stage = side.stages[digest.variants.node]
        on_host = digest.nodes.category[digest.variants.node] == Category.COMMUNICATION
        on_device = digest.kernels.kind[side.work.kernel] == WorkKind.COMMUNICATION
        return _summed(
            side,
            np.where(on_host, Stage.COMMUNICATION, stage)[side.host.variant],
            np.where(on_device, Stage.COMMUNICATION, stage[side.work.variant]),
            len(Stage),
        )

    return _totals(
        get_args(StageName), lambda name: Message(f"totals.{name}"), of(sides[0]), of(sides[1])
    )


def class_totals(sides: tuple[Side, Side]) -> list[Total]:
    base, candidate = map(_by_class, sides)
    return _totals(_CLASSES, lambda name: Message(f"tables.class_{name}"), base, candidate)


@kept_with_first
def _by_class(side: Side) -> Estimate:
    digest = side.digest
    node = digest.variants.node[side.host.variant]
    category = digest.nodes.category[node]
    in_op = (digest.nodes.kind[node] == OpKind.OP) | (category == Category.COMMUNICATION)
    waits = np.where(in_op, category, _CLASSES.index("outside_ops"))
    if digest.has_device:
        waits[:] = _CLASSES.index("idle")
    return _summed(side, waits, work_classes(side), len(_CLASSES))


def _summed(side: Side, waits: Ints, runs: Ints, size: int) -> Estimate:
    host, work = side.host, side.work
    samples = side.samples(waits, size, host.step, host.idle)
    return side.estimate(samples + side.samples(runs, size, work.step, work.wall)).in_us()


def _totals(
    names: tuple[StageName | ClassName, ...],
    label: Callable[[str], Message],
    base: Estimate,
    candidate: Estimate,
) -> list[Total]:
    figures = Figures.of(base, candidate)
    return [
        Total(name, label(name), figures.cell(row))
        for row, name in enumerate(names)
        if base.mean[row] or candidate.mean[row]
    ]
