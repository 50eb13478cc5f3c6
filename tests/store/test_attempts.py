from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from opdiff.core.errors import ConflictError
from opdiff.core.messages import Message
from opdiff.store import bulk, schema
from opdiff.store.jobs import MAX_CRASHES, MAX_INTERRUPTIONS
from opdiff.store.rank_rows import purge_ranks
from support.analysing import analyse


def rank_ids_with_ops(store):
    with store.database.read() as connection:
        return connection.scalars(sa.select(schema.ops.c.rank_id).distinct()).all()


def test_only_one_of_many_claims_wins(store, run):
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: store.jobs.claim(run.job_id, f"w{n}"), range(8)))
    assert [claim.attempt for claim in claims if claim] == [1]
    assert store.runs.get(run.id).status == "processing"


def test_a_superseded_attempt_stores_nothing(store, run):
    first = store.jobs.claim(run.job_id, "slow")
    stale = analyse(store, run, first)
    assert store.events.rank_ids(run.id) == {}
    store.jobs.requeue_those_of("slow", "it fell silent.")
    second = store.jobs.claim(run.job_id, "quick")
    assert not store.jobs.heartbeat(first.id, first.attempt, 0.5, "", "")
    assert not store.jobs.end(first.id, first.attempt, "succeeded", stale)
    assert store.jobs.end(second.id, second.attempt, "succeeded", analyse(store, run, second))
    purge_ranks(store.database)
    assert rank_ids_with_ops(store) == list(store.events.rank_ids(run.id).values())
    assert store.runs.get(run.id).status == "ready"


def test_a_job_that_keeps_dying_fails_and_says_why(store, run):
    for _ in range(MAX_CRASHES):
        job = store.jobs.claim(run.job_id, "w")
        store.jobs.end(job.id, job.attempt, "crashed", reason="its process was killed.")
    failed = store.runs.get(run.id)
    assert (failed.status, "process was killed" in str(failed.error)) == ("failed", True)


def test_deleting_a_run_under_analysis_leaves_no_rows(store, run, monkeypatch):
    job, write = store.jobs.claim(run.job_id, "w"), bulk.insert_integers

    def delete_after_the_ops(connection, table, rows):
        write(connection, table, rows)
        if table is schema.ops:
            connection.execute(schema.ranks.update().values(state="doomed"))

    monkeypatch.setattr(bulk, "insert_integers", delete_after_the_ops)
    with pytest.raises(ConflictError):
        analyse(store, run, job)
    purge_ranks(store.database)
    assert rank_ids_with_ops(store) == []


def test_restarts_of_the_server_do_not_count_as_crashes_but_are_not_endless(store, run):
    for _ in range(MAX_INTERRUPTIONS):
        assert store.jobs.claim(run.job_id, "server").error is None
        store.jobs.requeue_those_of("server", Message("jobs.server_killed"))
    assert MAX_INTERRUPTIONS > MAX_CRASHES
    assert store.runs.get(run.id).error.params["reason"] == Message("jobs.server_killed")


def test_each_attempt_is_kept_and_no_time_in_the_queue_is_counted(store, run):
    jobs = store.jobs
    first = jobs.claim(run.job_id, "one", "analysis:0")
    claimed = datetime.now(UTC)
    jobs.end(first.id, 1, "crashed", reason="It fell silent.", is_lost=True)
    assert jobs.cancel(first.id).started_at is None  # it was in the queue
    jobs.retry(first.id)
    jobs.claim(first.id, "two")
    assert jobs.cancel(first.id).started_at > first.started_at
    assert jobs.retry(first.id).started_at is None
    jobs.claim(first.id, "three")
    lost, *others = jobs.attempts(first.id)
    assert (lost.worker, lost.outcome, lost.reason) == ("one", "crashed", "It fell silent.")
    assert lost.started_at <= lost.finished_at <= claimed  # it never reported
    assert [(one.worker, one.outcome) for one in others] == [("two", "cancelled"), ("three", None)]


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("Plain, as 0.2.0 wrote it", "Plain, as 0.2.0 wrote it"),
        ('\x1e{"code": "x"}\0', '{"code": "x"}\ufffd'),
        (Message("workers.absent", name="\0\ud800"), Message("workers.absent", name="\0?")),
    ],
    ids=["plain", "marked", "message"],
)
def test_a_jobs_words_come_back_as_they_were_given(store, run, given, read):
    job = store.jobs.claim(run.job_id, "w")
    store.jobs.heartbeat(job.id, 1, 0.5, given, "")
    assert store.runs.get(run.id).message == read
    store.jobs.end(job.id, 1, "failed", reason=given)
    assert store.runs.get(run.id).error == read


def test_asking_for_a_replaced_rank_neither_fails_nor_starts_a_third_analysis(store, run):
    def finish():
        job = store.jobs.claim(store.runs.get(run.id).job_id, "w")
        store.jobs.end(job.id, job.attempt, "succeeded", analyse(store, run, job))
        return store.events.key(run.id).rank_id

    old = finish()
    store.runs.analyse_again(run.id, old)
    assert store.events.load_timeline(finish()) is not None
    purge_ranks(store.database, replaced_seconds=0)
    assert store.events.load_timeline(old) is None
    store.runs.analyse_again(run.id, old)
    assert store.jobs.queued() == []
