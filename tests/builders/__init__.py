"""Synthetic profiles whose right answers are known. Nothing here imports opdiff.

Describe one step (in microseconds), lay it out (in integer nanoseconds), then write it:

    step = [
        op("aten::addmm", kernel("gemm", 100), shapes=[[32], [8, 64], [64, 32]],
           alloc=1024, module="Block_0/Linear_0", tag="fc"),
        backward("AddmmBackward0", op("aten::mm", kernel("gemm", 200)), of="fc"),
        collective("allreduce", 300, elements=4096),
    ]
    run = simulate(step, steps=5, jitter=0.02, seed=1)
    write_kineto(run, tmp_path / "trace.json.gz")
    write_ascend_text(run, tmp_path / "text")    # returns text/rank0_ascend_pt
    write_ascend_db(run, tmp_path / "db")
    run.ops, run.device_events, run.steps, run.allocations    # the ground truth

To damage a trace, edit `kineto_document(run)` and pass it to `write_kineto`, or edit
`kineto_text(run)`. `transformer(**CAUSES[kind].options)` differs from `transformer()` by one kind
of cause; `random_workload(seed)` suits property tests; `record_cpu` runs the real profiler.

The ground truth is vendor-neutral, and the writers add the wrappers that real files have:
`record_param_comms` in a Kineto collective; `aclnn…`, `Hccl…` and `acl_memcpy…` around every
Ascend launch that an op makes. In the file, the wrapper is the innermost owner of the work.
"""

from .ascend_db import write_ascend_db
from .ascend_text import ascend_trace, write_ascend_text
from .kineto import kineto_document, kineto_text, write_kineto
from .models import CAUSES, random_workload, transformer
from .recording import record_cpu
from .simulator import simulate
from .workload import (
    annotation,
    backward,
    collective,
    copy,
    graph_launch,
    kernel,
    memset,
    module,
    op,
    pause,
    sync,
)

__all__ = [
    "CAUSES",
    "annotation",
    "ascend_trace",
    "backward",
    "collective",
    "copy",
    "graph_launch",
    "kernel",
    "kineto_document",
    "kineto_text",
    "memset",
    "module",
    "op",
    "pause",
    "random_workload",
    "record_cpu",
    "simulate",
    "sync",
    "transformer",
    "write_ascend_db",
    "write_ascend_text",
    "write_kineto",
]
