"""Read local paths for the commands."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from opdiff.compare.ranks import RankCollector, RankOverview
from opdiff.compare.side import Side
from opdiff.limits import Limits
from opdiff.profile.digest import Digest
from opdiff.profile.fold import fold
from opdiff.profile.loading import load_profile, open_ranks, read_rank
from opdiff.profile.parallel import in_flight, in_order
from opdiff.profile.readers.discovery import Source

Wanted = tuple[Path, int | None, int | None]
"""A path, a rank and a device."""


def load_digest(path: Path, rank: int | None, device: int | None) -> Digest:
    return fold(load_profile(path, rank), device)


def load_digests(wanted: list[Wanted]) -> list[Digest]:
    """Read the first here and the others beside it, where a fork makes that free."""
    if sys.platform != "linux" or (cores := len(os.sched_getaffinity(0))) < 2:
        return [load_digest(*one) for one in wanted]
    with ProcessPoolExecutor(
        min(cores, len(wanted)) - 1, multiprocessing.get_context("fork")
    ) as pool:
        others = [pool.submit(load_digest, *one) for one in wanted[1:]]
        return [load_digest(*wanted[0]), *(other.result() for other in others)]


def rank_overview(path: Path) -> RankOverview:
    limits, collector = Limits.from_env(), RankCollector()
    with open_ranks(path, limits) as sources:
        processes = in_flight([source.path for source in sources], limits)
        for digest in in_order(partial(_digest, limits=limits), sources, processes):
            collector.add(Side(digest))
    return collector.overview()


def _digest(source: Source, limits: Limits) -> Digest:
    return fold(read_rank(source, limits))
