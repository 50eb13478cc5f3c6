import re
import time

import pytest
from playwright.sync_api import expect

from support.server import Server, wait_for
from support.tls_proxy import tls_proxy


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "data", OPDIFF_REQUIRE_AUTH="true") as running:
        printed = wait_for(lambda: re.search(r"opdiff_[\w-]{43}", running.log.read_text()))
        running.admin_token = printed[0]
        running.api.headers["Authorization"] = f"Bearer {running.admin_token}"
        yield running


def new_token(server, name, role):
    return server.api.post("/tokens", json={"name": name, "role": role}).json()


def sign_in(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    page.get_by_role("button", name="Sign in").click()


@pytest.fixture
def refusals_forgiven(faults):
    """Once the page has closed, since a request that is under way can be refused later."""
    yield
    faults[:] = [fault for fault in faults if "status of 401" not in str(fault)]


@pytest.mark.usefixtures("refusals_forgiven")
def test_sign_in_upload_and_sign_out(page, server, traces):
    page.goto("/jobs?state=succeeded")
    sign_in(page, "a guess")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    sign_in(page, new_token(server, "<b>ada</b>", "write")["token"])
    expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
    expect(page).to_have_url(f"{server.url}/jobs?state=succeeded")
    expect(page.get_by_role("link", name="Tokens")).to_have_count(0)

    page.get_by_label("Upload files").set_input_files(traces[0])
    expect(page.get_by_role("table", name="Jobs")).to_contain_text("before.json")
    expect(page.get_by_role("link", name="Open", exact=True)).to_be_visible()
    page.get_by_role("link", name="Projects").click()

    page.get_by_role("button", name="<b>ada</b>").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert page.context.cookies() == []


def test_a_read_token_is_offered_no_changes(page, server, traces):
    run = server.upload(traces[0])
    job = server.api.post("/jobs", json={"kind": "device_check", "target": "elsewhere"}).json()
    changes = re.compile("Edit|Delete|baseline|Check|Cancel|Forget")
    page.goto("/")
    sign_in(page, new_token(server, "guest", "read")["token"])
    expect(page.get_by_role("heading", level=1)).to_have_text("Runs")
    for path, sign in [
        (f"/runs/{run['id']}", "Compare with"),
        (f"/jobs/{job['id']}", "Waiting for"),
        ("/workers", "Platform"),
    ]:
        page.goto(path)
        expect(page.get_by_role("main")).to_contain_text(sign)
        expect(page.get_by_role("button", name=changes)).to_have_count(0)
        expect(page.get_by_label("Upload files")).to_have_count(0)


@pytest.mark.usefixtures("refusals_forgiven")
def test_an_upload_with_a_revoked_token_returns_to_the_form(page, server, traces):
    token = new_token(server, "leaver", "write")
    page.goto("/projects")
    sign_in(page, token["token"])
    expect(page.get_by_text("No projects yet")).to_be_visible()
    server.api.delete(f"/tokens/{token['id']}")
    page.get_by_label("Upload files").set_input_files(traces[0])
    sign_in(page, server.admin_token)
    expect(page.get_by_role("heading", level=1)).to_have_text("Projects")


def test_an_admin_creates_and_revokes_a_token(page, server):
    page.goto("/tokens?lang=zh")
    page.get_by_role("button", name="English").click()
    sign_in(page, server.admin_token)
    page.get_by_role("row").filter(has_text="admin").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("dialog")).to_contain_text("last admin token")
    page.get_by_role("button", name="Cancel").click()

    page.get_by_role("button", name="New token").click()
    page.get_by_label("Name").fill("nightly")
    page.get_by_role("combobox", name="Role").select_option("write")
    page.get_by_role("button", name="Create token").click()
    secret = page.get_by_role("dialog").get_by_role("code").inner_text()
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_text(secret)).to_have_count(0)

    def role():
        reply = server.api.get("/auth/session", headers={"Authorization": f"Bearer {secret}"})
        return reply.json()["role"]

    assert role() == "write"
    row = page.get_by_role("row").filter(has_text="nightly")
    row.get_by_role("button", name="Revoke").click()
    page.get_by_role("button", name="Revoke token").click()
    expect(row).to_contain_text("Revoked")
    assert role() is None


@pytest.mark.usefixtures("refusals_forgiven")
def test_a_long_name_fits_the_top_bar_and_a_spare_admin_needs_no_warning(page, server):
    name = "W" * 60
    page.goto("/tokens")
    sign_in(page, new_token(server, name, "admin")["token"])
    page.get_by_role("row").filter(has_text=name).get_by_role("button", name="Revoke").click()
    assert page.get_by_role("banner").evaluate("bar => bar.scrollWidth <= innerWidth")
    expect(page.get_by_role("button", name="Revoke token")).to_be_enabled()
    expect(page.get_by_role("dialog")).not_to_contain_text("last admin token")
    page.get_by_role("button", name="Revoke token").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_behind_tls_the_cookie_is_secure_and_its_expiry_returns_to_the_form(
    browser, server, traces, tmp_path
):
    run_id = server.upload(traces[0])["id"]
    with (
        tls_proxy(server.port, tmp_path) as url,
        browser.new_context(base_url=url, ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        page.goto("/jobs")
        sign_in(page, server.admin_token)
        expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
        (cookie,) = context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")
        assert (cookie["expires"] - time.time()) / 86_400 == pytest.approx(30, abs=0.01)
        link = "path => fetch(path).then(reply => reply.json()).then(diff => diff.url)"
        assert page.evaluate(link, f"/api/v1/compare/{run_id}/{run_id}").startswith(url)

        context.add_cookies([cookie | {"expires": time.time() + 1}])
        sign_in(page, server.admin_token)  # waits for the form, which the page's polling brings
        expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
        assert context.cookies()[0]["expires"] >= cookie["expires"]

        page.get_by_role("button", name="first admin").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        assert context.cookies() == []
