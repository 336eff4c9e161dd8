"""The report in headless Chromium, with the network off."""

import re
import shutil

import pytest

import gpucurve
from tests.report.conftest import MARKUP

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def page(browser, saved, tmp_path):
    """The report alone in a folder, on a phone."""
    page, trouble = browser.new_page(offline=True, viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda it: it.url.startswith(("file:", "data:")) or trouble.append(it.url))
    shutil.copy(saved / "report.html", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    assert trouble == []


def test_it_is_whole_offline_and_fits_a_phone(page):
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")

    assert len(widths) == 4
    assert min(widths) > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_markup_in_names_stays_text(page):
    assert page.title() == "Forecast from a pilot of 40 patients"
    assert page.get_by_role("rowheader", name=MARKUP).count() >= 1
    assert f"b{MARKUP} >" in page.inner_text(".tree")


def test_the_slider_gives_the_studys_own_forecasts(page, saved):
    page.locator("#target").press("End")

    forecast = gpucurve.load(saved).forecast("knn", 800)
    assert page.inner_text("#size") == "800"
    cells = page.locator("#outlook tr", has_text="knn").locator("td").all_inner_texts()
    assert cells[:2] == [f"{forecast.error:.1%}", f"{forecast.low:.1%} to {forecast.high:.1%}"]
    assert "outside the backtested range" in page.inner_text("#caution")


def test_it_prints_on_a_few_pages_without_the_slider(page):
    page.emulate_media(media="print")

    assert not page.is_visible("#target")
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 6
