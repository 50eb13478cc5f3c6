"""Two timelines, and the one selection that they share with the other views."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def compared(server, traces):
    return "/compare/{}/{}".format(*(server.upload(path)["id"] for path in traces))


def address(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def drawn(page):
    expect(page.locator('.tracks[data-loading="false"]')).to_have_count(2)
    expect(page.locator('[aria-busy="true"]')).to_have_count(0)
    return [canvas.evaluate("c => c.toDataURL()") for canvas in page.locator("canvas").all()]


def test_a_cause_leads_through_every_view_and_back(page, compared):
    page.goto(compared)
    page.get_by_role("link", name="Show in tree").first.click()
    details = page.get_by_role("complementary", name="Details")
    name = details.get_by_role("heading", level=2)
    for view in ("Flame graph", "Table", "Memory", "Timeline"):
        details.get_by_role("link", name=view, exact=True).click()
        expect(page.get_by_role("tab", selected=True)).to_contain_text(view)
        expect(name).to_have_text("aten::bmm")
    call = details.get_by_role("region", name="This call")
    expect(call.get_by_role("group", name="Base")).to_contain_text("512")
    expect(call.get_by_role("group", name="Candidate")).to_contain_text("768")
    details.get_by_role("link", name=re.compile("Its cause")).first.click()
    expect(page.get_by_role("button", expanded=True).first).to_contain_text("aten::bmm")
    page.go_back()
    expect(call).to_be_visible()


def test_the_tracks_are_drawn_by_the_time_they_count_as_loaded(page, compared):
    page.add_init_script("""
        new MutationObserver(() => {
            const loaded = document.querySelectorAll('.tracks[data-loading="false"] canvas');
            if (loaded.length === 2) window.atFirst ??= [...loaded].map((one) => one.toDataURL());
        }).observe(document, { subtree: true, attributes: true, childList: true });
    """)
    page.goto(f"{compared}?tab=timeline")
    assert drawn(page) == page.evaluate("window.atFirst")


def test_both_sides_move_together_and_the_address_keeps_the_place(page, compared):
    page.goto(f"{compared}?tab=timeline")
    before = drawn(page)
    page.locator("canvas").first.hover()
    page.mouse.wheel(0, -400)
    page.wait_for_url(re.compile("from="))
    zoomed = address(page)
    assert all(now != then for now, then in zip(drawn(page), before, strict=True))
    page.locator(".tracks").last.press("d")
    page.wait_for_url(lambda _: address(page)["from"] != zoomed["from"])
    assert float(address(page)["from"]) > float(zoomed["from"])
    moved = drawn(page)
    page.reload()
    assert drawn(page) == moved
    page.get_by_role("button", name="Trace", exact=True).click()
    page.go_back()
    assert drawn(page) == moved
    with page.expect_download() as download:
        page.get_by_role("region", name="Candidate").get_by_text("Download the trace").click()
    assert download.value.suggested_filename == "after.json"


def test_a_click_on_a_kernel_selects_it_and_its_partner(page, server, compared):
    (match,) = server.get(f"{compared}/tree/search", search="aten::bmm", limit=1)["items"]
    page.goto(f"{compared}?tab=timeline&node={match['id']}")
    page.get_by_role("button", name="Kernels", exact=True).click()
    drawn(page)
    side = page.get_by_role("region", name="Candidate")
    canvas = side.locator("canvas").bounding_box()
    stream = side.get_by_text(re.compile("^Stream")).first.bounding_box()
    middle = (canvas["x"] + canvas["width"] / 2, stream["y"] + stream["height"] / 2)
    page.mouse.move(*middle)
    kernel = page.locator(".tooltip > strong").first.inner_text()
    page.mouse.click(*middle)
    details = page.get_by_role("complementary", name="Details")
    expect(details.get_by_role("heading", level=2)).to_have_text(kernel)
    call = details.get_by_role("region", name="This call")
    expect(call.get_by_role("group", name="Base")).to_contain_text("aten::bmm")
    assert "candidate_kernel" in address(page)
