"""The one pipeline from two sides' digests to an explanation, tables, charts and reports."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import chain
from typing import Literal

from cachetools import LRUCache

from opdiff.analysis.pooling import pool
from opdiff.analysis.side import WHOLE_FILE as WHOLE_FILE
from opdiff.analysis.side import Side
from opdiff.analysis.tables.grid import Grid
from opdiff.analysis.tables.registry import TABLES
from opdiff.compare.cluster.scope import Scope
from opdiff.compare.comparison import Comparison
from opdiff.compare.diff import Diff, DiffOptions, explain
from opdiff.compare.explain.gates import parse_threshold
from opdiff.core.errors import InputError
from opdiff.core.messages import Message, Text
from opdiff.core.once import lock_for, turn
from opdiff.profile.digest.tables import Digest
from opdiff.report.figures import of_cluster, of_diff, of_run, of_steps
from opdiff.report.figures.common import Figure
from opdiff.report.formats import WITH_TABLES, ReportFormat
from opdiff.report.outlook import Outlook
from opdiff.report.render import Report, RunLabel, stream
from opdiff.service.name_map import unused_entries

DiffChart = Literal["waterfall", "breakdown", "steps", "work", "memory", "bandwidth"]
_EXPLANATIONS_KEPT = 4
_HEAVY_ROWS = 200_000


@dataclass
class Explanation(Diff):
    name_map: dict[str, str] = field(default_factory=dict, kw_only=True)
    """The names that the user paired."""


def diff_options(
    fail_above: str | None = None,
    fail_memory_above: str | None = None,
    base_units: float | None = None,
    candidate_units: float | None = None,
    unit: str | None = None,
) -> DiffOptions:
    """From the options as a user writes them."""
    time, memory = (
        None if text is None else parse_threshold(text) for text in (fail_above, fail_memory_above)
    )
    return DiffOptions(time, memory, base_units, candidate_units, unit or "sample")


def check_steps(*choices: str) -> None:
    """Two runs are compared per step."""
    if WHOLE_FILE in choices:
        raise InputError(Message("service.compared_per_step"))


class Compared:
    """Each result is computed once, also when several threads ask for it together."""

    def __init__(
        self,
        digests: Sequence[list[Digest]],
        steps: tuple[str, str],
        name_map: Mapping[str, str] | None = None,
        scope: Scope | None = None,
    ) -> None:
        """`digests` are the recordings of the base, then those of the candidate."""
        base, candidate = (
            Side(pool(recordings), chosen)
            for recordings, chosen in zip(digests, steps, strict=True)
        )
        self.comparison, self.name_map = Comparison(base, candidate, name_map), dict(name_map or {})
        self._ranks = [[digest.metadata.rank or 0 for digest in side] for side in digests]
        self._scope = scope or Scope()
        self._explained = LRUCache[tuple[object, ...], Explanation](_EXPLANATIONS_KEPT)
        self._tables: dict[str, Grid] = {}
        rows = sum(len(side.digest.host) + len(side.digest.work) for side in (base, candidate))
        self._is_heavy = rows > _HEAVY_ROWS

    def explain(self, options: DiffOptions) -> Explanation:
        """The result is shared, so it must not be changed."""
        with lock_for(self, key := astuple(options)):
            with lock_for(self, "explained"):
                found = self._explained.get(key)
            found = found or self._explain(options)
            with lock_for(self, "explained"):
                self._explained[key] = found
            return found

    def _explain(self, options: DiffOptions) -> Explanation:
        with turn(self._is_heavy):
            diff = explain(self.comparison, options)
        sizes = (side.digest.metadata.world_size or 1 for side in self.comparison.sides)
        diff = self._scope.applied_to(diff, max(sizes))
        recorded = chain(*(side.digest.strings for side in self.comparison.sides))
        return with_warnings(
            Explanation(**vars(diff), name_map=self.name_map),
            unused_entries(self.name_map, recorded),
        )

    def table(self, name: str) -> Grid:
        with lock_for(self._tables, name):
            if name not in self._tables:
                with turn(self._is_heavy):
                    self._tables[name] = self.comparison.table(name)
            return self._tables[name]

    def chart(self, name: DiffChart, options: DiffOptions) -> Figure:
        if name == "memory":
            return of_run.memory([side.digest for side in self.comparison.sides])
        draw = {
            "waterfall": of_diff.waterfall,
            "breakdown": of_diff.breakdown,
            "steps": of_steps.step_times,
            "work": of_steps.work,
            "bandwidth": of_cluster.bandwidth_of_jobs,
        }[name]
        return draw(self.explain(options))

    def report(
        self,
        diff: Diff,
        kind: ReportFormat,
        runs: Sequence[Sequence[RunLabel]],
        url: str | None = None,
        outlook: Callable[[], Outlook] | None = None,
    ) -> Iterator[bytes]:
        """`runs` are those of the base, then those of the candidate."""
        base, candidate = (
            [replace(run, rank=rank) for run, rank in zip(side, ranks, strict=True)]
            for side, ranks in zip(runs, self._ranks, strict=True)
        )
        for name in TABLES if kind in WITH_TABLES else ():
            self.table(name)  # here, where heavy ones take turns
        report = Report(self.comparison, diff, base, candidate, self.name_map, url, outlook)
        report.is_brief = self._is_heavy and kind == "xlsx"
        return stream(report, kind)


def with_warnings(diff: Explanation, more: Sequence[Text]) -> Explanation:
    return replace(diff, warnings=[*diff.warnings, *more])
