"""Tables of host things: operators, modules, API calls and memory."""

import numpy as np

from opdiff.compare.measures import Sheet, only, ratio
from opdiff.compare.names import api_key
from opdiff.compare.noise import Estimate
from opdiff.profile.columns import Floats, Ints, expand, find, group, ints, pick, total
from opdiff.profile.flops import count_flops
from opdiff.profile.model import OpKind, spell
from opdiff.profile.sites import module_class
from opdiff.profile.tensors import dtypes_text, shapes_text

BEFORE_RECORDING = "(allocated before recording)"


def _op_rows(sheet: Sheet, site: Ints, by_shape: bool = False) -> Ints:
    digest = sheet.digest

    def place(name: int, inputs: int) -> int:
        text, recorded = digest.strings[name], digest.inputs[inputs]
        shapes, dtypes = shapes_text(recorded), dtypes_text(recorded)
        return sheet.row(
            (sheet.names[text], shapes, dtypes), name=text, shapes=shapes, dtypes=dtypes
        )

    return sheet.rows(
        place, digest.nodes.name[digest.sites.node[site]], digest.sites.inputs[site] * by_shape
    )


def operators(sheet: Sheet, by_shape: bool = False) -> dict[str, Estimate]:
    digest, host, work = sheet.digest, sheet.side.host, sheet.side.work
    rows, work_rows = _op_rows(sheet, host.site, by_shape), _op_rows(sheet, work.site, by_shape)
    in_bucket = digest.nodes.kind[digest.sites.node[work.site]] == OpKind.BUCKET
    device = sheet.samples(rows, host.step, host.device_total) + sheet.samples(
        work_rows, work.step, work.time * in_bucket
    )
    wall = sheet.samples(rows, host.step, host.idle) + sheet.samples(
        work_rows, work.step, work.wall
    )
    device_time, wall_time = (sheet.side.estimate(time).in_us() for time in (device, wall))
    host_time = sheet.time(rows, host.step, host.host_total)
    outer_calls = sheet.sum(rows, host.step, host.outer_calls)
    flops = _flops(sheet, host.site)
    busy = host.device_total if digest.has_device else host.host_total
    on_device = sheet.side.has_kernels
    return {
        "device_us": device_time.where(on_device),
        "host_us": host_time,
        "calls": sheet.sum(rows, host.step, host.calls),
        "device_self_us": sheet.time(work_rows, work.step, work.time).where(on_device),
        "host_self_us": sheet.time(rows, host.step, host.host_self),
        "wall_us": wall_time,
        "tflops": ratio(
            sheet.sum(rows, host.step, flops * host.outer_calls).mean / 1000,
            sheet.sum(rows, host.step, busy * (flops > 0)).mean,
        ).where(not digest.totals.kernels_missing),
        **only(
            sheet.spread(
                "device_", rows, device_time, outer_calls, host.device_min, host.device_max
            ),
            on_device,
        ),
        **sheet.spread("host_", rows, host_time, outer_calls, host.host_min, host.host_max),
    }


def _flops(sheet: Sheet, site: Ints) -> Floats:
    digest = sheet.digest
    name, inputs = digest.nodes.name[digest.sites.node[site]], digest.sites.inputs[site]
    at, first = group(name, inputs)
    pairs = zip(name[first].tolist(), inputs[first].tolist(), strict=True)
    return np.array([count_flops(digest.strings[n], digest.inputs[i]) for n, i in pairs], float)[at]


def modules(sheet: Sheet, by_instance: bool = False) -> dict[str, Estimate]:
    digest = sheet.digest
    own = digest.module_rows.take(sheet.side.counts(digest.module_rows.step))
    used, at = np.unique(own.module, return_inverse=True)
    # A module's figures count toward every module around it.
    chains = []
    for module in used.tolist():
        names = [
            name if by_instance else module_class(name) for name in spell(digest.modules, module)
        ]
        paths = ("/".join(names[:depth]) for depth in range(len(names), 0, -1))
        chains.append([sheet.row((path,), module=path) for path in paths])
    lengths = ints(map(len, chains))
    starts = np.cumsum(lengths) - lengths
    source, link = expand(starts[at], lengths[at])
    rows, spread = ints(row for chain in chains for row in chain)[link], own.take(source)
    busy = spread.device if digest.has_device else spread.host
    figures = {
        "device_us": sheet.time(rows, spread.step, spread.device).where(sheet.side.has_kernels),
        "host_us": sheet.time(rows, spread.step, spread.host),
        "calls": sheet.sum(rows, spread.step, spread.calls * (link == starts[at][source])),
        "allocated_bytes": sheet.sum(rows, spread.step, spread.allocated).where(
            digest.totals.allocations_recorded
        ),
        "forward_us": sheet.time(rows, spread.step, busy * (1 - spread.backward)),
        "backward_us": sheet.time(rows, spread.step, busy * spread.backward),
    }
    return only(figures, len(digest.module_rows) > 0)


def api_calls(sheet: Sheet) -> dict[str, Estimate]:
    digest = sheet.digest
    calls = digest.calls.take(sheet.side.counts(digest.calls.step))

    def place(name: int) -> int:
        text = digest.strings[name]
        return sheet.row((api_key(text),), name=text)

    return only(sheet.timed(sheet.rows(place, calls.name), calls), len(digest.calls) > 0)


def memory(sheet: Sheet) -> dict[str, Estimate]:
    host = sheet.side.host
    allocating = _op_rows(sheet, host.site[host.allocated_total > 0])
    # Calls of an allocating op that allocated nothing still count as its calls.
    names = sheet.digest.nodes.name[sheet.digest.sites.node[host.site]]
    rows = pick(allocating, find(names[host.allocated_total > 0], names))
    figures = {
        "allocated_bytes": sheet.sum(rows, host.step, host.allocated_total),
        "allocated_self_bytes": sheet.sum(rows, host.step, host.allocated_self),
        "calls": sheet.sum(rows, host.step, host.calls),
    }
    return only(figures, sheet.digest.totals.allocations_recorded)


def live_at_peak(sheet: Sheet) -> dict[str, Estimate]:
    digest, peak = sheet.digest, sheet.digest.peak
    nodes, names = digest.nodes, sheet.side.node_names
    # `aten::empty` says nothing; the outermost library op around it does.
    caller = list(range(len(nodes)))
    for node, parent in enumerate(nodes.parent.tolist()):
        if parent > 0 and names[parent].startswith(("aten::", "npu::")):
            caller[node] = caller[parent]

    def place(node: int, module: int) -> int:
        name, path = names[caller[node]], sheet.side.module_path(module)
        return sheet.row((sheet.names[name], path), name=name, module=path)

    rows = sheet.rows(place, digest.sites.node[peak.site], digest.sites.module[peak.site])
    size, count = peak.size, peak.count
    if (earlier := int(digest.curve.allocated.max(initial=0) - peak.size.sum())) > 0:
        rows = np.append(rows, sheet.row((BEFORE_RECORDING, ""), name=BEFORE_RECORDING))
        size, count = np.append(size, earlier), np.append(count, 0)
    blocks, live = (total(rows, column, sheet.size) for column in (count, size))
    figures = {
        "live_bytes": Estimate.exact(live),
        "blocks": Estimate.exact(blocks).where((blocks > 0) | (live == 0)),
    }
    return only(figures, digest.totals.peak_allocated is not None)
