import re
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.lab import Lab, Notebook, launch_chromium, open_tab

FAILED = pytest.StashKey[bool]()


def pytest_collection_modifyitems(items):
    """On a loaded machine a gesture can outrun JupyterLab. A second try is in a new tab, and the summary lists it."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    item.stash[FAILED] = report.failed
    return report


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
def spares(browser):
    """JupyterLab and a kernel take longer to start than most tests do to run, so a test that passes hands them on."""
    return []


@pytest.fixture
def notebook(request, lab, browser, spares):
    """Every test also holds that our script raised no error, and that the page asked no other host for anything."""
    alone = request.node.get_closest_marker("own_tab")
    opened = spares.pop() if spares and not alone else Notebook(lab, open_tab(browser))
    page, urls, errors = opened.page, [], []
    listeners = {
        "request": lambda sent: urls.append(sent.url),
        "pageerror": lambda error: errors.append(error.stack),
        "console": lambda line: line.type == "error" and print("The page's console:", line.text[:300]),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield opened
    failed = request.node.stash[FAILED]
    if failed:
        print("The page's errors:", errors, "\nIts outputs:", page.locator(".jp-OutputArea").all_inner_texts())
    if alone or failed:
        page.close()
    else:
        opened.leave()
        spares.append(opened.follower())
    opened.close()
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert [error for error in errors if re.search(r"blob:|cteflow-nb/\w+\.js", error or "")] == []
    assert [url for url in urls if not url.removeprefix("blob:").startswith((lab.url, "data:"))] == []
