"""Work on several ranks or files at once, with as many in flight as cores and memory allow."""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from opdiff.limits import Limits
from opdiff.profile.readers.streams import is_compressed

T = TypeVar("T")
R = TypeVar("R")

_USUAL_COMPRESSION = 20
_PROCESS_BYTES = 100 << 20
_PR_SET_PDEATHSIG = 1
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def in_flight(paths: Sequence[Path], limits: Limits) -> int:
    """Reading takes about as much memory as the unpacked file. Half of all memory may go to it."""
    if (cores := _cores()) == 1:
        return 1
    largest = max(
        path.stat().st_size * (_USUAL_COMPRESSION if is_compressed(path) else 1) for path in paths
    )
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        memory = min(memory, int(_CONTAINER_LIMIT.read_text()))
    fitting = memory // 2 // (largest + _PROCESS_BYTES)
    return max(1, min(len(paths), cores, fitting, limits.max_ranks_in_flight))


def in_order(work: Callable[[T], R], items: Sequence[T], processes: int) -> Iterator[R]:
    """Like `map`. Only a few results wait at a time, so memory does not grow with the items."""
    if processes == 1:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    with _forked(processes) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * processes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def side_by_side(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Like `map`, for a few items. The first is done here, which saves a fork and a copy."""
    if (cores := _cores()) == 1 or len(items) < 2:
        return list(map(work, items))
    with _forked(min(cores, len(items)) - 1) as pool:
        others = [pool.submit(work, item) for item in items[1:]]
        return [work(items[0]), *(other.result() for other in others)]


def _cores() -> int:
    """One except on Linux: elsewhere a fork is unsafe, and a new process imports everything."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


@contextmanager
def _forked(processes: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _end_with_parent)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise MemoryError from error  # which is nearly always why a reader is killed
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
