"""A trace as one sequence of what its program did, in which loops can be looked for."""

import re
from collections.abc import Callable

import numpy as np

from opdiff.catalog.categories import kernel_category, kernel_family
from opdiff.catalog.ops import COMPILED
from opdiff.core.columns import (
    NO_TIME,
    NONE,
    Flags,
    Interner,
    Ints,
    Table,
    distinct,
    full,
    group,
    matching,
    pick,
)
from opdiff.profile.model import Calls, OpKind, Ops, Work
from opdiff.profile.passes.numbered_names import template
from opdiff.profile.passes.steps.roles import Role, are_labels, kernel_role, op_role

_PROBED_PERIODS = 48
_LOADER = re.compile("DataLoader")


class Sequence(Table):
    """Outermost ops and graph replays in time order, or kernels where there are no ops."""

    start: Ints
    end: Ints
    name: Ints
    """Equal for names that differ only in their numbers, and for replays of equal graphs."""
    role: Ints
    inputs: Ints

    def having(self, role: Role) -> Flags:
        found: Flags = (self.role & role.value) != 0
        return found


def scrambled(values: Ints) -> Ints:
    """Hashes whose sum, which wraps around, identifies a collection of values."""
    mixed = (values.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    hashes: Ints = (mixed ^ mixed >> np.uint64(32)).astype(np.int64)
    return hashes


def sequence_of(ops: Ops, work: Work, calls: Calls, strings: list[str], main: int) -> Sequence:
    names: Interner[object] = Interner()
    found = _ops(ops, strings, main, names)
    in_graph = (work.in_graph != 0) & (work.launch_time != NO_TIME)
    if not found.having(Role.MODEL).any() and not in_graph.all():
        kernels = _kernels(work.take(~in_graph), strings, names)
        if kernels.having(Role.MODEL).any() or (ops.kind == OpKind.ANNOTATION).all():
            found = kernels
    replays = _replays(work.take(in_graph), strings, names)
    if len(replays):
        # A replay of the backward pass or of the optimizer is no forward work.
        later = found.take(found.having(Role.BACKWARD | Role.OPTIMIZER))
        inside = np.searchsorted(later.start, replays.start, "right") - 1
        replays = replays.take(replays.start >= pick(np.maximum.accumulate(later.end), inside))
        found = Sequence.concat([found, replays])
        found = found.take(np.argsort(found.start, kind="stable"))
    waiting = np.searchsorted(found.start, calls.start[calls.blocks != 0], "right") - 1
    found.role[waiting[waiting != NONE]] |= Role.EXCHANGE.value
    return found


def holds_layers(sequence: Sequence) -> bool:
    """Whether half of it or more is one layer after another."""
    names, model = sequence.name, np.flatnonzero(sequence.having(Role.MODEL))
    if len(model) < 2:
        return False
    probe = model[len(model) // 2]
    distances = np.abs(np.flatnonzero(names == names[probe]) - probe)
    for period in distinct(distances[distances > 0])[:_PROBED_PERIODS].tolist():
        breaks = np.flatnonzero(np.concatenate([[True], names[period:] != names[:-period], [True]]))
        longest = int(np.argmax(np.diff(breaks)))
        first, repeated = breaks[longest], breaks[longest + 1] - breaks[longest] - 1
        layer = sequence.take(slice(first, first + period))
        if (
            repeated >= period
            and 2 * (repeated + period) >= len(names)
            and layer.having(Role.MODEL).any()
            and layer.having(Role.IN_LAYER).any()
        ):
            return True
    return False


def _by_name(ids: Ints, strings: list[str], describe: Callable[[str], int]) -> Ints:
    used = np.flatnonzero(np.bincount(ids))
    values = full(len(strings), 0)
    values[used] = [describe(strings[name]) for name in used.tolist()]
    return values[ids]


def _ops(ops: Ops, strings: list[str], main: int, names: Interner[object]) -> Sequence:
    name = _by_name(ops.name, strings, lambda text: names[template(text)])
    role = _by_name(name, templates := [str(known) for known in names], op_role)
    is_annotation, rows = ops.kind == OpKind.ANNOTATION, np.arange(len(ops))
    is_opaque = np.isin(role, (Role.OPTIMIZER, Role.BACKWARD)) | matching(_LOADER, name, templates)
    role[is_annotation & ~is_opaque] = 0
    is_wrapper = are_labels(ops, strings) & ((role & Role.MODEL.value) == 0)
    is_wrapper = (is_wrapper | matching(COMPILED, name, templates)) & (ops.last > rows)
    threads = [main, *distinct(ops.thread[role == Role.BACKWARD])]
    rows = rows[(is_opaque | ~is_wrapper) & np.isin(ops.thread, threads)]
    rows = rows[rows > np.append(NONE, np.maximum.accumulate(ops.last[rows]))[:-1]]
    found = Sequence(ops.start[rows], ops.end[rows], name[rows], role[rows], ops.inputs[rows])
    # An op of no known role, such as an engine's own, is what the ops inside it are.
    inner = np.flatnonzero(role & (Role.MODEL | Role.EMBEDDING | Role.IN_LAYER).value)
    outer = np.searchsorted(rows, inner, "right") - 1
    takes = (inner <= pick(ops.last[rows], outer)) & (pick(found.role, outer) == 0)
    np.bitwise_or.at(found.role, outer[takes], role[inner[takes]])
    return found.take(np.argsort(found.start, kind="stable"))


def _kernel_names(work: Work, strings: list[str], names: Interner[object]) -> tuple[Ints, Ints]:
    """Libraries choose a matmul's kernel by its size, so those of one class share a name."""
    described = np.where(work.type != 0, work.type, work.name)
    name = _by_name(
        described,
        strings,
        lambda text: names[kernel_category(text) or template(kernel_family(text))],
    )
    return name, _by_name(described, strings, kernel_role)


def _kernels(work: Work, strings: list[str], names: Interner[object]) -> Sequence:
    launched = work.launch_time != NO_TIME
    if 2 * launched.sum() > len(work):
        work = work.take(launched)
        start = end = work.launch_time
    else:
        stream, _ = group(work.device, work.stream)
        work = work.take(stream == np.argmax(np.bincount(stream, minlength=1)))
        start, end = work.start, work.end
    found = Sequence(start, end, *_kernel_names(work, strings, names), full(len(work), 0))
    return found.take(np.argsort(start, kind="stable"))


def _replays(work: Work, strings: list[str], names: Interner[object]) -> Sequence:
    if not len(work):
        return Sequence.of()
    work = work.take(np.lexsort((work.start, work.launch_time)))
    kernels = Sequence(work.start, work.end, *_kernel_names(work, strings, names), work.name)
    first = np.flatnonzero(np.append(True, np.diff(work.launch_time) != 0))
    past = np.append(first[1:], len(work))
    graph, examples = group(np.add.reduceat(scrambled(kernels.name), first))
    whole = np.array([holds_layers(kernels.take(slice(first[at], past[at]))) for at in examples])
    role = (Role.MODEL | Role.GRAPH).value | whole[graph] * Role.WHOLE_MODEL.value
    time = work.launch_time[first]
    return Sequence.of(start=time, end=time, name=len(names) + graph, role=role)
