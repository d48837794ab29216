"""The API against its own description."""

from contextlib import closing
from functools import partial

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error

from service.deployments import Deployment
from service.harness import PATIENCE_SECONDS, wait_until

FUZZING = settings(
    max_examples=15,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(scope="module")
def site(postgres_server, tmp_path_factory):
    """On Postgres, which refuses more values than SQLite does."""
    with closing(Deployment(tmp_path_factory.mktemp("openapi"), postgres_server)) as site:
        site.start_api()
        site.start_worker()
        yield site


def test_every_example_is_accepted_and_starts_to_run(site):
    def is_past_preparing(job_id):
        job = api.job(job_id)
        return job["finished_at"] or (job["progress"] and job["progress"]["phase"] != "prepare")

    api, dataset_id, tried = site.api, site.api.add_dataset(), 0
    for kind in ("search", "train", "study"):
        operation = api.read("/openapi.json")["paths"][f"/jobs/{kind}"]["post"]
        for example in operation["requestBody"]["content"]["application/json"]["examples"].values():
            body = example["value"] | {"dataset_id": dataset_id}
            job_id = api.post(f"/jobs/{kind}", json=body).raise_for_status().json()["id"]
            runs = api.read("/jobs", study_id=job_id)["items"]
            first = runs[-1]["id"] if runs else job_id
            wait_until(partial(is_past_preparing, first))
            api.post(f"/jobs/{job_id}/cancel")
            assert api.job(first)["error"] is None
            tried += 1
    assert tried == 6


def test_schemathesis_finds_no_server_error(site):
    api = site.api
    real = {"dataset_id": api.add_dataset()}
    # A model of one view, since a network of cells takes long to export.
    quick = {"views": {"most": 1}, "race": {"networks": []}, "baselines": "none"}
    real["job_id"] = api.submit(real["dataset_id"], quick)
    api.succeeded(real["job_id"])
    site.stop_workers()  # Generated settings are there to be checked, not run.
    schema = schemathesis.openapi.from_dict(api.read("/openapi.json"))
    statuses = set()

    def fuzz(operation, mode):
        @FUZZING
        @given(operation.as_strategy(generation_mode=mode), st.booleans())
        def call(case, is_aimed):
            # Generated ids exist by no chance, and would take no request past its 404.
            if is_aimed and case.method.upper() != "DELETE":
                for part in (case.path_parameters, case.body):
                    if isinstance(part, dict):
                        part.update({key: real[key] for key in part.keys() & real.keys()})
            response = case.call(base_url=api.url, timeout=PATIENCE_SECONDS)
            case.validate_response(response, checks=[not_a_server_error])
            statuses.add(response.status_code)

        call()

    for path, methods in schema.raw_schema["paths"].items():
        for method, description in methods.items():
            fuzz(schema[path][method], schemathesis.GenerationMode.POSITIVE)
            if (
                "requestBody" in description
                or description.get("parameters", [{}])[-1].get("in") == "query"
            ):
                fuzz(schema[path][method], schemathesis.GenerationMode.NEGATIVE)
    assert statuses >= {200, 201, 202, 404, 409, 422}
