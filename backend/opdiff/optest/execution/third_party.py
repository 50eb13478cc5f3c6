"""The other party in `cross_check`: an implementation that is not the one under test."""

from dataclasses import dataclass

from opdiff.errors import InputError
from opdiff.optest.dtypes import Array
from opdiff.optest.execution.devices import Device, open_device
from opdiff.optest.options import RunOptions


@dataclass
class ThirdParty:
    name: str
    outputs: list[Array | None]


def other_device(options: RunOptions) -> Device:
    """An accelerator is used only when named, since it may be timing someone else's cases."""
    if options.cross_device is None and options.device == "cpu":
        raise InputError(
            "cross_check needs another device's output, and the CPU is the device under test. "
            "Give the op a plugin with `third_party`, run on an accelerator, pass --cross-device "
            "to opdiff optest, or choose another method."
        )
    return open_device(options.cross_device or "cpu", options.determinism)
