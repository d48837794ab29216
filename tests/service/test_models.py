"""Models through the API: uploaded, adapted, predicting, streaming, explained and exported."""

import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import onnxruntime
import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from service.deployments import Deployment, on_one_database
from service.harness import (
    MISHAPS,
    alive,
    api_alone,
    assert_refused,
    kill_outright,
    npz,
    wait_until,
)
from spdcore import load
from spdcore.data import Dataset
from synthetic import planted

DATA = planted("eyes")
OTHER = {"file": ("other.npz", npz(X=DATA["X"][-20:], y=DATA["y"][-20:]))}
FORMATS = Path(__file__).parents[1] / "formats"
BRIEF = {
    "race": {"trials": 1, "folds": 2, "networks": []},
    "views": {"kinds": ["time_basis"]},
    "baselines": "none",
}


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    home = tmp_path_factory.mktemp("models")
    with closing(Deployment(home, postgres, MISHAP_FOLDER=str(home), **MISHAPS)) as site:
        site.client = site.start_api()
        site.start_worker()
        yield site


@pytest.fixture
def job(site):
    site.client.succeeded(job_id := site.client.submit(site.client.add_dataset(npz(**DATA)), BRIEF))
    return job_id


@pytest.fixture(scope="module")
def model_file(site, tmp_path_factory):
    site.client.succeeded(job_id := site.client.submit(site.client.add_dataset(npz(**DATA)), BRIEF))
    path = tmp_path_factory.mktemp("model") / "eyes.safetensors"
    path.write_bytes(site.client.get(f"/jobs/{job_id}/model").content)
    return path


@pytest.fixture
def uploaded(site, model_file):
    """The route of a model that has no job."""
    return f"/models/{site.client.add_model(model_file.read_bytes()).json()['id']}"


def test_an_adapted_model_has_its_own_id_until_it_or_its_job_is_deleted(site, job, tmp_path):
    api, X, y = site.client, DATA["X"][-8:], DATA["y"][-8:]
    from_file = api.post(f"/jobs/{job}/adapt", files={"file": ("ann.npz", npz(X=X, y=y))}).json()
    body = {"X": X.tolist(), "y": y.tolist()}
    blind = api.post(f"/jobs/{job}/adapt", json=body, params={"labels": False}).json()
    assert [made["adaptation"]["labelled"] for made in (from_file, blind)] == [8, 0]
    assert api.read(f"/jobs/{job}/models") == [blind, from_file]
    site.store.job_files.prune(job)

    (tmp_path / "old").write_bytes(api.get(f"/jobs/{job}/model").content)
    (tmp_path / "new").write_bytes(api.get(f"/models/{from_file['id']}/model").content)
    expected = load(tmp_path / "old").adapt(X, y).predict_proba(X)
    np.testing.assert_allclose(load(tmp_path / "new").predict_proba(X), expected, atol=1e-6)
    reply = api.post(f"/models/{from_file['id']}/predict", json=body).json()
    np.testing.assert_allclose(reply["probabilities"], expected, atol=1e-6)

    assert api.delete(f"/models/{blind['id']}").status_code == 204
    assert api.read(f"/jobs/{job}/models") == [from_file]
    assert api.delete(f"/jobs/{job}").status_code == 204
    assert_refused(api.get(f"/models/{from_file['id']}"), 404, from_file["id"])
    assert site.store.files.keys(f"jobs/{job}") == []


@on_one_database
def test_json_arrays_are_predicted_as_a_file_is(site, job):
    api, route, X = site.client, f"/jobs/{job}/predict", DATA["X"][:40]
    expected = api.post(route, files={"file": ("new.npz", npz(X=X))}).json()
    assert api.post(route, json={"X": X.tolist()}).json() == expected
    (gappy := X[:2].tolist())[0][0][0] = None
    assert api.post(route, json={"X": gappy}).json()["labels"] == [None, expected["labels"][1]]
    assert_refused(api.post(route), 422, "file", "X")
    assert_refused(api.post(route, json={"x": []}), 422, "X")
    assert_refused(api.post(route, json={"X": [["a"]]}), 422, "numbers")
    assert_refused(api.post(route, json={"X": X[:2, :3].tolist()}), 422, "12 channels")
    headers = {"Content-Type": "application/json"}
    assert_refused(api.post(route, content=b"{", headers=headers), 422, "JSON")


@on_one_database
def test_the_test_part_is_explained_and_joins_the_report(site, job):
    api = site.client
    assert_refused(api.get(f"/jobs/{job}/explanation"), 409, "no explanation yet")
    found = api.post(f"/jobs/{job}/explain").json()
    assert found["loss"] == pytest.approx(api.read(f"/jobs/{job}/result")["test"]["log_loss"], 1e-3)
    assert api.read(f"/jobs/{job}/explanation") == found
    assert "slow frontal activity" in api.get(f"/jobs/{job}/report").text
    api.delete(f"/datasets/{api.job(job)['dataset_id']}").raise_for_status()
    assert_refused(api.post(f"/jobs/{job}/explain"), 409, "deleted")
    learned = {"X": DATA["X"][:20].tolist(), "y": DATA["y"][:20].tolist()}
    assert_refused(api.post(f"/jobs/{job}/explain", json=learned), 422, "learned from")
    second = api.post(f"/jobs/{job}/explain", files=OTHER).json()
    assert (found["part"], second["part"], second["samples"]) == ("test", "other", 20)
    assert api.read(f"/jobs/{job}/explanation") == found


@on_one_database
def test_other_data_is_kept_until_the_test_part_is_explained(site, job):
    api = site.client
    api.post(f"/jobs/{job}/explain", files=OTHER).raise_for_status()
    assert api.read(f"/jobs/{job}/explanation")["data_name"] == "other.npz"
    api.post(f"/jobs/{job}/explain").raise_for_status()
    assert api.read(f"/jobs/{job}/explanation")["part"] == "test"


@on_one_database
def test_predictions_name_the_subjects_and_can_pool_them(site, job):
    api, route = site.client, f"/jobs/{job}/predict"
    body = {"X": DATA["X"][:6].tolist(), "groups": ["ann", "bob"] * 3}
    each = api.post(route, json=body).json()
    pooled = api.post(route, json=body, params={"per_person": True}).json()
    assert (each["groups"], pooled["groups"]) == (body["groups"], ["ann", "bob"])
    means = np.reshape(each["probabilities"], (3, 2, 2)).mean(0)
    np.testing.assert_allclose(pooled["probabilities"], means)
    unnamed = api.post(route, json={"X": body["X"]}, params={"per_person": True})
    assert_refused(unnamed, 422, "subject")


def test_an_uploaded_model_works_until_it_is_deleted(site, model_file, uploaded):
    api, model, X, y = site.client, load(model_file), DATA["X"][-12:].copy(), DATA["y"][-12:]
    stored = api.read(uploaded)
    assert api.read("/models")["items"][0] == stored
    assert stored["summary"]["channel_names"] == list(DATA["channel_names"])
    assert api.get(f"{uploaded}/model").content == model_file.read_bytes()
    labels = ["blink"] * 4 + y[4:].astype(str).tolist()
    X[:4, 0] *= 30
    adapted = api.post(f"{uploaded}/adapt", json={"X": X.tolist(), "y": labels}).json()
    assert adapted["summary"]["classes"] == ["0", "1", "blink"]
    assert api.read(f"{uploaded}/models") == [adapted]

    reply = api.post(f"{uploaded}/predict", json={"X": X.tolist()}).json()
    assert reply["unknown"] == model.predict_dataset(Dataset.from_arrays(X)).unknown
    assert set(reply["unknown"]) == {True, False}
    assert_refused(api.post(f"{uploaded}/explain"), 409, "labelled samples")

    assert api.delete(uploaded).status_code == 204
    assert_refused(api.post(f"{uploaded}/predict", json={"X": X.tolist()}), 404, stored["id"])
    assert site.store.files.keys(uploaded[1:]) == []
    reply = api.post(f"/models/{adapted['id']}/predict", json={"X": X[:4].tolist()}).json()
    assert reply["labels"] == ["blink"] * 4


@on_one_database
def test_old_model_files_are_taken_and_other_files_are_not(site, model_file, uploaded):
    api, body = site.client, {"X": DATA["X"][:1].tolist()}
    for path in (FORMATS / "v1/ensemble.safetensors", FORMATS / "v2/adapted.safetensors"):
        stored = api.add_model(path.read_bytes()).json()
        assert stored["summary"]["classes"] == list(load(path).classes)
        assert (stored["adaptation"] is None) == (path.stem != "adapted")
    before = api.read("/models")["total"], site.store.files.keys("models")
    for content in (b"", model_file.read_bytes()[:-9], OTHER["file"][1]):
        assert_refused(api.add_model(content, "<b>mine"), 422, "<b>mine", "safetensors")
    assert (api.read("/models")["total"], site.store.files.keys("models")) == before

    api.post(f"{uploaded}/predict", json=body).raise_for_status()
    kept = Path(site.config.files, uploaded[1:], "model.safetensors")
    kept.write_bytes(b"replaced by hand")
    assert_refused(api.post(f"{uploaded}/predict", json=body), 422, "safetensors")


@on_one_database
def test_a_websocket_answers_as_predict_does(site, model_file, uploaded):
    api, rng = site.client, np.random.default_rng(0)
    signal = np.hstack(DATA["X"][-6:]).astype("<f4")
    windows = np.stack([signal[:, start : start + 192] for start in range(0, 961, 32)])
    chunks = np.split(signal[::-1], np.sort(rng.integers(signal.shape[1], size=9)), axis=1)
    expected = api.post(f"{uploaded}/predict", json={"X": windows.tolist()}).json()
    query = {"hop": 0.5, "channel": DATA["channel_names"][::-1]}
    with (
        api.socket(f"{uploaded}/stream", **query) as plain,
        api.socket(f"{uploaded}/stream", steady=2, **query) as steady,
    ):

        def ask(socket, message):
            socket.send(message)
            return json.loads(socket.recv())

        assert [json.loads(socket.recv())["window_seconds"] for socket in (plain, steady)] == [3, 3]
        answers, steadied = [], []
        for chunk in chunks:
            answers += ask(plain, chunk.tobytes())["answers"]
            steadied += ask(steady, json.dumps(chunk.tolist()))["answers"]
            for bad, cause in {
                b"12345": "float32",
                "[[1], []]": "length",
                "[[1]]": "12 ch",
            }.items():
                assert cause in ask(plain, bad)["detail"]
        assert "shorter chunks" in ask(plain, bytes(4 * 12 * 32 * 202))["detail"]
        plain.send(bytes(2**20 + 48))
        with pytest.raises(ConnectionClosed, match="1009"):
            plain.recv()
        api.delete(uploaded).raise_for_status()
        assert "no model" in ask(steady, b"")["detail"]
        with pytest.raises(ConnectionClosed):
            steady.recv()

    for one, many in {"label": "labels", "unknown": "unknown"}.items():
        assert [answer[one] for answer in answers] == expected[many]
    found = [answer["probabilities"] for answer in answers]
    np.testing.assert_allclose(found, load(model_file).predict_proba(windows), atol=1e-5)
    in_process = load(model_file).stream(0.5, steady_seconds=2).push(signal)
    np.testing.assert_allclose(
        [answer["probabilities"] for answer in steadied],
        [answer.probabilities for answer in in_process],
        atol=1e-5,
    )


@on_one_database
def test_a_websocket_that_cannot_work_is_refused_with_the_cause(site, job):
    api, route = site.client, f"/jobs/{job}/stream"
    assert_refused(api.socket_refusal(route, hop=-1), 422, "hop")
    assert_refused(api.socket_refusal(route, hop=0.001), 422, "one step takes")
    assert_refused(api.socket_refusal(route, rate=100), 422, "64 Hz")
    assert_refused(api.socket_refusal(route, hop=1, channel="Cz"), 422, "'C3..'")
    assert_refused(api.socket_refusal(route, hop=1, window=80_000), 413, "values")


@on_one_database
def test_a_replay_is_bounded_and_keeps_the_extremes(site, model_file, uploaded):
    signal = np.hstack(DATA["X"][-40:])
    signal[2, 3000] = 50
    files = {"file": ("log.npz", npz(X=signal, sampling_rate=64))}

    def replay(**query):
        return site.client.post(f"{uploaded}/replay", files=files, params=query)

    reply = replay(start=30, seconds=33, hop=1.5).json()
    assert (reply["start"], reply["stop"], reply["seconds"]) == (30, 63, 120)
    windows = np.stack([signal[:, first : first + 192] for first in range(1920, 3841, 96)])
    expected = site.client.post(f"{uploaded}/predict", json={"X": windows.tolist()}).json()
    np.testing.assert_allclose(reply["answers"]["probabilities"], expected["probabilities"])
    high = reply["traces"][2]["high"]
    assert (len(high), max(high), np.argmax(high)) == (1000, 50, 1000 * (3000 - 1920) // 2112)
    assert len(replay(seconds=120, hop=1 / 64).json()["answers"]["labels"]) == 2000
    assert_refused(replay(start=500, hop=5), 422, "120 s")  # The last window ends at 118.


@on_one_database
def test_a_model_of_chosen_channels_explains_its_test_part_and_replays_just_those(site):
    api, unnamed = site.client, {key: DATA[key] for key in DATA if key != "channel_names"}
    job = api.submit(api.add_dataset(npz(**unnamed)), BRIEF | {"max_channels": 2, "rounds": 1})
    api.succeeded(job)
    chosen = api.read(f"/jobs/{job}/result")["chosen_channels"]
    explanation = api.post(f"/jobs/{job}/explain").raise_for_status().json()
    assert sorted(channel["name"] for channel in explanation["channels"]) == chosen
    files = {"file": ("log.npz", npz(X=np.hstack(DATA["X"][-4:]), sampling_rate=64))}
    traces = api.post(f"/jobs/{job}/replay", files=files).raise_for_status().json()["traces"]
    assert [trace["name"] for trace in traces] == [f"channel {row}" for row in chosen]
    window, route = DATA["X"][-1].astype("<f4"), f"/jobs/{job}/stream"
    with api.socket(route, rate=64) as vague, api.socket(route, channels=12) as told:
        for socket in (vague, told):
            assert json.loads(socket.recv())["channel_positions"] == sorted(map(int, chosen))
            socket.send(window.tobytes())
        assert "channels=" in json.loads(vague.recv())["detail"]
        vague.send(json.dumps(window.tolist()))
        (answer,) = json.loads(told.recv())["answers"]
        assert json.loads(vague.recv())["answers"][0]["label"] == answer["label"]


@on_one_database
def test_an_export_is_made_once_matches_its_model_and_holds_up_no_prediction(
    site, model_file, uploaded
):
    api, X = site.client, DATA["X"][-5:]
    task = api.post(f"{uploaded}/export").json()
    file = api.get(f"{uploaded}/onnx").raise_for_status()
    kept = Path(site.config.files, uploaded[1:], "model.onnx")
    written = kept.stat().st_mtime_ns
    assert ended(api, task)["result"]["notices"] == json.loads(file.headers["Export-Notices"])
    assert ended(api, api.post(f"{uploaded}/export").json())["state"] == "succeeded"
    assert (api.get(f"{uploaded}/onnx").content, kept.stat().st_mtime_ns) == (file.content, written)
    session = onnxruntime.InferenceSession(file.content)
    (found,) = session.run(["probabilities"], {session.get_inputs()[0].name: X.astype("f4")})
    np.testing.assert_allclose(found, load(model_file).predict_proba(X), atol=1e-3)
    assert_refused(api.get(f"{uploaded}/onnx", params={"steps": 1}), 422, "steps is 1")

    (exporter,) = [
        process
        for process in psutil.Process().children(recursive=True)
        if "spdnas_backend.reader_process" in process.cmdline()
        and any("onnxruntime" in part.path for part in process.memory_maps())
    ]
    exporter.suspend()
    task = api.post(f"{uploaded}/export", params={"steps": 128}).json()
    wait_until(lambda: api.read(f"/tasks/{task['id']}")["state"] == "running")
    assert len(api.post(f"{uploaded}/predict", json={"X": X.tolist()}).json()["labels"]) == 5
    with api.socket(f"{uploaded}/stream") as socket:
        socket.recv()
        socket.send(X[0].astype("<f4").tobytes())
        assert len(json.loads(socket.recv())["answers"]) == 1
    assert api.post(f"/tasks/{task['id']}/cancel").json()["state"] == "cancelled"
    wait_until(lambda: not alive([exporter.pid]))


def ended(api, task):
    wait_until(lambda: api.read(f"/tasks/{task['id']}")["finished_at"])
    return api.read(f"/tasks/{task['id']}")


def test_an_explanation_can_be_followed_and_cancelled_through_any_api(site, uploaded):
    api, route = site.client, f"{uploaded}/explain?wait=false"
    followed = api.post(route, files=OTHER)
    assert followed.status_code == 202
    assert ended(api, followed.json())["result"] == api.read(f"{uploaded}/explanation")
    unlabelled = api.post(route, json={"X": DATA["X"][-20:].tolist()}).json()
    assert "label" in ended(api, unlabelled)["problem"]["detail"]
    assert_refused(api.post(f"/tasks/{unlabelled['id']}/cancel"), 409, "already failed")

    def endless(name):
        task = other.post(route, files={"file": (name, OTHER["file"][1])}).json()
        return task, reader_of(site, name)

    with api_alone(site.home, SPDNAS_LEASE_SECONDS="3", **site.environment) as other:
        task, reader = endless("cancelled-waits.npz")
        assert api.read(f"{uploaded}/tasks", limit=1)[0]["state"] == "running"
        assert api.post(f"/tasks/{task['id']}/cancel").json()["state"] == "cancelled"
        wait_until(lambda: not alive([reader.pid]))

        task, reader = endless("lost-waits.npz")
        kill_outright(reader.ppid())
        assert "the API stopped" in ended(api, task)["problem"]["detail"]


def reader_of(site, name):
    """The process that has opened a file of this name, and waits there for ever."""
    note = site.home / name
    return psutil.Process(int(wait_until(lambda: note.exists() and note.read_text())))


@on_one_database
def test_explanations_hold_up_no_prediction_and_stop_when_their_clients_leave(site, uploaded):
    api, readers = site.client, []
    with ExitStack() as clients:
        for name in ("first-waits.npz", "second-waits.npz"):
            files = {"file": (name, OTHER["file"][1])}
            request = api.build_request("POST", f"{uploaded}/explain", files=files)
            client = clients.enter_context(closing(HTTPConnection("127.0.0.1", api.base_url.port)))
            client.request("POST", request.url.path, request.read(), request.headers)
            readers.append(reader_of(site, name).pid)
        large = {"file": ("large.npz", npz(X=DATA["X"][:100]))}
        assert len(api.post(f"{uploaded}/predict", files=large).json()["labels"]) == 100
        assert alive(readers) == set(readers)
    wait_until(lambda: not alive(readers))
