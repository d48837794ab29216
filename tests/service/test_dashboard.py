"""The dashboard in a real browser."""

import json
import re

from playwright.sync_api import expect

import spdcore
from service.harness import ENDLESS, Client, api_alone, free_port, running_module, wait_until
from spdcore.spec import Architecture

MARKUP = "![x](pixel.png) <b>bold **and** :red[red] $1$.npz"


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    assert started.value.suggested_filename == name
    return started.value.path()


def heat_map_numbers(page, index):
    """The page's first two charts are the heat maps of the reduction and the normal cell."""
    return page.get_by_test_id("stVegaLiteChart").nth(index).locator(".mark-text.role-mark text")


def test_eeg_goes_from_upload_to_the_browser_and_its_downloads(service, page, benchmark_data):
    from spdcore.linalg import backend

    api, data = service.api, benchmark_data / "ssvep_exo.npz"
    dataset = api.upload(data.read_bytes(), name=data.name).json()
    assert (dataset["report"]["samples"], dataset["report"]["matrix_size"]) == (864, 24)
    job_id = api.submit(dataset["id"], {"search": {"epochs": 2}, "train": {"epochs": 8}})

    page.goto(service.dashboard)
    page.get_by_role("link", name=job_id).click()
    expect(page).to_have_url(f"{service.dashboard}/?job={job_id}")
    result = api.succeeded(job_id)
    assert result["runtime"]["kernels"].startswith("native") == backend().startswith("native")
    assert result["test"]["accuracy"] > 0.35  # Chance is a quarter.

    table = page.get_by_test_id("stTable")
    expect(table).to_contain_text(f"{100 * result['test']['accuracy']:.1f}%")
    expect(table).to_contain_text(f"{result['parameters']:,}")
    for index, kind in enumerate(("reduction", "normal")):
        weights = [w for edge in result["alphas"][-1]["edges"][kind] for w in edge["weights"]]
        numbers = heat_map_numbers(page, index)
        expect(numbers).to_have_text([f"{weight:.2f}" for weight in weights])
        labels = page.get_by_test_id("stGraphVizChart").nth(index).locator(".edge text")
        expect(labels).to_have_count(4)
        cell = result["architecture"]["cells"][kind]
        assert sorted(labels.all_text_contents()) == sorted(e["operation"] for n in cell for e in n)
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2 + 4)

    architecture = Architecture.model_validate_json(download(page, "architecture.json").read_text())
    assert architecture.model_dump(mode="json") == result["architecture"]
    assert json.loads(download(page, "result.json").read_text()) == result
    assert list(spdcore.load(download(page, "model.safetensors")).classes) == result["classes"]


def test_the_heat_maps_move_until_the_job_ends(service, page):
    job_id = service.api.submit(service.api.add_dataset(), ENDLESS)
    try:
        page.goto(f"{service.dashboard}/?job={job_id}")
        expect(page.get_by_text(re.compile(r"Searching, epoch \d+ of 10000"))).to_be_visible()
        numbers = heat_map_numbers(page, 1)
        expect(numbers).to_have_count(5 * 6)
        earlier = wait_until(numbers.all_text_contents)
        wait_until(lambda: numbers.all_text_contents() not in ([], earlier))
    finally:
        service.api.post(f"/jobs/{job_id}/cancel")
    expect(page.get_by_text("This job was cancelled")).to_be_visible()


def test_users_text_stays_text(service, page):
    api = service.api
    dataset_id = api.add_dataset(name=MARKUP)
    job = api.ended(api.submit(dataset_id, {"data": {"read": {"samples": MARKUP}}}))
    assert MARKUP in job["error"]
    requested = []
    page.on("request", lambda request: requested.append(request.url))

    page.goto(service.dashboard)
    expect(page.get_by_text(MARKUP, exact=True)).to_be_visible()
    page.get_by_role("link", name=job["id"]).click()
    expect(page.get_by_text("This job failed")).to_be_visible()
    expect(page.get_by_text(job["error"], exact=True)).to_be_visible()
    expect(page.get_by_text(f"on {MARKUP}, submitted")).to_be_visible()
    assert not [url for url in requested if "pixel" in url]


def test_each_dead_end_says_what_to_do(page, tmp_path):
    api_port, port = free_port(), free_port()
    options = f"--api=http://127.0.0.1:{api_port}", "--host=127.0.0.1", f"--port={port}"
    with running_module("spdnas_dashboard", *options), Client(f"http://127.0.0.1:{port}") as site:
        wait_until(lambda: site.answers("/"))
        page.goto(site.url)
        expect(page.get_by_text("The API does not answer")).to_be_visible()

        with api_alone(tmp_path, api_port) as api:
            expect(page.get_by_text("No jobs yet")).to_be_visible()
            expect(page.get_by_text("No worker is running")).to_be_visible()

            dataset_id = api.add_dataset()
            oldest, *_, newest = [api.submit(dataset_id) for _ in range(16)]
            expect(page.get_by_role("link", name=newest)).to_be_visible()
            page.get_by_role("button", name="Page 2").click()
            page.get_by_role("link", name=oldest).click()
            expect(page.get_by_text("waits for a free worker")).to_be_visible()

            page.goto(f"{site.url}/?job=missing")
            expect(page.get_by_text("there is no job with the id 'missing'")).to_be_visible()


def test_the_dashboard_gives_no_data_to_a_foreign_host(service):
    handshake = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Protocol": "streamlit",
    }
    for host, status in (("localhost", 101), ("rebound.invalid", 403)):
        with (
            Client(service.dashboard) as site,
            site.stream("GET", "/_stcore/stream", headers={**handshake, "Host": host}) as response,
        ):
            assert response.status_code == status
