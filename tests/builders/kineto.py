"""Writes a run as the JSON of `torch.profiler`."""

import gzip
from decimal import Decimal
from pathlib import Path

import msgspec

from .truth import Run

BASE = 1_735_632_360_000_000_000
START = 3_743_411_222_000_000  # far enough from the base that float arithmetic loses digits
STREAMS = {"compute": 7, "side": 13, "communication": 20}
DEVICES = {"nvidia": "NVIDIA H100 80GB HBM3", "amd": "AMD Instinct MI300X"}
COPIES = {"HtoD": "Pinned -> Device", "DtoH": "Device -> Pageable", "DtoD": "Device -> Device"}
CATEGORIES = {"copy": "gpu_memcpy", "memset": "gpu_memset"}
CALLS = {
    "compute": "LaunchKernel",
    "copy": "MemcpyAsync",
    "memset": "MemsetAsync",
    "graph": "GraphLaunch",
    "sync": "DeviceSynchronize",
}
COLLECTIVES = {
    "allreduce": ("all_reduce", "AllReduce_Sum_f32_RING_LL"),
    "allgather": ("all_gather", "AllGather_RING_LL"),
    "reduce_scatter": ("reduce_scatter", "ReduceScatter_Sum_f32_RING_LL"),
    "broadcast": ("broadcast", "Broadcast_RING_LL"),
    "alltoall": ("all_to_all", "SendRecv"),
}
SCALAR_TYPES = {"float": "Float", "int": "Int", "long int": "Long"}
ENCODER = msgspec.json.Encoder(decimal_format="number")


def kineto_document(run, **options):
    """The trace as Python data, with `Decimal` times.

    vendor: "nvidia" or "amd".
    clock: "relative" to `baseTimeNanoseconds`, "epoch", or "whole" epoch microseconds.
    flows: write the `fwdbwd` and `ac2g` flows.
    noise: write the device rows that are not work.
    """
    document = Writer(run, **options).document()
    return document | {"traceEvents": list(document["traceEvents"])}


def kineto_text(source, **options):
    """A run or a document as JSON text, one event to a line."""
    return b"".join(chunks(source, options)).decode()


def write_kineto(source, path, **options):
    """Write a run or a document, gzipped if the name ends in `.gz`, and return the path."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        file.writelines(chunks(source, options))
    return path


def chunks(source, options):
    def encode(value):
        return msgspec.json.format(ENCODER.encode(value), indent=0)

    document = Writer(source, **options).document() if isinstance(source, Run) else source
    yield b"{"
    for position, (key, value) in enumerate(document.items()):
        yield (b",\n  " if position else b"\n  ") + encode(key) + b": "
        if key == "traceEvents":
            yield b"["
            for index, event in enumerate(value):
                yield (b",\n  " if index else b"\n  ") + encode(event)
            yield b"\n  ]"
        else:
            yield encode(value)
    yield b"\n}\n"


class Writer:
    def __init__(self, run, vendor="nvidia", clock="relative", flows=True, noise=True):
        self.run, self.vendor, self.clock, self.flows, self.noise = run, vendor, clock, flows, noise
        self.pid = run.threads[0]
        self.origin = {"relative": START, "epoch": BASE + START, "whole": BASE + START}[clock]
        # On AMD, kernels and memory events disagree about the device's number.
        self.device = 2 if vendor == "amd" else 0
        self.last_id = len(run.spans)

    def document(self):
        run = self.run
        document = {"schemaVersion": 1, "deviceProperties": []}
        if not run.cpu_only:
            name = DEVICES[self.vendor]
            device = {"id": 0, "name": name, "totalGlobalMem": 80 << 30, "numSms": 132}
            document["deviceProperties"].append(device)
            if self.vendor == "amd":
                document |= {"roctracer_version": 4.1, "hip_runtime_version": 60342131}
            else:
                document |= {"cupti_version": 26, "cuda_runtime_version": 12080}
        if run.rank is not None:
            document["distributedInfo"] = {
                "backend": "gloo" if run.cpu_only else "nccl",
                "rank": run.rank,
                "world_size": run.world_size,
            }
        flags = {
            "record_shapes": run.shapes,
            "profile_memory": run.memory,
            "with_stack": run.stacks,
        }
        document |= {key: 1 for key, value in flags.items() if value}
        document |= {"traceEvents": self.events(), "traceName": "trace", "displayTimeUnit": "ms"}
        if self.clock == "relative":
            document["baseTimeNanoseconds"] = BASE
        return document

    def ts(self, time):
        time += self.origin
        return time // 1000 if self.clock == "whole" else Decimal(time).scaleb(-3)

    def span(self, cat, name, pid, tid, start, end, args):
        ts = self.ts(start)
        event = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts}
        return event | {"dur": self.ts(end) - ts, "args": args}

    def point(self, ph, cat, name, pid, tid, time, **rest):
        event = {"ph": ph, "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": self.ts(time)}
        return event | rest

    def flow(self, cat, number, source, target):
        yield self.point("s", cat, cat, *source, id=number)
        yield self.point("f", cat, cat, *target, id=number, bp="e")

    def new_id(self):
        self.last_id += 1
        return {"External id": self.last_id}

    def events(self):
        run = self.run
        if run.step_markers:
            yield from self.steps()
        for span in run.spans:
            yield from self.host_op(span)
        if run.memory:
            yield from map(self.memory, run.memory_events)
        if run.stacks:
            yield from map(self.frame, run.frames)
        yield from (self.device_event(e, {}) for e in run.device_events if not e.call)
        for call in run.calls:
            yield from self.call(call)
        yield from self.labels()

    def steps(self):
        launched = {}
        for event in self.run.device_events:
            if event.work.stream == "compute":
                launched.setdefault(event.step, []).append(event)
        for step in self.run.steps:
            name, args = f"ProfilerStep#{step.id}", self.new_id()
            yield self.span("user_annotation", name, self.pid, self.pid, step.start, step.end, args)
            if self.noise and (events := launched.get(step.id)):
                place = self.device, STREAMS["compute"], events[0].start - 1, events[-1].end + 1
                yield self.span("gpu_user_annotation", name, *place, dict(args))

    def host_op(self, span):
        args = {"External id": span.id, "Record function id": 0}
        if span.sequence is not None:
            args |= {"Sequence number": span.sequence, "Fwd thread id": int(span.in_autograd)}
        if self.run.shapes and span.shapes is not None:
            args |= {
                "Concrete Inputs": ["1" if dtype == "Scalar" else "" for dtype in span.dtypes],
                "Input type": list(span.dtypes),
                "Input Dims": [list(shape) for shape in span.shapes],
            }
        cat = "user_annotation" if span.is_annotation else "cpu_op"
        yield self.span(cat, span.name, self.pid, span.thread, span.start, span.end, args)
        if span.forward and self.flows:
            ends = ((self.pid, end.thread, end.start) for end in (span.forward, span))
            # Small ids, which collide with those of `ac2g` flows as they do in real files.
            yield from self.flow("fwdbwd", span.id, *ends)

    def memory(self, event):
        cpu = self.run.cpu_only
        args = {
            "Total Reserved": 0 if cpu else event.reserved,
            "Total Allocated": event.allocated,
            "Bytes": event.change,
            "Addr": event.allocation.address,
            "Device Id": -1 if cpu else 0,
            "Device Type": 0 if cpu else 6 if self.vendor == "amd" else 1,
        }
        place = self.pid, event.thread, event.time
        return self.point("i", "cpu_instant_event", "[memory]", *place, s="t", args=args)

    def frame(self, frame):
        args = {"Python parent id": frame.parent_id, "Python id": frame.id}
        if frame.name.startswith("nn.Module: "):
            args["Python module id"] = int(frame.name.rpartition("_")[2])
        place = self.pid, frame.thread, frame.start, frame.end
        return self.span("python_function", frame.name, *place, args)

    def call(self, call):
        row, start, end = (self.pid, call.thread), call.start, call.end
        kind = call.events[0].kind if call.kind == "launch" else call.kind
        link = {"External id": call.owner.id} if call.owner else {}
        details = {}
        if kind == "communication":
            work, link = call.events[0].work, self.new_id()
            details = self.collective(work)
            yield self.span("cpu_op", "record_param_comms", *row, start, end, link | details)
            name = f"nccl:{COLLECTIVES[work.name][0]}"
            yield self.span("user_annotation", name, *row, start + 500, end - 500, self.new_id())
            start, end = start + 1000, end - 1000
        cat, name = self.call_name(kind)
        yield self.span(cat, name, *row, start, end, link | {"correlation": call.correlation})
        for event in call.events:
            yield self.device_event(event, link | details)
        if self.flows and call.kind == "launch":
            target = self.device, STREAMS[call.events[0].work.stream], call.events[0].start
            yield from self.flow("ac2g", call.correlation, (*row, start), target)
        if self.noise and kind == "sync" and self.vendor == "nvidia":
            args = {"stream": -1, "correlation": call.correlation, "device": self.device}
            yield self.span("cuda_sync", "Context Sync", self.device, -1, start, end, link | args)

    def call_name(self, kind):
        if self.vendor == "amd":
            return "cuda_runtime", "hip" + CALLS.get(kind, "ExtLaunchKernel")
        if kind == "communication":
            return "cuda_driver", "cuLaunchKernelEx"
        return "cuda_runtime", "cuda" + CALLS[kind]

    def collective(self, work):
        size = self.run.world_size
        received = {"allgather": work.elements * size, "reduce_scatter": work.elements // size}
        return {
            "Collective name": work.name,
            "In msg nelems": work.elements,
            "Out msg nelems": received.get(work.name, work.elements),
            "Group size": size,
            "dtype": SCALAR_TYPES.get(work.dtype, work.dtype.removeprefix("c10::")),
            "In split size": "[]",
            "Out split size": "[]",
            "Process Group Name": "0",
            "Process Group Description": "default_pg",
            "Process Group Ranks": str(list(range(size))),
        }

    def device_event(self, event, extra):
        name, stream = event.name, STREAMS[event.work.stream]
        args = extra | {"device": self.device, "stream": stream, "correlation": event.correlation}
        if event.kind in CATEGORIES:
            name = f"Memcpy {name} ({COPIES[name]})" if event.kind == "copy" else "Memset (Device)"
            args["bytes"] = event.work.size
        elif self.vendor == "nvidia":
            args |= {"grid": [132, 1, 1], "block": [128, 1, 1]}
        if event.kind == "communication":
            variant = "Generic" if self.vendor == "amd" else COLLECTIVES[name][1]
            name = f"ncclDevKernel_{variant}(ncclDevKernelArgsStorage<4096ul>)"
        cat = CATEGORIES.get(event.kind, "kernel")
        return self.span(cat, name, self.device, stream, event.start, event.end, args)

    def labels(self):
        def label(name, pid, tid, args):
            return {"name": name, "ph": "M", "ts": self.ts(0), "pid": pid, "tid": tid, "args": args}

        # Real files label GPUs whether or not there are any.
        for pid, text in ((self.pid, "CPU"), (self.device, f"GPU {self.device}")):
            yield label("process_name", pid, 0, {"name": "python3"})
            yield label("process_labels", pid, 0, {"labels": text})
        for thread in dict.fromkeys(self.run.threads):
            yield label("thread_name", self.pid, thread, {"name": f"thread {thread} (python3)"})
        place = "Spans", "PyTorch Profiler", 0, self.run.end
        yield self.span("Trace", "PyTorch Profiler (0)", *place, {"Op count": 0})
        end = self.ts(self.run.end)
        yield {"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": end}
