import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from builders import simulate, transformer, write_kineto
from opdiff.api.pages import STATIC
from support.availability import require
from support.server import Server

PATIENCE_MS = 60_000
# No page uses WebGL, and emulating a GPU costs more than drawing without one.
WITHOUT_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
expect.set_options(timeout=PATIENCE_MS)


# Not for the whole session: Playwright keeps an event loop running, which other tests would meet.
@pytest.fixture(scope="module")
def browser():
    require((STATIC / "index.html").exists(), "the dashboard is not built: run `make frontend`")
    with sync_playwright() as playwright:
        # The shell is the same engine without the browser around it, and far cheaper to run.
        installed = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        path = installed or playwright.chromium.executable_path
        require(Path(path).exists(), "Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path, args=WITHOUT_GPU)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for each file of tests, since starting one takes longer than most tests."""
    with Server(tmp_path_factory.mktemp("server") / "data") as running:
        yield running


@pytest.fixture
def faults():
    """What the page must never do. A test that causes a fault on purpose removes it."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, server, faults):
    def check_host(request):
        if not request.url.startswith((f"{server.url}/", f"blob:{server.url}/", "data:")):
            faults.append(f"request to {request.url}")

    def check_message(message):
        if message.type == "error":
            faults.append(f"{message.text} at {message.location['url']}")

    viewport = {"width": 1280, "height": 800}
    with browser.new_context(base_url=server.url, viewport=viewport) as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = context.new_page()
        opened.on("request", check_host)
        opened.on("console", check_message)
        opened.on("pageerror", faults.append)
        yield opened


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """A transformer before and after its sequences grew, which slows `aten::bmm` most."""
    folder = tmp_path_factory.mktemp("traces")
    return [
        write_kineto(simulate(transformer(seq=seq), 6, jitter=0.01, seed=seq), folder / name)
        for name, seq in (("before.json", 512), ("after.json", 768))
    ]
