import os
import shutil

import pytest

from dashboard.browsing import launched, watched_page
from service.harness import serving


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home")) as service:
        yield service


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with launched(chromium) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page
