"""A deployment on Postgres and Redis behind a token: the whole job, and who is let in."""

from contextlib import closing
from urllib.parse import urlsplit

import mne
import numpy as np
import onnxruntime
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed

from dashboard.browsing import (
    download,
    download_csv,
    download_from,
    expect_searches_to_find,
    field,
    follow,
    linked_ids,
    marks,
    open_tab,
    panel,
    press,
    settle,
    store,
    table_rows,
    tabs,
    type_in,
    unfold,
    upload,
    upload_together,
    watched_page,
)
from service.deployments import Deployment
from service.harness import PATIENCE_SECONDS, TOKEN, dashboard_of
from service.servers import Postgres
from spdcore import load

MISLABELLED = 0, 1, 2


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    home, hosts = tmp_path_factory.mktemp("lab"), "lab.invalid, Other.invalid"
    with (
        closing(Postgres()) as postgres,
        closing(Deployment(home, postgres, SPDNAS_TOKEN=TOKEN)) as lab,
    ):
        lab.start_worker()
        options = lab.start_api().base_url.port, "--public-api=http://localhost:1"
        with dashboard_of(*options, SPDNAS_TOKEN=TOKEN, SPDNAS_ALLOWED_HOSTS=hosts) as lab.site:
            yield lab


def sign_in(page, address, token=TOKEN):
    page.context.clear_cookies()
    page.goto(address)
    type_in(page.get_by_role("textbox", name="Access token"), token)


def resting(person, has_rhythm, folder):
    """24 seconds of EEG as an EDF file. The rhythm is at C3."""
    X = np.random.default_rng(person).normal(size=(4, 24 * 80))
    X[0] += 1.5 * has_rhythm * np.sin(2 * np.pi * 11.2 * np.arange(24 * 80) / 80 + person)
    info = mne.create_info(["C3", "Cz", "C4", "Pz"], 80, "eeg")
    mne.io.RawArray(1e-5 * X, info, verbose=False).export(path := folder / f"{person}.edf")
    return path.read_bytes()


def handshake(site, **headers):
    """The status with which the dashboard answers a request for a session."""
    headers |= {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Protocol": "streamlit",
    }
    with site.stream("GET", "/_stcore/stream", headers=headers) as response:
        return response.status_code


def test_from_recordings_of_people_to_an_exported_model_and_its_replay(lab, page, tmp_path):
    files, table = {}, ["participant_id\tdiagnosis\tsite"]
    for person in range(24):
        name, is_ill = f"sub-{person:02}", person % 2
        files[f"{name}.edf"] = resting(person, is_ill != (person in MISLABELLED), tmp_path)
        table.append(f"{name}\till\tsouth" if is_ill else f"{name}\tcontrol\tnorth")
    sign_in(page, f"{lab.site.url}/data")
    upload_together(page, files | {"participants.tsv": "\n".join(table).encode()})
    type_in(field(page, "data.epochs.window"), 2)
    unfold(page, "How to read the file")
    open_tab(page, "data.read")
    type_in(field(page, "data.read.labels"), "diagnosis")
    expect(page.get_by_test_id("stMetricValue")).to_contain_text(["288", "2", "24"])
    store(page, 288)

    press(page, "Search on this data")
    unfold(page, "All settings")
    type_in(field(page, "rounds"), 1)
    command = page.get_by_test_id("stCode")
    expect(command).to_contain_text("curl http://localhost:1/jobs/search")
    expect(command).to_contain_text("Bearer $SPDNAS_TOKEN")
    assert TOKEN not in page.content() + str(page.context.cookies())
    press(page, "Start the run")
    result = lab.api.succeeded(*linked_ids(page, "run"))
    expect(page.get_by_text(result["verdict"])).to_be_visible()
    press(page, "Export to ONNX")
    expect(tabs(page)).to_have_text(
        ["Result", "Architecture", "Checks", "Explain", "Predict", "Replay", "Details"]
    )
    assert table_rows(page, "people")[0][:2] == ["person", "6"]
    expect(marks(page, "confusion")).to_have_count(4)

    open_tab(page, "Architecture")
    for view in result["architecture"]["views"]:
        expect(panel(page, "model")).to_contain_text(view["steps"][-1]["name"])
    open_tab(page, "Checks")
    assert table_rows(page, "confounds")[0] == ["site", "100.0%", "yes"]
    assert table_rows(page, "suspects-by-group")[0][0] in {f"sub-0{k}" for k in MISLABELLED}

    open_tab(page, "Replay")
    expect(page.get_by_text("Replay a recording through the model")).to_be_visible()
    upload(page, "new.edf", resting(99, True, tmp_path))
    labels = [row["label"] for row in download_csv(page, "replay")]
    assert labels.count("ill") > 0.8 * len(labels)

    X = np.random.default_rng(0).normal(0, 1e-5, (3, 4, 160)).astype("f4")
    session = onnxruntime.InferenceSession(download(page, "model.onnx"))
    (found,) = session.run(["probabilities"], {session.get_inputs()[0].name: X})
    model = load(download(page, "model.safetensors"))
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-3)
    assert "site" in download(page, "report.html").read_text("utf-8")
    follow(page, "Runs")
    expect_searches_to_find(lab.api, page)


def test_nothing_shows_without_a_login_and_signing_out_ends_it_in_every_tab(lab, context, page):
    site, dataset_id = lab.site, lab.api.add_dataset(name="private.npz")
    sign_in(page, address := f"{site.url}/data?id={dataset_id}", TOKEN[:-1] + "é")
    expect(page.get_by_text("That is not the token")).to_be_visible()
    type_in(page.get_by_role("textbox", name="Access token"), TOKEN)
    file = download_from(page, panel(page, "class-balance"), "CSV", "class-balance.csv")
    assert b"left" in file.path().read_bytes()
    [cookie] = [f"spdnas={item['value']}" for item in context.cookies() if item["name"] == "spdnas"]
    assert handshake(site, Cookie=cookie) == 101

    with (
        watched_page(context) as other_tab,
        site.socket("/_stcore/stream", {"Cookie": cookie}) as socket,
    ):
        other_tab.goto(address)
        settle(other_tab)
        follow(page, "Sign out")
        for tab in (page, other_tab):
            expect(tab.get_by_role("textbox", name="Access token")).to_be_visible()
        socket.send(b"")
        with pytest.raises(ConnectionClosed):
            socket.recv(PATIENCE_SECONDS)
    for stranger in ("", "spdnas=", f"spdnas={TOKEN}", cookie):
        assert handshake(site, Cookie=stranger) == 403
        for method, path in (
            ("GET", urlsplit(file.url).path),
            ("PUT", "/_stcore/upload_file/a/b"),
            ("POST", "/_stcore/agent/interact"),
        ):
            assert site.request(method, path, headers={"Cookie": stranger}).status_code == 401
    assert site.post("/", data={"token": TOKEN, "more": "x" * 10**5}).status_code == 401


def test_foreign_hosts_and_origins_are_refused(lab):
    site = lab.site
    assert site.post("/", data={"token": TOKEN}).status_code == 303
    for host, origin, allowed in (
        ("localhost:1", "http://localhost:1", True),
        ("[::1]:1", "http://[::1]:1", True),
        ("other.invalid", "https://other.invalid", True),
        ("rebound.invalid", "http://rebound.invalid", False),
        ("localhost.rebound.invalid:1", "http://localhost.rebound.invalid:1", False),
        ("localhost:1", "http://localhost:2", False),
    ):
        headers = {"Host": host, "Origin": origin}
        assert handshake(site, **headers) == (101 if allowed else 403), headers
        assert site.get("/", headers=headers).status_code == (200 if allowed else 403), headers
