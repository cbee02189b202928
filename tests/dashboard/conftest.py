import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.visitor import PATIENCE_MS, Visitor
from tests.support import missing

_NO_BACKGROUND_TRAFFIC = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


# Not for the session: Playwright keeps an event loop running, which would get in other tests' way.
@pytest.fixture(scope="module")
def chromium():
    # The whole browser builds a window for each test, which costs more than most tests do.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium") or missing("Chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_NO_BACKGROUND_TRAFFIC)


@pytest.fixture
def visitor(chromium):
    """A fresh browser. The test fails on any console error, script alert or request to another host."""
    with chromium.new_context(locale="en-GB", timezone_id="Asia/Tokyo") as context:
        visitor = Visitor(context)
        yield visitor
        assert visitor.complaints == []
