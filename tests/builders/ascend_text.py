"""Writes a run as the text export of the Ascend PyTorch profiler."""

import csv
import json

import msgspec

from .ascend import (
    DTYPES,
    EPOCH,
    GROUP,
    NO_ID,
    SEPARATOR,
    Recording,
    communication_times,
    phases,
    stream_waits,
)

CANN, HARDWARE, HCCL, OVERLAP = 3170820320, 3170820512, 3170820576, 3170820832
MB = 1 << 20
KERNEL_COLUMNS = (
    "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim",
    (
        "Step Id,Model ID,Task ID,Stream ID,Name,Type,OP State,Accelerator Core,Start Time(us),"
        "Duration(us),Wait Time(us),Block Dim,Input Shapes,Input Data Types,Input Formats,"
        "Output Shapes,aicore_time(us),aic_mac_time(us),aiv_time(us),aiv_vec_time(us)"
    ),
)
ALLOCATION_COLUMNS = (
    "Name,Size(KB),Allocation Time(us),Release Time(us),Active Release Time(us),Duration(us),"
    "Active Duration(us),Allocation Total Allocated(MB),Allocation Total Reserved(MB),"
    "Allocation Total Active(MB),Release Total Allocated(MB),Release Total Reserved(MB),"
    "Release Total Active(MB),Stream Ptr,Device Type"
)
RECORD_COLUMNS = (
    "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Total Active(MB),Stream Ptr,"
    "Device Type"
)
STEP_COLUMNS = (
    "Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble,"
    "Communication(Not Overlapped and Exclude Receive)"
)
TIME_KEYS = [f"{key} Time(ms)" for key in ("Elapse", "Transit", "Wait", "Synchronization", "Idle")]


def ascend_trace(run, **options):
    """The events of `trace_view.json` as Python data. See `Recording` for the options."""
    return list(trace_events(Recording(run, **options)))


def write_ascend_text(run, directory, **options):
    """Write `rank<N>_ascend_pt` in `directory` and return it. See `Recording` for the options."""
    recording = Recording(run, **options)
    folder, output = recording.make_folder(directory, "text")
    with (output / "trace_view.json").open("wb") as file:
        for index, event in enumerate(trace_events(recording)):
            file.write(b", " if index else b"[")
            file.write(msgspec.json.format(msgspec.json.encode(event), indent=0))
        file.write(b"]")
    columns = KERNEL_COLUMNS[recording.level].split(",")
    if not run.step_markers:
        columns.remove("Step Id")
    kernels = ([row.get(key, "N/A") for key in columns] for row in kernel_rows(recording))
    write_csv(output / "kernel_details.csv", ",".join(columns), kernels)
    write_csv(output / "step_trace_time.csv", STEP_COLUMNS, recording.step_times())
    if run.memory:
        write_csv(output / "operator_memory.csv", ALLOCATION_COLUMNS, allocation_rows(recording))
        write_csv(output / "memory_record.csv", RECORD_COLUMNS, record_rows(recording))
    if recording.level and recording.collectives:
        (output / "communication.json").write_text(json.dumps(communication(recording)))
    return folder


def microseconds(nanoseconds):
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def span(name, pid, tid, start, end, **rest):
    ts, dur = microseconds(EPOCH + start), (end - start) / 1000
    return {"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, **rest}


def flow(cat, name, number, source, target):
    for ph, (pid, tid, time) in (("s", source), ("f", target)):
        event = {"ph": ph, "name": name, "id": number, "pid": pid, "tid": tid}
        if ph == "f" or cat != "HostToDevice":
            event["bp"] = "e"
        yield event | {"ts": microseconds(EPOCH + time), "cat": cat}


def task_start(task):
    return (HCCL, 0, task.start) if task.core == "HCCL" else (HARDWARE, task.stream, task.start)


def trace_events(recording):
    yield from host_events(recording)
    yield from labels(recording)
    for task in recording.tasks:
        yield from task_events(recording, task)
    if recording.noise:
        yield from overlap_analysis(recording.run)


def host_events(recording):
    pid = recording.pid
    flow_id = EPOCH
    for row in recording.rows:
        args = {"Sequence number": row.sequence, "Fwd thread id": row.forward_thread}
        if row.dims is not None:
            args |= {"Input Dims": row.dims, "Input type": row.types}
        if row.stack:
            args["Call stack"] = SEPARATOR.join(row.stack)
        yield span(row.name, pid, row.thread, row.start, row.end, cat="cpu_op", args=args)
        for task in row.tasks:
            # Neighbouring ids are equal once read as doubles.
            flow_id += 1
            source = pid, row.thread, row.start
            yield from flow("async_npu", "torch_to_npu", flow_id, source, task_start(task))
    for item in recording.handovers:
        enqueue = pid, item.thread, item.enqueue.start
        dequeue = pid, recording.dequeue_thread, item.dequeue.start
        args = {"correlation_id": item.correlation}
        yield span("Enqueue", *enqueue, item.enqueue.end, cat="enqueue", args=args)
        yield span(f"Dequeue@{item.name}", *dequeue, item.dequeue.end, cat="dequeue", args={**args})
        yield from flow(
            "async_task_queue", "enqueue_to_dequeue", item.correlation, enqueue, dequeue
        )
    for link in recording.backward_links:
        ends = ((pid, row.thread, row.start) for row in link)
        yield from flow("fwdbwd", "fwdbwd", link[0].sequence, *ends)
    for frame in recording.run.frames if recording.run.stacks else ():
        args = {"Python id": frame.id, "Python parent id": frame.parent_id or 0}
        if frame.name.startswith("nn.Module: "):
            args["Python module id"] = int(frame.name.rpartition("_")[2])
        place = pid, frame.thread, frame.start, frame.end
        yield span(frame.name, *place, cat="python_function", args=args)
    for call in recording.run.calls if recording.level else ():
        if call.kind == "sync":
            yield cann_call("AscendCL@aclrtSynchronizeDevice", call.thread, call, "0", 0)


def cann_call(name, thread, time, item, connection):
    level = "node" if name == "Node@launch" else "acl"
    args = {"Thread Id": thread, "level": level, "item_id": item, "connection_id": connection}
    return span(name, CANN, thread, time.start, time.end, args=args)


def task_events(recording, task):
    def hardware(name, task_type, stream, start, end):
        args = {
            "Model Id": NO_ID,
            "Task Type": task_type,
            "Physic Stream Id": stream,
            "Task Id": task.connection,
            "Batch Id": 0,
            "Subtask Id": NO_ID,
            "connection_id": task.connection,
        }
        return span(name, HARDWARE, stream, start, end, args=args)

    work = task.event.work
    if task.core == "HCCL":
        args = {
            "connection_id": task.connection,
            "model id": NO_ID,
            "data_type": DTYPES[work.dtype][1],
            "alg_type": "MESH-RING",
            "count": work.elements,
        }
        yield span(task.name, HCCL, 0, task.start, task.end, args=args)
    else:
        yield hardware(task.name, hardware_type(task), task.stream, task.start, task.end)
    if task.core == "HCCL" and recording.noise:
        for name, stream, start, end in stream_waits(task):
            yield hardware(name, f"{name}_SQE", stream, start, end)
        for name, plane_name, start, end in phases(task):
            yield hardware(name, name, task.stream, start, end)
            if recording.level:
                size = work.size if name == "SDMA" else 0
                args = {"stream id": task.stream, "task type": plane_name, "size(Byte)": size}
                yield span(plane_name, HCCL, 1, start, end, args=args)
    if task.launch:
        number = str(task.connection << 32 | NO_ID)
        source = CANN, task.launch_thread, task.launch.start
        yield from flow("HostToDevice", f"HostToDevice{number}", number, source, task_start(task))
        if recording.level:
            name = "Node@launch" if task.core else "AscendCL@aclrtMemcpyAsync"
            item = task.name if task.core else "0"
            yield cann_call(name, task.launch_thread, task.launch, item, task.connection)


def hardware_type(task):
    if task.core is None:
        return "PCIE_DMA_SQE" if task.event.name in ("HtoD", "DtoH") else "SDMA_SQE"
    return "AI_CORE" if task.core == "AI_VECTOR_CORE" else task.core


def overlap_analysis(run):
    compute, kernels = run.busy("compute"), run.busy("compute", "communication")
    rows = [("Computing", 0, busy.start, busy.end) for busy in compute]
    rows += [("Communication", 1, busy.start, busy.end) for busy in run.busy("communication")]
    inside, previous = iter(compute), None
    piece = next(inside, None)
    for busy in kernels:
        if previous:
            rows.append(("Free", 3, previous.end, busy.start))
        previous, start = busy, busy.start
        while piece and piece.end <= busy.end:
            rows.append(("Communication(Not Overlapped)", 2, start, piece.start))
            start, piece = piece.end, next(inside, None)
        rows.append(("Communication(Not Overlapped)", 2, start, busy.end))
    return (span(name, OVERLAP, tid, start, end) for name, tid, start, end in rows if end > start)


def labels(recording):
    threads = {tid: f"Thread {tid}" for tid in (*recording.run.threads, recording.dequeue_thread)}
    streams = {task.stream: f"Stream {task.stream}" for task in recording.tasks}
    processes = [
        (recording.pid, "Python", "CPU", threads),
        (CANN, "CANN" if recording.level else None, "CPU", threads),
        (HARDWARE, "Ascend Hardware", "NPU", streams),
    ]
    if recording.collectives:
        processes.append((HCCL, "HCCL", "NPU", {0: "Group 0 Communication", 1: "Plane 0"}))
    if recording.noise:
        names = "Computing", "Communication", "Communication(Not Overlapped)", "Free"
        processes.append((OVERLAP, "Overlap Analysis", "NPU", dict(enumerate(names))))
    for pid, name, kind, rows in processes:
        base = {"ph": "M", "pid": pid, "tid": 0}
        if name:
            yield base | {"name": "process_name", "args": {"name": name}}
        yield base | {"name": "process_labels", "args": {"labels": kind}}
        for tid, text in rows.items():
            yield base | {"name": "thread_name", "tid": tid, "args": {"name": text}}


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(header + "\r\n")
        csv.writer(file).writerows(rows)


def stamp(nanoseconds):
    return None if nanoseconds is None else microseconds(nanoseconds) + "\t"


def megabytes(size):
    return None if size is None else size / MB


def kernel_rows(recording):
    previous_end = None
    for task in recording.kernels:
        collective, us = task.core == "HCCL", task.duration / 1000
        row = {
            "Step Id": task.event.step,
            "Model ID": NO_ID,
            "Name": task.name,
            # The table and the trace can disagree by a nanosecond about a collective.
            "Start Time(us)": stamp(EPOCH + task.start + (collective and recording.noise)),
            "Duration(us)": us,
            "Wait Time(us)": max(0, task.start - (previous_end or task.start)) / 1000,
            "Block Dim": 0,
        }
        previous_end = task.end
        if collective:
            row["Accelerator Core"] = task.core
        if recording.level:
            row |= {"Type": task.op_type, "Accelerator Core": task.core}
        if recording.level and not collective:
            row |= {"Task ID": task.connection, "Stream ID": task.stream, "Block Dim": 24}
            row["OP State"] = "dynamic"
            keys = "Input Shapes", "Input Data Types", "Input Formats"
            row |= zip(keys, recording.inputs(task), strict=True)
            if task.core != "AI_CPU":
                cube, vector = (us, 0.0) if task.core in ("AI_CORE", "MIX_AIC") else (0.0, us)
                row |= {"aicore_time(us)": cube, "aic_mac_time(us)": cube / 2}
                row |= {"aiv_time(us)": vector, "aiv_vec_time(us)": vector / 2}
        yield row


def allocation_rows(recording):
    for name, size, born, died, stream in recording.allocations():
        release, lifetime = stamp(died[0]), died[0] and stamp(died[0] - born[0])
        row = [name if stream else f"cann::{name}", size / 1024, stamp(born[0])]
        # Only the PyTorch allocator has a stream, and with it the "active" figures.
        row += [release, stream and release, lifetime, stream and lifetime]
        for _, allocated, reserved in (born, died):
            row += [megabytes(allocated), megabytes(reserved), stream and megabytes(allocated)]
        yield [*row, stream, "NPU:0"]


def record_rows(recording):
    if recording.noise:
        yield "APP", stamp(EPOCH), None, 65536.0, None, None, "NPU:0"
    for component, time, allocated, reserved, stream in recording.memory_records():
        used = allocated / MB
        yield component, stamp(time), used, reserved / MB, stream and used, stream, "NPU:0"


def communication(recording):
    def entry(tasks):
        times = [sum(column) for column in zip(*map(communication_times, tasks), strict=True)]
        size = sum(task.event.work.size for task in tasks) / 1e6
        link = {
            "Transit Size(MB)": size,
            "Transit Time(ms)": times[1],
            "Bandwidth(GB/s)": times[1] and round(size / times[1], 4),
        }
        return {
            "Communication Time Info": dict(zip(TIME_KEYS, times, strict=True)),
            "Communication Bandwidth Info": {
                "RDMA": dict.fromkeys(link, 0),
                "HCCS": link,
                "SDMA": link,
            },
        }

    steps, document = {}, {}
    for task in recording.collectives:
        steps.setdefault(recording.step_label(task), []).append(task)
    for label, tasks in steps.items():
        entries = {}
        for task in tasks:
            item = entries[f"{task.name}@{GROUP}"] = entry([task])
            item["Communication Time Info"]["Start Timestamp(us)"] = (EPOCH + task.start) / 1000
        document[label] = {"p2p": {}, "collective": entries | {"Total Op Info": entry(tasks)}}
    return document
