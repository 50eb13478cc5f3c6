"""Attention is written out as two matrix multiplications around a softmax."""

import re

import numpy as np

from opdiff.analysis.advice import patterns
from opdiff.analysis.advice.examined import Examined, Found
from opdiff.core.columns import Flags, Floats, Ints, ints
from opdiff.core.messages import Message

_ATTENTION = re.compile(r"B[axdkths]{0,10}S[xkt]{0,6}B")
_LEAVES_CACHE_NS = 200_000
"""A shorter pass over the scores finds them in the CPU's cache."""
_MOST_SPARED = 1 / 3
_CLEAR_SAVING = 1 / 3
"""Of attention's time. The fused kernel's own speed is unknown, and moves that by up to a tenth."""


def find(run: Examined) -> Found | None:
    found = patterns.matches(run, _ATTENTION)
    first = patterns.first_ops(run, found)
    if not run.count_ops(first):
        return None
    between = np.concatenate([rows[1:-1] for rows in found])
    change, time = patterns.without(run, between)
    is_rough = False
    if run.events.cpu_only:
        of_ops, rows = _factors_on_cpu(run, found), np.concatenate(found)
        cost = run.op_cost_ns[rows]
        is_rough = bool(np.nansum(cost * (1 - of_ops[rows])) < _CLEAR_SAVING * cost.sum())
        factors = np.append(of_ops, np.nan)[run.graph.pieces.op]
        change.host[:] = np.where(np.isnan(factors), change.host, factors)
        change.host[_python_between(run, found)] = 0
    fell_back = run.below(run.events.ops_named(patterns.ATTENTION_WRAPPER))[first].all()
    remedy = Message("remedies.unfused_attention", vendor=run.vendor)
    return Found(
        "unfused_attention",
        Message("advice.unfused_attention", count=run.count_ops(first), time=time, rough=is_rough),
        Message("remedies.math_attention") if fell_back and run.vendor != "ascend" else remedy,
        Message("assumptions.unfused_attention", cpu=run.events.cpu_only, rough=is_rough),
        change,
        run.ops_at(between),
    )


def _python_between(run: Examined, found: list[Ints]) -> Flags:
    """That is where each temporary is given back, which can take as long as a pass over it."""
    first, last = (run.ops.take(ints(rows[at] for rows in found)) for at in (0, -1))
    inside = run.pieces_between(first.thread, first.end, last.start)
    return inside & np.isin(run.graph.pieces.op, first.parent)


def _factors_on_cpu(run: Examined, found: list[Ints]) -> Floats:
    """Fused, no op goes over the scores in memory, which costs what the cheapest pass does.

    The arithmetic of the dearer passes remains. NaN is for ops that this does not bear on.
    """
    factor, cost = np.full(len(run.ops), np.nan), run.op_cost_ns
    for rows in found:
        passes, matmuls = rows[1:-1][cost[rows[1:-1]] > _LEAVES_CACHE_NS], rows[[0, -1]]
        traffic = min(cost[passes], default=0)
        spared = dict.fromkeys(
            matmuls.tolist(), min(traffic / max(cost[matmuls].sum(), 1), _MOST_SPARED)
        ) | {row: traffic / cost[row] for row in passes.tolist()}
        for row, share in spared.items():
            factor[row : run.ops.last[row] + 1] = 1 - share
    return factor
