"""Predict the mean step of a run with some times scaled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from opdiff.analysis.prediction import selection
from opdiff.analysis.prediction.critical_path import DELAY, CriticalPath, describe, trace_back
from opdiff.analysis.prediction.graph import Change, Graph, Outcome
from opdiff.analysis.prediction.selection import Selection
from opdiff.analysis.prediction.stream_waits import Doubt
from opdiff.analysis.prediction.windows import step_windows
from opdiff.analysis.side import Side
from opdiff.core import units
from opdiff.core.columns import Flags, Floats, Ints
from opdiff.core.errors import InputError
from opdiff.core.messages import Message, Text
from opdiff.core.once import cached_property

MAX_FACTOR = 1000
Where = Literal["device", "host"]
Factor = tuple[str, Where, Selection, float]
_NOTICEABLE = 0.05
_LONG_DELAY = 100_000
_WIDE_RANGE = 0.02


@dataclass
class Scaled:
    name: str
    where: Where
    factor: float
    time_us: float
    """The recorded time that the factor applies to, per step."""


@dataclass
class StepPrediction:
    """Times are means per step."""

    base_us: float
    predicted_us: float
    delta_us: float
    replayed_us: float
    """What the graph gives with nothing changed. It should be `base_us`."""
    text: Message
    scaled: list[Scaled]
    base_critical_path: CriticalPath
    critical_path: CriticalPath
    warnings: list[Text]


class Predictor:
    def __init__(self, graph: Graph, side: Side) -> None:
        self.graph, self.side, self.events = graph, side, graph.events
        steps = len(self.events.timeline.markers)
        # Of several pooled recordings, the first stands for all.
        weights = np.ones(steps) if side.is_whole else side.step_weights[:steps]
        if not weights.any():
            raise InputError(Message("prediction.no_chosen_step"))
        self.step_weights: Floats = weights if side.is_whole else weights / weights.sum()
        self.base_us = float(self.events.digest.steps.wall @ self.step_weights) / 1000
        self.replayed_us = self._step_us(graph.unchanged)

    def per_step(self, step: Ints, values: Floats | Ints | Flags) -> float:
        """The mean over the chosen steps of the sum in each."""
        return float(np.append(self.step_weights, 0)[step] @ values)

    def host_us(self, share: Floats | Flags) -> float:
        pieces = self.graph.pieces
        return self.per_step(pieces.step, pieces.length * share) / 1000

    def device_us(self, share: Floats | Flags) -> float:
        work = self.events.timeline.work
        return self.per_step(work.step, (work.end - work.start) * share) / 1000

    def saving_us(self, change: Change) -> float:
        return self.replayed_us - self._step_us(self.graph.run(change))

    def predict(
        self, scale: Mapping[str, float], scale_host: Mapping[str, float]
    ) -> StepPrediction:
        wanted: tuple[tuple[Where, Mapping[str, float]], ...] = (
            ("device", scale),
            ("host", scale_host),
        )
        return self.with_factors(
            (name, where, selection.named(self.graph, name), checked_factor(name, factor))
            for where, factors in wanted
            for name, factor in factors.items()
        )

    def with_factors(
        self, factors: Iterable[Factor], without_wait: Flags | None = None
    ) -> StepPrediction:
        """Factors that meet on one event multiply."""
        graph, change = self.graph, self.graph.no_change()
        if without_wait is not None:
            change.without_wait = without_wait
        scaled, warnings = [], list[Text]()
        for name, where, chosen, factor in factors:
            if where == "host" or self.events.cpu_only:
                change.host *= 1 + chosen.host * (factor - 1)
                scaled.append(Scaled(name, "host", factor, self.host_us(chosen.host)))
                if chosen.estimated and not self.events.cpu_only:
                    warnings.append(Message("prediction.function_placed", name=name))
            else:
                change.work[chosen.work] *= factor
                scaled.append(Scaled(name, where, factor, self.device_us(chosen.work)))
            if not scaled[-1].time_us:
                warnings.append(
                    Message("prediction.nothing_scaled", name=name, where=scaled[-1].where)
                )
        outcome = graph.run(change)
        predicted_us = self._step_us(outcome)
        path = describe(graph, trace_back(graph, outcome), self.step_weights)
        return StepPrediction(
            self.base_us,
            predicted_us,
            predicted_us - self.base_us,
            self.replayed_us,
            self._headline(predicted_us, bool(scaled)),
            scaled,
            self.critical_path,
            path,
            [*warnings, *self._unclear_waits(change, predicted_us), *self.doubts],
        )

    @cached_property
    def critical_path(self) -> CriticalPath:
        return describe(self.graph, trace_back(self.graph, self.graph.unchanged), self.step_weights)

    @cached_property
    def doubts(self) -> list[Text]:
        """What the graph cannot know of this run."""
        events, found = self.events, list[Text]()
        lost = events.digest.steps.lost @ self.step_weights
        if events.digest.totals.kernels_missing or lost:
            found.append(Message("prediction.kernels_missing"))
        elif events.digest.has_device and not len(events.timeline.calls):
            found.append(Message("prediction.waits_inferred"))
        if abs(self.replayed_us - self.base_us) > self.base_us / 100:
            found.append(
                Message("prediction.replay_differs", time=units.duration(self.replayed_us))
            )
        path = trace_back(self.graph, self.graph.unchanged)
        length = path.end - path.start
        unexplained = (
            self.per_step(path.step, length * ((path.part == DELAY) & (length > _LONG_DELAY)))
            / 1000
        )
        if unexplained > _NOTICEABLE * self.base_us:
            time, cpu_only = units.duration(unexplained), self.events.cpu_only
            found.append(Message("prediction.unexplained", time=time, cpu_only=cpu_only))
        if (collectives := self.critical_path.communication_us) > _NOTICEABLE * self.base_us:
            found.append(Message("prediction.other_ranks", time=units.duration(collectives)))
        return found

    def _unclear_waits(self, change: Change, predicted_us: float) -> list[Text]:
        """The truth lies between the step with only the known waits and that with all possible."""
        if not self.graph.edges.doubt.any():
            return []
        least, most = (
            self._step_us(self.graph.run(change, assumed))
            for assumed in (Doubt.KNOWN, Doubt.POSSIBLE)
        )
        if max(predicted_us - least, most - predicted_us) <= _WIDE_RANGE * predicted_us:
            return []
        cuda = self.events.digest.metadata.vendor == "nvidia"
        shortest, longest = units.duration(least), units.duration(most)
        return [Message("prediction.unclear_waits", least=shortest, most=longest, cuda=cuda)]

    def _step_us(self, outcome: Outcome) -> float:
        windows = step_windows(self.graph, outcome)
        return float((windows.end - windows.start) @ self.step_weights) / 1000

    def _headline(self, predicted_us: float, changed: bool) -> Message:
        whole = self.side.is_whole or self.events.digest.steps.id[0] < 0
        before, after = units.duration(self.base_us), units.duration(predicted_us)
        if not changed:
            return Message("prediction.unchanged", whole=bool(whole), before=before, after=after)
        delta = predicted_us - self.base_us
        percent = units.percent(100 * delta / self.base_us if self.base_us else None, signed=True)
        return Message(
            "prediction.headline",
            whole=bool(whole),
            before=before,
            after=after,
            delta=units.duration(delta, signed=True),
            percent=percent,
        )


def checked_factor(name: str, factor: float) -> float:
    if not 0 <= factor <= MAX_FACTOR:
        raise InputError(
            Message("prediction.bad_factor", name=name[:200], factor=str(factor), most=MAX_FACTOR)
        )
    return factor
