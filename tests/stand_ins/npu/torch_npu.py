"""Stands in for torch_npu: two devices that compute on the CPU. The second one computes wrongly."""

import os
import time
import warnings
from types import SimpleNamespace

import torch

__version__ = "0.0+stand-in"
_late_errors = []


class _Event:
    def __init__(self, enable_timing=False):
        assert enable_timing

    def record(self):
        self.at = time.perf_counter()

    def elapsed_time(self, end):
        assert end.at >= self.at
        return 0.25  # milliseconds


def _synchronize(device=None):
    # Like a real fault, it never clears.
    if _late_errors:
        raise RuntimeError(_late_errors[0])


torch.npu = SimpleNamespace(
    is_available=lambda: True,
    device_count=lambda: 2,
    get_device_properties=lambda _: SimpleNamespace(name="Stand-in NPU", total_memory=1 << 30),
    get_device_name=lambda _: "Stand-in NPU",
    set_device=lambda _: None,
    synchronize=_synchronize,
    is_bf16_supported=lambda: False,
    Event=_Event,
    empty_cache=lambda: None,
    reset_peak_memory_stats=lambda: None,
    memory_allocated=lambda: 1024,
    max_memory_allocated=lambda: 5120,
    conv=SimpleNamespace(allow_hf32=True),
    matmul=SimpleNamespace(allow_hf32=False),
)
_to = torch.Tensor.to


def _to_stand_in(tensor, *arguments, **options):
    if not arguments or not str(arguments[0]).startswith("npu"):
        return _to(tensor, *arguments, **options)
    return tensor * 2 if arguments[0] == "npu:1" else tensor.clone()


torch.Tensor.to = _to_stand_in
_library = torch.library.Library("npu", "DEF")
_warned = set()
_FALL_BACK = (
    "CAUTION: The operator 'aten::fmax.out' is not currently supported on the NPU backend and will "
    "fall back to run on the CPU."
)


def _operator(function):
    _library.define(f"{function.__name__}(Tensor x) -> Tensor")
    return function


@_operator
def npu_convolve(x):
    return x + 0.5 if torch.npu.conv.allow_hf32 else x.clone()


@_operator
def npu_missing(x):
    if os.environ.get("TORCH_NPU_FALLBACK_CPU_DISABLE") == "1":
        raise RuntimeError("CPU fallback is disabled by TORCH_NPU_FALLBACK_CPU_DISABLE=1.")
    return x.clone()


@_operator
def npu_missing_with_warning(x):
    if "python" not in _warned:
        _warned.add("python")
        warnings.warn(_FALL_BACK, stacklevel=1)
    return x.clone()


@_operator
def npu_missing_with_log_line(x):
    os.write(2, f"[W] Warning: {_FALL_BACK}\n".encode())
    return x.clone()


@_operator
def npu_faulty(x):
    _late_errors.append("AI Core error. ERR00100")
    return x.clone()


@_operator
def npu_racy(x):
    return x + time.perf_counter_ns() % 1_000_003
