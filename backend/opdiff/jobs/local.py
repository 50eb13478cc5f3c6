"""Run queued jobs in child processes of the server, with no broker."""

import logging
import threading
from collections.abc import Callable

from opdiff.errors import NotFoundError
from opdiff.jobs.attempt import Child
from opdiff.jobs.task import Task
from opdiff.store.jobs import INGEST
from opdiff.store.rank_rows import purge_ranks
from opdiff.store.records import Job
from opdiff.store.store import Store

SILENT_SECONDS = 20.0
"""An attempt with no heartbeat for this long is taken for dead."""
_TICK_SECONDS = 1.0
logger = logging.getLogger(__name__)


class LocalRunner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stopping = threading.Event()
        self._wanted = threading.Semaphore(0)
        self._threads = [threading.Thread(target=self._tidy, daemon=True)]
        self._threads += [
            threading.Thread(target=self._work, daemon=True)
            for _ in range(store.settings.local_jobs)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        """Say that a job was queued, which saves it a wait for the next tick."""
        self._wanted.release()

    def stop(self) -> None:
        self._stopping.set()
        self._wanted.release(len(self._threads))
        for thread in self._threads:
            thread.join(10)

    def _repeat(self, work: Callable[[], object]) -> None:
        while not self._stopping.is_set():
            try:
                work()
            except Exception:  # the database may be away for a while; the next round tries again
                logger.exception("A job round failed")
                self._stopping.wait(_TICK_SECONDS)

    def _tidy(self) -> None:
        def round_() -> None:
            self._store.jobs.requeue_silent(SILENT_SECONDS)
            purge_ranks(self._store.database)
            self._stopping.wait(_TICK_SECONDS)

        self._repeat(round_)

    def _work(self) -> None:
        jobs, spare = self._store.jobs, Child(INGEST)

        def round_() -> None:
            nonlocal spare
            job = next(
                filter(None, (jobs.claim(queued.id, "server") for queued in jobs.queued())), None
            )
            if job is None:
                self._wanted.acquire(timeout=_TICK_SECONDS)
                return
            try:
                self._run(job, spare)
            finally:
                spare.stop()
                spare = Child(INGEST)

        self._repeat(round_)
        spare.stop()

    def _run(self, job: Job, child: Child) -> None:
        store = self._store
        with store.files.scratch() as scratch:
            task = Task(
                job.id,
                job.attempt,
                job.kind,
                job.inputs,
                job.run_id,
                scratch,
                database_url=store.settings.database,
            )
            if job.run_id is not None:
                try:
                    run = store.runs.get(job.run_id)
                except NotFoundError:
                    return  # deleted since the claim, and its job with it
                task.file, task.file_name = store.files.path(run.file_hash), run.file_name
            child.run(task, job.timeout_s, store.jobs, self._stopping)
