"""The summary of one rank's whole file."""

from dataclasses import dataclass

import numpy as np

from opdiff.analysis.kinds import phase_name
from opdiff.analysis.one_off import late_peers
from opdiff.core.columns import NONE, Array, distinct, nearest_marked, pick, total
from opdiff.core.messages import Text
from opdiff.profile.digest.tables import BUCKETS, Digest
from opdiff.profile.model import OpKind, Replayed, WorkKind


@dataclass
class DeviceSummary:
    span_us: float
    compute_us: float
    exposed_comm_us: float
    exposed_copy_us: float
    idle_us: float


@dataclass
class StepSummary:
    id: int
    host_us: float
    wall_us: float
    device_us: float | None
    compute_us: float | None
    exposed_comm_us: float | None
    exposed_copy_us: float | None
    idle_us: float | None
    phase: str | None
    """`prefill`, `decode` or `mixed`. This, `requests` and `tokens` are a serving engine's."""
    requests: int | None
    tokens: int | None


@dataclass
class OpSummary:
    name: str
    calls: int
    host_self_us: float
    host_total_us: float
    device_self_us: float | None
    device_total_us: float | None
    allocated_bytes: int | None
    inferred: bool
    """Some of its calls lie inside graphs, and were borrowed from an eager run."""


@dataclass
class BucketSummary:
    """Kernels and copies that no operator owns."""

    name: str
    count: int
    device_us: float


@dataclass
class Summary:
    rank: int
    format: str
    vendor: str
    device_name: str | None
    device_id: int | None
    device_ids: list[int]
    op_count: int
    kernel_count: int | None
    kernel_us: float | None
    attributed_kernel_count: int | None
    graph_kernel_count: int | None
    """Replayed from graphs."""
    borrowed_share: float | None
    """Of the replayed time without ops, the part that got some from a named eager run."""
    device: DeviceSummary | None
    steps: list[StepSummary]
    inferred_steps: list[StepSummary]
    """Found from repetition, in a trace without markers."""
    peak_allocated_bytes: int | None
    peak_reserved_bytes: int | None
    unattributed: list[BucketSummary]
    ops: list[OpSummary]
    warnings: list[Text]
    notes: list[Text]


def summarise(digest: Digest) -> Summary:
    metadata, totals, work = digest.metadata, digest.totals, digest.work
    is_kernel = digest.kernels.kind[work.kernel] != WorkKind.COPY
    is_owned = digest.nodes.enclosing_op()[digest.variants.node[work.variant]] != NONE
    known = not totals.kernels_missing
    ops = _ops(digest)
    return Summary(
        rank=metadata.rank or 0,
        format=metadata.format,
        vendor=metadata.vendor,
        device_name=metadata.device_name,
        device_id=totals.device,
        device_ids=sorted(totals.devices),
        op_count=sum(op.calls for op in ops) - totals.replayed_ops,
        kernel_count=int(work.count[is_kernel].sum()) if known else None,
        kernel_us=int(work.time[is_kernel].sum()) / 1000 if known else None,
        attributed_kernel_count=int(work.count[is_kernel & is_owned].sum()) if known else None,
        graph_kernel_count=totals.graph_kernels if known else None,
        borrowed_share=metadata.borrowed_share,
        device=DeviceSummary(*(ns / 1000 for ns in (sum(totals.span), *totals.span)))
        if totals.span
        else None,
        steps=[] if metadata.steps_inferred else _steps(digest),
        inferred_steps=_steps(digest) if metadata.steps_inferred else [],
        peak_allocated_bytes=totals.peak_allocated,
        peak_reserved_bytes=totals.peak_reserved,
        unattributed=_buckets(digest),
        ops=ops,
        warnings=[
            *(warning.text for warning in metadata.warnings),
            *(late.warning for late in late_peers(digest)),
        ],
        notes=[note.text for note in metadata.notes],
    )


def _steps(digest: Digest) -> list[StepSummary]:
    steps = digest.steps

    def on_device(time: int) -> float | None:
        return int(time) / 1000 if digest.has_device else None

    def stated(count: int) -> int | None:
        return None if count == NONE else int(count)

    return [
        StepSummary(
            id=int(steps.id[row]),
            host_us=int(steps.host[row]) / 1000,
            wall_us=int(steps.wall[row]) / 1000,
            device_us=None if digest.totals.kernels_missing else int(steps.device[row]) / 1000,
            compute_us=on_device(steps.compute[row]),
            exposed_comm_us=on_device(steps.communication[row]),
            exposed_copy_us=on_device(steps.copy[row]),
            idle_us=on_device(steps.idle[row]),
            phase=phase_name(steps.phase[row]),
            requests=stated(steps.requests[row]),
            tokens=stated(steps.tokens[row]),
        )
        for row in np.flatnonzero((steps.id != NONE) & (steps.partial == 0)).tolist()
    ]


def _buckets(digest: Digest) -> list[BucketSummary]:
    nodes, work = digest.nodes, digest.work
    buckets = [digest.strings.index(name) for name in BUCKETS.values() if name in digest.strings]
    node = digest.variants.node[work.variant]
    bucket_above = nearest_marked(nodes.parent, np.isin(nodes.name, buckets))[node]
    name = np.where(nodes.enclosing_op()[node] == NONE, pick(nodes.name, bucket_above), NONE)
    found = ((digest.strings[bucket], name == bucket) for bucket in buckets)
    return [
        BucketSummary(bucket, int(work.count[rows].sum()), int(work.time[rows].sum()) / 1000)
        for bucket, rows in found
        if rows.any()
    ]


def _ops(digest: Digest) -> list[OpSummary]:
    nodes, host = digest.nodes, digest.host
    is_op = np.isin(nodes.kind, (OpKind.OP, OpKind.LAUNCH))
    name = np.where(is_op, nodes.name, 0)
    host_node, work_node = (
        digest.variants.node[host.variant],
        digest.variants.node[digest.work.variant],
    )

    def by_name(node: Array, values: Array) -> list[int]:
        sums: list[int] = total(name[node], values, len(digest.strings)).tolist()
        return sums

    calls = by_name(host_node, host.calls * is_op[host_node])
    # Self time here is less child *ops*, so an annotation inside an op counts toward that op.
    enclosing, owner = (nodes.enclosing_op()[node] for node in (host_node, work_node))
    host_self = by_name(enclosing, host.host_self * (enclosing != NONE))
    host_total, device_total, allocated = (
        by_name(host_node, column * is_op[host_node])
        for column in (host.host_total, host.device_total, host.allocated_total)
    )
    device_self = by_name(owner, digest.work.time * (owner != NONE))
    borrowed = set(nodes.name[nodes.replayed == Replayed.BORROWED].tolist())
    known = not digest.totals.kernels_missing
    rows = [
        OpSummary(
            digest.strings[key],
            calls[key],
            host_self[key] / 1000,
            host_total[key] / 1000,
            device_self[key] / 1000 if known else None,
            device_total[key] / 1000 if known else None,
            allocated[key] if digest.totals.allocations_recorded else None,
            key in borrowed,
        )
        for key in distinct(nodes.name[is_op]).tolist()
    ]
    return sorted(rows, key=lambda op: (-(op.device_self_us or 0), -op.host_self_us, op.name))
