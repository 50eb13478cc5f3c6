"""What `predict` and `advise` cost beside `summary`, and how true they are."""

import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import opdiff
from benchmarks.inputs import Inputs, from_tests
from benchmarks.measuring import OPDIFF, Result, against, run
from benchmarks.speed import PAIR

_ROUNDS = 5
_WARM_UP, _LEAST_STEPS = 2, 40
_WORKLOADS = 300
_CHANGES = (
    ("aten::mm", 10, 1),
    ("aten::addmm", 3, 1),
    ("aten::sum", 0.5, 1),
    ("aten::relu", 0.1, 3),
    ("aten::to", 1, 4),
    ("c10d::allreduce_", 8, 1),
    ("c10d::broadcast_", 0.1, 1),
)
"""A name, with its factors on the device and on the host."""


def speed(inputs: Inputs) -> Iterator[Result]:
    commands = (["summary"], ["predict", "--scale", "aten::bmm=0.5"], ["advise"])
    for name in PAIR:
        rounds = [
            [
                _cpu_seconds([*OPDIFF, *command, inputs.packed(name), "--json"])
                for command in commands
            ]
            for _ in range(_ROUNDS)
        ]
        summary, predict, advise = map(statistics.median, zip(*rounds, strict=True))
        yield against(f"CPU time of `predict` against `summary`, `{name}`", predict, summary, 2)
        yield against(f"CPU time of `advise` against `summary`, `{name}`", advise, summary, 2)


def accuracy(inputs: Inputs) -> Iterator[Result]:
    """Steps with and without a change take turns, and each is compared with its neighbours.

    A shared core changes speed by half from one moment to the next, and neighbours mostly share
    a moment. Steps last tens of milliseconds, so that the annotation's own cost is small.
    """
    import torch

    torch.set_num_threads(1)
    x, weight = torch.randn(256, 512), torch.randn(512, 512)

    def layers(count: int) -> None:
        # A step's first layers find the cache cold. Inside the block they would be a fixed cost,
        # and a quarter of the layers would not take a quarter of its time.
        for _ in range(2):
            (x @ weight).relu()
        with torch.profiler.record_function("layers"):
            for _ in range(count):
                (x @ weight).relu()
        x.sort()

    for count in (2, 16):
        turns = _in_turns(inputs.folder, partial(layers, 8), partial(layers, count), 10)
        predict = cache(partial(_predicted_us, turns.run, {"layers": count / 8}))
        pairs = [(predict(step) * turns.on_core[step], after) for step, _, after in turns.pairs()]
        yield _error(f"Real CPU step predicted with {count} layers for 8", pairs, 0.03)

    def optimizer(fused: bool) -> Callable[[], Any]:
        weights = [torch.nn.Parameter(torch.randn(256, 256)) for _ in range(64)]
        for one in weights:
            one.grad = torch.randn_like(one)
        return torch.optim.AdamW(weights, foreach=False, fused=fused).step

    def attention(heads: int, length: int) -> tuple[Callable[[], Any], Callable[[], Any]]:
        q = torch.randn(1, heads, length, 64)
        return (
            lambda: (q @ q.transpose(-1, -2) / 8).softmax(-1) @ q,
            lambda: torch.nn.functional.scaled_dot_product_attention(q, q, q),
        )

    for code, what, faulty, mended in (
        ("unfused_attention", "4 MB of scores", *attention(4, 512)),
        ("unfused_attention", "67 MB of scores", *attention(16, 1024)),
        ("unfused_optimizer", "AdamW", optimizer(False), optimizer(True)),
    ):
        turns = _in_turns(inputs.folder, faulty, mended, 2)
        yield from _savings(f"Saving for `{code}` on a real CPU step, {what}", turns, code)


def _savings(work: str, turns: "_Turns", code: str) -> Iterator[Result]:
    """A saving that the advice itself calls rough is shown, but held to no target."""
    found = cache(lambda step: [f for f in turns.run.advise(step)["findings"] if f["code"] == code])

    def is_rough(step: int) -> bool:
        return any(f["assumption_message"]["params"].get("rough") == "true" for f in found(step))

    pairs: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    for step, before, after in turns.pairs():
        saving = sum(one["saving_us"] for one in found(step)) * turns.on_core[step]
        pairs[is_rough(step)].append((saving, before - after))
    if pairs[False]:
        yield _error(work, pairs[False], 0.25)
    if pairs[True]:
        yield _error(f"{work}, called rough", pairs[True], None)


def on_random_steps(_: Inputs) -> Iterator[Result]:
    """Each change is really made to a random workload, in Kineto's format or in Ascend's."""
    builders, support = from_tests("builders"), from_tests("support.simulating")
    errors: dict[bool, list[float]] = {False: [], True: []}
    for seed in range(_WORKLOADS):
        workload, sync = builders.random_workload(seed), bool(seed % 2)
        with tempfile.TemporaryDirectory() as folder:
            path = support.written(Path(folder), workload, 1 if seed % 4 > 1 else None, sync=sync)
            recorded = support.simulated(path)
        for name, device, host in _CHANGES:
            if name in recorded.graph.events.digest.strings:
                found = recorded.predict({name: device}, {name: host}, "all")
                true = support.true_step_us(support.scaled(workload, name, device, host), sync=sync)
                warned = any(one.code == "prediction.unclear_waits" for one in found.warnings)
                errors[warned].append(abs(found.predicted_us / true - 1))
    for warned, own in errors.items():
        worst = max(own, default=0)
        yield Result(
            f"Worst error on random steps, {'' if warned else 'not '}warned of unclear waits",
            f"{worst:.1%}; {sum(one > 0.03 for one in own)} of {len(own):,} are over 3%",
            worst,
            None if warned else 0.03,
        )


@dataclass
class _Turns:
    """A recording whose even steps are before a change, and whose odd ones are after it."""

    run: opdiff.Run
    wall_us: dict[int, float]
    on_core: list[float]
    """The share of each step in which no other process had the core."""

    def pairs(self) -> Iterator[tuple[int, float, float]]:
        """A step, its time and a neighbour's, without others' time.

        Only the less disturbed half is used, which is chosen without a look at the estimates.
        """
        own, wall = self.on_core, self.wall_us
        pairs = [(step, step + side) for step in list(wall)[2:-1:2] for side in (-1, 1)]
        pairs.sort(key=lambda pair: -min(own[step] for step in pair))
        for step, other in pairs[: len(pairs) // 2]:
            yield step, wall[step] * own[step], wall[other] * own[other]


def _in_turns(
    folder: Path, even: Callable[[], Any], odd: Callable[[], Any], cpu_seconds: float
) -> _Turns:
    from torch import profiler

    folder.mkdir(parents=True, exist_ok=True)
    path, on_core = folder / "in-turns.json", list[float]()
    with profiler.profile(
        activities=[profiler.ProfilerActivity.CPU],
        schedule=profiler.schedule(wait=0, warmup=_WARM_UP, active=sys.maxsize),
        on_trace_ready=lambda done: done.export_chrome_trace(str(path)),
        record_shapes=True,
    ) as recording:
        until = time.thread_time() + cpu_seconds
        while time.thread_time() < until or len(on_core) < _LEAST_STEPS:
            for step in (even, odd):
                cpu, wall = time.thread_time(), time.perf_counter()
                step()
                on_core.append((time.thread_time() - cpu) / (time.perf_counter() - wall))
                recording.step()
    found = opdiff.load(path)
    steps = found.summary()["steps"][:-1]
    return _Turns(found, {step["id"]: step["wall_us"] for step in steps}, on_core)


def _predicted_us(run: opdiff.Run, scale: dict[str, float], step: int) -> float:
    return float(run.predict(scale, steps=step).predicted_us)


def _error(work: str, pairs: list[tuple[float, float]], at_most: float | None) -> Result:
    """The median, over pairs of a predicted time and a true one."""
    error = statistics.median(found / true for found, true in pairs) - 1
    true_ms = statistics.median(true for _, true in pairs) / 1000
    measured = f"{error:+.1%} of {true_ms:.1f} ms, in {len(pairs)} pairs"
    return Result(f"{work}: relative error", measured, abs(error), at_most)


def _cpu_seconds(command: list[str | Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
