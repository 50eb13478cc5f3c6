"""A job's row is its record. Every change of state is one conditional update.

An attempt can report only while it is the job's current one, so a job has exactly one result
however many processes believe that they are running it.
"""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from opdiff.errors import NotFoundError
from opdiff.store.database import Database, storable
from opdiff.store.records import Job
from opdiff.store.run_state import follow_job
from opdiff.store.schema import jobs, now

INGEST = "ingest"
MAX_CRASHES = 3
DEFAULT_TIMEOUT_S = 6 * 3600.0
_LOG_CHARACTERS = 1_000_000
_FIELDS = [jobs.c[name] for name in Job.model_fields]


def insert_job(
    connection: sa.Connection,
    kind: str,
    target: str,
    inputs: dict[str, Any],
    run_id: int | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
) -> int:
    fresh = {
        "state": "queued",
        "attempt": 0,
        "crashes": 0,
        "progress": 0.0,
        "message": "",
        "log": "",
    }
    inserted = jobs.insert().values(
        kind=kind,
        target=target,
        inputs=inputs,
        run_id=run_id,
        timeout_s=timeout_s,
        created_at=now(),
        **fresh,
    )
    job_id: int = connection.execute(inserted.returning(jobs.c.id)).scalar_one()
    return job_id


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, job_id: int) -> Job:
        found = self._select(jobs.c.id == job_id)
        if not found:
            raise NotFoundError(f"There is no job {job_id}. It may have been deleted with its run.")
        return found[0]

    def queued(self, limit: int = 100) -> list[Job]:
        return self._select(jobs.c.state == "queued", limit)

    def claim(self, job_id: int, worker: str) -> Job | None:
        """Start the next attempt, unless someone else has."""
        return self._change(
            (jobs.c.id == job_id) & (jobs.c.state == "queued"),
            state="running",
            attempt=jobs.c.attempt + 1,
            worker=worker,
            progress=0.0,
            message="",
            started_at=now(),
            heartbeat_at=now(),
        )

    def heartbeat(self, job_id: int, attempt: int, progress: float, message: str, log: str) -> bool:
        """False once the attempt should stop."""
        values = {"heartbeat_at": now(), "progress": progress, "message": storable(message)}
        if log:
            values["log"] = sa.func.substr(jobs.c.log + storable(log), 1, _LOG_CHARACTERS)
        with self._database.write() as connection:
            return (
                connection.execute(
                    jobs.update().where(_current(job_id, attempt)).values(**values)
                ).rowcount
                > 0
            )

    def succeed(self, job_id: int, attempt: int, result: dict[str, Any]) -> bool:
        values = {"result": result, "progress": 1.0, "message": "", "error": None}
        return (
            self._change(_current(job_id, attempt), state="succeeded", finished_at=now(), **values)
            is not None
        )

    def fail(self, job_id: int, attempt: int, error: str) -> bool:
        values = {"error": storable(error), "message": ""}
        return (
            self._change(_current(job_id, attempt), state="failed", finished_at=now(), **values)
            is not None
        )

    def crash(self, job_id: int, attempt: int, reason: str) -> bool:
        """The attempt died. Queue another, unless that keeps happening."""
        line = storable(f"Attempt {attempt} ended early: {reason}\n")
        values = {
            "crashes": jobs.c.crashes + 1,
            "log": jobs.c.log + line,
            "message": "",
            "progress": 0.0,
        }
        current = _current(job_id, attempt)
        if self._change(current & (jobs.c.crashes + 1 < MAX_CRASHES), state="queued", **values):
            return True
        error = storable(f"Gave up after {MAX_CRASHES} attempts ended early. The last: {reason}")
        return (
            self._change(current, state="failed", error=error, finished_at=now(), **values)
            is not None
        )

    def release(self, job_id: int, attempt: int) -> bool:
        """Hand the job back without blame, as at a shutdown."""
        return (
            self._change(_current(job_id, attempt), state="queued", message="", progress=0.0)
            is not None
        )

    def requeue_silent(self, seconds: float) -> None:
        silent = (jobs.c.state == "running") & (
            jobs.c.heartbeat_at < now() - timedelta(seconds=seconds)
        )
        for job in self._select(silent):
            self.crash(
                job.id, job.attempt, f"{job.worker} stopped reporting; it may have been killed."
            )

    def _select(self, condition: sa.ColumnElement[bool], limit: int | None = None) -> list[Job]:
        with self._database.read() as connection:
            rows = connection.execute(
                sa.select(*_FIELDS).where(condition).order_by(jobs.c.id).limit(limit)
            )
            return [Job.model_validate(dict(row)) for row in rows.mappings()]

    def _change(self, condition: sa.ColumnElement[bool], **values: Any) -> Job | None:
        with self._database.write() as connection:
            changed = jobs.update().where(condition).values(**values).returning(*_FIELDS)
            row = connection.execute(changed).mappings().first()
            if row is not None and row["kind"] == INGEST:
                follow_job(connection, row)
        return None if row is None else Job.model_validate(dict(row))


def _current(job_id: int, attempt: int) -> sa.ColumnElement[bool]:
    return (jobs.c.id == job_id) & (jobs.c.attempt == attempt) & (jobs.c.state == "running")
