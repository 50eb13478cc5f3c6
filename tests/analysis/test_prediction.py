"""Predictions against really making the change."""

import time

import pytest

from builders import (
    annotation,
    backward,
    collective,
    copy,
    graph_launch,
    kernel,
    op,
    pause,
    random_workload,
    record_cpu,
    sync,
    transformer,
)
from opdiff.core.errors import InputError
from support.simulating import scaled, simulated, true_step_us, written
from support.traces import launch, marker, span, trace_bytes, work


def mm(us, host=20, **options):
    return op("aten::mm", kernel("gemm", us, **options), host=host)


def add(us, host=20, **options):
    return op("aten::add", kernel("add_kernel", us, **options), host=host)


WORKLOADS = {
    "device-bound": [mm(300), add(100)] * 10,
    "host-bound": [mm(10, host=80), add(10, host=60)] * 10,
    "crossing": [mm(120, host=50), add(20, host=50)] * 10,
    "sync in mid-step": [
        [mm(200)] * 5,
        op("aten::item", sync()),
        pause(300),
        [add(15, host=40), mm(30)] * 8,
    ],
    "overlapping streams": [mm(100), add(130, stream="side")] * 10,
    "overlapped collective": [
        [mm(150)] * 4,
        collective("allreduce", 700, overlap=True),
        [mm(150), add(20)] * 4,
    ],
    "blocking collective": [[mm(150), collective("allreduce", 200), add(50)]] * 4,
    "backward thread": [
        [mm(60), add(30)] * 5,
        annotation("back", [backward("MmBackward0", mm(90))] * 10),
        add(10),
    ],
    "copies and a graph": [
        op("aten::copy_", copy(80)),
        graph_launch([kernel("k", 30)] * 9),
        [mm(100)] * 5,
        add(5),
    ],
}


@pytest.mark.parametrize("ascend", [None, 1], ids=["kineto", "ascend"])
@pytest.mark.parametrize("ends_in_sync", [True, False])
@pytest.mark.parametrize("shape", WORKLOADS)
def test_within_3_percent_of_making_the_change(tmp_path, shape, ends_in_sync, ascend):
    workload = WORKLOADS[shape]
    run = simulated(written(tmp_path, workload, ascend, sync=ends_in_sync))
    for name in ("aten::mm", "aten::add"):
        for device, host in ((0.1, 1), (0.5, 1), (3, 1), (1, 0.5), (1, 6), (0.3, 2)):
            truth = true_step_us(scaled(workload, name, device, host), sync=ends_in_sync)
            found = run.predict({name: device}, {name: host}, "all")
            assert found.predicted_us == pytest.approx(truth, rel=0.03), (name, device, host)


def test_an_annotation_covers_the_backward_thread_that_it_waits_for(tmp_path):
    workload = WORKLOADS["backward thread"]
    found = simulated(written(tmp_path, workload)).predict({"b?ck": 0.5}, {}, "all")
    assert found.predicted_us == pytest.approx(
        true_step_us(scaled(workload, "back", 0.5)), rel=0.01
    )
    assert found.scaled[0].time_us == 900


def test_an_annotation_inside_an_op_covers_what_it_launches(tmp_path):
    workload = [op("Custom", annotation("inner", kernel("triton", 500)), kernel("other", 100))]
    found = simulated(written(tmp_path, workload)).predict({"inner": 0.5}, {})
    assert found.delta_us == pytest.approx(-250)


def test_waits_are_inferred_where_ascend_recorded_no_calls(tmp_path):
    workload = WORKLOADS["sync in mid-step"]
    found = simulated(written(tmp_path, workload, ascend=0)).predict({"aten::mm": 0.25}, {}, "all")
    assert found.predicted_us == pytest.approx(
        true_step_us(scaled(workload, "aten::mm", 0.25)), rel=0.03
    )
    assert [one.code for one in found.warnings] == ["prediction.waits_inferred"]


@pytest.mark.parametrize("seed", range(12))
def test_any_workload_replays_and_its_critical_path_fills_the_step(tmp_path, seed):
    options = {
        "sync": seed % 2,
        "backlog": [kernel("old", 300)] * (seed % 3),
        "jitter": 0.1,
        "step_markers": seed < 9,
    }
    run = simulated(
        written(tmp_path, random_workload(seed), 1 if seed % 4 == 3 else None, **options)
    )
    same, faster = run.predict({}, {}), run.predict({"aten::*": 0.5}, {"aten::*": 0.8})
    assert same.predicted_us == pytest.approx(same.base_us, rel=1e-6)
    assert faster.predicted_us < same.predicted_us
    for found in (same, faster):
        parts = [time for key, time in vars(found.critical_path).items() if key != "rows"]
        assert sum(parts) == pytest.approx(found.predicted_us, rel=1e-3)


def test_the_critical_path_follows_whichever_is_the_limit(tmp_path):
    found = simulated(written(tmp_path, WORKLOADS["device-bound"])).predict({"aten::*": 0.01}, {})
    assert [(row.name, row.part, row.time_us) for row in found.base_critical_path.rows[:2]] == [
        ("aten::mm", "compute", pytest.approx(3000)),
        ("aten::add", "compute", pytest.approx(1000)),
    ]
    assert found.critical_path.host_us > 0.95 * found.predicted_us


@pytest.mark.parametrize("overlap", [True, False])
def test_a_wait_that_delayed_nothing_is_read_on_ascend_and_else_warned_of(tmp_path, overlap):
    workload = [mm(50), collective("allreduce", 100, overlap=overlap), pause(300), add(900)]
    truth = true_step_us(scaled(workload, "c10d::allreduce_", 10))
    ascend, kineto = (simulated(written(tmp_path, workload, level)) for level in (1, None))
    found = ascend.predict({"c10d::allreduce_": 10}, {})
    assert found.predicted_us == pytest.approx(truth, rel=0.01)
    assert "prediction.unclear_waits" not in [one.code for one in found.warnings]
    warning = kineto.predict({"c10d::allreduce_": 10}, {}).warnings[0]
    assert "may be from 1.25 ms to 1.97 ms" in warning.text
    assert kineto.predict({"aten::add": 2}, {}).warnings == []


def test_a_collective_waits_for_a_copy_on_its_callers_stream(tmp_path):
    workload = [mm(10), op("aten::copy_", copy(5, direction="DtoD")), collective("allreduce", 500)]
    found = simulated(written(tmp_path, workload)).predict({"aten::copy_": 100}, {})
    assert found.predicted_us == pytest.approx(
        true_step_us(scaled(workload, "aten::copy_", 100)), rel=0.01
    )


def by_hand(tmp_path, events):
    (tmp_path / "trace.json").write_bytes(trace_bytes(events))
    return simulated(tmp_path / "trace.json")


def call(name, correlation, start, length):
    return span(name, start, length, "cuda_runtime", args={"correlation": correlation})


def test_a_recorded_stream_wait_holds_although_it_did_not_delay_anything(tmp_path):
    wait = {
        "correlation": 3,
        "device": 0,
        "stream": 8,
        "wait_on_stream": 7,
        "wait_on_cuda_event_record_corr_id": 2,
    }
    run = by_hand(
        tmp_path,
        [
            marker(1, 0, 300),
            launch(1, 10),
            work(1, 12, 50, "first"),
            call("cudaEventRecord", 2, 20, 1),
            call("cudaStreamWaitEvent", 3, 200, 1),
            span("Stream Wait Event", 201, 1, "cuda_sync", 8, 0, wait),
            launch(4, 210),
            work(4, 212, 500, "second", stream=8),
        ],
    )
    assert run.predict({"first": 20}, {}).predicted_us == pytest.approx(12 + 1000 + 500, abs=2)


def test_a_copy_to_pageable_memory_blocks_although_its_call_is_async(tmp_path):
    run = by_hand(
        tmp_path,
        [
            marker(1, 0, 1200),
            launch(1, 10),
            work(1, 12, 1000),
            call("cudaMemcpyAsync", 2, 20, 1005),
            work(2, 1013, 10, "Memcpy DtoH (Device -> Pageable)", "gpu_memcpy"),
        ],
    )
    assert run.predict({"gemm": 0.5}, {}).predicted_us == pytest.approx(700)


def test_a_launch_that_waits_for_room_in_the_queue_is_no_host_work(tmp_path):
    events, now = [], 0
    for index in range(900):
        end = max(now + 5, 10 + (index - 600) * 100)
        events += [
            call("cudaLaunchKernel", index + 1, now, end - now),
            work(index + 1, 10 + index * 100, 100),
        ]
        now = end
    run = by_hand(tmp_path, [marker(1, 0, now), *events])
    assert run.predict({"gemm": 0.1}, {}).predicted_us == pytest.approx(9010, rel=0.01)


def test_the_main_thread_waits_for_a_collective_on_a_host_thread(tmp_path):
    run = by_hand(
        tmp_path,
        [
            marker(1, 0, 1500),
            span("aten::mm", 0, 100),
            span("aten::add", 110, 400),
            span("gloo:all_reduce", 105, 1000, "user_annotation", tid=2),
            span("aten::mul", 1110, 390),
        ],
    )
    assert run.predict({"aten::add": 0.1}, {}).predicted_us == pytest.approx(1500)
    assert run.predict({"gloo:*": 0.5}, {}).predicted_us == pytest.approx(1000)
    assert run.predict({"gloo:*": 0}, {}).predicted_us == pytest.approx(900, abs=1)


def test_a_real_cpu_recording_predicts_a_shorter_stall(tmp_path):
    from torch.profiler import record_function

    from builders.recording import training_step

    train = training_step(width=32, batch=8)

    def recorded(stall_s):
        def step():
            with record_function("stall"):
                time.sleep(stall_s)
            train()

        return simulated(record_cpu(tmp_path / f"{stall_s}.json", step))

    def stall_and_rest(run):
        found = run.predict({"stall": 1}, {}, "all")
        return found.scaled[0].time_us, found.base_us - found.scaled[0].time_us

    slow, fast = recorded(0.08), recorded(0.02)
    # A busy machine stretches both, so the factor and the rest are taken as they were measured.
    (before, rest_before), (after, rest_after) = map(stall_and_rest, (slow, fast))
    assert before >= 80_000
    found = slow.predict({"stall": after / before}, {}, "all")
    assert found.predicted_us + rest_after - rest_before == pytest.approx(
        fast.predict({}, {}, "all").base_us, rel=0.001
    )


def test_names_and_factors_are_checked(tmp_path):
    run = simulated(written(tmp_path, transformer(layers=1)))
    with pytest.raises(InputError, match=r"named `addmm`.*These are close: .*aten::addmm"):
        run.predict({"addmm": 0.5}, {})
    for factor in (-1, float("nan"), float("inf")):
        with pytest.raises(InputError, match="from 0 to 1,000"):
            run.predict({}, {"aten::mm": factor})
    assert run.predict({"aten::t": 0.5}, {}).warnings[0].code == "prediction.nothing_scaled"


@pytest.mark.parametrize(
    "name",
    [
        "kineto/bert-mi300.json.gz",
        "kineto/dlrm-8-ranks.tar.gz",
        "kineto/device-only-mi210.json.gz",
        "kineto/vllm-graph-decode.json.gz",
        "ascend/db-level1",
        "ascend/text-level0",
    ],
)
def test_real_files_replay_with_no_long_delay_left_unexplained(corpus, name):
    found = simulated(corpus / name).predict({}, {})
    assert found.predicted_us == pytest.approx(found.base_us, rel=0.01)
    # That recording begins while the device still runs work that it does not show.
    assert ("vllm" in name) == (found.critical_path.delay_us > 0.06 * found.base_us)


@pytest.mark.parametrize(
    ("name", "suspect"), [("cpu-only", "compete for the CPU"), ("vllm-graph-decode", "the device")]
)
def test_an_unexplained_wait_names_a_device_only_where_there_is_one(corpus, name, suspect):
    found = simulated(corpus / f"kineto/{name}.json.gz").predict({}, {})
    (note,) = (one for one in found.warnings if one.code == "prediction.unexplained")
    assert suspect in str(note)
