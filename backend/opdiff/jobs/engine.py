"""The server's part in running jobs: run them here or publish them, and replace dead attempts."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from opdiff.jobs import routing
from opdiff.jobs.attempt import HEARTBEAT_SECONDS, Child
from opdiff.jobs.boards import Reporter, is_passing
from opdiff.jobs.host import describe_host
from opdiff.jobs.kinds import KINDS
from opdiff.jobs.publisher import Publisher
from opdiff.jobs.slots import Slots
from opdiff.jobs.task import Task
from opdiff.store.files import Upload
from opdiff.store.jobs import INGEST
from opdiff.store.rank_rows import purge_ranks
from opdiff.store.records import Job
from opdiff.store.store import Store
from opdiff.store.workers import SERVER, SILENT_SECONDS, Host

_TICK_SECONDS = 1.0
logger = logging.getLogger(__name__)


class Engine:
    def __init__(self, store: Store) -> None:
        self._store = store
        broker_url = store.settings.broker_url
        self.publisher = Publisher(store, broker_url) if broker_url else None
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._alarms: list[threading.Event] = []
        self._listening_since = time.monotonic()

    def start(self) -> None:
        store = self._store
        # A server that was killed took its children with it.
        store.jobs.requeue_those_of(SERVER, "the server stopped.")
        # Listing accelerators can take seconds, which uploads should not wait for.
        self._host = describe_host(accelerators=False)
        if self.publisher:
            self._host.devices = []
            self._every(_TICK_SECONDS, self.publisher.publish_due)
        else:
            threading.Thread(target=self._add_accelerators, daemon=True).start()
        self._announce()
        self._every(HEARTBEAT_SECONDS, self._announce)
        self._every(_TICK_SECONDS, self._requeue_silent)
        self._every(_TICK_SECONDS, partial(purge_ranks, store.database))
        self._open_lanes(self._host, store.settings.local_jobs)

    def wake(self) -> None:
        """Say that a job was queued or has ended, which saves a wait for the next tick."""
        for alarm in self._alarms:
            alarm.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        for thread in self._threads:
            thread.join(10)

    def explained(self, jobs: list[Job]) -> list[Job]:
        """Fill in what each queued job is waiting for."""
        if queued := [job for job in jobs if job.state == "queued"]:
            workers, fault = (
                self._store.workers.all(),
                self.publisher.fault if self.publisher else None,
            )
            for job in queued:
                job.waiting_for = routing.waiting_for(
                    job, workers, self.publisher is not None, fault
                )
        return jobs

    def _every(
        self,
        seconds: float,
        work: Callable[[], object],
        afterwards: Callable[[], None] | None = None,
    ) -> None:
        """Repeat `work` on a thread of its own; at once while it answers true."""
        alarm = threading.Event()

        def repeat() -> None:
            while not self._stopping.is_set():
                alarm.clear()
                try:
                    if work():
                        continue
                except Exception as error:  # the next round tries again
                    logger.warning(
                        "Background work failed: %s", error, exc_info=not is_passing(error)
                    )
                alarm.wait(seconds)
            if afterwards:
                afterwards()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        self._alarms.append(alarm)
        self._threads.append(thread)

    def _announce(self) -> None:
        self._store.workers.announce(SERVER, self._host, None)
        self._store.workers.set_analysis_slots(SERVER, self._store.settings.local_jobs)

    def _add_accelerators(self) -> None:
        self._host = host = describe_host()
        self._open_lanes(host.model_copy(update={"devices": host.devices[1:]}), 0)

    def _requeue_silent(self) -> None:
        """Silence counts only while we could listen, not while we or the database were away."""
        try:
            silent = self._store.jobs.silent(SILENT_SECONDS)
        except Exception:
            self._listening_since = time.monotonic()
            raise
        if time.monotonic() - self._listening_since > SILENT_SECONDS:
            for job in silent:
                reason = f"{job.worker} stopped reporting; it may have been killed."
                self._store.jobs.end(job.id, job.attempt, "crashed", reason=reason)

    def _open_lanes(self, host: Host, analysis_slots: int) -> None:
        for lane, names in routing.lanes(host, analysis_slots).items():
            slots = Slots(names)
            for _ in names:
                runner = _LocalRunner(self._store, lane, slots, self._stopping)
                self._every(_TICK_SECONDS, runner.run_next, runner.close)


class _LocalRunner:
    """Runs one lane's jobs, one after another, in child processes of the server."""

    def __init__(self, store: Store, lane: str, slots: Slots, stopping: threading.Event) -> None:
        self._store, self._lane, self._slots, self._stopping = store, lane, slots, stopping
        self._spare: Child | None = None

    def run_next(self) -> bool:
        if self._lane == routing.ANALYSIS and self._spare is None:
            self._spare = Child(INGEST)
        with self._slots.one() as held:
            job = self._claim(held[0])
            if job is None:
                return False
            if KINDS[job.kind].takes_free_devices:
                self._slots.add_free(held)
            self._run(job, held)
        return True

    def close(self) -> None:
        if self._spare:
            self._spare.stop()

    def _claim(self, slot: str) -> Job | None:
        queued = self._store.jobs.queued()
        workers = self._store.workers.all() if queued else []
        for job in queued:
            for worker in routing.takers(job, workers):
                is_ours = worker.name == SERVER and routing.lane_for(job, worker) == self._lane
                if is_ours and (claimed := self._store.jobs.claim(job.id, SERVER, slot)):
                    return claimed
        return None

    def _run(self, job: Job, devices: list[str]) -> None:
        store = self._store
        reporter = Reporter(store.jobs, job.id, job.attempt, self._stopping)
        with reporter.failing_on_errors(), store.files.scratch() as scratch:
            task = Task(
                job.id, job.attempt, job.kind, job.inputs, job.run_id, scratch, devices=devices
            )
            if KINDS[job.kind].needs_database:
                task.database_url = store.settings.database
            task.file, task.file_name = store.job_file(job) or (None, "")
            child, self._spare = self._spare or Child(), None
            child.run(
                task,
                job.timeout_s,
                reporter,
                lambda path: store.keep_output(job, Upload.of(path, "")),
            )
