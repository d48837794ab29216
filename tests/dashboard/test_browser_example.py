"""examples/browser runs an exported model with onnxruntime-web."""

import json
import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from playwright.sync_api import expect

from spdcore import load

ROOT = Path(__file__).parents[2]


def test_the_example_page_answers_as_the_model_does(page, tmp_path):
    if not (modules := ROOT / "build/web/node_modules").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make build/web` has not been run")
    (tmp_path / "node_modules").symlink_to(modules)
    shutil.copy(ROOT / "examples/browser/index.html", tmp_path)
    model = load(ROOT / "tests/formats/v3/rbf_views.safetensors")
    model.export(tmp_path / "model.onnx")
    window = np.load(ROOT / "tests/formats/v3/answers.npz")["X"][0].astype(np.float32)
    np.savetxt(tmp_path / "window.csv", window.T, delimiter=",")

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}")
        page.locator("input").set_input_files(tmp_path / "window.csv")
        expect(page.get_by_role("status")).not_to_be_empty()
        server.shutdown()
    found = json.loads(page.get_by_role("status").inner_text())
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(window)[0], atol=1e-4)
    assert found["unknown"] == model.is_unknown(window).tolist()
