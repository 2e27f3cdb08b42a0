import pytest
from playwright.sync_api import sync_playwright

from tests.support.lab import Lab, Notebook, launch_chromium, open_tab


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


@pytest.fixture(scope="package")
def spare_tabs(browser):
    """JupyterLab takes longer to load than most tests do to run, so a test that passes hands its tab to the next."""
    return []


@pytest.fixture
def notebook(request, lab, browser, spare_tabs):
    """Every test also holds that our script raised no error, and that the page asked no other host for anything."""
    alone, failures = request.node.get_closest_marker("own_tab"), request.session.testsfailed
    page = spare_tabs.pop() if spare_tabs and not alone else open_tab(browser)
    urls, errors = [], []
    listeners = {"request": lambda sent: urls.append(sent.url), "pageerror": lambda error: errors.append(error.stack)}
    for event, listener in listeners.items():
        page.on(event, listener)
    opened = Notebook(lab, page)
    yield opened
    if alone or request.session.testsfailed > failures:
        page.close()
    else:
        opened.leave()
        spare_tabs.append(page)
    opened.close()
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert [error for error in errors if "blob:" in (error or "")] == []
    assert [url for url in urls if not url.removeprefix("blob:").startswith((lab.url, "data:"))] == []
