import pytest

from tests.canvas.page import Page


@pytest.fixture
def show():
    """Opens pages, and closes their designers after the test."""
    pages = []

    def opened(*arguments):
        pages.append(Page(*arguments))
        return pages[-1]

    yield opened
    for page in pages:
        page.designer.close()
