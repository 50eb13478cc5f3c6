import json
import re

import pytest
from playwright.sync_api import expect

from builders import kernel, op, pause, simulate, sync, transformer, write_kineto
from builders.serving import serve, traffic
from support.server import wait_for


@pytest.fixture(scope="module")
def comparison(server, traces):
    base, candidate = (server.upload(trace, project="model")["id"] for trace in traces)
    return f"/compare/{base}/{candidate}"


def selected_row(page):
    return page.get_by_role("row", selected=True)


def test_a_cause_leads_to_its_row_and_back(page, comparison):
    page.goto(comparison)
    change = page.locator(".changes > li")
    expect(change).to_contain_text("Sequence length: 512 → 768")
    change.get_by_role("link", name="aten::bmm").click()
    expect(page.locator(".causes li[aria-current]").first).to_contain_text("aten::bmm")
    page.get_by_role("link", name="Show in tree").first.click()
    expect(selected_row(page)).to_contain_text("aten::bmm")
    expect(selected_row(page)).to_be_in_viewport()
    details = page.get_by_role("complementary", name="Details")
    expect(details.get_by_role("group", name="Candidate")).to_contain_text("768")

    page.get_by_role("treegrid").press("ArrowRight")
    expect(page.get_by_role("treegrid").get_by_text("kernel", exact=True).first).to_be_visible()
    page.get_by_role("treegrid").press("ArrowDown")
    expect(selected_row(page)).to_contain_text("kernel")

    page.get_by_role("searchbox").fill("aten::gelu")
    expect(page.get_by_text(re.compile(r"^1 of \d+$"))).to_be_visible()
    page.reload()
    expect(selected_row(page)).to_contain_text("aten::gelu")
    page.go_back()
    expect(page.get_by_role("tab", selected=True)).to_have_text("Summary")


def test_calls_tables_and_memory(page, comparison):
    page.goto(f"{comparison}?tab=calls")
    page.get_by_role("row").filter(has_text="aten::").first.click()
    expect(page.get_by_role("group", name="Candidate")).to_contain_text("Thread")

    page.get_by_role("tab", name="Tables").click()
    page.get_by_role("searchbox").fill("aten::gelu")
    expect(page.locator("tbody tr").first).to_contain_text("aten::gelu")
    for link in page.get_by_role("navigation", name="Tables").get_by_role("link").all():
        link.click()
        table = page.get_by_role("table", name=link.inner_text(), exact=True)
        expect(table.or_(page.get_by_text("No rows"))).to_be_visible()

    page.get_by_role("tab", name="Memory").click()
    expect(page.get_by_role("table", name="Live at peak")).to_be_visible()


def test_controls_change_the_comparison_and_its_export(page, comparison):
    page.goto(f"{comparison}?tab=tree")
    verdict = page.get_by_role("region", name="Verdict")
    page.get_by_role("button", name="Swap sides").click()
    expect(verdict).to_contain_text("faster per step")

    page.get_by_role("button", name="Steps: 6 vs 6").click()
    page.get_by_role("group", name="Base steps").get_by_role("checkbox").first.uncheck()
    expect(page.get_by_role("button", name="Steps: 5 vs 6")).to_be_visible()

    page.get_by_role("button", name="Units per step").click()
    for label, value in (("Base", "768"), ("Candidate", "512"), ("Unit", "token")):
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="Apply").click()
    expect(verdict).to_contain_text("per token")

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert json.loads(download.value.path().read_text())["per_unit"]["unit"] == "token"


def test_a_refused_option_can_be_reset(page, comparison, faults):
    page.goto(f"{comparison}?steps=nonsense")
    page.get_by_role("alert").get_by_role("link", name="Reset the options").click()
    expect(page.get_by_role("region", name="Verdict")).to_be_visible()
    faults[:] = [fault for fault in faults if "steps=nonsense" not in fault]


def test_a_point_of_the_trend_compares_with_the_one_before(page, server, comparison):
    page.goto("/projects/model")
    # Plotly takes clicks on a layer above the points.
    point = page.locator(".scatterlayer .point").nth(1)
    point.wait_for()

    def opened():
        """Plotly loses a click that comes while it lays the new chart out again."""
        point.click(force=True, delay=100)
        return page.evaluate("location.pathname") != "/projects/model"

    wait_for(opened, seconds=10)
    expect(page).to_have_url(server.url + comparison)


def test_a_row_beyond_the_first_page_of_a_wide_tree_is_found(page, server, tmp_path):
    step = [op(f"op_{index:03}", kernel("work", 500 - index)) for index in range(450)]
    run = server.upload(write_kineto(simulate(step), tmp_path / "wide.json"))
    page.goto(f"/runs/{run['id']}?tab=tree")
    page.get_by_role("searchbox").fill("op_440")
    expect(selected_row(page)).to_contain_text("op_440")
    expect(selected_row(page)).to_be_in_viewport()
    assert page.get_by_role("row").count() < 100


def test_a_servers_phases_are_compared_and_one_can_be_picked(page, server, tmp_path):
    def upload(name, requests, prefill):
        run = serve(traffic(120, prefill, requests, prefills=0.3, mixed=0), prefill, jitter=0.01)
        return server.upload(write_kineto(run, tmp_path / name))["id"]

    base, candidate = upload("before.json", (4, 12), 1), upload("after.json", (8, 40), 2)
    page.goto(f"/compare/{base}/{candidate}")
    phases = page.get_by_role("table", name="Phases").get_by_role("row")
    expect(phases.filter(has_text="Prefill")).to_contain_text("slower")
    expect(phases.filter(has_text="Decode")).to_contain_text(re.compile(r"no change.*\d candidate"))
    expect(page.get_by_role("region", name="Step time against work")).to_contain_text("Tokens")

    page.get_by_role("link", name="Decode").click()
    expect(page).to_have_url(re.compile("steps=kind%3Adecode"))
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text(re.compile("No change.*One kind only: Decode"))

    page.get_by_role("button", name="Steps: ").click()
    steps = page.get_by_role("group", name="Base steps")
    assert 0 < steps.get_by_role("checkbox").count() < 60
    steps.get_by_label("Step numbers").fill("10-109")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("base_steps=10-109"))
    expect(phases.filter(has_text="Prefill")).to_contain_text("only in the base")

    page.get_by_role("link", name="before.json").click()
    rows = page.get_by_role("table", name="Server steps").get_by_role("row")
    expect(rows.nth(4)).to_contain_text(re.compile("Step 3(Prefill|Decode)"))
    rows.nth(4).get_by_role("link").click()
    step = page.get_by_label("Step", exact=True)
    expect(step).to_have_value("3")
    step.fill("9999")
    step.press("Enter")
    page.get_by_role("button", name="Previous step").click()
    expect(page).to_have_url(re.compile("base_step=118"))


def test_inferred_steps_say_so_and_give_way_to_the_whole_trace(page, server, tmp_path):
    step = transformer(layers=1)
    base, candidate = (
        server.upload(write_kineto(simulate(step, n, step_markers=False), tmp_path / f"{n}.json"))
        for n in (5, 8)
    )
    page.goto(f"/compare/{base['id']}/{candidate['id']}?tab=tree")
    verdict = page.get_by_role("region", name="Verdict")
    expect(verdict).to_contain_text(re.compile("No change.*Inferred steps"))
    page.get_by_role("link", name="Compare whole traces").click()
    expect(verdict).to_contain_text(re.compile("slower.*Whole trace"))


def test_host_time_outside_ops_is_not_said_to_be_missing(page, server, tmp_path):
    def upload(us):
        run = simulate([op("aten::mm", kernel("gemm", 50)), sync(), pause(us)], 4, stacks=False)
        return server.upload(write_kineto(run, tmp_path / f"{us}.json"))["id"]

    page.goto(f"/compare/{upload(1000)}/{upload(3000)}")
    page.get_by_role("button", name="(host time outside ops)").click()
    expect(page.locator(".cause-evidence")).to_contain_text("No op calls or kernels")
    expect(page.get_by_text("Not in this run")).to_have_count(0)
