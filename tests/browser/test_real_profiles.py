from playwright.sync_api import expect


def test_real_profiles_are_compared_and_outlast_a_restart(corpus, page, server):
    def upload_and_compare(*picks):
        page.goto("/")
        for button, paths in picks:
            page.get_by_role("banner").get_by_label(button).set_input_files(paths)
        page.get_by_role("link", name="Compare these two").click()
        page.get_by_role("tab", name="Tree").click()
        expect(page.get_by_role("treegrid")).to_contain_text("aten::")
        return page.url, page.get_by_role("heading", level=1).inner_text()

    qwen = [corpus / "kineto" / f"qwen-{device}.json.gz" for device in ("h100", "mi300")]
    ranks = [corpus / "ascend" / "text-level1" / f"rank{rank}_ascend_pt" for rank in (0, 1)]
    comparisons = [
        upload_and_compare(("Upload files", qwen)),
        upload_and_compare(*(("Upload folder", folder) for folder in ranks)),
    ]

    page.goto("about:blank")
    server.stop()
    server.start()

    for url, headline in comparisons:
        page.goto(url)
        expect(page.get_by_role("heading", level=1)).to_have_text(headline)
        expect(page.get_by_role("treegrid")).to_contain_text("aten::")
    page.goto("/")
    for path in (*qwen, *ranks):
        expect(page.get_by_role("link", name=path.name)).to_be_visible()
