"""The search that `spdnas serve --demo` submits, through the API like any other."""

from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from spdcore.data import DEMOS, write_npz
from spdnas_backend.store import ServiceError

_SEARCH = {
    "budget_seconds": 90,
    "settings": {
        # At the paper's rate of 3e-4, so few epochs would hardly move the alphas.
        "search": {"epochs": 24, "alpha_learning_rate": 0.0015},
        "train": {"epochs": 30},
    },
}


def submit_demo(client: httpx.Client, api: str) -> str:
    """Upload simulated radar returns and queue a short search on them. Returns the job's id."""
    with TemporaryDirectory(prefix="spdnas-demo-") as folder:
        path = Path(folder, "radar-demo.npz")
        write_npz(DEMOS["radar"](), path)
        with path.open("rb") as file:
            dataset_id = _id_in(client.post(f"{api}/datasets", files={"file": file}, timeout=None))
    search = {"dataset_id": dataset_id, **_SEARCH}
    return _id_in(client.post(f"{api}/jobs/search", json=search, timeout=None))


def _id_in(response: httpx.Response) -> str:
    if response.is_error:
        raise ServiceError(f"the API refused the demo: {response.text}")
    return str(response.json()["id"])
