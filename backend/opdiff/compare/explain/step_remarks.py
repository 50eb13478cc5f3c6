"""What a comparison did with its steps: what it left out, weighted or could not pair."""

from collections.abc import Iterator

from opdiff.analysis.generation import PROMPT
from opdiff.analysis.one_off import late_peers
from opdiff.analysis.side import Side
from opdiff.analysis.steps import Reason
from opdiff.compare.explain.pauses import LongerPauses
from opdiff.compare.kinds.weighting import PairedKinds
from opdiff.core import units
from opdiff.core.columns import NONE, Ints, distinct, ints
from opdiff.core.messages import Message

SIDE_NAMES = (Message("common.base"), Message("common.candidate"))
_MOST = 0.5
_WEIGHTING_SHOWS = 0.005
_LISTED = 12
_APART = 1.25


def about(index: int, text: object) -> Message:
    return Message("common.about", subject=SIDE_NAMES[index], text=text)


def warnings(paired: PairedKinds, pauses: LongerPauses | None) -> list[Message]:
    sides = paired.sides
    found = [
        about(index, late.warning)
        for index, side in enumerate(sides)
        for late in late_peers(side.digest)
    ]
    if len({side.digest.steps.id[0] == NONE or side.is_whole for side in sides}) > 1:
        found.append(Message("kinds.steps_on_one_side"))
    found += _one_sided_warm_up(sides)
    if pauses:
        found.append(pauses.warning)
    if paired.work and not paired.same_work:
        before, after = _mean_work(paired)
        op = paired.work.op
        found.append(
            Message("kinds.no_overlap", before=before, after=after, op=op or "", stated=op is None)
        )
    found += _unmatched_work(paired)
    if max(shares := _without_counterpart(sides)) > _MOST:
        found.append(Message("kinds.mostly_unlike", **_percents(shares)))
    found += [
        Message("kinds.schedule_unclear", kind=kind.label, **_percents(kind.shares))
        for kind in paired.kinds
        if kind.schedule_unclear and not paired.picked
    ]
    if all(side.digest.metadata.steps_inferred and not side.is_whole for side in sides):
        cut = [_time(side, _left_out(side, "cut")) for side in sides]
        # Each end of a recording may cut a step; more than that is something else.
        if abs(cut[1] - cut[0]) > 2 * max(
            side.digest.steps.wall[side.choice.chosen].max() for side in sides
        ):
            before, after = (units.duration(time / 1000) for time in cut)
            found.append(Message("kinds.outside_the_loop", before=before, after=after))
    return found


def notes(paired: PairedKinds, raw_us: tuple[float, float], delta_us: float) -> list[Message]:
    found = [
        about(index, note) for index, side in enumerate(paired.sides) for note in _on_side(side)
    ]
    if paired.picked:
        return [Message("kinds.picked", kind=paired.picked.label), *found]
    if abs(raw_us[1] - raw_us[0] - delta_us) > _WEIGHTING_SHOWS * raw_us[0]:
        before, after = map(units.duration, raw_us)
        found.append(
            Message("kinds.weighted", same_work=paired.same_work, before=before, after=after)
        )
    if 0 < max(shares := _without_counterpart(paired.sides)) <= _MOST:
        found.append(Message("kinds.partly_unlike", **_percents(shares)))
    return found


def _on_side(side: Side) -> list[Message]:
    digest, found = side.digest, []
    if side.is_whole:
        return []
    if digest.metadata.steps_inferred:
        count = int((digest.steps.partial == 0).sum())
        cut = _time(side, _left_out(side, "cut")) / 1000
        found.append(
            Message("kinds.inferred", count=count, cut=units.duration(cut), any_cut=cut > 0)
        )
    reasons: tuple[Reason, ...] = ("warm_up", "closing")
    for reason in reasons:
        if ids := distinct(digest.steps.id[_left_out(side, reason)]).tolist():
            listed = [*ids[:_LISTED], *["…"] * (len(ids) > _LISTED)]
            found.append(Message("kinds.left_out", count=len(ids), ids=listed, reason=reason))
    if outside := int(digest.work.time[digest.work.step == NONE].sum()):
        found.append(Message("kinds.work_outside_steps", time=units.duration(outside / 1000)))
    return found


def _unmatched_work(paired: PairedKinds) -> Iterator[Message]:
    for kind in [paired.picked] if paired.picked else paired.kinds:
        if kind.other_context:
            change = units.percent(100 * (kind.other_context - 1), signed=True)
            yield Message("kinds.other_context", kind=kind.label, change=change)
        if kind.label.code == PROMPT.code and all(kind.strata):
            times = [
                float(side.digest.steps.wall[rows].mean()) / 1000
                for side, rows in zip(paired.sides, kind.rows, strict=True)
            ]
            if max(times) > _APART * min(times):
                before, after = map(units.duration, times)
                yield Message("kinds.unknown_prompt", before=before, after=after)


def _one_sided_warm_up(sides: tuple[Side, Side]) -> list[Message]:
    """A note names every step left out. This is for one that would have changed the answer."""
    slow = [_left_out(side, "warm_up") for side in sides]
    found = []
    for index, side in enumerate(sides):
        chosen = side.unweighted.choice.chosen
        time, kept = _time(side, slow[index]), _time(side, chosen)
        excess = time - len(slow[index]) * kept / len(chosen)
        if not len(slow[1 - index]) and excess > _MOST * kept and not late_peers(side.digest):
            stated = units.duration(time / 1000)
            found.append(
                about(index, Message("kinds.own_warm_up", count=len(slow[index]), time=stated))
            )
    return found


def _without_counterpart(sides: tuple[Side, Side]) -> tuple[float, float]:
    """As a share of each side's time."""
    before, after = (
        (unlike := _time(side, _left_out(side, "no_counterpart")))
        / max(unlike + _time(side, side.choice.chosen), 1)
        for side in sides
    )
    return before, after


def _mean_work(paired: PairedKinds) -> list[str]:
    assert paired.work
    return [
        units.number(round(float(values[side.choice.chosen].mean()), 1))
        for values, side in zip(paired.work.values, paired.sides, strict=True)
    ]


def _percents(shares: tuple[float, float]) -> dict[str, str]:
    return {"base": units.percent(100 * shares[0]), "candidate": units.percent(100 * shares[1])}


def _left_out(side: Side, reason: Reason) -> Ints:
    return ints(row for row, why in side.choice.left_out.items() if why == reason)


def _time(side: Side, rows: Ints) -> int:
    return int(side.digest.steps.wall[rows].sum())
