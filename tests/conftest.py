import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tests.running import running

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def service():
    """One service at default settings, shared by every test that needs nothing special."""
    with running() as service:
        yield service


@pytest.fixture
def client(service):
    return service.client


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, service):
    """A tab that may reach only the service, and in which nothing may go wrong."""
    page = browser.new_page()
    faults = []
    page.route(
        lambda url: url.startswith("http") and not url.startswith(service.url),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    yield page
    page.close()
    assert faults == []
