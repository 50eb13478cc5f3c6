"""Join several recordings of one workload into one digest, whose steps are all of theirs."""

from dataclasses import replace

import numpy as np

from opdiff.profile.columns import NONE, Interner, Ints, full, group, ints
from opdiff.profile.digest import (
    CallRows,
    CollectiveCalls,
    Digest,
    HostRows,
    KernelRows,
    Kernels,
    ModuleRows,
    Nodes,
    Sites,
    Steps,
)
from opdiff.profile.model import Paths


def pool(digests: list[Digest]) -> Digest:
    """The peak is the highest of all. The memory curve and the metadata are those of the first."""
    first = digests[0]
    if len(digests) == 1:
        return first
    strings, inputs = Interner(first.strings), Interner(first.inputs)
    collectives, stacks, modules = Interner(first.collectives), Paths(), Paths()
    paths = Interner([(NONE, 0)])
    parts: list[Digest] = []
    node_ids = []
    steps = sites = kernels = 0
    for number, digest in enumerate(digests):
        text, module = strings.ids(digest.strings), _add_paths(modules, digest.modules)
        node = [0]
        for parent, name in zip(
            digest.nodes.parent[1:].tolist(), text[digest.nodes.name[1:]].tolist(), strict=True
        ):
            node.append(paths[node[parent], name])
        node_ids.append(ints(node))
        step = np.append(np.arange(len(digest.steps)) + steps, NONE)
        host, work, calls, rows = digest.host, digest.work, digest.calls, digest.module_rows
        parts.append(
            replace(
                digest,
                steps=replace(digest.steps, recording=full(len(digest.steps), number)),
                sites=Sites(
                    node_ids[-1][digest.sites.node],
                    inputs.ids(digest.inputs)[digest.sites.inputs],
                    module[digest.sites.module],
                    _add_paths(stacks, digest.stacks)[digest.sites.stack],
                ),
                kernels=Kernels(
                    *(
                        text[column]
                        for column in (
                            digest.kernels.name,
                            digest.kernels.type,
                            digest.kernels.core,
                        )
                    ),
                    digest.kernels.kind,
                    collectives.ids(digest.collectives)[digest.kernels.collective],
                ),
                host=replace(host, site=host.site + sites, step=step[host.step]),
                work=replace(
                    work, site=work.site + sites, step=step[work.step], kernel=work.kernel + kernels
                ),
                calls=replace(
                    calls, site=calls.site + sites, step=step[calls.step], name=text[calls.name]
                ),
                module_rows=replace(rows, module=module[rows.module], step=step[rows.step]),
                collective_calls=replace(
                    digest.collective_calls,
                    collective=collectives.ids(digest.collectives)[
                        digest.collective_calls.collective
                    ],
                    step=step[digest.collective_calls.step],
                ),
            )
        )
        steps, sites, kernels = (
            steps + len(digest.steps),
            sites + len(digest.sites),
            kernels + len(digest.kernels),
        )
    nodes = Nodes.concat([part.nodes for part in parts]).take(group(np.concatenate(node_ids))[1])
    nodes.parent, nodes.name = ints(parent for parent, _ in paths), ints(name for _, name in paths)
    peaks = [d.totals.peak_allocated for d in digests if d.totals.peak_allocated is not None]
    return replace(
        first,
        metadata=replace(
            first.metadata,
            warnings=list(dict.fromkeys(w for d in digests for w in d.metadata.warnings)),
        ),
        totals=replace(
            first.totals,
            kernels_missing=any(digest.totals.kernels_missing for digest in digests),
            peak_allocated=max(peaks, default=None),
        ),
        strings=list(strings),
        inputs=list(inputs),
        collectives=list(collectives),
        stacks=list(stacks),
        modules=list(modules),
        nodes=nodes,
        steps=Steps.concat([part.steps for part in parts]),
        sites=Sites.concat([part.sites for part in parts]),
        kernels=Kernels.concat([part.kernels for part in parts]),
        host=HostRows.concat([part.host for part in parts]),
        work=KernelRows.concat([part.work for part in parts]),
        calls=CallRows.concat([part.calls for part in parts]),
        module_rows=ModuleRows.concat([part.module_rows for part in parts]),
        collective_calls=CollectiveCalls.concat([part.collective_calls for part in parts]),
    )


def _add_paths(pooled: Paths, paths: list[tuple[int, str]]) -> Ints:
    moved = [0]
    for parent, name in paths[1:]:
        moved.append(pooled[moved[parent], name])
    return ints(moved)
