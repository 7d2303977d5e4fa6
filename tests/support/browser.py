"""Headless Chromium fixtures, for the `conftest.py` of each directory that has browser tests."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """One browser for a module. Playwright runs an event loop in this thread, so it must not outlive it."""
    names = (os.environ.get("EXPANDER_TEST_BROWSER", ""), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("No Chromium on PATH. Install it, or name it in EXPANDER_TEST_BROWSER.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a security policy violation or an external request."""
    errors = []

    def check_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            errors.append(request.url)

    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page = context.new_page()
    page.on("pageerror", errors.append)
    page.on(
        "console", lambda message: "Failed to load resource" in message.text or errors.append(message.text)
    )
    page.on("request", check_request)
    yield page
    context.close()
    assert errors == []


def get_page_width(page):
    return page.evaluate("document.documentElement.scrollWidth")
