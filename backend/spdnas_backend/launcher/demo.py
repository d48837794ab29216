"""The search that `spdnas serve --demo` submits, through the API like any other."""

import httpx

from spdnas_backend.store import ServiceError

_BUDGET_SECONDS = 60


def submit_demo(api: httpx.Client) -> str:
    """Queue a short search on simulated radar returns. Returns the job's id."""
    dataset_id = _id_in(api.post("/demos/radar", timeout=None))
    search = {"dataset_id": dataset_id, "budget_seconds": _BUDGET_SECONDS}
    return _id_in(api.post("/jobs/search", json=search, timeout=None))


def _id_in(response: httpx.Response) -> str:
    if response.is_error:
        raise ServiceError(f"the API refused the demo: {response.text}")
    return str(response.json()["id"])
