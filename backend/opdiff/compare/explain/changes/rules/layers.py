"""Modules or layers were added, removed or replaced."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from opdiff.analysis.stages import Stage
from opdiff.catalog.layers import LAYER
from opdiff.compare.explain.changes import series
from opdiff.compare.explain.changes.program import Program
from opdiff.compare.explain.changes.runs import Found, Runs
from opdiff.core.columns import Floats
from opdiff.core.messages import Message
from opdiff.core.once import kept_with_first
from opdiff.profile.digest.tables import Digest
from opdiff.profile.digest.variants import module_class
from opdiff.profile.model import spell

Counts = dict[str, tuple[Floats, Floats]]
Path = tuple[str, ...]

_WRAPS = re.compile(r"DataParallel|^(?:Checkpoint|Offload)Wrapper|^OptimizedModule")
_ROUTED = re.compile(r"(?i)expert|moe")
"""Which experts run depends on the data."""
_ATTENTION = "aten::scaled_dot_product_attention"
_PICKS = r"^aten::(?:nonzero|_?unique\w*|topk)$"
_STEPS_THAT_SHOW = 5
_LISTED = 4
_KEPT = 0.5


def find(runs: Runs) -> Iterator[Found]:
    if not all(program.eager for program in runs) or runs.has("schedule"):
        return
    ops = _changed_ops(runs)
    modules = _changed_modules(runs) if ops else {}
    if modules:
        title = Message("changes.modules", counts=_listed(modules))
    elif _ATTENTION in ops and len(ops) > 1 and all(map(np.any, ops[_ATTENTION])):
        before, after = map(series.shown, ops[_ATTENTION])
        title = Message("changes.attention_layers", before=before, after=after)
    elif ops:
        title = Message("changes.layer_calls", counts=_listed(ops))
    else:
        return
    rows = runs.recounted & runs.in_stages(Stage.FORWARD, Stage.BACKWARD, Stage.OPTIMIZER)
    yield Found("layers", title, runs.cells(rows))


def _listed(counts: Counts) -> list[Message]:
    listed = [
        Message("changes.count", name=name, before=series.shown(old), after=series.shown(new))
        for name, (old, new) in counts.items()
    ]
    more = [Message("changes.more", count=len(listed) - _LISTED)] * (len(listed) > _LISTED)
    return listed[:_LISTED] + more


def _changed_ops(runs: Runs) -> Counts:
    """Layers by their calls in forward, largest difference first."""
    before, after = (
        program.counts_by_name(
            use
            for use in program.ops(Stage.FORWARD)
            if LAYER.match(program.names[use.name]) and use.node not in _routed(program.digest)
        )
        for program in runs
    )
    for counts in (before, after):  # in place or not, it is the same layer
        for name in [name for name in counts if name.endswith("_")]:
            counts[name[:-1]] = counts[name[:-1]] + counts.pop(name)
    names = before.keys() | after.keys()
    if runs.has("attention"):
        names -= {_ATTENTION, "aten::dropout"}
    if runs.has("precision") and any(program.named("^quantized::") for program in runs):
        return {}
    if any(map(_routes, runs)):
        names = {name for name in names if name == _ATTENTION or name.endswith("_norm")}
    kinds = [{name for name in names if counts[name].any()} for counts in (before, after)]
    if len(kinds[0] & kinds[1]) < _KEPT * min(map(len, kinds)):
        return {}  # another model altogether
    changed = [name for name in sorted(names) if series.differs(before[name], after[name])]
    changed.sort(key=lambda name: -abs(after[name].mean() - before[name].mean()))
    return {name: (before[name], after[name]) for name in changed}


def _routes(program: Program) -> bool:
    """It sends rows to layers by their values, in too few steps to show which counts vary."""
    if len(program.steps) >= _STEPS_THAT_SHOW or not program.named(_PICKS, Stage.FORWARD):
        return False
    calls = {(one.weight, one.batch) for _, one in program.weighted if len(one.batch) == 1}
    return len(calls) > len({weight for weight, _ in calls})


@kept_with_first
def _routed(digest: Digest) -> set[int]:
    """The nodes that ran in an expert at least once."""
    inside = [False]
    for parent, name in digest.modules[1:]:
        inside.append(inside[parent] or _ROUTED.search(name) is not None)
    return set(digest.variants.node[np.array(inside)[digest.variants.module]].tolist())


def _changed_modules(runs: Runs) -> Counts:
    """Classes of which a module holds another number. What is inside them follows from that."""
    before, after = map(_instances, runs)
    paths = before.keys() | after.keys()
    if not before.keys() & after.keys():
        return {}
    changed: Counts = {}
    for path in sorted(paths, key=lambda path: (len(path), path)):
        old, new = before[path], after[path]
        holders = [side[path[:-1]].max() if path[:-1] else 1 for side in (before, after)]
        if all(holders) and series.differs(old / holders[0], new / holders[1]):
            had, has = changed.get(path[-1], (0, 0))
            changed[path[-1]] = (had + old, has + new)
    return changed


def _instances(program: Program) -> dict[Path, Floats]:
    """How many modules run in each step, by the path of their classes."""
    rows = program.digest.module_rows
    # Checkpointing calls a module again from backward, without the modules around it.
    longest: dict[str, tuple[list[str], Floats]] = {}
    for module, calls in program.per_step(rows.module, rows.step, rows.calls).items():
        names = [name for name in spell(program.digest.modules, module) if not _WRAPS.search(name)]
        if names and len(names) > len(longest.get(names[-1], ((), None))[0]):
            longest[names[-1]] = names, calls
    counts: dict[Path, Floats] = defaultdict(lambda: program.count(()))
    for names, calls in longest.values():
        if not any(map(_ROUTED.search, names[:-1])):
            counts[tuple(map(module_class, names))] += calls > 0
    return counts
