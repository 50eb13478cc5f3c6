"""After each fault, every accepted job ends, with one result and no half-written run."""

import os
import signal

import psycopg
import pytest

from builders import simulate, transformer, write_kineto
from support.server import wait_for
from support.team import descendants, is_running, job_processes, job_when, kill, start_check

pytestmark = pytest.mark.xdist_group("faults")


@pytest.fixture(scope="module")
def many_ranks(tmp_path_factory):
    """Enough ranks that a fault can be timed to fall between the first stored and the last."""
    folder = tmp_path_factory.mktemp("ranks")
    for rank in range(24):
        write_kineto(
            simulate(transformer(), steps=3, rank=rank, world_size=24), folder / f"{rank}.json"
        )
    return folder


def rank_states(team, run_id):
    with psycopg.connect(team.database_url) as connection:
        query = "SELECT state, count(*) FROM ranks WHERE run_id = %s GROUP BY state"
        return dict(connection.execute(query, [run_id]).fetchall())


def half_written(team, many_ranks):
    run = team.server.send(many_ranks)
    wait_for(lambda: rank_states(team, run["id"]).get("writing"), longest_pause=0.05)
    return run


def assert_whole(team, run):
    assert team.server.settled(run["id"])["detected"]["ranks"] == list(range(24))
    wait_for(lambda: rank_states(team, run["id"]) == {"live": 24})
    with psycopg.connect(team.database_url) as connection:
        strays = "SELECT count(*) FROM ops WHERE rank_id NOT IN (SELECT id FROM ranks)"
        assert connection.execute(strays).fetchone() == (0,)


def checking(team, target="cpu", seconds=3):
    return job_when(team.server, start_check(team.server, target, seconds), message="Checking cpu")


def test_killed_workers_lose_no_job(team, many_ranks):
    job = checking(team, seconds=4)
    team.kill_worker(job["worker"])
    team.start_worker("analyst", OPDIFF_DATABASE_URL=team.database_url, **team.without_torch)
    run = half_written(team, many_ranks)
    team.kill_worker("analyst")
    assert team.server.get(f"/runs/{run['id']}")["status"] == "processing"
    ended = job_when(team.server, job["id"], state="succeeded")
    assert ended["attempt"] > 1
    assert ended["worker"] != job["worker"]
    assert_whole(team, run)
    team.start_worker(job["worker"], **team.without_torch)


def test_a_worker_that_comes_back_late_is_refused(team):
    job = checking(team)
    frozen = [team.workers[job["worker"]].pid, *descendants(team.workers[job["worker"]].pid)]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    ended = job_when(team.server, job["id"], state="succeeded")
    for pid in frozen:
        os.kill(pid, signal.SIGCONT)
    job_when(team.server, start_check(team.server, job["worker"]), state="succeeded")
    assert ended["worker"] != job["worker"]
    assert team.server.get(f"/jobs/{job['id']}") == ended


def test_a_killed_server_loses_no_job(team, many_ranks):
    job, run = checking(team), half_written(team, many_ranks)
    team.server.stop(kill=True)
    wait_for(lambda: not job_processes(team.workers[job["worker"]].pid))  # it ends meanwhile
    team.server.start()
    assert job_when(team.server, job["id"], state="succeeded")["attempt"] == 1
    assert_whole(team, run)
    assert not list((team.server.data_dir / "scratch").iterdir())


def test_a_redis_restart_loses_no_job(team):
    running, published = checking(team, "one"), start_check(team.server, "one")
    team.redis.stop()
    unpublished = start_check(team.server, "two")
    wait_for(lambda: "broker" in team.server.get(f"/jobs/{unpublished}")["waiting_for"])
    team.redis.start()
    for job_id in (running["id"], published, unpublished):
        assert job_when(team.server, job_id, state="succeeded")["attempt"] == 1


def test_a_postgresql_restart_loses_no_job(team, many_ranks):
    job, run = checking(team), half_written(team, many_ranks)
    team.postgres.stop()
    for reply in map(team.server.api.get, ("/runs", "/health")):
        assert (reply.status_code, "database" in reply.json()["detail"]) == (503, True)
    wait_for(lambda: not job_processes(team.workers[job["worker"]].pid))
    team.postgres.start()
    assert job_when(team.server, job["id"], state="succeeded")["attempt"] == 1
    assert_whole(team, run)


def test_a_job_that_keeps_killing_its_process_fails_and_says_why(team):
    job_id = start_check(team.server, "one", seconds=600)
    for attempt in (1, 2, 3):
        job_when(team.server, job_id, attempt=attempt, message="Checking cpu")
        kill(job_processes(team.workers["one"].pid))
    error = job_when(team.server, job_id, state="failed")["error"]
    assert "3 attempts" in error
    assert "signal 9" in error


def test_killing_only_the_worker_process_leaves_no_job_running(team):
    job = checking(team, "two", seconds=600)
    left = descendants(team.workers["two"].pid)
    team.workers.pop("two").kill()
    job_when(team.server, job["id"], state="queued")
    assert wait_for(lambda: not any(map(is_running, left)))
    team.server.api.post(f"/jobs/{job['id']}/cancel")
    team.start_worker("two", **team.without_torch)
