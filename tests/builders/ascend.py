"""What the Ascend profiler would record for a run, shared by its text and database forms."""

import itertools
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from .truth import DeviceEvent, Span, covered

EPOCH = 1_736_408_883_686_740_711  # a double cannot hold this in microseconds
SEPARATOR = ";\r\n"
NO_ID = 4294967295
GROUP = "17522688603477080586"
STREAM_POINTER = 897357296
STREAMS = {"compute": 2, "side": 3, "communication": 4}
COLLECTIVES = {
    "allreduce": ("HcclAllreduce", "hcom_allReduce_"),
    "allgather": ("HcclAllgather", "hcom_allGather_"),
    "reduce_scatter": ("HcclReduceScatter", "hcom_reduceScatter_"),
    "broadcast": ("HcclBroadcast", "hcom_broadcast_"),
    "alltoall": ("HcclAlltoAll", "hcom_alltoall_"),
}
COPIES = {"HtoD": "acl_memcpy_host_to_device", "DtoH": "acl_memcpy_device_to_host"}
# By PyTorch's name: the kernel tables' name, HCCL's name and HCCL's number.
DTYPES = {
    "float": ("FLOAT", "FP32", 4),
    "c10::Half": ("FLOAT16", "FP16", 3),
    "c10::BFloat16": ("DT_BF16", "BFP16", 11),
    "int": ("INT32", "INT32", 2),
    "long int": ("INT64", "INT64", 5),
}


@dataclass(slots=True, eq=False)
class HostRow(Span):
    name: str
    thread: int
    sequence: int = -1
    forward_thread: int = 0
    dims: str | None = None
    types: str | None = None
    stack: tuple = ()  # innermost frame first
    tasks: list = field(default_factory=list)  # those it is linked to directly


@dataclass(slots=True, eq=False)
class Task(Span):
    event: DeviceEvent
    name: str
    stream: int
    connection: int
    op_type: str | None = None  # None for copies, like `core`
    core: str | None = None
    launch: Span | None = None
    launch_thread: int | None = None


@dataclass(slots=True)
class Handover:
    correlation: int
    name: str
    thread: int
    enqueue: Span
    dequeue: Span


class Recording:
    """Options, which both writers take:

    level: 0 or 1.
    direct_flows: link launch ops straight to their tasks.
    queue: launch through enqueue and dequeue; otherwise on the op's own thread.
    noise: add the rows that are not work, or that repeat it.
    """

    def __init__(self, run, level=1, direct_flows=True, queue=True, noise=True):
        self.run, self.level, self.noise = run, level, noise
        self.direct_flows, self.queue = direct_flows, queue
        self.pid = run.threads[0]
        self.rank = run.rank or 0
        self.dequeue_thread = max(run.threads) + 11
        self.rows, self.tasks, self.handovers, self.backward_links = [], [], [], []
        self.add_ops()
        self.tasks += [self.task(e, "aclnnEarlier") for e in run.device_events if not e.call]
        for calls in batches(run.calls):
            self.add_launch(calls)
        # The profiler writes an op when it ends, so children come before their parents.
        self.rows.sort(key=lambda row: (row.end, -row.start))
        self.kernels = sorted((t for t in self.tasks if t.core), key=lambda task: task.start)
        self.collectives = [task for task in self.kernels if task.core == "HCCL"]

    def add_ops(self):
        run, rows = self.run, {}
        if run.step_markers:
            self.rows += [
                HostRow(step.start, step.end, f"ProfilerStep#{step.id}", self.pid)
                for step in run.steps
            ]
        for span in run.spans:
            row = rows[span] = HostRow(span.start, span.end, span.name, span.thread)
            # Unlike in Kineto, `evaluate_function` has no sequence number.
            if span.sequence is not None and (span.forward or not span.in_autograd):
                row.sequence, row.forward_thread = span.sequence, int(span.in_autograd)
            if run.shapes and span.shapes is not None:
                row.dims = SEPARATOR.join(",".join(map(str, shape)) for shape in span.shapes)
                row.types = SEPARATOR.join(span.dtypes)
            row.stack = self.stack(span)
            if span.forward and span.forward.thread != span.thread:
                self.backward_links.append((rows[span.forward], row))
        self.rows += rows.values()

    def stack(self, span):
        frames = reversed(span.stack) if self.run.stacks else ()
        return tuple(f"/app/{frame}" for frame in frames if not frame.startswith("nn.Module"))

    def add_launch(self, calls):
        first, last = calls[0], calls[-1]
        name, tasks = launcher_name(first), []
        for call in calls:
            for event in call.events:
                task = self.task(event, name)
                task.launch = Span(call.start + 2500, call.start + 3000)
                task.launch_thread = self.dequeue_thread if self.queue else call.thread
                self.tasks.append(task)
                tasks.append(task)
        if first.owner:
            row = HostRow(first.start, last.end, name, first.thread, stack=self.stack(first.owner))
            if tasks[0].core == "HCCL":
                self.rows.append(row)
                row = HostRow(row.start + 500, row.end - 500, name, row.thread, stack=row.stack)
            row.tasks = tasks if self.direct_flows else []
            self.rows.append(row)
        if self.queue:
            enqueue = Span(first.start + 1000, first.start + 1500)
            dequeue = Span(first.start + 2000, last.start + 3500)
            correlation = 10**9 + len(self.handovers)
            self.handovers.append(Handover(correlation, name, first.thread, enqueue, dequeue))

    def task(self, event, launcher):
        work, number = event.work, len(self.tasks) + 1
        task = Task(event.start, event.end, event, "MEMCPY_ASYNC", STREAMS[work.stream], number)
        if event.kind == "communication":
            task.op_type, task.core = COLLECTIVES[work.name][1], "HCCL"
            task.name = f"{task.op_type}_586_{number}_1"
        elif event.kind == "compute":
            cube = "gemm" in work.name.lower()
            task.op_type = work.op_type or ("MatMulV2" if cube else camel(work.name))
            task.core = work.core or ("AI_CORE" if cube else "AI_VECTOR_CORE")
            task.name = f"{launcher}_{camel(work.name)}_{task.op_type}"
        return task

    def inputs(self, task):
        """A kernel's input shapes, dtypes and formats, as both forms spell them."""
        owner = task.event.owner
        pairs = zip(owner.shapes, owner.dtypes, strict=True) if owner and owner.shapes else ()
        tensors = [(shape, dtype) for shape, dtype in pairs if dtype in DTYPES]
        if not tensors or not self.level or task.core == "HCCL":
            return "N/A", "N/A", "N/A"
        return (
            '"' + ";".join(",".join(map(str, shape)) for shape, _ in tensors) + '"',
            ";".join(DTYPES[dtype][0] for _, dtype in tensors),
            ";".join(["FORMAT_ND"] * len(tensors)),
        )

    def workspaces(self):
        """Each CANN workspace: its kernel, size and lifetime, which lies inside the dequeue."""
        return [
            (task, task.event.work.workspace, task.launch.start - 200, task.launch.end + 200)
            for task in self.tasks
            if task.event.work.workspace and task.launch
        ]

    def allocations(self):
        """Name, size, then time, total allocated and total reserved at each end, then stream."""
        ends = {}
        for event in self.run.memory_events:
            ends.setdefault(event.allocation, []).append(
                (EPOCH + event.time, event.allocated, event.reserved)
            )
        for allocation, (born, *freed) in ends.items():
            died = freed[0] if freed else (None, None, None)
            yield allocation.owner.name, allocation.size, born, died, STREAM_POINTER
        reserved = 0
        for task, size, start, end in self.workspaces():
            reserved = max(reserved, size)
            yield task.name, size, (EPOCH + start, size, reserved), (EPOCH + end, 0, reserved), None

    def memory_records(self):
        """Component, time, total allocated, total reserved and stream."""
        changes = [(e.time, "PTA", e.allocated, e.reserved) for e in self.run.memory_events]
        reserved = 0
        for _, size, start, end in self.workspaces():
            reserved = max(reserved, size)
            changes += [(start, "GE", size, reserved), (end, "GE", 0, reserved)]
        totals = {}
        for time, component, *total in sorted(changes, key=lambda change: change[0]):
            totals[component] = total
            stream = STREAM_POINTER if component == "PTA" else None
            yield component, EPOCH + time, *total, stream
            yield "PTA+GE", EPOCH + time, *map(sum, zip(*totals.values(), strict=True)), stream

    def step_times(self):
        """The rows of the vendor's step summary, in microseconds."""
        run = self.run
        busy = run.busy("compute"), run.busy("communication"), run.busy("compute", "communication")
        for step in run.steps if run.step_markers else ():
            compute, comm, both = (covered(spans, step.window) / 1000 for spans in busy)
            exposed, stage = both - compute, step.window.duration / 1000
            yield step.id, compute, exposed, comm - exposed, comm, stage - both, stage, 0, exposed

    def step_label(self, task):
        known = self.run.step_markers and task.event.step is not None
        return f"step{task.event.step}" if known else "step"

    def make_folder(self, directory, export_type):
        """Create the rank's folder with its `profiler_info`; return it and its output folder."""
        folder = Path(directory) / f"rank{self.rank}_ascend_pt"
        output = folder / "ASCEND_PROFILER_OUTPUT"
        output.mkdir(parents=True, exist_ok=True)
        common = {
            "activities": ["ProfilerActivity.CPU", "ProfilerActivity.NPU"],
            "record_shapes": self.run.shapes,
            "profile_memory": self.run.memory,
            "with_stack": self.run.stacks,
            "with_flops": False,
            "with_modules": self.run.stacks,
        }
        experimental = {
            "_profiler_level": f"Level{self.level}",
            "_aic_metrics": "ACL_AICORE_PIPE_UTILIZATION" if self.level else "ACL_AICORE_NONE",
            "_export_type": export_type,
        }
        info = {
            "config": {"common_config": common, "experimental_config": experimental},
            "end_info": {"collectionTimeEnd": EPOCH + self.run.end},
            "rank_id": self.rank,
        }
        (folder / f"profiler_info_{self.rank}.json").write_text(json.dumps(info, indent=4))
        return folder, output


def batches(calls):
    """Group the kernels that one op launches back to back: one `aclnn` call runs several."""

    def key(call):
        plain = call.owner and call.kind == "launch" and call.events[0].kind == "compute"
        return call.owner if plain else call

    for _, group in itertools.groupby((call for call in calls if call.events), key):
        batch = []
        for call in group:
            if batch and batch[-1].end != call.start:
                yield batch
                batch = []
            batch.append(call)
        yield batch


def camel(name):
    return "".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_]+", name))


def launcher_name(call):
    event = call.events[0]
    if call.kind == "graph":
        return "aclmdlRIExecuteAsync"
    if event.kind == "communication":
        return COLLECTIVES[event.name][0]
    if event.kind != "compute":
        return COPIES.get(event.name, "aclnnInplaceCopy")
    name = call.owner.name.rpartition("::")[2] if call.owner else event.name
    return ("aclnnInplace" if name.endswith("_") else "aclnn") + camel(name)


def phases(task):
    """A collective's sub-tasks: the hardware's name, the plane's name, start and end."""
    middle = task.start + round(task.duration * task.event.work.wait_share)
    return (
        ("Notify Wait", "Notify_Wait", task.start, middle),
        ("SDMA", "Memcpy", middle, task.end),
        ("Write Value", "Notify_Record", task.end, task.end),
    )


def communication_times(task):
    """Elapsed, transit, wait, synchronisation and idle time, in milliseconds."""
    wait = phases(task)[0][3] - task.start
    return task.duration / 1e6, (task.duration - wait) / 1e6, wait / 1e6, wait / 1e6, 0


def stream_waits(task):
    """The event rows that order the compute stream around a collective."""
    yield "EVENT_RECORD", STREAMS["communication"], task.end, task.end + 20
    if not task.event.work.overlap:
        yield "EVENT_WAIT", STREAMS["compute"], task.start, task.end
