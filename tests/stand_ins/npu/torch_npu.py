"""Stands in for torch_npu: two devices that compute on the CPU. The second one computes wrongly."""

from types import SimpleNamespace

import torch

torch.npu = SimpleNamespace(
    is_available=lambda: True,
    device_count=lambda: 2,
    get_device_properties=lambda _: SimpleNamespace(name="Stand-in NPU", total_memory=1 << 30),
)
_to = torch.Tensor.to


def _to_stand_in(tensor, device, *arguments, **options):
    if not str(device).startswith("npu"):
        return _to(tensor, device, *arguments, **options)
    return tensor * (2 if device == "npu:1" else 1)


torch.Tensor.to = _to_stand_in
