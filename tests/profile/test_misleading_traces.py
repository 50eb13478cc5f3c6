"""Sound files whose content invites a wrong number or verdict."""

import json
import sqlite3
from contextlib import closing

import pytest

import opdiff
from builders import ascend_trace, kernel, op, simulate, write_ascend_db
from opdiff.analysis.side import Side
from opdiff.analysis.summary import summarise
from opdiff.compare.explain.setups import setup_changes
from opdiff.profile.digest.building import build_digest
from opdiff.profile.loading import load_profile
from opdiff.profile.model import Origin, WorkKind
from support.traces import codes, launch, marker, names, span, trace_bytes, work


def with_id(event, external):
    return event | {"args": event["args"] | {"External id": external}}


def steps(count, step):
    """`step(number, start)` gives the events of one step of 100 µs."""
    return [e for n in range(count) for e in (marker(n, 100 * n, 100), *step(n, 100 * n))]


def two_matmuls(recorded, call="cudaLaunchKernel", kernels=lambda number: True):
    def step(number, start):
        for part in (0, 1):
            at, correlation = start + 40 * part, 2 * number + part + 1
            yield span("aten::mm", at, 20)
            if recorded(number):
                yield launch(correlation, at + 5, call)
                if kernels(number):
                    yield work(correlation, 1000 * (correlation - 1) + 10, 1000)

    return steps(6, step)


def replays(*contents):
    def step(number, start):
        for position, kernels in enumerate(contents[number].split()):
            correlation, at = 10 * number + position + 1, start + 30 * position
            yield launch(correlation, at, "hipGraphLaunch")
            yield from (work(correlation, at + 5 + n, 1, name) for n, name in enumerate(kernels))

    return steps(len(contents), step)


@pytest.mark.parametrize(
    "damaged",
    [
        two_matmuls(lambda number: number < 2),
        two_matmuls(lambda number: number != 5),
        two_matmuls(lambda number: number != 3),
        two_matmuls(bool),
        two_matmuls(lambda _: True, "urEnqueueKernelLaunch", lambda _: False),
        two_matmuls(lambda _: True, "acmeRun", lambda number: number < 4),
    ],
    ids=["full-buffer", "last-step", "middle", "start", "no-kernel", "unknown-vendor"],
)
def test_lost_device_data_is_no_speed_up(tmp_path, damaged):
    base, candidate = tmp_path / "base.json", tmp_path / "candidate.json"
    base.write_bytes(trace_bytes(two_matmuls(lambda _: True)))
    candidate.write_bytes(trace_bytes(damaged))
    assert (codes(load_profile(base)), len(codes(load_profile(candidate)))) == ([], 1)
    assert opdiff.diff(base, candidate).verdict == "inconclusive"


def test_work_on_the_cpu_is_not_lost_device_data(read):
    def step(number, start):
        yield from (span("aten::mul", start + at, 2) for at in (0, 3, 6))
        yield from (span("aten::mul", start + 20, 9), launch(number + 1, start + 22))
        yield work(number + 1, start + 30, 5)

    assert codes(read(steps(4, step))) == codes(read(steps(1, step)[:1] + steps(1, step)[4:])) == []


@pytest.mark.parametrize(
    ("contents", "lost"),
    [
        (["abcd", "ab", "abcd"], [0, 1, 0]),
        (["abcd", "bd", "bd"], [0, 1, 1]),
        (["abc ab", "abc a"], [0, 1]),
        (["abc ab", "abc ab"], [0, 0]),
        (["xa abc ab"], [0]),
        (["ab", "abc", "ab", "abc"], [0, 0, 0, 0]),
        (["abc", "xy", "abc"], [0, 0, 0]),
    ],
)
def test_a_replay_with_only_some_of_its_kernels(read, contents, lost):
    profile = read(replays(*contents))
    assert build_digest(profile).steps.lost.tolist() == lost
    assert codes(profile) == ["kernels_lost"] * any(lost)


@pytest.mark.parametrize(
    ("launcher", "name", "operation"),
    [
        ("dispatch", "void dpsk::ep::internode::notify_dispatch<false, 4>(int)", "all_to_all"),
        ("aten::cumsum", "void cdpsk::ep::CUB_1::scan<int>()", None),
        ("npu::x", "MoeDistributeCombineV2", "all_to_all"),
        ("c10d::allreduce_", "ring_step", "all_reduce"),
        ("symm_mem::one_shot_all_reduce", "kernel_7", "all_reduce"),
        ("FusedDispatch", "send_tokens", "send"),
        ("aten::copy_", "elementwise_kernel", None),
        ("symm_mem::fused_all_gather_matmul", "kernel_7", None),
        ("vllm::all_gather", "sm90_gemm", None),
        ("LinearWithGradAccumulationAndAsyncAllreduceBackward", "kernel_7", None),
    ],
)
def test_communication_is_known_by_kernel_or_launcher(read, launcher, name, operation):
    around = span("c10d::allgather_", 0, 30)
    profile = read([around, span(launcher, 1, 20), launch(1, 5), work(1, 9, 5, name)])
    assert profile.work.kind[0] == (WorkKind.COMMUNICATION if operation else WorkKind.COMPUTE)
    assert profile.collectives[profile.work.collective[0]].operation == (operation or "")


OPS = [with_id(span("first", 0, 20), 1), with_id(span("second", 20, 20), 2)]


@pytest.mark.parametrize(
    ("events", "owners"),
    [
        ([with_id(work(0, 50, 5), 2)], ["second"]),
        ([with_id(launch(7, 19), 2), with_id(work(7, 50, 5), 2)], ["second"]),
        ([with_id(launch(7, 19), 2), work(7, 50, 5)], ["second"]),
        ([launch(7, 5), launch(8, 25), work(0, 50, 5), work(0, 60, 5)], ["first", "second"]),
        ([with_id(launch(7, 25), 2), with_id(work(0, 50, 5), 2)], ["second"]),
        ([with_id(launch(2, 5), 2), with_id(work(2, 50, 5), 2)], ["first"]),
    ],
    ids=["no-call", "early-launch", "id-on-call", "in-order", "by-op", "old-copied-id"],
)
def test_links_use_every_witness(read, events, owners):
    profile = read(OPS + events)
    assert (names(profile, profile.work.owner), codes(profile)) == (owners, [])


def test_only_earlier_work_was_launched_before_recording(read):
    device = [work(2, 1, 2), work(0, 4, 2), work(5, 10, 2), work(6, 14, 2), work(0, 18, 2)]
    assert read([span("op", 0, 20), launch(5, 3), *device]).work.origin.tolist() == [
        *[Origin.BEFORE_RECORDING] * 2,
        Origin.OP,
        *[Origin.UNLINKED] * 2,
    ]


@pytest.mark.parametrize(
    ("starts", "moved"), [([200, 400, 420], [500, 700, 720]), ([200, 705, 800], [500, 705, 800])]
)
def test_kernels_before_their_launches_are_moved(read, starts, moved):
    launches = [launch(n + 1, at) for n, at in enumerate((500, 700, 710))]
    kernels = [work(n + 1, at, 20) for n, at in enumerate(starts)]
    profile = read([span("op", 0, 900), *launches, *kernels])
    assert ((profile.work.start // 1000).tolist(), codes(profile)) == (
        moved,
        ["device_clock_early"],
    )


def test_a_cut_off_gpu_trace_is_no_cpu_run(read):
    text = trace_bytes(two_matmuls(lambda _: False), deviceProperties=[{"name": "AMD MI300X"}])
    profile = read(text[:-30])
    summary = summarise(build_digest(profile))
    assert (summary.vendor, summary.kernel_count, codes(profile)) == ("amd", None, ["truncated"])
    assert "no_device" not in {note.code for note in profile.metadata.notes}
    assert read(text).metadata.vendor == "cpu"


def test_the_device_is_named_by_where_the_work_ran(read):
    devices = [{"id": 0, "name": "T4"}, {"id": 1, "name": "H100"}]
    profile = read(trace_bytes([work(1, 0, 5), work(2, 0, 50, device=1)], deviceProperties=devices))
    named = [build_digest(profile, device).metadata.device_name for device in (None, 0)]
    assert (profile.metadata.device_name, named) == ("H100", ["H100", "T4"])


TASK_TYPES = [
    *((name, [WorkKind.COMPUTE]) for name in ("FUSION", "AIC", "AIV", "AICPU_H", "AICPU_D")),
    *((name, [WorkKind.COPY]) for name in ("UBDMA", "ASYNCDMA")),
    ("NOTIFY_WAIT_SQE", []),
]
ONE_MATMUL = [op("aten::mm", kernel("gemm", 9))]


def ascend_with(task_type, **options):
    events = ascend_trace(simulate(ONE_MATMUL), **options)
    for event in events:
        if "Task Type" in event.get("args", {}):
            event["args"]["Task Type"] = task_type
    return events


def as_json(events):
    return json.dumps(events, default=float).encode()


@pytest.mark.parametrize(("task_type", "kinds"), TASK_TYPES)
def test_newer_ascend_task_types(read, task_type, kinds):
    profile = read(as_json(ascend_with(task_type)))
    assert profile.work.kind.tolist() == kinds
    assert not kinds or codes(profile) == []


def test_an_unknown_ascend_task_type_is_named(read, tmp_path):
    folder = write_ascend_db(simulate(ONE_MATMUL), tmp_path)
    with closing(sqlite3.connect(next(folder.rglob("ascend*.db")))) as database:
        database.executescript(
            """INSERT INTO STRING_IDS VALUES (900, 'QUANTUM'), (901, 'UBDMA');
            INSERT INTO TASK (startNs, endNs, taskType, globalTaskId)
            SELECT t.startNs, t.endNs, s.id, s.id FROM TASK t, STRING_IDS s
            WHERE s.id >= 900 AND t.globalTaskId IN (SELECT globalTaskId FROM COMPUTE_TASK_INFO)"""
        )
    from_database = load_profile(folder)
    assert from_database.work.kind.tolist() == [WorkKind.COMPUTE, WorkKind.COPY]
    for profile in (from_database, read(as_json(ascend_with("QUANTUM")))):
        warning = profile.metadata.warnings[0]
        assert warning.code == "kernels_unlisted"
        assert "QUANTUM, so 1 task lasting 9 µs" in str(warning.text)


@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize("kept", [0, 1])
def test_ascend_launches_without_kernels(read, level, kept):
    events = ascend_trace(simulate([*ONE_MATMUL, op("aten::add", kernel("add", 5))]), level=level)
    for task in [event for event in events if "Task Type" in event.get("args", {})][kept:]:
        events.remove(task)
    profile = read(as_json(events))
    assert codes(profile) == ["kernels_lost" if level else "kernels_unlisted"]
    assert summarise(build_digest(profile)).kernel_count == (kept or None)


def test_what_the_real_profiler_writes_under_a_dispatch_mode_and_from_python(tmp_path):
    torch = pytest.importorskip("torch")

    class Passing(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            return function(*args, **kwargs or {})

    ones, activities = torch.ones(64, 64), [torch.profiler.ProfilerActivity.CPU]
    recording = torch.profiler.profile(activities=activities, profile_memory=True)
    with recording, Passing(), Passing():
        kept = torch.mm(ones, ones)
    recording.export_chrome_trace(str(tmp_path / "t.json"), use_python_export=True)
    summary = summarise(build_digest(load_profile(tmp_path / "t.json")))
    (row,) = (row for row in summary.ops if row.name == "aten::mm")
    assert (row.calls, row.allocated_bytes) == (1, kept.nbytes)
    # The allocator's total includes what earlier recordings in this process have kept.
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    totals = [event["args"]["Total Allocated"] for event in events if event["name"] == "[memory]"]
    assert summary.peak_allocated_bytes == max(totals) >= kept.nbytes


def test_ascends_two_exports_differ_in_nothing_that_they_did_not_measure(corpus):
    text, database = (corpus / f"ascend/{form}-level1/rank0_ascend_pt" for form in ("text", "db"))
    diff = opdiff.diff(text, database)
    assert set(diff.table("api_calls").status) == {"paired"}
    calls = diff.table("operators").set_index("name")["calls.base"]
    assert calls["HcclAllreduce"] == calls["c10d::allreduce_"] == 4
    sides = tuple(Side(build_digest(load_profile(path))) for path in (text, database))
    assert setup_changes(sides) == []
