import re

import pytest
from playwright.sync_api import expect

from builders import kernel, op, simulate, write_kineto


@pytest.fixture(scope="module")
def runs(server, traces):
    return [server.upload(trace)["id"] for trace in traces]


@pytest.fixture
def comparison(runs):
    return "/compare/{}/{}".format(*runs)


def selected_row(page):
    return page.get_by_role("row", selected=True)


def test_keys_work_except_while_typing(page, comparison):
    page.goto(comparison)
    tab = page.get_by_role("tab", selected=True)
    expect(tab).to_have_text("Summary")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    expect(tab).to_have_text("Tree")

    page.keyboard.press("/")
    page.keyboard.type("1?")
    expect(page.get_by_role("searchbox")).to_have_value("1?")
    expect(page.get_by_text("0 matches")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).to_have_value("")

    tab.press("End")
    expect(page.get_by_role("tab").last).to_have_attribute("aria-selected", "true")
    page.go_back()
    expect(tab).to_have_text("Tree")


def test_open_rows_and_widths_outlast_a_reload(page, comparison):
    page.goto(f"{comparison}?tab=tree")
    tree = page.get_by_role("treegrid")
    opened = tree.get_by_role("row", expanded=True)
    expect(opened.first).to_be_visible()
    page.get_by_role("button", name="Collapse all").click()
    expect(opened).to_have_count(0)
    tree.press("ArrowDown")
    tree.press("*")
    expect(opened.nth(1)).to_be_visible()
    expect(tree.locator('[aria-level="2"][aria-expanded="false"]')).to_have_count(0)
    tree.press("Escape")
    expect(selected_row(page)).to_have_count(0)
    first_rows = tree.locator("tr[aria-level] .name").all_inner_texts()[:8]

    edge = page.get_by_role("separator", name="Width of Name")
    width, box = int(edge.get_attribute("aria-valuenow")), edge.bounding_box()
    edge.hover()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 100, box["y"])
    page.mouse.up()
    expect(edge).to_have_attribute("aria-valuenow", str(width + 100))
    edge.press("ArrowLeft")

    page.reload()
    expect(edge).to_have_attribute("aria-valuenow", str(width + 76))
    for index, name in enumerate(first_rows):
        expect(tree.locator("tr[aria-level] .name").nth(index)).to_have_text(name)


@pytest.mark.parametrize("path", ["/runs/{}", "/compare/{}/{}"])
def test_a_metric_widens_but_never_cuts_its_figures_off(page, runs, path):
    page.goto(path.format(*runs) + "?tab=tree")
    edge = page.get_by_role("separator", name="Width of Device time")
    usual = int(edge.get_attribute("aria-valuemin"))
    edge.press("ArrowLeft")
    edge.press("ArrowRight")
    page.reload()
    expect(edge).to_have_attribute("aria-valuenow", str(usual + 24))
    expect(page.get_by_role("columnheader", name="Device time", exact=True)).to_be_visible()


def test_ticks_outlast_back_and_a_search_that_hides_them(page, runs):
    page.goto("/")
    page.get_by_label("Select after.json").check()
    page.get_by_label("Select before.json").check()
    page.get_by_role("button", name="Swap sides").click()
    compare = page.get_by_role("link", name="Compare", exact=True)
    compare.click()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("slower per step")
    page.go_back()
    expect(page.get_by_label("Select before.json")).to_be_checked()

    page.get_by_role("searchbox").fill("no such run")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.reload()
    expect(compare).to_have_attribute("href", "/compare/{}/{}".format(*runs))


def test_more_calls_outlast_a_reload(page, server, tmp_path):
    step = [op(f"aten::op{index}", kernel("gemm", 5)) for index in range(350)]
    run = server.upload(write_kineto(simulate(step, 2), tmp_path / "long.json"))
    page.goto(f"/runs/{run['id']}?tab=calls")
    page.get_by_role("button", name="Show more (250 left)").click()
    more = page.get_by_role("button", name="Show more (150 left)")
    expect(more).to_be_visible()
    page.reload()
    expect(more).to_be_visible()

    page.get_by_text("aten::op199", exact=True).click()
    page.goto(re.sub(r"&more=[^&]*", "", page.url))
    expect(selected_row(page)).to_contain_text("aten::op199")
    expect(more).to_be_visible()


def test_a_table_row_leads_to_the_tree_and_back(page, comparison):
    # As on a host that is served over plain HTTP.
    page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto(f"{comparison}?tab=tables")
    page.get_by_role("searchbox").fill("aten::gelu")
    expect(page.get_by_text(re.compile(r"^\d+ match"))).to_be_visible()
    page.get_by_role("button", name="Name", exact=True).click()
    page.get_by_role("button", name="Find it in the tree").first.click()
    expect(selected_row(page)).to_contain_text("aten::gelu")
    expect(page.get_by_role("heading", name="aten::gelu")).to_be_visible()

    page.keyboard.press("c")
    expect(page.get_by_text("Copied aten::gelu")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    page.keyboard.press("ControlOrMeta+v")
    expect(page.get_by_role("searchbox")).to_have_value("aten::gelu")

    by_name = page.get_by_role("columnheader").first
    page.go_back()
    expect(by_name).to_have_attribute("aria-sort", "ascending")
    page.go_back()
    expect(by_name).not_to_have_attribute("aria-sort", "ascending")
    expect(page.get_by_role("searchbox")).to_have_value("aten::gelu")


def test_a_table_row_opens_its_details_in_place(page, comparison):
    page.goto(f"{comparison}?tab=tables")
    details = page.get_by_role("complementary", name="Details")
    page.get_by_text("aten::gelu", exact=True).click()
    expect(details.get_by_role("heading", name="aten::gelu")).to_be_visible()
    page.get_by_role("row").filter(has_text="aten::bmm").press("Enter")
    expect(details.get_by_role("heading", name="aten::bmm")).to_be_visible()
    expect(selected_row(page)).to_contain_text("aten::bmm")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Tables")


def test_the_peak_leads_to_what_is_live_at_it(page, runs):
    page.goto(f"/runs/{runs[0]}")
    diamond = page.get_by_role("region", name="Memory").locator(".point")
    diamond.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()
    diamond.click(force=True)
    expect(page.get_by_role("table", name="Live at peak")).to_be_visible()


def test_the_calls_view_opens_at_the_selected_call(page, runs, comparison):
    def last_call(**query):
        reply = page.request.get(f"/api/v1/runs/{runs[1]}/ops", params=query)
        calls = reply.json()["items"]
        return [call for call in calls if call["has_children"]][-1:] or calls[-1:]

    (call,) = last_call(step=4)
    assert call["has_children"]
    while call["has_children"]:
        (call,) = last_call(parent=call["id"])

    page.goto(f"{comparison}?tab=calls&candidate_op={call['id']}")
    expect(selected_row(page)).to_contain_text(call["name"])
    expect(selected_row(page)).to_be_in_viewport()
    expect(page.get_by_label("Candidate step")).to_have_value("4")

    page.keyboard.press("Escape")
    expect(selected_row(page)).to_have_count(0)
    opened = page.get_by_role("row", expanded=True)
    before = opened.count()
    page.reload()
    expect(opened).to_have_count(before)


def test_the_language_switch_is_remembered(page, comparison):
    page.goto(f"{comparison}?tab=tree")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_role("button", name="全部折叠")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    page.goto("/")
    page.get_by_role("button", name="English").click()
    expect(page.get_by_role("link", name="Runs", exact=True)).to_be_visible()
