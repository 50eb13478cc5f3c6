"""Time after warm-up, and peak memory."""

import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opdiff.optest.execution.devices import Device
from opdiff.optest.results import Timing

_WARM_UP_CALLS = 3

Call = Callable[[], Any]


def time_calls(next_call: Callable[[], Call], device: Device, repeats: int) -> Timing:
    """`next_call` runs off the clock, and renews the inputs of an operator that overwrites them."""
    times = [_time_us(next_call(), device) for _ in range(_WARM_UP_CALLS + repeats)]
    least, lower, median, upper, most = np.percentile(times[_WARM_UP_CALLS:], range(0, 101, 25))
    method = "device events" if device.runtime else "wall clock"
    return Timing(float(median), method, float(least), float(most), float(upper - lower), repeats)


def _time_us(call: Call, device: Device) -> float:
    if not device.runtime:
        started = time.perf_counter_ns()
        call()
        return (time.perf_counter_ns() - started) / 1000
    start, end = (device.runtime.Event(enable_timing=True) for _ in range(2))
    device.synchronize()
    start.record()
    call()
    end.record()
    device.synchronize()
    return float(start.elapsed_time(end)) * 1000


def peak_memory(call: Call, device: Device) -> int:
    """The most that one call holds beyond its inputs."""
    if device.runtime:
        device.synchronize()
        before = device.runtime.memory_allocated()
        device.runtime.reset_peak_memory_stats()
        call()
        device.synchronize()
        return int(device.runtime.max_memory_allocated() - before)
    # The CPU's allocator keeps no statistics, but tells the profiler.
    profiler: Any = torch.autograd.profiler
    with profiler.profile(profile_memory=True, use_kineto=True) as profile:
        call()
    events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
    changes = (event.nbytes() for event in events if event.name() == "[memory]")
    return int(max(itertools.accumulate(changes, initial=0)))
