import os
import shutil

import pytest

from service.harness import PATIENCE_SECONDS, covariances, npz, serving
from spdnas_backend.store import Locations, Store

_QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture
def store(tmp_path):
    store = Store(Locations.in_home(tmp_path))
    store.migrate()
    yield store
    store.close()


@pytest.fixture
def dataset(store, tmp_path):
    source = tmp_path / "data.npz"
    source.write_bytes(npz(**covariances()))
    return store.datasets.add(source, settings={}, report={})


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service for many tests. Its folder's name has characters that matter in a URL."""
    with serving(tmp_path_factory.mktemp("service") / "my #1 home?; 100%") as service:
        yield service


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET_BROWSER)


@pytest.fixture
def page(browser):
    """A browser tab. A request that would leave loopback is stopped, and fails the test."""
    outside = []

    def stop(route):
        outside.append(route.request.url)
        route.abort()

    with browser.new_context(viewport={"width": 1366, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.route(lambda url: not url.startswith("http://127.0.0.1:"), stop)
        page = context.new_page()
        yield page
        assert page.get_by_test_id("stException").count() == 0
    assert outside == []
