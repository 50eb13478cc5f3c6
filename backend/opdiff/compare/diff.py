"""The answer to "what changed, and why": verdict, causes, and reasons for doubt."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from opdiff import units
from opdiff.compare import verdict as verdicts
from opdiff.compare.causes import Cause, rank_causes
from opdiff.compare.comparison import Comparison
from opdiff.compare.grid import Cell, Figures
from opdiff.compare.side import Side
from opdiff.compare.steps import Reason
from opdiff.compare.verdict import Gate, Verdict, percent_change
from opdiff.errors import InputError
from opdiff.profile.columns import NONE, pick
from opdiff.profile.model import OpKind

SIDE_NAMES = ("Base", "Candidate")
_HARDLY_THE_SAME = 0.5
_EVENTS_LOST = {"truncated", "events_lost"}
_TIME_UNSOUND = _EVENTS_LOST | {"kernels_unlisted", "overlong_kernel"}
_OPTIONS = {
    "shapes": "record_shapes",
    "stacks": "with_stack",
    "memory": "profile_memory",
    "device": "activities",
}
Part = Literal["compute", "exposed_comm", "exposed_copy", "idle", "host"]


@dataclass
class DiffOptions:
    fail_above: float | None = None
    """Percent of step time."""
    fail_memory_above: float | None = None
    base_units: float | None = None
    """Samples or tokens per step."""
    candidate_units: float | None = None
    unit: str = "sample"


@dataclass
class StepUse:
    id: int | None
    """Null for a trace without markers."""
    recording: int
    wall_us: float
    left_out: Reason | None


@dataclass
class SideInfo:
    rank: int
    vendor: str
    device_name: str | None
    device_id: int | None
    steps: list[StepUse]


@dataclass
class PartChange:
    part: Part
    time_us: Cell


@dataclass
class PerUnit:
    unit: str
    base_us: float
    candidate_us: float
    delta_us: float
    delta_percent: float | None
    verdict: Verdict
    headline: str


@dataclass
class Diff:
    verdict: Verdict
    headline: str
    advice: str | None
    base_us: float
    candidate_us: float
    delta_us: float
    delta_percent: float | None
    margin_us: float | None
    """Half the 95% confidence interval of `delta_us`; null with one step a side."""
    causes: list[Cause]
    other_us: float
    matched_share: float
    breakdown: list[PartChange]
    peak_allocated_bytes: Cell
    per_unit: PerUnit | None
    gate: Gate | None
    base: SideInfo
    candidate: SideInfo
    warnings: list[str]
    notes: list[str]


def explain(comparison: Comparison, options: DiffOptions | None = None) -> Diff:
    options, sides = options or DiffOptions(), comparison.sides
    time = _step_time(sides)
    base_us, candidate_us = time.base or 0.0, time.candidate or 0.0
    delta_us = candidate_us - base_us
    drift = (
        verdicts.DEVICE_DRIFT
        if all(side.digest.has_device for side in sides)
        else verdicts.HOST_DRIFT
    )
    lost = _warned(sides, _TIME_UNSOUND) or any(
        side.digest.steps.lost[side.choice.chosen].any() for side in sides
    )
    judgement = verdicts.judge(time, drift, lost)
    real_delta = delta_us if judgement.verdict in ("slower", "faster") else 0.0
    causes = rank_causes(comparison.findings, min(base_us, candidate_us), real_delta)
    matched = _matched_share(comparison)
    before, after = (side.digest.totals.peak_allocated for side in sides)
    checks = []
    if options.fail_above is not None:
        checks.append(verdicts.check_time(time, options.fail_above, drift, lost))
    if options.fail_memory_above is not None:
        checks.append(
            verdicts.check_memory(
                before, after, options.fail_memory_above, _warned(sides, _EVENTS_LOST)
            )
        )
    return Diff(
        verdict=judgement.verdict,
        headline=verdicts.headline(time, judgement),
        advice=judgement.advice,
        base_us=base_us,
        candidate_us=candidate_us,
        delta_us=delta_us,
        delta_percent=percent_change(base_us, candidate_us),
        margin_us=time.margin,
        causes=causes,
        other_us=delta_us - sum(cause.delta_us for cause in causes),
        matched_share=matched,
        breakdown=_breakdown(sides),
        peak_allocated_bytes=Cell(
            before, after, None if before is None or after is None else after - before, None
        ),
        per_unit=_per_unit(sides, options, drift, lost),
        gate=verdicts.combine(checks) if checks else None,
        base=_side_info(sides[0]),
        candidate=_side_info(sides[1]),
        warnings=_warnings(sides, matched),
        notes=_notes(sides, time),
    )


def _warned(sides: tuple[Side, Side], codes: set[str]) -> bool:
    return any(warning.code in codes for side in sides for warning in side.digest.metadata.warnings)


def _step_time(sides: tuple[Side, Side], per: tuple[float, float] = (1, 1)) -> Cell:
    walls = (
        side.per_step(side.digest.steps.wall).scaled(1 / count)
        for side, count in zip(sides, per, strict=True)
    )
    return Figures.of(*walls).cell(0)


def _breakdown(sides: tuple[Side, Side]) -> list[PartChange]:
    """Without a device, the whole step is the part `host`."""
    columns: dict[Part, str] = {
        "compute": "compute",
        "exposed_comm": "communication",
        "exposed_copy": "copy",
        "idle": "idle",
        "host": "idle",
    }
    parts = []
    for part, column in columns.items():
        applies = [side.digest.has_device != (part == "host") for side in sides]
        if any(applies):
            times = (
                side.per_step(getattr(side.digest.steps, column)).where(known)
                for side, known in zip(sides, applies, strict=True)
            )
            parts.append(PartChange(part, Figures.of(*times).cell(0)))
    return parts


def _per_unit(
    sides: tuple[Side, Side], options: DiffOptions, drift: float, lost: bool
) -> PerUnit | None:
    before, after = options.base_units, options.candidate_units
    if before is None and after is None:
        return None
    if before is None or after is None or not (0 < before < 1e18 and 0 < after < 1e18):
        raise InputError(
            "Comparing per unit needs a positive number of units per step for both sides."
        )
    time = _step_time(sides, (before, after))
    judgement = verdicts.judge(time, drift, lost)
    return PerUnit(
        options.unit,
        time.base or 0.0,
        time.candidate or 0.0,
        time.delta or 0.0,
        percent_change(time.base, time.candidate),
        judgement.verdict,
        verdicts.headline(time, judgement, options.unit),
    )


def _matched_share(comparison: Comparison) -> float:
    """Of op-owned device time; failing that, of host time in ops; failing that, of kernels by name."""
    tree, rows = comparison.tree, comparison.tree.alignment.rows
    paired = np.array([rows[row.home].paired for row in rows])
    device, host, kernels = np.zeros(2), np.zeros(2), np.zeros(2)
    for index, side in enumerate(comparison.sides):
        kinds = side.digest.nodes.kind[side.digest.sites.node]
        owned, matched = (
            np.isin(kinds, (OpKind.OP, OpKind.LAUNCH)),
            pick(paired, tree.site_rows[index], 0),
        )
        work, calls = side.work, side.host
        device += side.mean(matched[work.site], 2, work.step, work.time * owned[work.site])
        host += side.mean(matched[calls.site], 2, calls.step, calls.host_self * owned[calls.site])
        kernels += side.mean(
            tree.grid.present[1 - index][tree.work_rows[index]].astype(int), 2, work.step, work.time
        )
    on_device = all(side.digest.has_device for side in comparison.sides)
    for split in (device * on_device, host, kernels):
        if split.sum():
            return float(split[1] / split.sum())
    return 1.0


def _side_info(side: Side) -> SideInfo:
    digest, steps = side.digest, side.digest.steps
    uses = [
        StepUse(
            None if number == NONE else number,
            recording,
            wall / 1000,
            side.choice.left_out.get(row),
        )
        for row, (number, recording, wall) in enumerate(
            zip(steps.id.tolist(), steps.recording.tolist(), steps.wall.tolist(), strict=True)
        )
    ]
    metadata = digest.metadata
    return SideInfo(
        metadata.rank or 0, metadata.vendor, metadata.device_name, digest.totals.device, uses
    )


def _warnings(sides: tuple[Side, Side], matched: float) -> list[str]:
    base, candidate = (side.digest.metadata for side in sides)
    found = [
        f"{name}: {warning.text}"
        for name, metadata in zip(SIDE_NAMES, (base, candidate), strict=True)
        for warning in metadata.warnings
    ]
    if matched < _HARDLY_THE_SAME:
        found.append(
            f"Only {matched:.0%} of the time is in ops that both runs have, so they are hardly the "
            "same model and the causes say little. Check the two runs, or pair renamed ops with a name map."
        )
    differing = [
        option for key, option in _OPTIONS.items() if base.recorded[key] != candidate.recorded[key]
    ]
    if base.level and candidate.level and base.level != candidate.level:
        differing.append("profiler_level")
    if differing:
        found.append(
            f"The runs were profiled with different options ({', '.join(differing)}). Profiling "
            "costs host time, so part of the difference may be its overhead. Record both the same way."
        )
    if len({side.digest.steps.id[0] == NONE for side in sides}) > 1:
        found.append(
            "Only one run has step markers, so its mean step is compared with the other's whole "
            "trace. Record both with a schedule."
        )
    return found


def _notes(sides: tuple[Side, Side], time: Cell) -> list[str]:
    notes = []
    for name, side in zip(SIDE_NAMES, sides, strict=True):
        digest = side.digest
        for reason, words in (
            ("warm_up", "as warm-up"),
            ("closing", "as the near-empty step that closing the profiler leaves"),
        ):
            if ids := [
                str(digest.steps.id[row])
                for row, why in side.choice.left_out.items()
                if why == reason
            ]:
                notes.append(
                    f"{name}: left out step{'s' * (len(ids) > 1)} {', '.join(ids)} {words}."
                )
        if outside := int(digest.work.time[digest.work.step == NONE].sum()):
            notes.append(
                f"{name}: {units.duration(outside / 1000)} of device work was launched before the "
                "recording or outside its steps. It counts only where it ran inside a step's window."
            )
    if time.margin is None:
        notes.append("Each side has one step, so noise is unknown.")
    return notes
