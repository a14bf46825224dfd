"""Real Chromium. A visit fails on any console error, any uncaught exception, and any request to another origin."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PATIENCE = 90_000  # milliseconds; only a failing test waits so long


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("no chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def visiting(browser, origin, *, width=1280, height=800, **options):
    """Gives a page. Its `problems` must be empty at the end, so a test that provokes one calls `refusals`."""
    with browser.new_context(base_url=origin, viewport={"width": width, "height": height}, **options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.problems = problems = []
        own = (origin, "data:", f"blob:{origin}")
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack or error.message))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        yield page
        assert problems == [], problems


def refusals(page, count=1):
    """Chromium logs each 4xx answer as an error. Takes away exactly the expected ones."""
    assert [" status of 4" in each for each in page.problems] == [True] * count, page.problems
    page.problems.clear()


def assert_stays_text(page, within="body"):
    expect(page.locator(within)).to_contain_text(MARKUP)
    assert page.locator("img[src=x], b:text-is('bold')").count() == 0


def overflow(page):
    """How many pixels the page would scroll sideways."""
    return page.evaluate(
        "Math.max(...[...document.querySelectorAll('html, main')].map(e => e.scrollWidth - e.clientWidth))"
    )


def label(page, text):
    return page.locator(".labels span").get_by_text(text, exact=True)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value


def follow(page, link):
    """Its scripts have run when this returns."""
    page.get_by_role("link", name=link, exact=True).click()
    page.wait_for_load_state()


def confirm(page, action):
    """Presses a dialog's button, and waits for it to close."""
    button(page.get_by_role("dialog"), action).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def from_menu(page, menu, item):
    button(page, menu).click()
    page.get_by_role("menuitem", name=item).click()


def upload(page, control, name, content):
    with page.expect_file_chooser() as chooser:
        button(page, control).click()
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
