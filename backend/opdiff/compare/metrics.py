"""The name, unit and definition of every column, shared by the API, the page and reports."""

from opdiff.compare.grid import Column, Unit


def _column(key: str, label: str, unit: Unit, description: str) -> tuple[str, Column]:
    return key, Column(key, label, unit, description, more_is_better=unit in ("tflops", "gbps"))


COLUMNS = dict(
    _column(*fields)  # type: ignore[arg-type]
    for fields in (
        ("name", "Name", "text", "As recorded."),
        ("class", "Class", "text", "The kind of work, by the op that launched it."),
        ("pass", "Pass", "text", "Backward is work under the autograd engine."),
        ("shapes", "Input shapes", "text", "The dimensions of the tensor arguments."),
        ("dtypes", "Dtypes", "text", "The types of the tensor arguments."),
        ("module", "Module", "text", "The nn.Module path, outermost first."),
        ("type", "Type", "text", "The vendor's operator type, or the name without tile sizes."),
        ("core", "Core", "text", "The Ascend unit that ran it."),
        ("full_name", "Full name", "text", "One of the recorded names behind the readable one."),
        ("operation", "Operation", "text", "The collective, under one name for all vendors."),
        ("size", "Message size", "text", "The larger of the input and the output."),
        ("group", "Group", "text", "The process group, and its size where recorded."),
        ("finding", "Finding", "text", "A pattern that often costs time after a port."),
        (
            "wall_us",
            "Step time",
            "us",
            "Its share of the step's window: the time in which its work ran unhidden, or the device waited for it. Rows add up to the step.",
        ),
        (
            "device_us",
            "Device time",
            "us",
            "The durations of the kernels and copies launched in it and below.",
        ),
        (
            "device_self_us",
            "Device self",
            "us",
            "The durations of the kernels and copies that it launched itself.",
        ),
        (
            "host_us",
            "Host time",
            "us",
            "Time on the host, with everything below it, summed over threads.",
        ),
        ("host_self_us", "Host self", "us", "Time on the host, less its children."),
        ("calls", "Calls", "count", "How often it ran."),
        ("kernels", "Kernels", "count", "The kernels launched in it and below, without copies."),
        (
            "allocated_bytes",
            "Allocated",
            "bytes",
            "Bytes allocated in it and below, workspace included and frees ignored.",
        ),
        (
            "allocated_self_bytes",
            "Allocated self",
            "bytes",
            "Bytes allocated with it as the innermost op.",
        ),
        ("total_us", "Total", "us", "The sum of the durations."),
        ("mean_us", "Mean", "us", "The mean duration of one call."),
        ("min_us", "Min", "us", "The shortest call."),
        ("max_us", "Max", "us", "The longest call."),
        ("host_mean_us", "Host mean", "us", "The mean host time of one call."),
        ("host_min_us", "Host min", "us", "The least host time of one call."),
        ("host_max_us", "Host max", "us", "The greatest host time of one call."),
        ("device_mean_us", "Device mean", "us", "The mean device time of one call."),
        ("device_min_us", "Device min", "us", "The least device time of one call."),
        ("device_max_us", "Device max", "us", "The greatest device time of one call."),
        (
            "tflops",
            "TFLOP/s",
            "tflops",
            "Operations counted from the input shapes, over device time (host time without a device).",
        ),
        (
            "forward_us",
            "Forward",
            "us",
            "Device time outside backward (host time without a device).",
        ),
        ("backward_us", "Backward", "us", "Device time in backward (host time without a device)."),
        ("exposed_us", "Exposed", "us", "The time in which no compute kernel hid it."),
        (
            "transfer_us",
            "Transfer",
            "us",
            "The time in which data moved, where the vendor measured it.",
        ),
        ("wait_us", "Wait", "us", "The duration less the transfer."),
        (
            "live_bytes",
            "Live at peak",
            "bytes",
            "Bytes allocated here and not yet freed when the run reached its peak.",
        ),
        ("blocks", "Blocks", "count", "The number of those allocations."),
        (
            "cost_us",
            "Cost",
            "us",
            "Kernel time for kernels; host time for fall-backs and synchronisations.",
        ),
    )
)
