"""The flat tables, by name."""

from functools import partial

from opdiff.compare import device_tables, op_tables
from opdiff.compare.grid import Grid
from opdiff.compare.measures import TableKind, join
from opdiff.compare.names import Names
from opdiff.compare.porting import porting
from opdiff.compare.side import Side
from opdiff.errors import InputError

_BY_TIME = ("device_us", "host_us")

TABLES = {
    "classes": TableKind(
        "Classes",
        "The step's time by kind of work. Step time adds up to the step.",
        ("class", "pass"),
        device_tables.classes,
        ("wall_us",),
    ),
    "operators": TableKind(
        "Operators",
        "One row per name. A call inside another of the same name counts once in totals.",
        ("name",),
        op_tables.operators,
        _BY_TIME,
    ),
    "operator_shapes": TableKind(
        "Operators by shape",
        "One row per name, input shapes and dtypes.",
        ("name", "shapes", "dtypes"),
        partial(op_tables.operators, by_shape=True),
        _BY_TIME,
    ),
    "modules": TableKind(
        "Modules",
        "One row per path of module classes, with the modules inside it and its backward pass.",
        ("module",),
        op_tables.modules,
        _BY_TIME,
    ),
    "module_instances": TableKind(
        "Module instances",
        "One row per module, numbered by class in order of first call.",
        ("module",),
        partial(op_tables.modules, by_instance=True),
        _BY_TIME,
    ),
    "kernels": TableKind(
        "Kernels",
        "Kernels and copies by readable name.",
        ("name", "type", "core", "full_name"),
        device_tables.kernels,
        ("total_us",),
    ),
    "kernel_types": TableKind(
        "Kernel types",
        "Kernels and copies by type.",
        ("type", "core"),
        partial(device_tables.kernels, by_type=True),
        ("total_us",),
    ),
    "api_calls": TableKind(
        "Host API calls",
        "Calls of CUDA, HIP or CANN. A HIP call pairs with its CUDA namesake.",
        ("name",),
        op_tables.api_calls,
        ("total_us",),
    ),
    "communication": TableKind(
        "Communication",
        "Collectives by operation and message size.",
        ("operation", "size", "group"),
        device_tables.communication,
        ("total_us",),
    ),
    "memory": TableKind(
        "Memory",
        "Bytes allocated per operator, ignoring frees.",
        ("name",),
        op_tables.memory,
        ("allocated_bytes",),
    ),
    "peak_memory": TableKind(
        "Live at peak",
        "What held memory at each run's peak, over the whole file. Rows add up to the peak.",
        ("name", "module"),
        op_tables.live_at_peak,
        ("live_bytes",),
    ),
    "porting": TableKind(
        "Porting findings",
        "CPU fall-backs, AI_CPU kernels, casts, layout conversions and waits for the device.",
        ("finding", "name"),
        porting,
        ("cost_us",),
    ),
}


def build_table(name: str, sides: tuple[Side, Side], names: Names) -> Grid:
    if name not in TABLES:
        raise InputError(f"There is no table {name[:40]!r}. Choose one of: {', '.join(TABLES)}.")
    return join(TABLES[name], sides, names)
