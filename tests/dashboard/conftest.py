import os
import shutil

import pytest

from dashboard.browsing import launched, profile, watched_page
from service.harness import serving


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home")) as service:
        yield service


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
