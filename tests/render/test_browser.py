import shutil

import pytest
from playwright.sync_api import sync_playwright

from reportgen.render.page import Page
from tests.render.pages import NAMES

CLIPPED_LABELS = """() => [...document.querySelectorAll('svg text')].filter(text => {
    const label = text.getBoundingClientRect(), chart = text.closest('svg').getBoundingClientRect();
    return label.left < chart.left - 2 || label.right > chart.right + 2
        || label.top < chart.top - 3 || label.bottom > chart.bottom + 3;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("no Chromium is installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.mark.parametrize("name", NAMES)
def test_the_page_works_offline_on_a_desktop_and_a_phone(browser, gallery, tmp_path, name):
    (path := tmp_path / "memo.html").write_text(Page.of(gallery[name]).html(), encoding="utf-8")
    for width in (1400, 375):
        page, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto(path.as_uri())
        assert (
            page.evaluate(
                "document.fonts.ready.then(fonts => [...fonts].filter(font => font.status == 'loaded').length)"
            )
            == 4
        )
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(CLIPPED_LABELS) == []
        assert (
            page.locator("figure").count()
            == page.locator("details").count() + 1
            == page.locator("svg > title").count()
            > 1
        )

        table = page.locator("details table").first
        assert not table.is_visible()
        page.locator("summary").first.click()
        assert table.is_visible()
        page.locator("nav a[href='#noise_floor']").click()
        assert abs(page.locator("#noise_floor").bounding_box()["y"]) < 50
        page.close()
