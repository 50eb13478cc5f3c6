"""Each fault is planted, and its saving is compared with really applying the remedy."""

import pytest

import opdiff
from builders import (
    annotation,
    backward,
    collective,
    copy,
    graph_launch,
    kernel,
    kineto_document,
    op,
    record_cpu,
    simulate,
    sync,
    write_kineto,
)
from support.simulating import simulated, true_step_us, written
from support.traces import launch, marker, span, trace_bytes, work

HALF = "c10::BFloat16"
SCORES, HEADS, ROWS = [256, 512, 512], [256, 512, 64], [65536, 1024]


def aten(name, us, *shapes, dtype=HALF, host=6, **options):
    return op(
        f"aten::{name}",
        kernel(f"{name}_kernel", us, **options),
        host=host,
        shapes=list(shapes or [ROWS]),
        dtypes=dtype,
    )


def mm(us=300, columns=1024, dtype=HALF):
    return aten("mm", us, ROWS, [1024, columns], dtype=dtype)


def loader(us, kind="SingleProcess"):
    return annotation(f"enumerate(DataLoader)#_{kind}DataLoaderIter.__next__", host=us)


def optimizer(*ops):
    return annotation("Optimizer.step#AdamW.step", *ops)


def item(waits):
    return op(
        "aten::item",
        op("aten::_local_scalar_dense", copy(2, direction="DtoH"), sync() if waits else None),
    )


BODY = [mm(), aten("gelu", 60)] * 8
SMALL = [kernel("tiny", 3)] * 100
NORM = [aten(name, 40) for name in ("pow", "mean", "add", "rsqrt", "mul", "mul")]
ROTARY = [aten(name, 40) for name in ("mul", "neg", "cat", "mul", "add")]
GELU = [aten(name, 40) for name in ("mul", "pow", "mul", "add", "mul", "tanh", "add", "mul")]
ATTENTION = [
    aten("bmm", 100, HEADS, [256, 64, 512]),
    aten("div", 90, SCORES),
    aten("softmax", 150, SCORES),
    aten("bmm", 100, SCORES, HEADS),
]
FALLBACK = op(
    "aten::median",
    op("aten::_to_cpu", copy(40, direction="DtoH"), sync()),
    op("aten::_copy_from_and_resize", copy(40)),
    host=1500,
)
PYTHON = op("aten::view", host=250)
ZEROING = annotation("Optimizer.zero_grad#SGD.zero_grad", [aten("zero_", 20)] * 10)
STATISTICS = collective("allgather", 90, elements=129)


def accumulating(*ops):
    return [backward("torch::autograd::AccumulateGrad", *ops)] * 10


# By code: the step as it is, the step after the remedy, and a word of the remedy.
PLANTED = {
    "data_loading": ([loader(2000), BODY], [loader(10, "MultiProcessing"), BODY], "num_workers"),
    "host_sync": ([mm(), item(True), PYTHON] * 8, [mm(), item(False), PYTHON] * 8, ".item()"),
    "launch_bound": (
        [op("aten::add", one, host=20) for one in SMALL],
        [graph_launch(SMALL)],
        "reduce-overhead",
    ),
    "garbage_collection": ([annotation("gc.collect", host=2000), BODY], BODY, "gc.freeze"),
    "recompilation": (
        [annotation("_compile.compile_inner (dynamo_timed)", host=9000), BODY],
        BODY,
        "TORCH_LOGS",
    ),
    "unfused_attention": (
        [mm(), ATTENTION] * 4,
        [mm(), aten("_flash_attention_forward", 190)] * 4,
        "scaled_dot_product_attention",
    ),
    "unfused_norm": ([mm(), NORM] * 4, [mm(), aten("_fused_rms_norm", 45)] * 4, "rms_norm"),
    "unfused_rotary": ([mm(), ROTARY] * 4, [mm(), aten("rope", 45)] * 4, "torch.compile"),
    "unfused_gelu": ([mm(), GELU] * 4, [mm(), aten("gelu", 45)] * 4, 'approximate="tanh"'),
    "zeroed_gradients": (
        [ZEROING, BODY, accumulating(aten("add_", 40))],
        [BODY, accumulating()],
        "set_to_none=True",
    ),
    "sync_batch_norm": (
        [aten("convolution", 200), op("SyncBatchNorm", STATISTICS, sync(), aten("elemt", 40))] * 9,
        [aten("convolution", 200), aten("batch_norm", 45)] * 9,
        "convert_sync_batchnorm",
    ),
    "unfused_optimizer": (
        [
            mm(),
            optimizer(
                [
                    aten(name, 3, host=12)
                    for name in ("lerp_", "mul_", "addcmul_", "sqrt", "addcdiv_")
                ]
                * 30
            ),
        ],
        [mm(), optimizer(aten("_fused_adamw_", 200))],
        "AdamW(params, lr=lr, fused=True)",
    ),
    "float32_matmul": ([mm(600, dtype="float")] * 8, [mm()] * 8, "set_float32_matmul_precision"),
    "unaligned_sizes": ([BODY, [mm(550, 1021)] * 4], [BODY, [mm()] * 4], "1021 to 1024"),
    "casts": ([mm(), op("aten::to", aten("_to_copy", 80))] * 8, [mm()] * 8, "torch.bfloat16"),
    "layout_conversion": (
        [BODY, op("aten::conv2d", kernel("nchwToNhwcKernel", 500), kernel("fprop", 200))],
        [BODY, aten("conv2d", 200)],
        "channels_last",
    ),
    "below_roof": (
        [BODY, aten("add", 4000, ROWS, ROWS)],
        [BODY, aten("add", 200, ROWS, ROWS)],
        "optest",
    ),
    "cpu_fallback": ([BODY, FALLBACK, BODY], [BODY, aten("median", 50), BODY], "dtype"),
    "small_collectives": (
        [BODY, [collective("allreduce", 12, elements=64)] * 25],
        [BODY, collective("allreduce", 14)],
        "torch.cat",
    ),
    "exposed_communication": (
        [BODY, collective("allreduce", 2000, elements=1 << 26), BODY],
        [BODY, collective("allreduce", 2000, elements=1 << 26, overlap=True), BODY],
        "async_op=True",
    ),
}


def findings(path):
    return {one.code: one for one in simulated(path).advice().findings}


@pytest.mark.parametrize("code", PLANTED)
def test_a_planted_fault_comes_first_priced_within_25_percent(tmp_path, code):
    faulty, mended, word = PLANTED[code]
    first, *_ = findings(written(tmp_path, faulty)).values()
    assert first.code == code
    assert word in first.remedy.text
    assert first.saving_us == pytest.approx(true_step_us(faulty) - true_step_us(mended), rel=0.25)
    assert first.places
    assert findings(written(tmp_path, mended)) == {}


@pytest.mark.parametrize(
    ("faulty", "code", "word"),
    [
        (PLANTED["unfused_attention"][0], "unfused_attention", "npu_fusion_attention"),
        (PLANTED["unfused_norm"][0], "unfused_norm", "npu_rms_norm"),
        (PLANTED["unfused_rotary"][0], "unfused_rotary", "npu_rotary_mul"),
        (PLANTED["unfused_optimizer"][0], "unfused_optimizer", "NpuFusedAdamW"),
        ([BODY, aten("index_put_", 900, core="AI_CPU")], "ai_cpu_kernel", "int32"),
        (
            [BODY, aten("conv2d", 900, op_type="TransData")],
            "layout_conversion",
            "allow_internal_format",
        ),
        ([BODY, collective("allreduce", 5000, wait_share=0.95)], "waiting_for_ranks", "--ranks"),
    ],
)
def test_ascend_gets_its_own_remedies(tmp_path, faulty, code, word):
    found = findings(written(tmp_path, faulty, ascend=1))
    assert next(iter(found)) == code
    assert word in found[code].remedy.text


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("cudaMalloc", "allocation_stall"),
        ("aclopCompileAndExecute", "online_compilation"),
        ("opCompile", "dynamic_shapes"),
    ],
)
def test_a_slow_call_that_starves_the_device(tmp_path, name, code):
    events = [
        marker(1, 0, 20_100),
        span("aten::mm", 0, 20_050),
        span(name, 10, 20_000, "cuda_runtime"),
        launch(1, 20_020),
        work(1, 20_025, 5000),
    ]
    (tmp_path / "trace.json").write_bytes(trace_bytes(events))
    (found,) = findings(tmp_path / "trace.json").values()
    assert (found.code, found.saving_us, found.places[0].name) == (
        code,
        pytest.approx(20_000),
        "aten::mm",
    )


@pytest.mark.parametrize("ascend", [None, 1], ids=["kineto", "ascend"])
def test_launches_that_block_get_one_finding_and_the_switch_to_unset(tmp_path, ascend):
    def step(*wait):
        return [op("aten::add", kernel("add_kernel", 40), *wait, host=30)] * 30

    if ascend:
        path = written(tmp_path, step(sync()), ascend)
    else:  # there the launch call itself lasts until the kernel is done
        run = simulate(step(sync()), 2, sync=False)
        for launching, waiting in zip(run.calls[::2], run.calls[1::2], strict=True):
            launching.end = waiting.end
        del run.calls[1::2]
        path = write_kineto(run, tmp_path / "trace.json")
    (found,) = findings(path).values()
    assert f"unset {'ASCEND' if ascend else 'CUDA'}_LAUNCH_BLOCKING" in found.remedy.text
    assert found.saving_us == pytest.approx(
        true_step_us(step(sync())) - true_step_us(step()), rel=0.25
    )


def test_gradients_of_several_batches_must_still_be_added(tmp_path):
    path = written(tmp_path, [ZEROING, [mm(), accumulating(aten("add_", 40))] * 2])
    assert findings(path)["zeroed_gradients"].saving_us == pytest.approx(200, rel=0.1)


def test_a_large_copy_from_pageable_memory(tmp_path):
    def step(us, waits):
        return [
            op("aten::to", op("aten::copy_", copy(us, size=1 << 24), sync() if waits else None)),
            PYTHON,
            BODY,
        ]

    document = kineto_document(simulate(step(1600, True), 2))
    for event in document["traceEvents"]:
        event["name"] = event["name"].replace("Pinned", "Pageable")
    (found,) = findings(write_kineto(document, tmp_path / "trace.json")).values()
    assert found.code == "pageable_copy"
    assert found.saving_us == pytest.approx(
        true_step_us(step(1600, True)) - true_step_us(step(700, False)), rel=0.25
    )


@pytest.mark.parametrize(
    "workload",
    [
        [BODY, item(True)],
        [mm(3000), loader(2000), BODY],
        [mm(3000), [op("aten::add", one, host=20) for one in SMALL]],
        [mm(), aten("softmax", 300), mm()],
        [[mm(), collective("allreduce", 12, elements=64)] * 25],
        [[aten("convolution", 300), collective("allreduce", 12, elements=64)] * 25],
    ],
    ids=[
        "a last read",
        "hidden loading",
        "hidden launches",
        "a classifier",
        "tensor parallelism",
        "collectives between convolutions",
    ],
)
def test_what_costs_nothing_or_cannot_be_mended_gets_no_advice(tmp_path, workload):
    assert findings(written(tmp_path, workload)) == {}


def test_a_comparison_marks_what_is_new_and_what_is_gone(tmp_path):
    attention = PLANTED["unfused_attention"][0]
    base = simulated(written(tmp_path, [attention, PLANTED["casts"][0]]))
    advice = simulated(written(tmp_path, [loader(2000), attention])).advice(base=base)
    assert [(one.code, one.new) for one in advice.findings] == [
        ("data_loading", True),
        ("unfused_attention", False),
    ]
    assert [one.code for one in advice.resolved] == ["casts"]


def test_a_finding_that_only_crosses_the_threshold_is_not_new(tmp_path):
    base = simulated(written(tmp_path, [loader(80), BODY]))
    assert base.advice().findings == []
    (finding,) = simulated(written(tmp_path, [loader(100), BODY])).advice(base=base).findings
    assert finding.new is False


def test_attention_is_found_in_a_real_cpu_recording_until_it_is_fused(tmp_path):
    import torch

    q = torch.randn(1, 4, 256, 8)

    def by_hand():
        return (q @ q.transpose(-1, -2) / 8).softmax(-1) @ q

    def fused():
        return torch.nn.functional.scaled_dot_product_attention(q, q, q)

    (found,) = findings(record_cpu(tmp_path / "by_hand.json", by_hand, stacks=True)).values()
    assert found.code == "unfused_attention"
    assert all(place.source.endswith("by_hand") for place in found.places)
    assert findings(record_cpu(tmp_path / "fused.json", fused)) == {}


@pytest.mark.parametrize(("a_pass", "rough"), [(300, True), (3000, False)])
def test_a_small_saving_from_fused_attention_on_a_cpu_is_called_rough(tmp_path, a_pass, rough):
    lengths = {"bmm": 2400, "div": a_pass, "softmax": a_pass + 600}
    events, at = [], 0
    for step in range(3):
        began = at
        for name in (*lengths, "bmm"):
            events.append(span(f"aten::{name}", at + 1, lengths[name]))
            at += lengths[name] + 2
        events.append(marker(step, began, at - began))
    (path := tmp_path / "cpu.json").write_bytes(trace_bytes(events))
    assert ("off by half" in str(findings(path)["unfused_attention"].text)) == rough


def test_a_place_keeps_its_source_when_its_longest_call_is_in_another_step(tmp_path):
    import torch

    q = torch.randn(1, 4, 256, 8)

    def by_hand():
        return (q @ q.transpose(-1, -2) / 8).softmax(-1) @ q

    run = opdiff.load(record_cpu(tmp_path / "by_hand.json", by_hand, stacks=True))
    steps = [step["id"] for step in run.summary()["steps"]]
    found = [finding for step in steps for finding in run.advise(step)["findings"]]
    sources = {place["source"] for finding in found for place in finding["places"]}
    assert (len(steps) > 1, sources) == (True, {"test_advice.py: by_hand"})


def test_gelu_is_found_in_a_real_cpu_recording_but_not_priced(tmp_path):
    import torch

    x = torch.randn(1024, 1024)

    def gelu():
        return 0.5 * x * (1 + torch.tanh(0.797885 * (x + 0.044715 * torch.pow(x, 3))))

    (found,) = findings(record_cpu(tmp_path / "gelu.json", gelu)).values()
    assert (found.code, found.saving_us) == ("unfused_gelu", None)


def test_a_number_in_arithmetic_is_no_sync_where_ascend_recorded_no_calls(corpus):
    places = findings(corpus / "ascend/text-level0")["host_sync"].places
    assert {place.name for place in places} == {"aten::item", "aten::to"}


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("kineto/qwen-h100.json.gz", ["unfused_norm", "unfused_rotary"]),
        ("kineto/bert-h100.json.gz", ["launch_bound"]),
        ("ascend/db-level1", ["waiting_for_ranks", "host_sync"]),
        ("kineto/vllm-graph-decode.json.gz", []),
        ("kineto/counters-only.json.gz", []),
    ],
)
def test_real_files(corpus, name, codes):
    assert list(findings(corpus / name)) == codes
