"""What routes share: the server's state, paging, and the comparison that a URL names."""

import re
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, TypeVar

from fastapi import Depends, Path, Query, Request

from opdiff.compare.comparison import Comparison
from opdiff.compare.names import parse_name_map
from opdiff.compare.pooling import pool
from opdiff.compare.ranks import RankCollector, RankOverview
from opdiff.compare.side import Side
from opdiff.compare.timelines import SideTimeline
from opdiff.errors import ConflictError, InputError, NotFoundError
from opdiff.jobs.engine import Engine
from opdiff.limits import Limits
from opdiff.profile.lanes import Lanes
from opdiff.profile.timeline import Timeline
from opdiff.store.events import RankKey
from opdiff.store.records import Page, Run
from opdiff.store.store import Store

T = TypeVar("T")
MAX_ID = 2**31 - 1
WHOLE_FILE = "file"
_COMPARISONS_KEPT = 8
_TIMELINES_KEPT = 4
_MAX_RUNS_PER_SIDE = 32


@dataclass(frozen=True)
class SideKey:
    ranks: tuple[RankKey, ...]
    steps: str


class State:
    def __init__(self, store: Store) -> None:
        self.store, self.limits = store, Limits.from_env()
        self.engine = Engine(store)
        self._comparison = lru_cache(_COMPARISONS_KEPT)(self._compare)
        self.rank_overview = lru_cache(_COMPARISONS_KEPT)(self._rank_overview)
        self._comparing, self._loading = threading.Lock(), threading.Lock()
        self._laid_out = lru_cache(_TIMELINES_KEPT)(self._lay_out)
        self._side_timeline = lru_cache(_TIMELINES_KEPT)(self._tie_to_tree)

    def comparison(self, base: SideKey, candidate: SideKey, name_map: str | None) -> Comparison:
        with self._comparing:  # a page asks for several views at once; they share one comparison
            return self._comparison(base, candidate, name_map)

    def _compare(self, base: SideKey, candidate: SideKey, name_map: str | None) -> Comparison:
        sides = (
            Side(
                pool([self.store.events.digest(key) for key in side.ranks]),
                side.steps,
                side.steps == WHOLE_FILE,
            )
            for side in (base, candidate)
        )
        return Comparison(next(sides), next(sides), parse_name_map(name_map) if name_map else None)

    def timeline(self, view: "View", side: int) -> SideTimeline:
        with self._loading:
            return self._side_timeline(
                view.comparison, side, view.runs[side][0].id, view.keys[side].rank_id
            )

    def _tie_to_tree(
        self, comparison: Comparison, side: int, run_id: int, rank_id: int
    ) -> SideTimeline:
        return SideTimeline(comparison.tree, side, *self._laid_out(run_id, rank_id))

    def _lay_out(self, run_id: int, rank_id: int) -> tuple[Timeline, Lanes]:
        if (timeline := self.store.events.load_timeline(rank_id)) is not None:
            return timeline, Lanes(timeline)
        self.store.runs.analyse_again(run_id, rank_id)
        self.engine.wake()
        run = self.store.runs.get(run_id)
        if run.error:
            raise InputError(
                f"The timeline of run {run_id} could not be made: {run.error} Retry job "
                f"{run.job_id}."
            )
        raise ConflictError(
            f"Run {run_id} was stored without a timeline, which is being made now. Ask again soon."
        )

    def _rank_overview(self, rank_ids: tuple[int, ...], steps: str) -> RankOverview:
        if not rank_ids:
            raise NotFoundError("The run has just been deleted.")
        collector = RankCollector()
        for rank_id in rank_ids:
            collector.add(Side(self.store.events.load_digest(RankKey(rank_id)), steps))
        return collector.overview()


def _state(request: Request) -> State:
    state: State = request.app.state.opdiff
    return state


StateDep = Annotated[State, Depends(_state)]
Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Number = Annotated[int | None, Query(ge=0, le=MAX_ID)]
StepNumber = Annotated[int | None, Query(ge=0, le=10**15)]
_STEPS = "`auto` (without warm-up and the closing step), `all`, or a list such as `3,5-7`."


@dataclass
class Paging:
    offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0
    limit: Annotated[int, Query(ge=1, le=5000)] = 100

    def cut(self, items: list[T]) -> list[T]:
        return items[self.offset : self.offset + self.limit]

    def page(self, items: list[T], total: int) -> Page[T]:
        return Page(items=items, total=total, offset=self.offset, limit=self.limit)


PagingDep = Annotated[Paging, Depends()]


@dataclass
class View:
    """A comparison and where it came from. One run alone is compared with itself."""

    comparison: Comparison
    runs: tuple[list[Run], list[Run]]
    keys: tuple[RankKey, RankKey]
    single: bool = field(default=False)


def rank_key(state: StateDep, run_id: Id, rank: Number = None, device: Number = None) -> RankKey:
    return state.store.events.key(state.store.runs.ready(run_id).id, rank, device)


RankDep = Annotated[RankKey, Depends(rank_key)]


def run_view(
    state: StateDep,
    run_id: Id,
    key: RankDep,
    steps: Annotated[
        str,
        Query(
            description=f"{_STEPS} `file` gives totals of the whole file instead of means per step."
        ),
    ] = "auto",
) -> View:
    side, run = SideKey((key,), steps), state.store.runs.ready(run_id)
    return View(state.comparison(side, side, None), ([run], [run]), (key, key), single=True)


def compare_view(
    state: StateDep,
    base: Annotated[
        str,
        Path(
            description=(
                "A run id; several with commas; `baseline` for the candidate's project, or "
                "`baseline:PROJECT`."
            )
        ),
    ],
    candidate: Annotated[str, Path(description="A run id, or several with commas.")],
    base_rank: Number = None,
    candidate_rank: Number = None,
    base_device: Number = None,
    candidate_device: Number = None,
    steps: Annotated[str, Query(description=f"For both sides: {_STEPS}")] = "auto",
    base_steps: str | None = None,
    candidate_steps: str | None = None,
    name_map: Annotated[
        str | None, Query(description='A JSON object such as {"my::fused": "aten::add"}.')
    ] = None,
) -> View:
    store = state.store
    candidates = _runs(store, candidate, None)
    runs = (_runs(store, base, candidates[0].project), candidates)
    choices = (
        (base_rank, base_device, base_steps),
        (candidate_rank, candidate_device, candidate_steps),
    )
    first, second = (
        SideKey(tuple(store.events.key(run.id, rank, device) for run in side), own_steps or steps)
        for side, (rank, device, own_steps) in zip(runs, choices, strict=True)
    )
    if WHOLE_FILE in (first.steps, second.steps):
        raise InputError("Runs are compared per step. Choose auto, all, or a list like 3,5-7.")
    return View(state.comparison(first, second, name_map), runs, (first.ranks[0], second.ranks[0]))


def _runs(store: Store, named: str, project: str | None) -> list[Run]:
    word, _, chosen = named.partition(":")
    if word == "baseline":
        if not (project := chosen or project):
            raise NotFoundError(
                "The candidate is in no project, so it has no baseline. Name one as "
                "baseline:PROJECT."
            )
        return [store.runs.ready(store.projects.baseline(project))]
    ids = list(dict.fromkeys(named.split(",")))
    if len(ids) > _MAX_RUNS_PER_SIDE or not all(re.fullmatch(r"[0-9]{1,9}", text) for text in ids):
        raise NotFoundError(
            f"{named[:80]!r} names no run. Give up to {_MAX_RUNS_PER_SIDE} run ids with "
            "commas, or baseline."
        )
    return [store.runs.ready(int(text)) for text in ids]


RunViewDep = Annotated[View, Depends(run_view)]
CompareViewDep = Annotated[View, Depends(compare_view)]
