"""The optimizer updates its parameters one at a time."""

import re

import numpy as np

from opdiff.analysis.advice.examined import Examined, Found
from opdiff.analysis.prediction.events import flagged
from opdiff.analysis.prediction.graph import Change
from opdiff.catalog.routine import OPTIMIZER_STEP
from opdiff.core.columns import Flags, distinct
from opdiff.core.messages import Message

_UPDATE = re.compile(r"^aten::(?:add|sub|mul|div|addcmul|addcdiv|lerp|sqrt)_?$")
_FIRST_TO_READ = re.compile(r"^aten::(?:mul|lerp)_$")
_FOR_MANY = re.compile(r"^aten::_(?:foreach|fused)_")
_LEAST_OPS = 20
_HAS_FUSED = ("Adam", "AdamW", "SGD")
_FUSED_ON_CPU = (*_HAS_FUSED, "Adagrad")
_FUSED_ON_ASCEND = (*_HAS_FUSED, "Adadelta", "RMSprop", "Lamb")
_ADAM_PASSES = 7 / 20
"""Reads and writes of a parameter-sized tensor, fused against op by op."""
_MOMENTUM_PASSES = 5 / 8


def find(run: Examined) -> Found | None:
    events, steps = run.events, run.called(OPTIMIZER_STEP)
    inside = run.below(steps) & (events.caller == np.arange(len(steps)))
    updates = inside & events.ops_named(_UPDATE) & (run.op_cost_ns > 0)
    if not updates.any() or (inside & events.ops_named(_FOR_MANY)).sum() > updates.sum() / 10:
        return None
    steps &= events.holding(updates)
    if updates.sum() < _LEAST_OPS * steps.sum() or not run.count_ops(updates):
        return None
    name = run.digest.strings[run.ops.name[steps][0]].partition("#")[2].partition(".")[0]
    one_op = len(distinct(run.ops.name[updates])) == 1
    is_adam = "Adam" in name and not one_op
    passes = _ADAM_PASSES if is_adam else 1 if one_op else _MOMENTUM_PASSES
    change = run.scaling(steps, host=0, device=passes)
    pieces = change.host == 0
    if events.cpu_only:
        passes = _leave_on_cpu(run, change, steps, updates, passes, is_adam)
    else:
        change.without_wait = run.waits_in(steps)
    if run.vendor == "ascend":
        way = "ascend" if name in _FUSED_ON_ASCEND else "foreach"
    else:
        way = "fused" if name in (_FUSED_ON_CPU if events.cpu_only else _HAS_FUSED) else "foreach"
    if way == "foreach" and events.cpu_only:  # there it loops too
        return None
    if way == "foreach":
        change.work[:] = 1
    return Found(
        "unfused_optimizer",
        Message(
            "advice.unfused_optimizer",
            name=name,
            count=run.count_ops(updates),
            time=run.host_time(pieces),
        ),
        Message("remedies.unfused_optimizer", name=name, way=way),
        Message(
            "assumptions.unfused_optimizer",
            percent=round(100 * (1 if way == "foreach" else passes)),
        ),
        change,
        updates,
    )


def _leave_on_cpu(
    run: Examined, change: Change, steps: Flags, updates: Flags, passes: float, is_adam: bool
) -> float:
    """Give `change` the time that a fused step still takes, and say what share of the updates."""
    first = updates & run.events.ops_named(_FIRST_TO_READ)
    # Adam's other ops find their tensors in the cache, or wait for a temporary's pages.
    left, factor = (first, 1.0) if is_adam and first.any() else (updates, passes)
    change.host[flagged(run.below(left), run.graph.pieces.op)] = factor
    # Before its first op, a step gathers the parameters.
    own, first_op = run.ops.take(steps), run.ops.start[np.flatnonzero(steps) + 1]
    change.host[run.pieces_between(own.thread, own.start, first_op)] = 1
    return factor * float(run.op_cost_ns[left].sum() / run.op_cost_ns[updates].sum())
