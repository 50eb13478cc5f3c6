import re

from playwright.sync_api import expect

from builders import kernel, op, simulate, write_kineto
from support.suites import CASES


def test_a_diff_row_gets_its_test_result(page, server, tmp_path):
    def run_with(rows):
        step = [op("aten::mm", kernel("gemm", 10 * rows), shapes=[[rows, 16], [16, 8]])]
        return server.upload(write_kineto(simulate(step, 6), tmp_path / f"{rows}.json"))["id"]

    page.goto(f"/compare/{run_with(32)}/{run_with(64)}")
    page.get_by_role("link", name="Show in tree").first.click()
    details = page.get_by_role("complementary", name="Details")
    details.get_by_role("button", name="Test this op").click()
    page.get_by_role("button", name="Start tests").click()
    page.get_by_role("button", name="Done").click()

    row = page.get_by_role("row", selected=True)
    result = row.get_by_role("link", name="Candidate test")
    expect(result).to_contain_text(re.compile(r"passed [\d.]+ [µm]s"))
    expect(row.get_by_role("link", name="Base test")).to_have_count(0)
    result.click()
    case = page.get_by_role("region", name="Case details")
    expect(case).to_contain_text("aten::mm")
    expect(case).to_contain_text(re.compile(r"64\D+16"))


def test_a_failing_case_shows_its_errors(page, tmp_path):
    (tmp_path / "cases.csv").write_text(CASES)
    page.goto("/suites")
    page.get_by_role("button", name="Run a case file").click()
    page.get_by_label("Cases as").set_input_files(tmp_path / "cases.csv")
    page.get_by_role("button", name="Start tests").click()

    page.get_by_role("navigation", name="Status").get_by_role("link", name="1 failed").click()
    cases = page.get_by_role("table", name="Cases").get_by_role("link")
    expect(cases).to_have_text(["wrong"])
    cases.click()
    page.reload()
    expect(page.get_by_role("table", name="Error histogram")).to_contain_text(" to ")
    expect(page.get_by_role("table", name="Worst elements")).to_contain_text(re.compile(r"\[\d+\]"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download its data").click()
    assert download.value.suggested_filename.endswith("-case-1.zip")
