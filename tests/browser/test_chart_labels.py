"""Plotly reads tags, entities and `%{x}` in labels, and the page translates labels."""

import pytest
from playwright.sync_api import expect

from builders import kernel, op, simulate, write_kineto

NAMES = ["<a href='/x'>&amp;%{x}</a>", "<b>a</b><br><img>$x$", "Memory"]


@pytest.fixture(scope="module")
def runs(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    ids = []
    for run_name, us in zip(NAMES, (1000, 2000, 3000), strict=True):
        step = [op(name, kernel("work", us * (3 - index))) for index, name in enumerate(NAMES)]
        trace = write_kineto(simulate(step, 5, jitter=0.01, seed=us), folder / f"{us}.json")
        ids.append(server.upload(trace, name=run_name, project="names")["id"])
    return ids


def hover(page, point):
    """Plotly's drag layer lies over the points, so the hover is forced."""
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    return page.locator(".hovertext")


@pytest.mark.parametrize(
    ("language", "rest", "kind"),
    [("en", "Everything else", "kernel time"), ("zh", "其余部分", "内核耗时")],
)
def test_op_names_show_literally(page, runs, language, rest, kind):
    page.goto(f"/compare/{runs[0]}/{runs[1]}?lang={language}")
    waterfall = page.locator(".chart").filter(has=page.locator(".waterfalllayer"))
    expect(waterfall.locator(".ytick").nth(3)).to_have_text(rest)
    for index, name in enumerate(NAMES):
        expect(waterfall.locator(".ytick").nth(index)).to_have_text(name)
        bar = waterfall.locator(".point path").nth(index)
        expect(hover(page, bar)).to_have_text(f"{name} · {kind}")


def test_run_names_show_literally(page, runs):
    page.goto("/projects/names?lang=zh")
    expect(page.locator(".legendtext").first).to_have_text("单步耗时")
    for index, name in enumerate(NAMES):
        point = page.locator(".scatterlayer .point").nth(index)
        expect(hover(page, point)).to_contain_text(f"{name}: ")
