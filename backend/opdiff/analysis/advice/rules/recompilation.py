"""`torch.compile` compiles during the steps that count."""

import numpy as np

from opdiff.analysis.advice.examined import Examined, Found
from opdiff.catalog.compiled import COMPILING
from opdiff.core.columns import distinct
from opdiff.core.messages import Message


def find(run: Examined) -> Found | None:
    counted = np.append(run.predictor.step_weights, 0) > 0
    compiling = run.called(COMPILING) & counted[run.ops.step]
    if not compiling.any():
        return None
    change = run.scaling(compiling, host=0, device=0)
    change.without_wait = run.waits_in(compiling)
    steps = len(distinct(run.ops.step[compiling]))
    text = Message(
        "advice.recompilation",
        steps=steps,
        of=int(counted.sum()),
        time=run.host_time(change.host == 0),
    )
    return Found(
        "recompilation",
        text,
        Message("remedies.recompilation"),
        Message("assumptions.time_is_gone"),
        change,
        compiling,
    )
