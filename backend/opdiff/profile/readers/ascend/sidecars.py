"""The files beside `trace_view.json`: kernel types, memory and communication times."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from opdiff.catalog.ascend import WORKSPACE_PREFIX
from opdiff.core.columns import NONE, Interner, Ints, find, full, ints, pick
from opdiff.core.errors import InputError
from opdiff.core.limits import LimitError, Limits
from opdiff.core.messages import Message
from opdiff.io.csv_tables import CsvTable
from opdiff.io.streams import Chunks
from opdiff.profile.model import Allocations, MemorySamples, Pool, Recording, WorkKind
from opdiff.profile.readers.ascend.common import (
    Queue,
    name_collectives,
    place_allocations,
    text_ids,
)
from opdiff.profile.readers.ascend.setup import add_links, describe_run, dig, members
from opdiff.profile.readers.ascend.tasks import PIPE_COUNTERS, attach_pipe_use, kernel_detail
from opdiff.profile.readers.source import read_json

CSV_COLUMNS = {
    "kernel_details.csv": ("Name", "Start Time(us)", "Duration(us)", "Accelerator Core"),
    "operator_memory.csv": ("Name", "Size(KB)", "Allocation Time(us)"),
    "memory_record.csv": ("Component", "Timestamp(us)", "Total Allocated(MB)"),
}
_TENSOR_COLUMNS = tuple(
    f"{side} {what}" for side in ("Input", "Output") for what in ("Shapes", "Data Types", "Formats")
)
_OPTIONAL_COLUMNS = (
    *("Type", "Release Time(us)", "Total Reserved(MB)", "Device Type", "Block Dim", "Block Num"),
    *(*_TENSOR_COLUMNS, "aicore_time(us)", "aiv_time(us)", *PIPE_COUNTERS.values()),
)


def read_sidecars(
    recording: Recording, queue: Queue, files: dict[str, Path], limits: Limits
) -> None:
    readers: dict[str, tuple[Callable[[Recording, CsvTable], None], Message]] = {
        "kernel_details.csv": (_kernel_details, Message("ascend.without_kernel_types")),
        "operator_memory.csv": (_operator_memory, Message("ascend.without_op_memory")),
        "memory_record.csv": (_memory_record, Message("ascend.without_memory_curve")),
    }
    for name, (reader, consequence) in readers.items():
        if name not in files:
            continue
        try:
            chunks = Chunks(files[name], limits)
            text = chunks.text()
            if chunks.broken:
                raise InputError(Message("files.table_cut_short"))
            reader(recording, CsvTable.read(text, CSV_COLUMNS[name], _OPTIONAL_COLUMNS))
        except LimitError:
            raise
        except InputError as error:
            fault = Message(
                "ascend.table_unusable", name=name, reason=error, consequence=consequence
            )
            recording.metadata.warn("csv_unusable", fault)
    place_allocations(recording.allocations, recording.ops, queue)
    communication, matrix, info, stored = (
        _json_table(recording, files, name, limits)
        for name in (
            "communication.json",
            "communication_matrix.json",
            "profiler_info.json",
            "profiler_metadata.json",
        )
    )
    name_collectives(recording, _collective_details(communication))
    add_links(recording.metadata, _matrix_rows(matrix))
    describe_run(recording, info, stored)
    _note_absent(recording, files)


def _json_table(
    recording: Recording, files: dict[str, Path], name: str, limits: Limits
) -> dict[str, Any]:
    table = read_json(files.get(name), limits)
    if table is None:
        recording.metadata.warn("table_unusable", Message("ascend.json_unusable", name=name))
    return table or {}


def _note_absent(recording: Recording, files: dict[str, Path]) -> None:
    if "kernel_details.csv" not in files and len(recording.work):
        recording.metadata.note("no_kernel_details", Message("ascend.no_kernel_details"))
    if absent := [n for n in ("operator_memory.csv", "memory_record.csv") if n not in files]:
        recording.metadata.note("no_memory", Message("ascend.no_memory", names=absent))


def _kernel_details(recording: Recording, table: CsvTable) -> None:
    work, starts = recording.work, table.times("Start Time(us)")
    record = full(len(work), NONE)
    for offset in (1, -1, 0):  # the two files round to nanoseconds separately
        found = find(starts, work.start + offset)
        record = np.where(found != NONE, found, record)
    record[work.kind == WorkKind.COPY] = NONE
    work.type = pick(text_ids(recording, table.texts("Type")), record, 0)
    core = pick(text_ids(recording, table.texts("Accelerator Core")), record, 0)
    work.core = np.where(core != 0, core, work.core)
    try:
        _kernel_figures(recording, table, record)
    except InputError as error:
        recording.metadata.warn("csv_gaps", Message("ascend.counters_unusable", reason=error))
    kernels = int((work.kind != WorkKind.COPY).sum())
    if table.count > kernels:
        recording.metadata.warn(
            "kernels_unlisted", Message("ascend.kernels_unlisted", listed=table.count, held=kernels)
        )
    elif unmatched := kernels - int((record != NONE).sum()):
        recording.metadata.warn(
            "csv_mismatch", Message("ascend.kernels_undescribed", count=unmatched)
        )


def _kernel_figures(recording: Recording, table: CsvTable, record: Ints) -> None:
    blocks = table.sizes("Block Num" if "Block Num" in table.cells else "Block Dim", 1)
    described = Interner[tuple[Any, ...]]()
    at = described.ids(zip(blocks.tolist(), *map(table.texts, _TENSOR_COLUMNS), strict=True))
    details = recording.kernel_details.ids(
        kernel_detail(count, texts) for count, *texts in described
    )
    recording.work.detail = pick(details[at], record, 0)
    cube, vector = (table.reals(f"{core}_time(us)") * 1000 for core in ("aicore", "aiv"))
    attach_pipe_use(recording, record, cube, vector, table.reals)


def _devices(table: CsvTable) -> tuple[Ints, Ints]:
    """The pool and the device number of each record, from `NPU:0` or `CPU`."""
    labels = table.texts("Device Type")
    numbers = {label: re.search(r"[0-9]{1,9}", label) for label in set(labels)}
    return (
        ints(
            Pool.HOST if label.upper().startswith("CPU") else Pool.ACCELERATOR for label in labels
        ),
        ints(int(digits[0]) if (digits := numbers[label]) else 0 for label in labels),
    )


def _operator_memory(recording: Recording, table: CsvTable) -> None:
    pool, device = _devices(table)
    pool[[name.startswith(WORKSPACE_PREFIX) for name in table.texts("Name")]] = Pool.WORKSPACE
    size = table.sizes("Size(KB)", 1 << 10)
    recording.allocations = Allocations.of(
        time=table.times("Allocation Time(us)"),
        size=size,
        pool=pool,
        device=device,
        freed=table.times("Release Time(us)"),
    ).take(size > 0)
    if unsized := int((size == NONE).sum()):
        recording.metadata.warn("csv_gaps", Message("ascend.allocations_unsized", count=unsized))


def _memory_record(recording: Recording, table: CsvTable) -> None:
    allocated = table.sizes("Total Allocated(MB)", 1 << 20)
    is_pytorch = np.array([name.upper() == "PTA" for name in table.texts("Component")], bool)
    recording.memory = MemorySamples(
        table.times("Timestamp(us)"),
        *_devices(table),
        allocated,
        table.sizes("Total Reserved(MB)", 1 << 20),
    ).take(is_pytorch & (allocated >= 0))


def _matrix_rows(steps: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    figures = ("Transport Type", "Transit Size(MB)", "Transit Time(ms)")
    for key, links in _entries(steps):
        name, _, group = key.partition("@")
        for ranks, link in members(links).items():
            yield (
                name,
                group,
                *ranks.partition("-")[::2],
                *(dig(link, figure) for figure in figures),
            )


def _entries(steps: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for step in steps.values():
        for kind in ("collective", "p2p"):
            yield from members(dig(step, kind)).items()


def _collective_details(steps: dict[str, Any]) -> dict[str, tuple[str, float | None]]:
    details = {}
    for key, entry in _entries(steps):
        name, _, group = key.partition("@")
        details[name] = (group, dig(entry, "Communication Time Info", "Transit Time(ms)"))
    return details
