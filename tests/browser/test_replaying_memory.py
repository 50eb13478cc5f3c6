import pickle
import re

import pytest
from playwright.sync_api import expect

from support.server import Server

MIB = 1 << 20
BASE = 1 << 40
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "data", "--demo") as running:
        yield running


def event(action, offset_mib, size_mib, function):
    return {
        "action": action,
        "addr": BASE + offset_mib * MIB,
        "size": size_mib * MIB,
        "stream": 0,
        "frames": [
            {"filename": "model.py", "line": 7, "name": name} for name in (function, "main")
        ],
    }


@pytest.fixture
def dump(tmp_path):
    """One segment. A block is alive from event 1 to 6 and another from event 2 to 4."""
    events = [
        event("segment_alloc", 0, 20, MARKUP),
        event("alloc", 0, 8, MARKUP),
        event("alloc", 8, 4, "attention"),
        *(event(action, 8, 4, "attention") for action in ("free_requested", "free_completed")),
        *(event(action, 0, 8, MARKUP) for action in ("free_requested", "free_completed")),
        event("segment_free", 0, 20, "main"),
    ]
    path = tmp_path / "tiny.pickle"
    path.write_bytes(
        pickle.dumps({"segments": [], "device_traces": [events], "allocator_settings": {}})
    )
    return path


def upload_and_open(page, path):
    page.get_by_label("Upload files").set_input_files(path)
    page.get_by_role("complementary", name="Uploads").get_by_role("link", name="Open").click()


def point_in(element, across, down):
    element.wait_for()
    box = element.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def test_the_zoom_an_opened_stack_and_the_chosen_block_survive_a_reload(page):
    page.goto("/snapshots/1")
    flame = page.get_by_role("region", name="Flame graph")
    flame.get_by_role("button").nth(1).click()
    expect(flame.locator(".above-zoom")).to_have_count(1)
    live = page.get_by_role("table", name="Live memory")
    live.get_by_role("button", disabled=False).first.click()
    expect(live.get_by_role("button", expanded=True)).to_have_count(1)
    page.reload()
    expect(flame.locator(".above-zoom")).to_have_count(1)
    expect(live.get_by_role("button", expanded=True)).to_have_count(1)

    page.get_by_role("tab", name="Segments").click()
    page.get_by_role("table", name="Blocks").get_by_role("button").last.click()
    heading = page.get_by_role("region", name="Block", exact=True).get_by_role("heading")
    chosen = heading.text_content()
    page.reload()
    expect(heading).to_have_text(chosen)


def test_click_an_event_and_read_a_blocks_stack_as_text(page, dump):
    page.goto("/snapshots")
    upload_and_open(page, dump)
    live = page.get_by_role("table", name="Live memory")
    expect(live.get_by_role("row").last).to_contain_text("12.0 MiB")
    expect(live).to_contain_text(MARKUP)
    flame = page.get_by_role("region", name="Flame graph")

    # The axis runs from -1 to 7, so event 1 is a quarter of the way along.
    plot = page.get_by_role("region", name="Memory over events").locator(".nsewdrag")
    page.mouse.click(*point_in(plot, 0.25, 0.5))
    expect(page.get_by_role("region", name="Chosen event")).to_contain_text("At event 1: alloc")
    expect(live).not_to_contain_text("attention")
    expect(flame).to_contain_text(MARKUP)

    page.get_by_role("tab", name="Segments").click()
    page.get_by_role("button", name="Next event").click()
    page.get_by_role("table", name="Blocks").get_by_role("button").first.click()
    block = page.get_by_role("region", name="Block", exact=True)
    expect(block).to_contain_text("1 event")
    expect(block.get_by_role("listitem")).to_have_text([f"model.py:7 {MARKUP}", "model.py:7 main"])
    expect(page.get_by_role("main").locator("img")).to_have_count(0)
    page.get_by_role("button", name="Close the block").click()

    page.evaluate("scrollTo(0, 0)")
    canvas = page.get_by_role("region", name="Block lifetimes").locator("canvas")
    page.mouse.click(*point_in(canvas, 0.55, 0.44))
    expect(block).to_contain_text("model.py:7 attention")

    page.mouse.move(*point_in(plot, 0.3, 0.5))
    page.mouse.down()
    page.mouse.move(*point_in(plot, 0.7, 0.5), steps=3)
    page.mouse.up()
    export = page.get_by_role("link", name="Export range")
    expect(export).to_have_attribute("href", re.compile("start=1&end=5"))
    page.get_by_role("button", name="Reset zoom").click()
    expect(export).to_have_attribute("href", re.compile("start=-1&end=7"))


def test_the_examples_snapshots_are_compared_and_predicted(page):
    page.goto("/")
    page.get_by_role("link", name="Open the example comparison").click()
    page.get_by_role("tab", name="Memory").click()
    page.get_by_role("link", name="Open on its own page").click()
    total = page.get_by_role("table", name="Difference at the peak").get_by_role("row").last
    expect(total).to_contain_text("+")
    page.get_by_role("button", name="Swap sides").click()
    expect(total).to_contain_text("\N{MINUS SIGN}")

    page.get_by_role("main").get_by_role("link").first.click()
    page.get_by_role("tab", name="What-if").click()
    page.get_by_label("expandable_segments").select_option("True")
    page.get_by_label("roundup_power2_divisions").select_option("4")
    page.get_by_role("button", name="Predict").click()
    details = page.get_by_role("region", name="About this prediction")
    expect(details).to_contain_text("CONF=expandable_segments:True,roundup_power2_divisions:4")
    predictions = page.get_by_role("table", name="Predictions")
    expect(predictions).to_contain_text("unconfirmed")

    predictions.get_by_role("link", name="Job #").click()
    page.get_by_role("region", name="Result").get_by_role("link", name="Snapshot #").click()
    expect(details).to_be_visible()


def test_a_snapshot_attaches_to_the_open_run_and_can_be_renamed_and_deleted(page, dump):
    page.goto("/runs/1")
    upload_and_open(page, dump)
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Name").fill("Renamed")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Run #1").click()
    attached = page.get_by_role("region", name="Renamed")
    expect(attached).to_contain_text("12.0 MiB")
    attached.get_by_role("button", name="Detach").click()
    expect(attached).to_have_count(0)
    page.get_by_role("button", name="Attach an uploaded one").click()
    page.get_by_role("button", name="Renamed").click()

    attached.get_by_role("link", name="Open the replay").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete snapshot").click()
    expect(page.get_by_role("table", name="Snapshots")).not_to_contain_text("Renamed")


def test_a_file_that_is_no_snapshot_says_how_to_record_one(page, tmp_path):
    (tmp_path / "weights.pkl").write_bytes(pickle.dumps({"lr": 0.1}))
    page.goto("/snapshots")
    page.get_by_label("Upload files").set_input_files(tmp_path / "weights.pkl")
    page.get_by_role("link", name="weights.pkl").click()
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("_dump_snapshot")
