"""Lay the synthetic example's ranks out in time, with the memory snapshot that each would leave."""

import random
import re
from dataclasses import replace
from functools import cache
from typing import Any

from example_workload import FLOAT, HALF, WEIGHTS, Step, size

from builders.simulator import STEP_EDGE, Machine
from builders.truth import Allocation, MemoryEvent, Run
from builders.workload import flatten, sync
from opdiff.memory.allocator import AllocatorConfig
from opdiff.memory.policy import NPU_PAD
from opdiff.memory.pool import Chunk
from opdiff.memory.recording import Record, RecordingAllocator

STEPS = range(10, 16)
MAIN = "train.py(1): <module>"
BACKWARD = (MAIN, "torch/autograd/graph.py(841): _engine_run_backward")
RESIDENT = {
    "torch/nn/modules/module.py(1357): convert": [HALF],
    "torch/optim/adam.py(178): _init_group": [FLOAT, FLOAT],
}


@cache
def frame(text: str) -> Record:
    """Cached, because real snapshots share their frames."""
    if found := re.fullmatch(r"(.+)\((\d+)\): (.+)", text):
        return {"filename": found[1], "line": int(found[2]), "name": found[3]}
    return {"filename": "??", "line": 0, "name": text}


def frames(*outermost_first: str) -> list[Record]:
    return [frame(text) for text in reversed(outermost_first) if not text.startswith("nn.Module")]


class Rank(Machine):  # type: ignore[misc]
    """The builders' machine with a caching allocator, and collectives that wait for `slower`."""

    def __init__(self, npu: bool, rank: int, slower: "Rank | None" = None) -> None:
        threads = (4100 + 100 * rank, 4177 + 100 * rank)
        recorded = dict.fromkeys(("step_markers", "shapes", "stacks", "memory"), True)
        run = Run(rank, world_size=2, threads=threads, cpu_only=False, **recorded)
        super().__init__(run, random.Random(2 * npu + rank), jitter=0.02, resident=0)
        events = slower.run.device_events if slower else []
        self.peer_ends = (event.end for event in events if event.kind == "communication")
        self.allocator = RecordingAllocator(AllocatorConfig(pad=NPU_PAD * npu))
        self.chunks: dict[Allocation, Chunk] = {}
        for where, dtypes in RESIDENT.items():
            for weight in WEIGHTS:
                for dtype in dtypes:
                    self.malloc(size(weight, dtype), frames(MAIN, where))
        self.begin(())
        nodes = flatten([Step(npu, rank).nodes(), sync()])
        for number in STEPS:
            self.scale = self.noise(0.004)
            self.run_step(number, nodes)
        run.end = run.frames[0].end = self.now + STEP_EDGE

    def lasts(self, us: float) -> int:
        """In whole microseconds, which keeps the packed files small."""
        return max(1000, int(round(super().lasts(us), -3)))

    def submit(self, work: Any, call: Any) -> Any:
        event = super().submit(work, call)
        if work.kind == "communication":
            transfer = event.duration
            event.end = self.stream_free[work.stream] = max(event.end, next(self.peer_ends, 0))
            event.work = replace(work, wait_share=1 - transfer / event.duration)
            if not work.overlap:
                self.stream_free["compute"] = event.end
        return event

    def run_backward(self, node: Any, place: Any) -> None:
        """Then free what the forward op kept for it."""
        forward = self.tagged[node.of][-1] if node.of else None
        super().run_backward(node, place)
        for saved in [one for one in self.step_allocations if one.owner is forward]:
            self.step_allocations.remove(saved)
            self.release(saved, self.now - 250, self.run.threads[1])

    def malloc(self, request: int, stack: list[Record]) -> Chunk:
        chunk = self.allocator.malloc(request, frames=stack)
        assert chunk is not None, "there is no cap"
        self.allocated += chunk.size
        return chunk

    def allocate(self, request: int, owner: Any, time: int) -> Any:
        chunk = self.malloc(request, frames(*owner.stack or BACKWARD, owner.name))
        allocation = Allocation(chunk.size, chunk.address, owner, time)
        self.chunks[allocation] = chunk
        self.run.allocations.append(allocation)
        self.account(allocation, chunk.size, time, owner.thread)
        return allocation

    def release(self, allocation: Any, time: int, thread: int) -> None:
        self.allocator.release(self.chunks.pop(allocation))
        self.allocated -= allocation.size
        allocation.freed = time
        self.account(allocation, -allocation.size, time, thread)

    def account(self, allocation: Any, change: int, time: int, thread: int) -> None:
        totals = self.allocated, self.allocator.reserved
        self.run.memory_events.append(MemoryEvent(time, thread, allocation, change, *totals))


def lay_out(npu: bool) -> list[Rank]:
    slower = Rank(npu, 1)
    return [Rank(npu, 0, slower), slower]
