import os
import shutil
from types import SimpleNamespace

import pytest

from dashboard.browsing import launched, profile, watched_page
from service.gateway import gateway
from service.harness import api_alone, dashboard_of, serving


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home")) as service:
        yield service


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """With no worker, so that jobs stay queued. The API stands behind a gateway, the `line`."""
    with (
        api_alone(home := tmp_path_factory.mktemp("site")) as api,
        gateway(api.url) as line,
        dashboard_of(line.server_port) as dashboard,
    ):
        yield SimpleNamespace(api=api, url=dashboard.url, line=line, home=home)


@pytest.fixture(scope="package")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with launched(chromium) as browser:
        yield browser


@pytest.fixture(scope="package")
def context(browser):
    """The tests share the browser's cache."""
    with profile(browser) as context:
        yield context


@pytest.fixture
def page(context):
    with watched_page(context) as page:
        yield page
