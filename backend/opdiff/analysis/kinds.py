"""Sort a run's steps into kinds, by what the program does in them.

An engine states a step's phase. Otherwise steps are split, one op at a time, wherever some run an
op that others lack and that op matters.
"""

from dataclasses import dataclass

import numpy as np

from opdiff.catalog.categories import kernel_family
from opdiff.catalog.names import without_numbers
from opdiff.catalog.ops import LIBRARY_OP
from opdiff.catalog.routine import BOOKKEEPING_OP, COMPILATION, OPTIMIZER_STEP
from opdiff.core.columns import (
    NONE,
    Flags,
    Floats,
    Interner,
    Ints,
    distinct,
    extremes,
    full,
    group,
    matching,
    nearest_marked,
    pick,
    split_by,
    total,
)
from opdiff.core.messages import Message
from opdiff.profile.digest.tables import Digest
from opdiff.profile.model import OpKind, Phase

MAX_KINDS = 8
_OPS_CONSIDERED = 128
_MOST_LEVELS = 3
"""An op with more distinct counts than this follows the data, not the program."""
_NOTICEABLE_SHARE = 0.05
_APART = 1.25
OPTIMIZER, _COMPILATION = "Optimizer.step", "(dynamo_timed)"


@dataclass
class Kind:
    rows: Ints
    """Of `Steps`, in time order."""
    label: Message
    phase: Phase = Phase.UNSTATED
    ops: frozenset[tuple[str, int]] = frozenset()
    """The names that it runs, by which it is matched. 1 marks one that it runs more often."""


def phase_name(phase: int) -> str | None:
    return Phase(phase).name.lower() if phase else None


def find_kinds(digest: Digest, rows: Ints) -> list[Kind]:
    """Phases in their order; other kinds with the most frequent first."""
    phase = digest.steps.phase[rows]
    if phase.any():
        return [
            Kind(rows[at], Message(f"kinds.phase_{Phase(one).name.lower()}"), Phase(one))
            for one, at in split_by(phase)
        ]
    return kinds_by_structure(digest, rows)


def kinds_by_structure(digest: Digest, rows: Ints) -> list[Kind]:
    structure = _Structure(digest, rows)
    parts = [np.arange(len(rows))]
    splits = [structure.best_split(parts[0])]
    while len(parts) < MAX_KINDS and max(score for score, _ in splits) > 0:
        index = int(np.argmax([score for score, _ in splits]))
        part, (_, chosen) = parts.pop(index), splits.pop(index)
        parts += [part[chosen], part[~chosen]]
        splits += map(structure.best_split, parts[-2:])
    parts.sort(key=lambda part: (-len(part), structure.marks[:, part].sum(), part[0]))
    return [
        Kind(rows[part], structure.label(part, parts[0]), ops=structure.ops(part)) for part in parts
    ]


class _Structure:
    """`marks[feature, step]`: the step runs an op that some lack, or runs it more than some do."""

    def __init__(self, digest: Digest, rows: Ints) -> None:
        self._wall = digest.steps.wall[rows].astype(np.float64)
        names = Interner[str]()
        name, step, calls, time, self._annotations, self._backward = _outer_calls(digest, names)
        position = full(len(digest.steps) + 1, NONE)
        position[rows] = np.arange(len(rows))
        kept = (name != NONE) & (position[step] != NONE) & (calls > 0)
        at, first = group(name[kept], position[step[kept]])
        calls, time = total(at, calls[kept], len(first)), total(at, time[kept], len(first))
        name, step = name[kept][first], position[step[kept]][first]
        self._names, present = list(names), np.bincount(name, minlength=len(names))
        self._always = [self._names[one] for one in np.flatnonzero(present == len(rows)).tolist()]
        fewest, most = extremes(name, calls, calls, len(names))
        varying = np.flatnonzero((present > 0) & ((present < len(rows)) | (fewest != most)))
        per_call = total(name, time, len(names)) / np.maximum(total(name, calls, len(names)), 1)
        self._features: list[tuple[int, int]] = []
        marks, extra_time = [], []
        for one in varying[np.argsort(-(per_call * most)[varying])][:_OPS_CONSIDERED].tolist():
            counts = full(len(rows), 0)
            counts[step[name == one]] = calls[name == one]
            levels = distinct(counts)
            for level in levels[:-1].tolist():
                if level == 0 or len(levels) <= _MOST_LEVELS:
                    self._features.append((one, int(level > 0)))
                    marks.append(counts > level)
                    extra_time.append(per_call[one] * (counts[marks[-1]].mean() - level))
        self.marks: Flags = np.array(marks, bool).reshape(len(marks), len(rows))
        self._time: Floats = np.array(extra_time, np.float64)

    def best_split(self, part: Ints) -> tuple[float, Flags]:
        """How much the best split of these steps matters, 0 if none does, and one half of it."""
        wall, best = self._wall[part], (0.0, np.zeros(len(part), bool))
        marks = self.marks[:, part]
        patterns: dict[bytes, list[int]] = {}
        for feature in np.flatnonzero(marks.any(axis=1) & ~marks.all(axis=1)).tolist():
            patterns.setdefault(marks[feature].tobytes(), []).append(feature)
        for features in patterns.values():
            chosen = marks[features[0]]
            few, many = sorted((wall[chosen], wall[~chosen]), key=len)
            usual = max(float(np.median(many)), 1)
            score = self._time[features].sum() / usual
            if few.min() > _APART * usual or few.max() * _APART < usual:
                score = max(score, abs(float(np.median(few)) / usual - 1))
            if any(self._features[one][0] in self._annotations for one in features):
                score = max(score, _NOTICEABLE_SHARE)
            if score >= _NOTICEABLE_SHARE and score > best[0]:
                best = (score, chosen)
        return best

    def ops(self, part: Ints) -> frozenset[tuple[str, int]]:
        own = (self._features[one] for one in np.flatnonzero(self._held(part)).tolist())
        always = ((name, 0) for name in self._always)
        return frozenset(always) | {(self._names[name], more) for name, more in own}

    def label(self, part: Ints, usual: Ints) -> Message:
        if part is usual:
            return Message("kinds.usual")
        own, common = self._held(part), self._held(usual)
        extra, missing = (self._by_weight(flags) for flags in (own & ~common, common & ~own))
        names = [self._names[name] for name, _ in extra]
        if _COMPILATION in names:
            return Message("kinds.with_compilation")
        if OPTIMIZER in names:
            return Message("kinds.with_optimizer")
        runs_backward = any(self._backward & {name for name, _ in self._by_weight(own)}) or any(
            self._names[name] in self._always for name in self._backward
        )
        if not runs_backward and self._backward & {name for name, _ in missing}:
            return Message("kinds.without_backward")
        if extra:
            return Message("kinds.with_op", name=names[0], more=bool(extra[0][1]))
        if missing:
            name, fewer = missing[0]
            return Message("kinds.without_op", name=self._names[name], fewer=bool(fewer))
        return Message("kinds.other")

    def _held(self, part: Ints) -> Flags:
        held: Flags = self.marks[:, part].mean(axis=1) > 0.5
        return held

    def _by_weight(self, flags: Flags) -> list[tuple[int, int]]:
        """Annotations first, since a person named them."""
        found = sorted(np.flatnonzero(flags).tolist(), key=lambda one: -self._time[one])
        features = [self._features[one] for one in found]
        return sorted(features, key=lambda feature: feature[0] not in self._annotations)


def _outer_calls(
    digest: Digest, names: Interner[str]
) -> tuple[Ints, Ints, Ints, Ints, set[int], set[int]]:
    """What the program itself calls: each row's name, step, calls and time; then the names that
    are annotations, and those that only autograd runs. Without ops, kernels stand in for them."""
    nodes, host, strings = digest.nodes, digest.host, digest.strings
    if not (nodes.kind == OpKind.OP).any():
        work = digest.work
        family = names.ids(kernel_family(strings[name]) for name in digest.kernels.name.tolist())
        return family[work.kernel], work.step, work.count, work.time, set(), set()
    is_library = matching(LIBRARY_OP, nodes.name, strings)
    hidden = is_library | matching(COMPILATION, nodes.name, strings)
    outer = pick(nearest_marked(nodes.parent, hidden), nodes.parent) == NONE
    outer &= np.isin(nodes.kind, (OpKind.OP, OpKind.ANNOTATION))
    outer &= ~matching(BOOKKEEPING_OP, nodes.name, strings)
    used, at = np.unique(nodes.name[outer], return_inverse=True)
    name = full(len(nodes), NONE)
    name[outer] = names.ids(_general(strings[one]) for one in used.tolist())[at]
    annotations = set(name[outer & (nodes.kind == OpKind.ANNOTATION)].tolist())
    annotations.add(names[OPTIMIZER])  # Ascend records annotations as ops
    backward = set(name[outer & (nodes.backward != 0) & ~is_library].tolist())
    node = digest.variants.node[host.variant]
    # What holds other counted ops has only its own time, so that none is counted twice.
    time = np.where(hidden[node], np.maximum(host.host_total, host.device_total), host.host_self)
    return name[node], host.step, host.calls, time, annotations, backward


def _general(name: str) -> str:
    if OPTIMIZER_STEP.match(name):
        return OPTIMIZER
    return _COMPILATION if COMPILATION.search(name) else without_numbers(name)
