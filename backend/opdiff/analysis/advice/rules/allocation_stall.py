"""The allocator goes to the driver for memory, or gives some back, during steps."""

import re

from opdiff.analysis.advice.examined import Examined, Found
from opdiff.analysis.prediction.events import flagged
from opdiff.core.columns import distinct
from opdiff.core.messages import Message

_ALLOCATES = re.compile(
    r"^(?:(?:cuda|hip)(?:Malloc|MallocHost|HostAlloc|HostMalloc|Free|FreeHost|HostFree)"
    r"|cuMem(?:Create|Map|Unmap|Release|SetAccess)|aclrt(?:Malloc|Free)\w*)$"
)


def find(run: Examined) -> Found | None:
    calls = run.events.calls_named(_ALLOCATES)
    if not run.count_calls(calls):
        return None
    pieces, change = run.pieces_in(calls), run.graph.no_change()
    change.host[pieces] = 0
    change.without_wait = flagged(calls, run.graph.waits.call)
    names = [run.digest.strings[name] for name in distinct(run.calls.name[calls])]
    variable = "PYTORCH_NPU_ALLOC_CONF" if run.vendor == "ascend" else "PYTORCH_CUDA_ALLOC_CONF"
    return Found(
        "allocation_stall",
        Message("advice.allocation_stall", count=run.count_calls(calls), names=names),
        Message("remedies.allocation_stall", variable=variable),
        Message("assumptions.time_is_gone"),
        change,
        run.ops_at(run.calls.owner[calls]),
    )
