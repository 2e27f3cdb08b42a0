import pytest
from playwright.sync_api import sync_playwright

from tests.support.lab import Lab, Notebook, launch_chromium


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    running = Lab(tmp_path_factory.mktemp("lab"))
    yield running
    running.close()


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def notebook(lab, browser):
    """Every test also holds that our script raised no error, and that the page asked no other host for anything."""
    opened = Notebook(lab, browser)
    yield opened
    opened.close()
    assert [error for error in opened.errors if "blob:" in error] == []
    assert [url for url in opened.requests if not url.removeprefix("blob:").startswith((lab.url, "data:"))] == []
