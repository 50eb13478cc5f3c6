"""Efficiency, MFU, partners and the split of causes, on traces whose true figures are planted."""

import csv
import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import opdiff
from opdiff.catalog.peaks import catalog
from opdiff.cli.main import app
from support.traces import launch, marker, span, trace_bytes, work

H100, MI300 = "NVIDIA H100 80GB HBM3", "AMD Instinct MI300X"
MI250 = "AMD Instinct MI250X / MI250"
MM_FLOPS = 2 * 4096**3
BF16 = "c10::BFloat16"


def mm(us, rows=4096, dtype=BF16, kernel="gemm"):
    return "aten::mm", [[rows, 4096], [4096, 4096]], us, dtype, kernel


def other(name, shapes, us):
    return name, shapes, us, BF16, "kernel"


def written(path, ops, device=H100, steps=3, step_name=None, **properties):
    """Steps of 2 ms. An op with no time launches a kernel that the trace lacks."""
    events = []
    for step in range(steps):
        at = step * 2000
        events.append(
            span(step_name, at, 2000, "user_annotation") if step_name else marker(step, at, 2000)
        )
        free = at + 20
        for index, (name, shapes, us, dtype, kernel) in enumerate(ops):
            inputs = {"Input Dims": shapes, "Input type": [dtype] * len(shapes)}
            start, number = at + 1 + index * 3, step * 100 + index + 1
            events += [span(name, start, 2.5, args=inputs), launch(number, start + 1)]
            events += [work(number, free, us, kernel)] if us else []
            free += us
    path.write_bytes(trace_bytes(events, deviceProperties=[{"id": 0, "name": device} | properties]))
    return path


def codes(found):
    return [message["code"] for message in found.get("notes_messages", ())]


@pytest.fixture
def roofline_of(tmp_path):
    return lambda *ops, **how: opdiff.load(written(tmp_path / "t.json", ops, **how)).roofline()


def test_each_op_is_held_against_the_roof_that_bounds_it(roofline_of):
    found = roofline_of(
        mm(200),
        other("aten::relu", [[4096, 4096]], 40),
        other("aten::neg", [[8]], 2),
        other("my::op", [[8]], 8),
    )
    product, relu, tiny = found["rows"]
    assert (product["calls"], product["device_us"], product["flops"]) == (3, 600, MM_FLOPS)
    assert [row["bound"] for row in found["rows"]] == ["compute", "memory", "launch"]
    assert product["efficiency"] == pytest.approx(MM_FLOPS / 989.4e12 / 200e-6)
    assert relu["efficiency"] == pytest.approx(4 * 4096**2 / 3.35e12 / 40e-6)
    assert tiny["shapes"] == [[8]]
    assert found.mfu == pytest.approx(MM_FLOPS / 989.4e12 / 2000e-6)
    assert found.covered_share == pytest.approx(242 / 250)
    assert found.uncovered.to_dict("records") == [{"name": "my::op", "time_us": 24}]
    assert found.notes[0].startswith("`my::op` cannot be counted: no formula is known.")


@pytest.mark.parametrize(
    "device",
    [{"device": "NVIDIA H100X"}, {"device": ""}, {"device": H100, "numSms": 60}, {"device": MI250}],
    ids=["unknown", "nameless", "partition", "one name for two"],
)
def test_an_unknown_device_has_rates_and_no_efficiency(roofline_of, device):
    found = roofline_of(mm(200), **device)
    (row,) = found["rows"]
    assert (found.peaks, found.mfu, row["efficiency"]) == (None, None, None)
    assert (row["flops_per_s"], row["bound"]) == (pytest.approx(MM_FLOPS / 200e-6), "compute")
    assert codes(found) == ["roofline.unknown_device"]


def test_float32_has_the_peak_of_the_units_that_ran_it(roofline_of):
    for op, precision in (
        (mm(1500, 2048, "float"), "float32"),
        (mm(1500, 2048, "float", "sm90_xmma_gemm_f32f32_tf32f32"), "tf32"),
        (mm(400, 2048, "float"), "tf32"),
    ):
        assert roofline_of(op)["rows"][0]["precision"] == precision


def test_what_no_device_can_do_is_a_warning_and_no_efficiency(roofline_of):
    found = roofline_of(mm(100), other("aten::relu", [[4096, 4096]], 15))
    assert [row["efficiency"] for row in found["rows"]] == [None, 1]
    assert "`aten::mm` ran faster than NVIDIA H100 SXM allows" in found.warnings[0]
    assert codes(found) == ["roofline.from_cache"]


def test_calls_whose_kernels_were_lost_do_not_pass_for_fast_ones(roofline_of):
    found = roofline_of(mm(200), mm(0), other("aten::relu", [[4096, 4096]], 40))
    assert [row["name"] for row in found["rows"]] == ["aten::relu"]
    assert found.mfu is None


def test_paged_attention_is_counted_from_the_step(roofline_of):
    name = "execute_10_context_1(sq8sk20sqsq64sqsk160)_generation_2(sq2sk90sqsq2sqsk90)"
    op = other("vllm::unified_attention_with_output", [[10, 4, 8], [10, 1, 8], [10, 1, 8]], 50)
    (row,) = roofline_of(op, step_name=name)["rows"]
    pairs = sum(range(13, 21)) + 90
    assert (row["flops"], row["bytes"]) == (4 * pairs * 4 * 8, 2 * 640 + 110 * 32)
    without_sums = roofline_of(op)
    assert (without_sums["rows"], without_sums.chart().data) == ([], ())
    assert codes(without_sums) == ["roofline.little_covered", "uncounted.step_sums"]


def test_across_devices_a_cause_is_split_and_each_op_has_its_partner(tmp_path):
    base = written(tmp_path / "a.json", [mm(200), other("aten::relu", [[4096, 4096]], 40)])
    candidate = written(tmp_path / "b.json", [mm(500, rows=8192)], MI300)
    diff = opdiff.diff(base, candidate)
    (split,) = diff["hardware"]
    assert (split["name"], split["work_us"]) == ("aten::mm", pytest.approx(200))
    assert split["hardware_us"] == pytest.approx(400 * 989.4 / 1307.4 - 400)
    assert split["efficiency_us"] == pytest.approx(500 - 400 * 989.4 / 1307.4)
    assert split["text"] in diff["causes"][0]["text"]

    both = diff.roofline()
    assert both["pairs"] == [{"base": 0, "candidate": 0}, {"base": 1, "candidate": None}]
    (arrow,) = both.chart().layout.annotations
    assert (10**arrow.ay, 10**arrow.y) == pytest.approx((MM_FLOPS / 200e6, 2 * MM_FLOPS / 500e6))
    assert diff.roofline(candidate_peaks="H100 SXM").hardware.empty

    for kind in ("md", "csv"):
        diff.save(tmp_path / f"report.{kind}")
    assert "| Hardware |" in (tmp_path / "report.md").read_text()
    lines = list(csv.reader((tmp_path / "report.csv").read_text().splitlines()))
    line = next(one for one in lines if one[0] == "roofline" and one[4] == "efficiency_percent")
    assert float(line[5]) == pytest.approx(100 * split["base_efficiency"])


def test_tf32_that_one_device_lacks_is_hardware(tmp_path):
    newer = written(tmp_path / "a.json", [mm(100, 512, "float", "gemm_tf32")])
    older = written(tmp_path / "b.json", [mm(1500, 512, "float")], "Tesla V100-SXM2-16GB")
    for runs in ((newer, older), (older, newer)):
        (split,) = opdiff.diff(*runs)["hardware"]
        assert split["work_us"] == 0
        assert split["hardware_us"] * split["delta_us"] > 0


def test_the_documented_catalog_adds_a_device_and_a_formula(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/roofline.md").read_text()
    (tmp_path / "own.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", page)[1], "utf-16")
    trace = written(tmp_path / "t.json", [other("my::mlp", [[64, 512], [2048, 512]], 50)], "Z1")
    monkeypatch.setenv("OPDIFF_CATALOG", "")  # so that the command's own setting is undone
    command = ["roofline", str(trace), "--catalog", str(tmp_path / "own.toml")]
    (row,) = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["rows"]
    assert (row["flops"], row["bytes"]) == (4 * 64 * 512 * 2048, 4 * 64 * 512 + 4 * 2048 * 512)
    assert row["efficiency"] == pytest.approx(row["bytes"] / 1200e9 / 50e-6)
    assert "my::mlp" in CliRunner().invoke(app, command).stdout
    assert catalog().recognise("Ascend910B").name == "Ascend A2 313T"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[formula]]\nop = \"a\"\nbytes = \"open('x', 'w')\"", "is no formula"),
        ('[[formula]]\nop = "a"\nbytes = "9 ** 9 ** 9"', "is no formula"),
        ('[[formula]]\nop = "a"\nbytes = "2in x"', "is no formula"),
        ('[[formula]]\nop = "a"\nbyte = "1"', "unknown field `byte`"),
        ('[[device]]\nname = "a"\nmemory_gb_per_s = 3e12\ntflops = {}', "memory_gb_per_s"),
        ('[[device]]\nname = "a"\nmemory_gb_per_s = 1\ntflops = { bf16 = 1 }', "bf16"),
        ('[same_as]\na = "b"', "No device is called `b`"),
        ("[[device", "own.toml"),
    ],
)
def test_a_bad_catalog_is_refused_with_the_cause(tmp_path, monkeypatch, recwarn, text, said):
    (tmp_path / "own.toml").write_text(text)
    monkeypatch.setenv("OPDIFF_CATALOG", str(tmp_path / "own.toml"))
    with pytest.raises(opdiff.InputError, match=said):
        catalog()
    assert not recwarn


@pytest.mark.parametrize("counts", ["flops = 1e-320\nbytes = 1e6", "flops = 1e6\nbytes = 1e-320"])
def test_a_vanishing_count_is_not_drawn(tmp_path, monkeypatch, counts):
    (tmp_path / "own.toml").write_text(f'[[formula]]\nop = "my::mlp"\n{counts}')
    monkeypatch.setenv("OPDIFF_CATALOG", str(tmp_path / "own.toml"))
    run = opdiff.load(written(tmp_path / "t.json", [mm(500), other("my::mlp", [[64, 512]], 50)]))
    assert list(run.roofline().rows.name) == ["aten::mm"]
    assert list(run.roofline().chart().data[0].x) == [MM_FLOPS / (6 * 4096**2)]


def test_processors_tell_apart_two_models_of_one_name():
    names = [catalog().recognise(MI250, processors).name for processors in (110, 104)]
    assert names == ["AMD MI250X", "AMD MI250"]


def test_every_peak_has_a_source():
    for peaks in catalog().all_peaks():
        assert peaks.sources
        assert all(source.startswith("http") for source in peaks.sources)


@pytest.mark.parametrize("name", ["qwen-h100", "bert-h100", "owlv2-mi300"])
def test_real_profiles_have_the_known_figures(corpus, name):
    known = json.loads((corpus / "kineto/expected.json").read_text())["rooflines"]
    found = opdiff.load(corpus / f"kineto/{name}.json.gz").roofline()
    for row in known[f"{name}.json.gz"]["rows"]:
        wanted = row | {k: pytest.approx(row[k], rel=0.02) for k in ("flops", "bytes") if k in row}
        assert wanted in [{key: one[key] for key in row} for one in found["rows"]]
    assert all(row["roof_us"] < row["device_us"] for row in found["rows"])
    assert found.covered_share > 0.99


def test_a_replayed_layer_of_experts_is_counted_from_the_views_of_its_weights(corpus):
    found = opdiff.load(corpus / "serving/vllm-decode").roofline()
    experts = found["rows"][0]
    # gpt-oss-20b sends a token to 4 experts. Its sizes of 2880 are padded to 3072 and 2944.
    assert (experts["name"], experts["calls"]) == ("vllm::moe_forward", 24)
    assert experts["flops"] == 2 * 32 * 4 * 3 * 3072 * 2944
    assert found.covered_share > 0.99
    assert 0 < found.mfu < experts["efficiency"] < 1


def test_ascend_shows_what_its_profiler_measured(corpus):
    folder = corpus / "ascend/text-level1/rank0_ascend_pt"
    with (folder / "ASCEND_PROFILER_OUTPUT/kernel_details.csv").open() as file:
        table = list(csv.DictReader(file))

    def time_of(column, value):
        return pytest.approx(
            sum(float(r["Duration(us)"]) for r in table if r[column] == value), 1e-3
        )

    run = opdiff.load(folder)
    found = run.roofline()
    assert found.cores["cube_us"] == time_of("Accelerator Core", "AI_CORE")
    assert (found.peaks, codes(found)[0]) == (None, "roofline.which_ascend")
    first = next(row for row in table if row["Type"] == "Conv2D")
    conv = next(one for one in found["kernels"] if one["type"] == "Conv2D")
    assert conv["inputs"][1] == {"shape": "121×4×16×8", "dtype": "FLOAT", "format": "FRACTAL_Z"}
    assert conv["block_dim"] == int(first["Block Dim"])
    assert conv["ratios"]["cube_mac"] == pytest.approx(float(first["aic_mac_ratio"]))
    assert conv["ratios"]["vector_vec"] is None
    assert "NCHW to NC1HWC0" in set(found.kernels.converts)
    classes = run.table("classes", "file").groupby("class").total_us.sum()
    assert classes["Layout conversion"] == time_of("Type", "TransData")
    alexnet = 61_100_840 * 4
    lists = found.rows[found.rows.name.str.contains("_foreach")]
    assert list(lists.bytes) == [3 * alexnet, 3 * alexnet, 2 * alexnet]
    chosen = run.roofline(peaks="Ascend A2 376T")
    assert chosen.rows.efficiency.notna().all()
    reduced = {row["Type"] for row in table if row["HF32 Eligible"] == "YES"}
    assert reduced == {"Conv2D", "Conv2DBackpropFilter", "Conv2DBackpropInput"}
    bounded = set(chosen.rows.name[chosen.rows.at_most])
    assert bounded == {"aten::convolution", "aten::convolution_backward"}
    assert "roofline.hf32" in codes(chosen)
