"""Matrix multiplications run in full float32, which the matrix cores are slowest at."""

import re

import numpy as np

from opdiff.analysis.advice.examined import Examined, Found
from opdiff.analysis.prediction.events import flagged
from opdiff.catalog.tensors import tensors
from opdiff.core.columns import distinct
from opdiff.core.messages import Message

_REDUCED = re.compile(r"(?i)tf32|xf32|hf32|tensorop|s1688|s16816|bf16|f16")
_FULL = re.compile(r"(?i)sgemm|gemm_f32f32_f32f32")
_WITHOUT_TF32 = re.compile(r"V100|P100|T4\b|RTX 20|GTX")
_TOO_SHORT_TO_GAIN_NS = 20_000


def find(run: Examined) -> Found | None:
    inputs = run.details.ops.inputs
    floats = [
        one
        for one in distinct(inputs[run.matmuls]).tolist()
        if {tensor.dtype for tensor in tensors(run.digest.inputs[one])} == {"float32"}
    ]
    slow = flagged(run.below(run.matmuls & np.isin(inputs, floats)), run.work.owner)
    slow |= run.events.work_named(_FULL) & flagged(run.below(run.matmuls), run.work.owner)
    slow &= run.computes & ~run.events.work_named(_REDUCED)
    slow &= run.work.end - run.work.start > _TOO_SHORT_TO_GAIN_NS
    if not run.count_work(slow):
        return None
    old = _WITHOUT_TF32.search(run.digest.metadata.device_name or "")
    way = (
        "ascend"
        if run.vendor == "ascend"
        else "half"
        if old
        else "tf32"
        if run.vendor == "nvidia"
        else "other"
    )
    return Found(
        "float32_matmul",
        Message("advice.float32_matmul", count=run.count_work(slow), time=run.device_time(slow)),
        Message("remedies.float32_matmul", way=way),
        Message("assumptions.twice_as_fast"),
        run.scaling_work(slow, 0.5),
        run.owners(slow),
        least_share=0.05,
    )
