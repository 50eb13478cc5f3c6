"""The job that describes its host and multiplies two matrices on each device that it was given."""

import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from opdiff.jobs.host import describe_host, import_torch
from opdiff.jobs.task import Report, Task

_SIZE = 256
_TOLERANCE = 0.01
"""Relative to the largest element: loose enough for TF32 and HF32, far too tight for a fault."""


def device_check(task: Task, report: Report) -> dict[str, Any]:
    report(0, "Describing the host")
    host = describe_host()
    devices = list(dict.fromkeys(["cpu", *task.devices]))
    checks = []
    for done, device in enumerate(devices):

        def report_device(share: float, done: int = done) -> None:
            report((done + share) / len(devices), f"Checking {devices[done]}")

        seconds = task.inputs.get("seconds", 0) if device in task.devices else 0
        checks.append(_check(device, seconds, report_device))
        sys.stderr.write(f"{device}: {checks[-1]['message']}\n")
    return {
        "ok": all(check["ok"] for check in checks),
        "host": host.model_dump(),
        "checks": checks,
        "unchecked": [device.id for device in host.devices if device.id not in devices],
    }


def _check(device: str, seconds: float, report: Callable[[float], None]) -> dict[str, Any]:
    report(0)
    left, right = np.random.default_rng(0).standard_normal((2, _SIZE, _SIZE)).astype(np.float32)
    expected = left.astype(np.float64) @ right.astype(np.float64)
    outcome: dict[str, Any] = {
        "device": device,
        "ok": False,
        "library": None,
        "max_error": None,
        "repeats": 0,
    }
    try:
        outcome["library"], multiply = _multiplier(device, left, right)
        started, worst = time.monotonic(), 0.0
        while not outcome["repeats"] or time.monotonic() - started < seconds:
            error = np.abs(multiply() - expected).max() / np.abs(expected).max()
            worst = max(worst, float(np.nan_to_num(error, nan=1, posinf=1)))
            outcome["repeats"] += 1
            report(min(1, (time.monotonic() - started) / seconds) if seconds else 1)
    except Exception as error:  # whatever a driver raises is this device's result
        return outcome | {"message": f"{type(error).__name__}: {str(error)[:500]}"}
    verdict = "right" if worst <= _TOLERANCE else "WRONG"
    return outcome | {
        "ok": worst <= _TOLERANCE,
        "max_error": worst,
        "message": f"The product is {verdict} (relative error {worst:.1e}).",
    }


def _multiplier(device: str, left: Any, right: Any) -> tuple[str, Callable[[], Any]]:
    if not find_spec("torch"):
        return "numpy", lambda: left @ right
    torch = import_torch()
    first, second = (torch.from_numpy(matrix).to(device) for matrix in (left, right))
    return "torch", lambda: (first @ second).cpu().numpy()
