"""What the reader opens in a memory replay is in the address, so a reload or a link keeps it."""

import pytest
from playwright.sync_api import expect

from support.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "data", "--demo") as running:
        yield running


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
