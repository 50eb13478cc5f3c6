"""What this host has. Run as a module, it prints the accelerators that PyTorch finds."""

import json
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from opdiff.store.workers import Device, Host

_PROBE_SECONDS = 180
_LONGEST_TEXT = 300


def describe_host(accelerators: bool = True) -> Host:
    versions = {"python": platform.python_version()}
    for package in ("opdiff", "torch", "torch_npu", "numpy"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    may_accelerate = find_spec("torch_npu") or (
        find_spec("torch") and not versions.get("torch", "").endswith("+cpu")
    )
    found = _probe_in_child() if accelerators and may_accelerate else {}
    return Host(
        hostname=platform.node(),
        platform=platform.platform(),
        devices=[_cpu(), *found.get("devices", [])],
        versions=versions | found.get("versions", {}),
        problems=[problem[:_LONGEST_TEXT] for problem in found.get("problems", [])],
    )


def _cpu() -> Device:
    model = None
    with suppress(OSError):
        model = re.search(r"(?m)^model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text())
    name = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"
    return Device(
        id="cpu",
        kind="cpu",
        name=name,
        memory_bytes=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
    )


def _probe_in_child() -> dict[str, Any]:
    """A driver can hang or crash, and a process that opens a device keeps some of its memory."""
    command = [sys.executable, "-P", "-m", "opdiff.jobs.host"]
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return {
            "problems": [
                f"PyTorch did not list its devices within {_PROBE_SECONDS} s. Check the driver."
            ]
        }
    for line in done.stdout.splitlines():
        if line.startswith('{"devices"'):
            found: dict[str, Any] = json.loads(line)
            return found
    last_words = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
    return {
        "problems": [
            (
                "PyTorch failed while listing its devices (on Ascend, source CANN's set_env.sh): "
                f"{last_words}"
            )
        ]
    }


def import_torch() -> Any:
    """PyTorch, with `torch.npu` where torch_npu is installed."""
    torch = import_module("torch")
    if find_spec("torch_npu"):
        import_module("torch_npu")
    return torch


def _probe() -> dict[str, Any]:
    torch, devices, problems = import_torch(), [], []
    for kind in ("cuda", "npu"):
        backend = getattr(torch, kind, None)
        if backend is None or not backend.is_available():
            continue
        for index in range(backend.device_count()):
            properties = backend.get_device_properties(index)
            devices.append(
                {
                    "id": f"{kind}:{index}",
                    "kind": kind,
                    "name": properties.name,
                    "memory_bytes": properties.total_memory,
                }
            )
    if not devices and hasattr(torch, "npu"):
        problems.append(
            "torch_npu finds no device. Check the driver, and that ASCEND_RT_VISIBLE_DEVICES "
            "ascends."
        )
    versions = {
        name: str(version)
        for name in ("cuda", "hip", "cann")
        if (version := getattr(torch.version, name, None))
    }
    return {"devices": devices, "versions": versions, "problems": problems}


if __name__ == "__main__":
    sys.stdout.write(f"\n{json.dumps(_probe())}\n")
