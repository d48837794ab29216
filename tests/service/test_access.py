"""Who gets an answer: the token, Host and Origin, and the addresses that may be listened on."""

import re
import subprocess
from contextlib import closing

import pytest

from service.deployments import Deployment
from service.harness import SPDNAS, TOKEN, Client, assert_refused, covariances, npz
from spdnas_backend.launcher.checks import check_access
from spdnas_backend.store import Config, ServiceError


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    access = {"SPDNAS_TOKEN": TOKEN, "SPDNAS_ALLOWED_HOSTS": "Lab.invalid, other.invalid"}
    with closing(Deployment(tmp_path_factory.mktemp("access"), **access)) as site:
        yield site.start_api()


@pytest.mark.parametrize(
    "authorization",
    [
        b"",
        b"Bearer",
        f"Bearer {TOKEN[:-1]}".encode(),
        TOKEN.encode(),
        b"Bearer \xe9",
        b"Basic \xe9=",
    ],
    ids=["none", "empty", "short", "no scheme", "not ascii", "not base64"],
)
def test_without_the_token_only_the_health_check_answers(api, authorization):
    paths = api.read("/openapi.json")["paths"]
    routes = [(method, re.sub("{.*}", "radar", path)) for path in paths for method in paths[path]]
    others = "/", "/docs", "/openapi.json", "/health/", "/health/%2E%2E/jobs", "/nowhere"
    routes += [("get", path) for path in others] + [("options", "/jobs"), ("head", "/jobs")]
    headers = {"Authorization": authorization} if authorization else {}
    with Client(api.url) as stranger:
        statuses = {
            route: stranger.request(*route, headers=headers).status_code for route in routes
        }
    assert statuses.pop(("get", "/health")) == 200
    assert set(statuses.values()) == {401}
    assert len(statuses) > 25


def test_a_browser_can_give_the_token_as_a_password(api):
    with Client(api.url) as browser:
        assert "Basic" in browser.get("/docs").headers["WWW-Authenticate"]
        assert browser.get("/docs", auth=("anyone", TOKEN)).is_success
        assert browser.get("/docs", auth=(TOKEN, "guess")).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.invalid"},
        {"Host": "localhost.rebound.invalid:8000"},
        {"Origin": "https://page.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_foreign_hosts_and_origins_are_refused(api, headers):
    files = {"file": ("data.npz", npz(**covariances()))}
    assert_refused(api.post("/datasets", files=files, headers=headers), 403, *headers)
    assert_refused(api.get("/jobs", headers=headers), 403, *headers)
    assert api.read("/datasets")["total"] == 0


def test_a_websocket_needs_the_token_and_the_own_origin(api):
    allowed = {"Authorization": f"Bearer {TOKEN}", "Origin": api.url}
    for path in ("/models/missing/stream", "/jobs/missing/stream"):
        assert_refused(api.socket_refusal(path, hop=1), 401, "SPDNAS_TOKEN")
        foreign = allowed | {"Origin": "https://page.invalid"}
        assert_refused(api.socket_refusal(path, foreign, hop=1), 403, "Origin")
        assert_refused(api.socket_refusal(path, allowed, hop=1), 404, "'missing'")


def test_the_own_origin_a_forwarded_port_and_allowed_hosts_are_accepted(api):
    assert api.get("/jobs", headers={"Origin": api.url}).is_success
    assert api.get("/jobs", headers={"Host": "localhost:9000"}).is_success
    behind_a_proxy = {"Host": "lab.invalid", "Origin": "https://lab.invalid"}
    assert api.get("/jobs", headers=behind_a_proxy).is_success


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::", "lab.invalid", "127.0.0.1.invalid"])
def test_all_but_loopback_needs_a_token_or_the_opt_out(tmp_path, host):
    with pytest.raises(ServiceError, match="SPDNAS_TOKEN"):
        check_access(Config(home=tmp_path), host)
    check_access(Config(home=tmp_path, token=TOKEN), host)
    check_access(Config(home=tmp_path, allow_anonymous=True), host)


@pytest.mark.parametrize("command", ["serve", "api", "dashboard"])
def test_each_server_checks_that_before_it_listens(tmp_path, command):
    arguments = [SPDNAS, command, "--host", "0.0.0.0", "--port", "0"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "SPDNAS_TOKEN" in done.stderr
