"""Merge like findings into ranked causes, each with its evidence and a sentence."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from opdiff.analysis.noise import margin
from opdiff.compare.explain import phrases, waits
from opdiff.compare.explain.evidence import Evidence
from opdiff.compare.explain.findings import CauseKind, Finding, Findings
from opdiff.compare.explain.repeats import compute_change
from opdiff.core.columns import Flags, among
from opdiff.core.messages import Message
from opdiff.profile.digest.tables import BUCKETS
from opdiff.profile.model import Origin, WorkKind

MAX_CAUSES = 20
_SHARE_OF_STEP = 0.001
_SHARE_OF_LARGEST = 0.01
_TOO_LARGE_TO_HIDE = 0.1
_MARGINS_WHEN_UNCHANGED = 2
"""Among many rows some pass their 95% margin by chance, so ask more if the step did not change."""
_ONE_CHILD_EXPLAINS = 0.8
_ONE_PLACE_EXPLAINS = 0.8
_NOT_COMPUTE = 0.1
_NO_OP = BUCKETS[Origin.OUTSIDE_OPS]
_KERNELS_SHOWN = {
    "communication": (WorkKind.COMMUNICATION,),
    "kernel_changed": (WorkKind.COMPUTE,),
    "kernel_time": (WorkKind.COMPUTE,),
    "copy": (WorkKind.COPY,),
}


@dataclass
class Cause:
    kind: CauseKind
    name: str
    path: list[str]
    delta_us: float
    margin_us: float | None
    base_us: float
    candidate_us: float
    node_id: str
    """The tree row with the largest part of it."""
    places: int
    """The number of tree rows merged into it."""
    module: str | None
    """The module with the largest part of it."""
    text: Message
    detail: Message
    base: Evidence
    candidate: Evidence
    node_ids: list[str]
    """All its tree rows."""
    in_other_modules: bool
    """Much of it lies outside `module`."""
    enclosing: str | None = None
    """The annotation, or else the op, around the largest part of it."""
    in_other_places: bool = False
    """Much of it lies outside `enclosing`."""
    ranks: list[int] | None = None
    """Where all ranks are compared, those that it is on."""


def rank_causes(findings: Findings, step_us: float, real_delta_us: float) -> list[Cause]:
    """`real_delta_us` is the step's difference if that is beyond noise, else 0."""
    tree = findings.tree
    merged: dict[tuple[CauseKind, str], list[tuple[Finding, int]]] = defaultdict(list)
    for finding in findings.all:
        place = _place(findings, finding)
        merged[finding.kind, findings.rows[place].key].append((finding, place))
    sized = sorted(
        (
            (abs(sum(finding.delta for finding, _ in like)) / 1000, key)
            for key, like in merged.items()
        ),
        key=lambda entry: (-round(entry[0], 6), entry[1][1]),
    )
    margins = 1 if real_delta_us else _MARGINS_WHEN_UNCHANGED
    causes: list[Cause] = []
    for size, key in sized:
        floor = max(
            _SHARE_OF_STEP * step_us, _SHARE_OF_LARGEST * abs(causes[0].delta_us) if causes else 0
        )
        if size <= floor or len(causes) == MAX_CAUSES:
            break
        like = merged[key]
        base, candidate = (
            side.estimate(
                np.concatenate([samples[f.row, f.parts] for f, _ in like]).sum(0, keepdims=True)
            ).in_us()
            for side, samples in zip(tree.sides, findings.samples, strict=True)
        )
        spread = float(margin(base, candidate)[0])
        if measured_once := math.isnan(spread):
            spread = _margin_of_repeats(findings, like, float(candidate.mean[0] - base.mean[0]))
        # An op that one run lacks is no noise, however much its time varies.
        certain = key[0] in ("added", "removed") or math.isnan(spread) or size > margins * spread
        whole = findings.delta.sum() / 1000 if measured_once else real_delta_us
        if certain or (whole and size >= _TOO_LARGE_TO_HIDE * abs(whole)):
            causes.append(
                _cause(findings, like, float(base.mean[0]), float(candidate.mean[0]), spread)
            )
    return causes


def findings_of(findings: Findings, cause: Cause) -> list[Finding]:
    """Those that were merged into a cause."""
    ids = findings.tree.ids
    return [
        finding
        for finding in findings.all
        if finding.kind == cause.kind and ids[_place(findings, finding)] in cause.node_ids
    ]


def _members(findings: Findings, like: list[tuple[Finding, int]]) -> list[Flags]:
    """Which of each side's variants a cause holds."""
    rows = [finding.row for finding, _ in like]
    return [among(cause_rows, rows) for cause_rows in findings.variant_cause_rows]


def _margin_of_repeats(findings: Findings, like: list[tuple[Finding, int]], delta: float) -> float:
    """With one step a side, a cause that is nearly all compute still has one; others get NaN."""
    compute = compute_change(findings.figures, _members(findings, like))
    if compute.margin is None or abs((compute.delta or 0) - delta) > _NOT_COMPUTE * abs(delta):
        return math.nan
    return compute.margin


def _place(findings: Findings, finding: Finding) -> int:
    """Name an annotation's finding at the one row inside it that explains it, if there is one."""
    tree, row = findings.tree, finding.row
    if tree.names[row] == _NO_OP and tree.parent[row] > 0 and findings.rows[row].paired:
        return tree.parent[row]  # the annotation that launched it says more than the bucket
    if tree.kinds[row] == "op":
        return row
    delta = tree.grid.figures["wall_us"].delta * 1000
    named = all(side.digest.metadata.recorded["stacks"] for side in tree.sides)
    while tree.kinds[row] != "op" and not findings.rows[row].function:
        level = tree.parent[row] if tree.kinds[row] == "bucket" else row
        inner = [
            child
            for child in tree.children(level).tolist()
            if child != row
            and child < len(findings.rows)
            and findings.rows[child].cause_row == finding.row
            and _ONE_CHILD_EXPLAINS <= delta[child] / finding.delta <= 1 / _ONE_CHILD_EXPLAINS
            and (tree.kinds[child] != "bucket" or (findings.rows[child].function and named))
        ]
        if not inner:
            break
        row = inner[0]
    return row


def _main_module(findings: Findings, members: list[Flags], sign: float) -> tuple[str, bool]:
    """The module with the largest part of a change, and whether much of it lies elsewhere."""
    before, after = (
        figures.module_wall(np.flatnonzero(variants))
        for figures, variants in zip(findings.figures, members, strict=True)
    )
    if any(before) and any(after):
        parts = {
            path: max(0.0, sign * (after.get(path, 0) - before.get(path, 0)))
            for path in sorted(before.keys() | after.keys())
        }
    else:  # at most one side ran it in a module, or recorded modules
        parts = before if any(before) else after
    module = max(parts, key=lambda path: parts[path], default="")
    shown = phrases.short_module(module)
    inside = sum(part for path, part in parts.items() if phrases.short_module(path) == shown)
    return module, inside < _ONE_PLACE_EXPLAINS * sum(parts.values())


def _main_enclosing(
    findings: Findings, like: list[tuple[Finding, int]], sign: float
) -> tuple[str, bool]:
    """What is around the largest part of a change, and whether much of it lies elsewhere."""
    tree = findings.tree
    parts: dict[str, float] = defaultdict(float)
    for finding, place in like:
        above = tree.path(place)[:-1]
        around = [row for row in above if tree.kinds[row] == "annotation"] or above
        parts[tree.names[around[-1]] if around else ""] += max(0.0, sign * finding.delta)
    name = max(parts, key=lambda key: parts[key])
    return name, parts[name] < _ONE_PLACE_EXPLAINS * sum(parts.values())


def _cause(
    findings: Findings, like: list[tuple[Finding, int]], before: float, after: float, spread: float
) -> Cause:
    tree, sign = findings.tree, math.copysign(1, after - before)
    largest, place = max(like, key=lambda entry: entry[0].delta * sign)
    kind, cause_rows = largest.kind, [finding.row for finding, _ in like]
    members = _members(findings, like)
    module, elsewhere = _main_module(findings, members, sign)
    enclosing, scattered = _main_enclosing(findings, like, sign)
    kernels = [
        figures.kernels(variants, _KERNELS_SHOWN.get(kind, tuple(WorkKind)))
        for figures, variants in zip(findings.figures, members, strict=True)
    ]
    base, candidate = (
        figures.evidence(
            figures.variants_of(
                [node for _, row in like for node in findings.rows[row].nodes[index]]
            ),
            kernels[index],
            module,
        )
        for index, figures in enumerate(findings.figures)
    )
    counts, calls = (base.calls, candidate.calls), 0.0
    if kind == "calls":
        detail = phrases.calls_change(counts, (before, after))
    elif kind in ("dtype", "shapes"):
        change = findings.input_change(cause_rows)
        detail, calls = (
            phrases.dtype_change(change) if kind == "dtype" else phrases.shapes_change(change, sign)
        )
    elif kind == "fused":
        detail = phrases.fusion(tree.side_names[1][place], kernels[0], kernels[1])
    elif kind == "host" and (wait := waits.after_launch(tree.sides, members, after - before)):
        detail = wait
    else:
        has_device = any(side.digest.has_device for side in tree.sides)
        detail = phrases.other_change(kind, kernels[0], kernels[1], after - before, has_device)
    if kind in ("dtype", "shapes") and (both := phrases.with_calls(detail, counts)):
        detail, calls = both, 0
    elif kind not in ("calls", "fused"):
        calls = calls or candidate.calls or base.calls
    place_text = phrases.place(tree.names[place], module, elsewhere)
    return Cause(
        kind=kind,
        name=tree.names[place],
        path=[tree.names[row] for row in tree.path(place)],
        delta_us=after - before,
        margin_us=None if math.isnan(spread) else spread,
        base_us=before,
        candidate_us=after,
        node_ids=list(dict.fromkeys(tree.ids[row] for _, row in like)),
        in_other_modules=bool(module) and elsewhere,
        enclosing=enclosing or None,
        in_other_places=bool(enclosing) and scattered,
        node_id=tree.ids[place],
        places=len(like),
        module=module or None,
        text=phrases.sentence(after - before, place_text, calls, detail),
        detail=detail,
        base=base,
        candidate=candidate,
    )
