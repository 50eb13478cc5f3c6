"""Which worker can take which job, through which queue, and what a job is waiting for.

A worker has one *lane* per kind of device, and one for analysis if it has the database.
"""

from opdiff.jobs.kinds import KINDS
from opdiff.store.records import Job
from opdiff.store.workers import SERVER, Host, Worker

ANALYSIS = "analysis"
DEVICE_KINDS = ("cpu", "cuda", "npu")


def lanes(host: Host, analysis_slots: int) -> dict[str, list[str]]:
    """Each lane's slots. A slot runs one job at a time."""
    found = {
        kind: [device.id for device in host.devices if device.kind == kind] for kind in DEVICE_KINDS
    }
    found[ANALYSIS] = [f"{ANALYSIS}:{slot}" for slot in range(analysis_slots)]
    return {lane: slots for lane, slots in found.items() if slots}


def lane_for(job: Job, worker: Worker) -> str | None:
    """`None` when the job is not for this worker. By name, the accelerator is the default."""
    has = lanes(worker.host, worker.analysis_slots)
    if KINDS[job.kind].needs_database:
        wanted = [ANALYSIS]
    elif job.target in DEVICE_KINDS:
        wanted = [job.target]
    elif job.target == worker.name:
        wanted = [kind] if (kind := job.inputs.get("device_kind")) else [*reversed(DEVICE_KINDS)]
    else:
        wanted = []
    return next((lane for lane in wanted if lane in has), None)


def takers(job: Job, workers: list[Worker]) -> list[Worker]:
    """The online workers that can take the job. The server steps in only when no other can."""
    found = [worker for worker in workers if worker.online and lane_for(job, worker)]
    return [worker for worker in found if worker.name != SERVER] or found


def has_room(job: Job, worker: Worker) -> bool:
    slots = lanes(worker.host, worker.analysis_slots).get(lane_for(job, worker) or "", [])
    return not set(slots) <= {running.device for running in worker.running}


def queue_name(lane: str, worker: str | None = None) -> str:
    return f"opdiff.{lane}" if worker is None else f"opdiff.worker.{worker}.{lane}"


def waiting_for(job: Job, workers: list[Worker], has_broker: bool, broker_fault: str | None) -> str:
    able = takers(job, workers)
    if not able:
        return _nobody(job, has_broker)
    if broker_fault and able[0].name != SERVER:
        return (
            f"The broker, which cannot be reached ({broker_fault}). The job is sent once it is "
            "back."
        )
    names = ", ".join(worker.name for worker in able[:5])
    if any(has_room(job, worker) for worker in able):
        return f"Its turn on {names}."
    return f"A free place on {names}, where earlier jobs are running."


def _nobody(job: Job, has_broker: bool) -> str:
    if KINDS[job.kind].needs_database:
        return "An analysis worker. Start one, or set OPDIFF_LOCAL_JOBS above 0 on the server."
    wanted = (
        f"A worker with a device of kind {job.target}"
        if job.target in DEVICE_KINDS
        else f"The worker {job.target}"
    )
    if has_broker:
        return f"{wanted}; none such is online. Start `opdiff worker` on that host."
    return f"{wanted}; the server has none. To use workers, set OPDIFF_BROKER_URL."
