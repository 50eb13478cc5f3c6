import re

import pytest
from playwright.sync_api import expect

from builders import kernel, op, simulate, write_kineto

MARKUP = "<b>x</b><img src=y>"


def workload(scale, *more):
    """Twelve ops that scale, of which `op_0` is the least, and a crowd of tiny ones."""
    large = [op(f"op_{n}", kernel(f"k{n}", 1000 * (n + 5) * scale)) for n in range(12)]
    tiny = [op(f"tiny_{n:02}", kernel("small", 10 + n)) for n in range(40)]
    return [*large, *tiny, *more]


@pytest.fixture(scope="module")
def runs(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("flame")
    sides = workload(1), workload(2, op(MARKUP, kernel("extra", 40_000)))
    return [
        server.upload(write_kineto(simulate(work, 4), folder / f"{side}.json"))["id"]
        for side, work in enumerate(sides)
    ]


@pytest.fixture
def comparison(runs):
    return "/compare/{}/{}".format(*runs)


def bar(page, name):
    return page.get_by_role("treeitem", name=name)


def top(page):
    return page.get_by_role("treeitem", level=1)


def selected(page):
    return page.get_by_role("treeitem", selected=True)


def test_zoom_is_undone_by_back_and_survives_a_swap(page, comparison):
    page.goto(f"{comparison}?tab=flame&metric=device_us")
    expect(bar(page, "op_11")).to_contain_text("+16.0 ms")
    expect(bar(page, "op_11")).to_have_class(re.compile("worse"))
    expect(bar(page, MARKUP)).to_contain_text(f"⊕ {MARKUP}")
    bar(page, "op_11").dblclick()
    expect(top(page)).to_contain_text("op_11")
    page.go_back()
    expect(top(page)).to_contain_text("Everything")
    page.go_forward()
    page.get_by_role("button", name="Swap sides").click()
    expect(top(page)).to_contain_text("−16.0 ms")
    expect(selected(page)).to_have_class(re.compile("better"))
    page.get_by_role("navigation", name="Zoomed path").get_by_text("Everything").click()
    expect(bar(page, MARKUP)).to_contain_text("⊖")


def test_the_keyboard_walks_and_unfolds(page, comparison):
    page.goto(f"{comparison}?tab=flame&metric=device_us")
    graph = page.get_by_role("tree")
    graph.press("ArrowDown")
    expect(selected(page)).to_contain_text("op_11")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("complementary", name="Details")).to_contain_text("op_10")
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    expect(top(page)).to_contain_text("smaller")
    expect(bar(page, "tiny_00")).to_be_visible()
    page.keyboard.press("Backspace")
    expect(top(page)).to_contain_text("Everything")
    expect(graph).to_be_focused()


def test_search_reveals_a_folded_row_of_one_run(page, runs):
    page.goto(f"/runs/{runs[0]}?tab=flame&metric=device_us")
    expect(top(page)).to_be_visible()
    expect(bar(page, "tiny_03")).to_have_count(0)
    page.get_by_role("searchbox").fill("tiny_03")
    expect(selected(page)).to_contain_text("tiny_03")
    expect(page.get_by_text("1 of 1")).to_be_visible()
    page.reload()
    expect(selected(page)).to_contain_text("tiny_03")


def test_a_late_cause_leads_to_its_bar_and_back(page, comparison):
    page.goto(comparison)
    page.get_by_role("button", name=re.compile("Show all")).click()
    page.reload()
    cause = page.get_by_role("listitem").filter(has=page.get_by_title("op_0", exact=True))
    # By key, since rows above it still grow as their test buttons arrive.
    cause.get_by_role("link", name="Show in flame graph").press("Enter")
    expect(selected(page)).to_have_accessible_name(re.compile("^op_0"))

    page.goto(page.url.replace("causes=all&", ""))
    page.get_by_role("link", name="Its cause").click()
    expect(cause).to_have_attribute("aria-current", "true")
    expect(cause.get_by_role("button", expanded=True)).to_be_in_viewport()
    cause.get_by_role("button", expanded=True).click()
    expect(page.get_by_role("button", expanded=True)).to_have_count(0)
