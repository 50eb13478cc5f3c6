"""Writes a run as the database export of the Ascend PyTorch profiler."""

import sqlite3
from collections import defaultdict
from contextlib import closing

from .ascend import (
    DTYPES,
    EPOCH,
    GROUP,
    NO_ID,
    Recording,
    communication_times,
    phases,
    stream_waits,
)

NODE, ACL, OP, QUEUE, TRACE = 10000, 20000, 50001, 50002, 50003
API_TYPES = {NODE: "node", ACL: "acl", OP: "op", QUEUE: "queue", TRACE: "trace"}
TASK_TYPES = {
    "AI_CORE": "KERNEL_AICORE",
    "AI_VECTOR_CORE": "KERNEL_AIVEC",
    "AI_CPU": "KERNEL_AICPU",
}
GROUP_NAME = "192.0.2.1%eth0_60000_0_1736410538306028"

# Columns are INTEGER unless they say otherwise.
TABLES = {
    "STRING_IDS": "id INTEGER PRIMARY KEY, value TEXT",
    "META_DATA": "name TEXT, value TEXT",
    "NPU_INFO": "id, name TEXT",
    "SESSION_TIME_INFO": "startTimeNs, endTimeNs",
    "RANK_DEVICE_MAP": "rankId, deviceId",
    "ENUM_API_TYPE": "id INTEGER PRIMARY KEY, name TEXT",
    "ENUM_HCCL_DATA_TYPE": "id INTEGER PRIMARY KEY, name TEXT",
    "STEP_TIME": "id, startNs, endNs",
    "PYTORCH_API": "startNs TEXT, endNs TEXT, globalTid, connectionId, name, sequenceNumber, "
    "fwdThreadId, inputDtypes, inputShapes, callchainId, type",
    "PYTORCH_CALLCHAINS": "id, stack, stackDepth",
    "CONNECTION_IDS": "id, connectionId",
    "CANN_API": "startNs, endNs, type, globalTid, connectionId INTEGER PRIMARY KEY, name",
    "TASK": "startNs, endNs, deviceId, connectionId, globalTaskId, globalPid, taskType, "
    "contextId, streamId, taskId, modelId",
    "COMPUTE_TASK_INFO": "name, globalTaskId INTEGER PRIMARY KEY, blockDim, mixBlockDim, "
    "taskType, opType, inputFormats, inputDataTypes, inputShapes, outputFormats, "
    "outputDataTypes, outputShapes, attrInfo",
    "TASK_PMU_INFO": "globalTaskId, name, value NUMERIC",
    "COMMUNICATION_OP": "opName, startNs, endNs, connectionId, groupName, "
    "opId INTEGER PRIMARY KEY, relay, retry, dataType, algType, count NUMERIC, opType",
    "COMMUNICATION_TASK_INFO": "name, globalTaskId, taskType, planeId, groupName, notifyId, "
    "rdmaType, srcRank, dstRank, transportType, size, dataType, linkType, opId",
    "OP_MEMORY": "name, size, allocationTime, releaseTime, activeReleaseTime, duration, "
    "activeDuration, allocationTotalAllocated, allocationTotalReserved, allocationTotalActive, "
    "releaseTotalAllocated, releaseTotalReserved, releaseTotalActive, streamPtr, deviceId",
    "MEMORY_RECORD": "component, timestamp, totalAllocated, totalReserved, totalActive, "
    "streamPtr, deviceId",
    "StepTraceTime": "step TEXT, computing NUMERIC, communication_not_overlapped NUMERIC, "
    "overlapped NUMERIC, communication NUMERIC, free NUMERIC, stage NUMERIC, bubble NUMERIC, "
    "communication_not_overlapped_and_exclude_receive NUMERIC",
    "CommAnalyzerTime": "hccl_op_name TEXT, group_name TEXT, start_timestamp NUMERIC, "
    "elapse_time NUMERIC, transit_time NUMERIC, wait_time NUMERIC, "
    "synchronization_time NUMERIC, idle_time NUMERIC, step TEXT, type TEXT",
}


def write_ascend_db(run, directory, *, swapped=True, **options):
    """Write `rank<N>_ascend_pt` in `directory` and return it. See `Recording` for the options.

    `swapped` exchanges the ops' shape and dtype columns, as real exports do.
    A table that would be empty is left out, so readers cannot count on it.
    """
    recording = Recording(run, **options)
    folder, output = recording.make_folder(directory, "db")
    save(output / f"ascend_pytorch_profiler_{recording.rank}.db", Export(recording, swapped).tables)
    times = [
        (
            task.name,
            GROUP,
            (EPOCH + task.start) / 1000,
            *communication_times(task),
            recording.step_label(task),
            "collective",
        )
        for task in (recording.collectives if recording.level else ())
    ]
    summaries = {"StepTraceTime": list(recording.step_times()), "CommAnalyzerTime": times}
    save(output / "analysis.db", summaries)
    return folder


def save(path, tables):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        for name, rows in tables.items():
            if rows:
                columns = [c if " " in c else f"{c} INTEGER" for c in TABLES[name].split(", ")]
                db.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
                db.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", rows)


class Export:
    def __init__(self, recording, swapped):
        self.recording, self.swapped = recording, swapped
        self.tables = defaultdict(list)
        self.strings = {}
        run = recording.run
        self.add("META_DATA", "SCHEMA_VERSION", "1.0.0")
        self.add("NPU_INFO", 0, "Ascend910B")
        self.add("SESSION_TIME_INFO", EPOCH, EPOCH + run.end)
        self.add("RANK_DEVICE_MAP", recording.rank, 0)
        self.tables["ENUM_API_TYPE"] = list(API_TYPES.items())
        self.tables["ENUM_HCCL_DATA_TYPE"] = [(n, name) for _, name, n in DTYPES.values()]
        for step in run.steps if run.step_markers else ():
            self.add("STEP_TIME", step.id, EPOCH + step.start, EPOCH + step.end)
        self.add_host()
        self.add_device()
        if run.memory:
            self.add_memory()
        self.tables["STRING_IDS"] = [(number, text) for text, number in self.strings.items()]

    def add(self, table, *row):
        self.tables[table].append(row)

    def text(self, value):
        return None if value is None else self.strings.setdefault(value, len(self.strings))

    def thread(self, tid):
        return self.recording.pid << 32 | tid

    def add_api(self, kind, name, thread, time, connections=(), details=(None,) * 5):
        # This id is a key into CONNECTION_IDS, and its values collide with the tasks' own.
        link = len(self.tables["CONNECTION_IDS"]) if connections else None
        for connection in connections:
            self.add("CONNECTION_IDS", link, connection)
        times = str(EPOCH + time.start), str(EPOCH + time.end)
        self.add("PYTORCH_API", *times, self.thread(thread), link, self.text(name), *details, kind)

    def add_host(self):
        recording = self.recording
        for item in recording.handovers:
            link = [item.correlation]
            self.add_api(QUEUE, "Enqueue", item.thread, item.enqueue, link)
            name = f"Dequeue@{item.name}"
            self.add_api(QUEUE, name, recording.dequeue_thread, item.dequeue, link)
        pairs = enumerate(recording.backward_links, 2 * 10**9)
        backward = {row: [number] for number, pair in pairs for row in pair}
        for number, row in enumerate(recording.rows):
            for depth, frame in enumerate(row.stack):
                self.add("PYTORCH_CALLCHAINS", number, self.text(frame), depth)
            inputs = (row.dims, row.types) if self.swapped else (row.types, row.dims)
            chain = number if row.stack else None
            details = row.sequence, row.forward_thread, *map(self.text, inputs), chain
            # Copies have no direct link in this form.
            links = backward.get(row) or [task.connection for task in row.tasks if task.core]
            self.add_api(OP, row.name, row.thread, row, links, details)
        for frame in recording.run.frames if recording.run.stacks else ():
            self.add_api(TRACE, frame.name, frame.thread, frame)

    def add_call(self, kind, name, thread, time, connection):
        times = EPOCH + time.start, EPOCH + time.end
        self.add("CANN_API", *times, kind, self.thread(thread), connection, self.text(name))

    def add_task(self, task_type, stream, start, end, connection):
        number = len(self.tables["TASK"])
        identity = 0, connection, number, self.recording.pid, self.text(task_type)
        self.add("TASK", EPOCH + start, EPOCH + end, *identity, NO_ID, stream, connection, NO_ID)
        return number

    def add_device(self):
        recording = self.recording
        spare = len(recording.tasks) + 1
        if recording.noise and recording.level:
            self.add_task("PROFILING_ENABLE", 0, 0, 20, spare)
        for task in recording.tasks:
            if task.launch:
                kind, name = (NODE, "launch") if task.core else (ACL, "aclrtMemcpyAsync")
                self.add_call(kind, name, task.launch_thread, task.launch, task.connection)
            if task.core == "HCCL":
                self.add_collective(task)
            elif task.core:
                self.add_kernel(task)
            else:
                self.add_task("MEMCPY_ASYNC", task.stream, task.start, task.end, task.connection)
        syncs = (call for call in recording.run.calls if call.kind == "sync")
        for connection, call in enumerate(syncs, spare + 1):
            self.add_call(ACL, "aclrtSynchronizeDevice", call.thread, call, connection)

    def add_kernel(self, task):
        level = self.recording.level
        place = task.stream, task.start, task.end, task.connection
        if self.recording.noise and task.core.startswith("MIX_"):
            # A wrapper typed like a kernel, with no COMPUTE_TASK_INFO.
            self.add_task("KERNEL_AICORE", *place)
        number = self.add_task(TASK_TYPES.get(task.core, task.core), *place)
        shapes, dtypes, formats = self.recording.inputs(task)
        kind = (task.core, task.op_type) if level else ("N/A", "N/A")
        texts = map(self.text, (*kind, formats, dtypes, shapes, *["N/A"] * 4))
        self.add("COMPUTE_TASK_INFO", self.text(task.name), number, 24 * level, 0, *texts)
        if level and task.core != "AI_CPU":
            cube = task.duration if task.core in ("AI_CORE", "MIX_AIC") else 0
            self.add("TASK_PMU_INFO", number, self.text("aic_total_time"), cube)
            self.add("TASK_PMU_INFO", number, self.text("aiv_total_time"), task.duration - cube)

    def add_collective(self, task):
        recording, work, link = self.recording, task.event.work, task.connection
        name, group = self.text(task.name), self.text(GROUP_NAME)
        op_id = len(self.tables["COMMUNICATION_OP"]) + 1
        message = DTYPES[work.dtype][2], self.text("MESH-RING"), work.elements
        op_type = self.text(task.op_type if recording.level else "N/A")
        times = EPOCH + task.start, EPOCH + task.end
        self.add("COMMUNICATION_OP", name, *times, link, group, op_id, 0, 0, *message, op_type)
        if not recording.noise:
            return
        # A wrapper typed like a kernel, with no COMPUTE_TASK_INFO.
        self.add_task("AI_CORE", task.stream, task.start - 200, task.end + 200, link)
        for wait in stream_waits(task):
            self.add_task(*wait, link)
        peer = (recording.rank + 1) % recording.run.world_size
        for task_type, plane_name, start, end in phases(task):
            number = self.add_task(task_type, task.stream, start, end, link)
            size = work.size if task_type == "SDMA" else 0
            route = 0, group, 0, 65535, recording.rank, peer, 0, size, 65535, 0
            self.add("COMMUNICATION_TASK_INFO", name, number, self.text(plane_name), *route, op_id)

    def add_memory(self):
        for name, size, born, died, stream in self.recording.allocations():
            lifetime = died[0] and died[0] - born[0]
            # Only the PyTorch allocator has a stream, and with it the "active" figures.
            row = [born[0], died[0], stream and died[0], lifetime, stream and lifetime]
            for _, allocated, reserved in (born, died):
                row += [allocated, reserved, stream and allocated]
            self.add("OP_MEMORY", self.text(name), size, *row, stream, 0)
        for component, time, allocated, reserved, stream in self.recording.memory_records():
            totals = allocated, reserved, allocated if stream else 0
            self.add("MEMORY_RECORD", self.text(component), time, *totals, stream, 0)
