"""Lays a workload out in time: the host runs ops, and each stream runs launches in order."""

import random
import zlib
from collections import defaultdict
from typing import NamedTuple

from .truth import Allocation, Call, DeviceEvent, Frame, HostOp, MemoryEvent, Run, Span, Step
from .workload import Backward, Graph, Module, Op, Pause, Sync, Work, flatten

# Fixed costs, in nanoseconds. The writers place their wrappers inside CALL, so it has no jitter.
CALL = 4000
LATENCY = 1000  # from the end of a launch call to the earliest start on the device
FRAME_EDGE = 500  # on each side of a module's children
STEP_EDGE = 1000  # on each side of a step's children, and between markers
SEGMENT = 2 << 20


def simulate(
    workload,
    steps=1,
    *,
    first_step=1,
    overrides=None,
    sync=True,
    backlog=(),
    jitter=0,
    step_jitter=0,
    seed=0,
    threads=(4100, 4177),
    rank=None,
    world_size=2,
    resident=0,
    cpu_only=False,
    step_markers=True,
    shapes=True,
    stacks=True,
    memory=True,
):
    """Run `workload` for `steps` steps and return the `Run`.

    overrides: by step index (negative from the end), a slow-down factor or another workload;
        `{0: 3, -1: []}` gives a slow warm-up and a near-empty closing step.
    sync: each step ends by waiting for the device.
    backlog: kernels and copies launched before the recording began.
    jitter, step_jitter: relative standard deviation of each duration, and of each whole step.
    threads: the main thread, which is also the process id, and the backward thread.
    resident: bytes allocated before the recording.
    cpu_only: device work becomes host time of its op, and backward stays on the main thread.
    """
    if cpu_only:
        threads, resident, backlog = (threads[0], threads[0]), 0, ()
    run = Run(rank, world_size, threads, cpu_only, step_markers, shapes, stacks, memory)
    machine = Machine(run, random.Random(seed), jitter, resident)
    machine.begin(flatten(backlog))
    overrides = overrides or {}
    for index in range(steps):
        change = overrides.get(index, overrides.get(index - steps, 1))
        scale, nodes = (change, workload) if isinstance(change, int | float) else (1, change)
        machine.scale = scale * machine.noise(step_jitter)
        machine.run_step(first_step + index, flatten([nodes, Sync() if sync else None]))
    run.end = run.frames[0].end = max(machine.now, machine.drained()) + STEP_EDGE
    return run


class Place(NamedTuple):
    thread: int
    parent: HostOp | None = None
    owner: HostOp | None = None
    module: str = ""
    frames: tuple = ()


class Machine:
    def __init__(self, run, rng, jitter, resident):
        self.run, self.rng, self.jitter = run, rng, jitter
        self.now = 0
        self.scale = 1
        self.step = None
        self.correlation = 100
        self.sequence = 1000
        self.stream_free = {"compute": 0, "side": 0, "communication": 0}
        self.tagged = defaultdict(list)
        self.allocated = self.reserved = resident
        self.next_address = 0x7F00_0000_0000
        self.free_addresses = defaultdict(list)
        self.step_allocations = []

    def noise(self, spread):
        return max(0.1, self.rng.gauss(1, spread)) if spread else 1

    def lasts(self, us):
        return round(us * 1000 * self.scale * self.noise(self.jitter))

    def drained(self):
        return max(self.stream_free.values())

    def begin(self, backlog):
        self.top = self.enter_frame("train.py(1): <module>", Place(self.run.threads[0]))
        self.now = STEP_EDGE
        for work in backlog:
            self.correlation += 1
            self.submit(work, None)

    def run_step(self, number, nodes):
        run = self.run
        self.step = number
        self.tagged.clear()
        start, first_event = self.now, len(run.device_events)
        window_start = max(start, run.steps[-1].window.end if run.steps else self.drained())
        self.now += STEP_EDGE
        self.visit(nodes, self.top)
        self.now += STEP_EDGE // 4
        while self.step_allocations:
            self.release(self.step_allocations.pop(), self.now, self.top.thread)
        self.now += STEP_EDGE // 4
        # As in real traces, this frame begins inside one marker and ends inside the next.
        frame = self.enter_frame("torch/profiler/profiler.py(812): step", self.top).frames[-1]
        self.now += STEP_EDGE // 2
        frame.end = self.now + STEP_EDGE * 3 // 2
        events = run.device_events[first_event:]
        window = Span(window_start, max(window_start, self.now, *(e.end for e in events)))
        run.steps.append(Step(start, self.now, number, window, sum(e.duration for e in events)))
        self.now += STEP_EDGE

    def visit(self, nodes, place):
        for node in nodes:
            match node:
                case Op():
                    self.run_op(node, place)
                case Work():
                    self.launch("launch", (node,), place)
                case Module():
                    self.run_module(node, place)
                case Backward():
                    self.run_backward(node, place)
                case Graph():
                    self.launch("graph", node.children, place)
                case Pause():
                    self.now += self.lasts(node.us)
                case Sync():
                    self.synchronize(place)
                case _:
                    raise TypeError(f"not part of a workload: {node!r}")

    def run_op(self, node, place):
        span = HostOp(
            self.now,
            self.now,
            len(self.run.spans) + 1,
            node.name,
            place.thread,
            self.step,
            place.parent,
            node.is_annotation,
            node.shapes,
            node.dtypes,
            place.module,
            tuple(frame.name for frame in place.frames),
        )
        self.run.spans.append(span)
        if node.tag:
            span.sequence = self.sequence = self.sequence + 1
            self.tagged[node.tag].append(span)
        host = self.lasts(node.host)
        allocation = self.allocate(node.alloc, span, self.now + host // 4) if node.alloc else None
        self.now += host // 2
        owner = place.owner if node.is_annotation else span
        self.visit(node.children, Place(place.thread, span, owner, place.module, place.frames))
        if allocation and node.free == "op":
            self.release(allocation, self.now + host // 4, place.thread)
        elif allocation and node.free == "step":
            self.step_allocations.append(allocation)
        span.end = self.now = self.now + host - host // 2

    def run_backward(self, node, place):
        forward = self.tagged[node.of].pop() if node.of else None
        thread = self.run.threads[1]
        place = place if thread == place.thread else Place(thread)
        if forward:
            place = place._replace(module=forward.module)
        first = len(self.run.spans)
        root = Op(f"autograd::engine::evaluate_function: {node.node.name}", (node.node,), 2)
        self.run_op(root, place)
        for span in self.run.spans[first : first + 2]:
            span.in_autograd = True
            span.sequence = forward.sequence if forward else None
        self.run.spans[first + 1].forward = forward

    def enter_frame(self, name, place):
        parent_id = place.frames[-1].id if place.frames else None
        frame = Frame(self.now, self.now, len(self.run.frames) + 1, name, place.thread, parent_id)
        self.run.frames.append(frame)
        return place._replace(frames=(*place.frames, frame))

    def run_module(self, node, place):
        line = zlib.crc32(node.name.rpartition("_")[0].encode()) % 900 + 1
        path = f"{place.module}/{node.name}" if place.module else node.name
        for name in (f"nn.Module: {node.name}", f"model.py({line}): forward"):
            place = self.enter_frame(name, place)
            self.now += FRAME_EDGE // 2
        self.visit(node.children, place._replace(module=path))
        for frame in reversed(place.frames[-2:]):
            frame.end = self.now = self.now + FRAME_EDGE // 2

    def call(self, kind, end, place):
        self.correlation += 1
        call = Call(self.now, end, kind, place.thread, self.correlation, place.owner)
        self.run.calls.append(call)
        self.now = end
        return call

    def synchronize(self, place):
        if not self.run.cpu_only:
            self.call("sync", max(self.now + CALL, self.drained() + LATENCY), place)

    def launch(self, kind, works, place):
        if self.run.cpu_only:
            self.now += sum(self.lasts(work.us) for work in works)
            return
        call = self.call(kind, self.now + CALL, place)
        call.events = [self.submit(work, call) for work in works]

    def submit(self, work, call):
        free = self.stream_free
        start = max(self.now + LATENCY, free[work.stream])
        if work.kind == "communication":
            start = max(start, free["compute"])
        end = free[work.stream] = start + self.lasts(work.us)
        if work.kind == "communication" and not work.overlap:
            free["compute"] = end
        owner = call.owner if call else None
        event = DeviceEvent(
            start, end, work.kind, work.name, work, self.correlation, call, owner, self.step
        )
        self.run.device_events.append(event)
        return event

    def allocate(self, size, owner, time):
        # Addresses are reused, as a caching allocator does.
        if self.free_addresses[size]:
            address = self.free_addresses[size].pop()
        else:
            address = self.next_address
            self.next_address += size
        allocation = Allocation(size, address, owner, time)
        self.run.allocations.append(allocation)
        self.account(allocation, size, time, owner.thread)
        return allocation

    def release(self, allocation, time, thread):
        allocation.freed = time
        self.free_addresses[allocation.size].append(allocation.address)
        self.account(allocation, -allocation.size, time, thread)

    def account(self, allocation, change, time, thread):
        self.allocated += change
        self.reserved = max(self.reserved, -(-self.allocated // SEGMENT) * SEGMENT)
        event = MemoryEvent(time, thread, allocation, change, self.allocated, self.reserved)
        self.run.memory_events.append(event)
