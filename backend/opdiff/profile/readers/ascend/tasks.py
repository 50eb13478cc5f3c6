"""What both of Ascend's exports record of a device task, read the same way."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from opdiff.catalog.ascend import COMPUTE_TASK, CONTROL_TASK, COPY_TASK, NO_GRAPH
from opdiff.catalog.kernels import EVENT_RECORD, EVENT_WAIT
from opdiff.core import units
from opdiff.core.columns import NONE, Floats, Ints, distinct, matching
from opdiff.core.messages import Message
from opdiff.profile.model import KernelDetail, PipeUse, Recording, SyncKind, Syncs, Work

PIPE_COUNTERS = {
    "cube_mac": "aic_mac_ratio",
    "cube_scalar": "aic_scalar_ratio",
    "cube_mte1": "aic_mte1_ratio",
    "cube_mte2": "aic_mte2_ratio",
    "cube_fixpipe": "aic_fixpipe_ratio",
    "vector_vec": "aiv_vec_ratio",
    "vector_scalar": "aiv_scalar_ratio",
    "vector_mte2": "aiv_mte2_ratio",
    "vector_mte3": "aiv_mte3_ratio",
}
_NOTICEABLE_SHARE = 0.01
_TYPES_NAMED = 8


def graph_of(model: Ints) -> Ints:
    return np.where((model < 0) | (model == NO_GRAPH), NONE, model)


def kernel_detail(blocks: int, texts: Iterable[str]) -> KernelDetail:
    """`texts` are the shapes, dtypes and formats of the inputs, then of the outputs."""
    plain = ("" if text == "N/A" else re.sub(r'["\s]', "", text) for text in texts)
    return KernelDetail((blocks,) if blocks > 0 else (), (), *plain)


def attach_pipe_use(
    recording: Recording, row: Ints, cube: Floats, vector: Floats, counter: Callable[[str], Floats]
) -> None:
    """`row` says which of the figures belong to each kernel."""
    ratios = {name: counter(column).astype(np.float32) for name, column in PIPE_COUNTERS.items()}
    measured = ~(np.isnan(cube) & np.isnan(vector))
    recording.pipe_use = PipeUse.of(cube_ns=cube, vector_ns=vector, **ratios).take(measured)
    recording.work.pipe_use = np.append(np.where(measured, np.cumsum(measured) - 1, NONE), NONE)[
        row
    ]


def read_other_tasks(recording: Recording, tasks: Work) -> None:
    """Of the tasks that are not work, keep the waits, and warn of any whose `type` is unknown."""
    strings = list(recording.strings)
    records, waits = (matching(kind, tasks.type, strings) for kind in (EVENT_RECORD, EVENT_WAIT))
    recording.syncs = Syncs.of(
        start=tasks.start,
        end=tasks.end,
        kind=np.where(waits, SyncKind.STREAM_WAIT, SyncKind.EVENT_RECORD),
        device=tasks.device,
        stream=tasks.stream,
        correlation=tasks.correlation,
    ).take(records | waits)
    work = recording.work
    known = (tasks.type == 0) | np.isin(
        tasks.correlation, work.correlation[(work.collective != 0) & (work.correlation >= 0)]
    )
    for kind in (COMPUTE_TASK, COPY_TASK, CONTROL_TASK):
        known |= matching(kind, tasks.type, strings)
    if known.all():
        return
    time = int(np.maximum(tasks.end - tasks.start, 0)[~known].sum())
    matters = time > _NOTICEABLE_SHARE * (work.end - work.start).sum()
    recording.metadata.warn(
        "kernels_unlisted" if matters else "unknown_tasks",
        Message(
            "ascend.unknown_tasks",
            types=[strings[name][:40] for name in distinct(tasks.type[~known])[:_TYPES_NAMED]],
            count=int((~known).sum()),
            time=units.duration(time / 1000),
        ),
    )
