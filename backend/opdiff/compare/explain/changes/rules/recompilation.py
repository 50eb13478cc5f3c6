"""One side compiles code again while it is being recorded."""

from collections.abc import Iterator

import numpy as np

from opdiff.catalog.compiled import COMPILING
from opdiff.compare.explain.changes.program import Program
from opdiff.compare.explain.changes.runs import Found, Runs
from opdiff.core.columns import NONE, distinct, rows_in
from opdiff.core.messages import Message


def find(runs: Runs) -> Iterator[Found]:
    before, after = map(_recompiling_steps, runs)
    if bool(before) != bool(after):
        program = runs.candidate if after else runs.base
        title = Message(
            "changes.recompile", on=bool(after), steps=before or after, of=len(program.digest.steps)
        )
        rows = runs.under(COMPILING.pattern)
        if rows.any():
            yield Found("recompile", title, runs.cells(rows))
        else:
            yield Found("recompile", title, None, Message("changes.recompile_left_out"))


def _recompiling_steps(program: Program) -> int:
    """Steps that were left out count too. A recording's first may be the first compilation."""
    digest, host = program.digest, program.digest.host
    steps = distinct(host.step[program.under(COMPILING)[digest.variants.node[host.variant]]])
    _, first = np.unique(digest.steps.recording, return_index=True)
    return len(rows_in(steps[steps != NONE], first, wanted=False))
