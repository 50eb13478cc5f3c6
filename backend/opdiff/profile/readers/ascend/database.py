"""Read Ascend's database export, `ascend_pytorch_profiler_N.db`."""

import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from opdiff.catalog.ascend import WORKSPACE_PREFIX
from opdiff.core.columns import (
    NO_TIME,
    NONE,
    Ints,
    distinct,
    find,
    full,
    group,
    ints,
    pick,
    split_by,
)
from opdiff.core.errors import InputError
from opdiff.core.limits import Limits
from opdiff.core.messages import Message
from opdiff.io.untrusted_db import UntrustedDatabase, open_untrusted
from opdiff.profile.metadata import Device
from opdiff.profile.model import (
    Allocations,
    MemorySamples,
    Metadata,
    Ops,
    Pool,
    Recording,
    Spans,
)
from opdiff.profile.passes.frames import stable_frame
from opdiff.profile.readers.ascend import common as ascend
from opdiff.profile.readers.ascend.database_tasks import Texts, plausible, read_tasks
from opdiff.profile.readers.ascend.setup import add_links, describe_run
from opdiff.profile.readers.chrome.arguments import parse_inputs
from opdiff.profile.readers.chrome.tables import Linked
from opdiff.profile.readers.source import read_json

_API_TYPES = {"op": 50001, "queue": 50002, "trace": 50003}


def is_profile(database: UntrustedDatabase) -> bool:
    return "STRING_IDS" in database.tables and not database.tables.isdisjoint(
        {"PYTORCH_API", "TASK"}
    )


def rank_of(database: UntrustedDatabase) -> int | None:
    (ranks,) = database.integers("RANK_DEVICE_MAP", "rankId")
    return int(ranks[0]) if len(ranks) and 0 <= ranks[0] < 1 << 31 else None


def read_ascend_db(path: Path, sidecars: dict[str, Path], limits: Limits) -> Recording:
    recording = Recording(Metadata("ascend-db"))
    with open_untrusted(path) as database:
        _Reader(database, recording).read()
        stored = _stored_metadata(database)
    ascend.name_collectives(recording, _collective_details(recording, sidecars.get("analysis.db")))
    info, beside = (
        read_json(sidecars.get(name), limits) or {}
        for name in ("profiler_info.json", "profiler_metadata.json")
    )
    describe_run(recording, info, beside | stored)
    return recording


def _stored_metadata(database: UntrustedDatabase) -> dict[str, Any]:
    stored = {}
    for name, value in database.rows("META_DATA", "name", "value"):
        if not str(name).startswith("SCHEMA_VERSION"):
            try:
                stored[str(name)] = msgspec.json.decode(str(value))
            except (msgspec.MsgspecError, RecursionError):
                stored[str(name)] = str(value)
    return stored


def _collective_details(
    recording: Recording, path: Path | None
) -> dict[str, tuple[str, float | None]]:
    if path is None:
        recording.metadata.note("no_transfer_times", Message("ascend.no_analysis"))
        return {}
    try:
        with open_untrusted(path) as database:
            rows = database.rows("CommAnalyzerTime", "hccl_op_name", "group_name", "transit_time")
            matrix = database.rows(
                "CommAnalyzerMatrix", "hccl_op_name", "group_name", "src_rank", "dst_rank",
                "transport_type", "transit_size", "transit_time",
            )  # fmt: skip
    except InputError as error:
        recording.metadata.warn("db_unusable", Message("ascend.analysis_unusable", reason=error))
        return {}
    add_links(recording.metadata, matrix)
    return {str(name): (str(group_name), transit) for name, group_name, transit in rows}


class _Reader:
    def __init__(self, database: UntrustedDatabase, recording: Recording) -> None:
        self._database, self._recording = database, recording
        self._texts = Texts(database, recording)

    def read(self) -> None:
        recording, database = self._recording, self._database
        queue, links = self._host_events()
        *_, connection = columns = database.integers(
            "CANN_API", "globalTid", "startNs", "endNs", "name", "connectionId"
        )
        calls = Linked.of(**Spans(*self._spans(*columns[:4])).columns(), correlation=connection)
        read_tasks(database, recording, self._texts)
        work = recording.work
        call = np.where(work.correlation >= 0, find(calls.correlation, work.correlation), NONE)
        thread, time = queue.requests(pick(calls.thread, call), pick(calls.start, call, NO_TIME))
        op = pick(links[0], np.where(work.correlation >= 0, find(links[1], work.correlation), NONE))
        work.launch_thread = np.where(op != NONE, pick(recording.ops.thread, op), thread)
        work.launch_time = np.where(op != NONE, pick(recording.ops.start, op), time)
        (ran,) = database.integers("TASK", "connectionId")
        recording.calls = ascend.host_calls(recording, calls, np.append(ran, work.correlation))
        ascend.mark_launch_ops(recording, queue)
        recording.handovers = queue.handovers()
        self._memory()
        ascend.place_allocations(recording.allocations, recording.ops, queue)
        metadata = recording.metadata
        metadata.rank = rank_of(database)
        metadata.devices = [Device(*named) for named in database.names("NPU_INFO").items()]
        metadata.host = next((str(n) for (n,) in database.rows("HOST_INFO", "hostName")), None)

    def _spans(
        self, tid: Ints, start: Ints, end: Ints, name: Ints
    ) -> tuple[Ints, Ints, Ints, Ints]:
        tids, at = np.unique(tid & 0xFFFFFFFF, return_inverse=True)
        thread = self._recording.threads.ids(map(str, tids.tolist()))[at]
        start = plausible(start)
        return thread, start, np.where(plausible(end) == NO_TIME, start, end), self._texts.ids(name)

    def _host_events(self) -> tuple[ascend.Queue, tuple[Ints, Ints]]:
        """Fill ops and frames. Return the queue, and (op, connection id) pairs."""
        recording, database = self._recording, self._database
        *place, kind, link, shapes, dtypes, chain = database.integers(
            "PYTORCH_API", "globalTid", "startNs", "endNs", "name", "type", "connectionId",
            "inputShapes", "inputDtypes", "callchainId",
        )  # fmt: skip
        spans = Spans(*self._spans(*place))
        types = _API_TYPES | {name: key for key, name in database.names("ENUM_API_TYPE").items()}
        link_ids, connections = database.integers("CONNECTION_IDS", "id", "connectionId")
        recording.frames = spans.take(kind == types["trace"])

        queued = Linked.of(**spans.columns(), correlation=pick(connections, find(link_ids, link)))
        queued = queued.take(kind == types["queue"])
        strings = list(recording.strings)
        enqueues = (
            ints(strings[name].lower().startswith("enq") for name in queued.name.tolist()) != 0
        )

        is_op = kind == types["op"]
        ops = recording.ops = Ops.of(
            **spans.take(is_op).columns(),
            inputs=self._inputs(shapes[is_op], dtypes[is_op]),
            stack=self._stacks(chain[is_op]),
        )
        op = find(link[is_op], link_ids)
        op, connections = op[op != NONE], connections[op != NONE]
        # Two ops that share a connection are a forward op and its backward op.
        order = np.lexsort((ops.start[op], connections))
        pair = np.flatnonzero(np.diff(connections[order]) == 0)
        ops.forward[op[order[pair + 1]]] = op[order[pair]]
        return ascend.Queue(queued.take(enqueues), queued.take(~enqueues)), (op, connections)

    def _inputs(self, shapes: Ints, dtypes: Ints) -> Ints:
        # Some versions swap the two columns. Only dtypes have letters.
        if any(re.search("[A-Za-z]", self._texts.text(key)) for key in distinct(shapes).tolist()):
            shapes, dtypes = dtypes, shapes
        at, first = group(shapes, dtypes)
        pairs = zip(shapes[first].tolist(), dtypes[first].tolist(), strict=True)
        parsed = (
            parse_inputs(self._texts.text(shape), self._texts.text(dtype)) for shape, dtype in pairs
        )
        return self._recording.inputs.ids(parsed)[at]

    def _stacks(self, chains: Ints) -> Ints:
        if len(self._recording.frames):
            return full(len(chains), 0)  # the frames give the same stacks, and the modules too
        chain, frame, depth = self._database.integers(
            "PYTORCH_CALLCHAINS", "id", "stack", "stackDepth"
        )
        names = {key: stable_frame(self._texts.text(key)) for key in distinct(frame).tolist()}
        stacks = {
            key: self._recording.stacks.add(
                [names[f] for f in frame[rows[np.argsort(-depth[rows])]].tolist()]
            )
            for key, rows in split_by(chain)
        }
        return ints(stacks.get(key, 0) for key in chains.tolist())

    def _memory(self) -> None:
        recording, database = self._recording, self._database
        size, time, freed, stream, device, name = database.integers(
            "OP_MEMORY", "size", "allocationTime", "releaseTime", "streamPtr", "deviceId", "name"
        )
        # Workspace has no stream. Where no record has one, only the name can tell.
        prefixed = [
            key
            for key in distinct(name).tolist()
            if self._texts.text(key).startswith(WORKSPACE_PREFIX)
        ]
        workspace = np.isin(name, prefixed) | ((stream == NONE) & (stream != NONE).any())
        recording.allocations = Allocations.of(
            time=plausible(time),
            size=size,
            pool=np.where(workspace, Pool.WORKSPACE, Pool.ACCELERATOR),
            device=device,
            freed=plausible(freed),
        ).take(size > 0)
        component, time, allocated, reserved, device = database.integers(
            "MEMORY_RECORD", "component", "timestamp", "totalAllocated", "totalReserved", "deviceId"
        )
        recording.memory = MemorySamples(
            plausible(time), full(len(time), Pool.ACCELERATOR), device, allocated, reserved
        ).take((self._texts.ids(component) == recording.strings["PTA"]) & (allocated >= 0))
