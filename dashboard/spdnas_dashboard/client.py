"""The HTTP API, as far as the dashboard uses it."""

from typing import Any
from urllib.parse import quote

import httpx

Json = dict[str, Any]


class UnreachableError(Exception):
    """The API gave no answer."""


class RefusedError(Exception):
    """The API answered with an error. The message may quote a user's text."""


class Api:
    def __init__(self, url: str) -> None:
        self.url = url
        self._client = httpx.Client(base_url=url, timeout=10, trust_env=False)

    def has_workers(self) -> bool:
        return bool(self._get("/health")["workers"])

    def jobs(self, *, limit: int, offset: int) -> Json:
        return self._get("/jobs", limit=limit, offset=offset)

    def job(self, job_id: str) -> Json:
        return self._get(_job_path(job_id))

    def metrics(self, job_id: str) -> Json:
        return self._get(f"{_job_path(job_id)}/metrics")

    def newest_alphas(self, job_id: str) -> Json | None:
        records = self._get(f"{_job_path(job_id)}/alphas", last=1)["alphas"]
        return records[0] if records else None

    def result(self, job_id: str) -> Json:
        return self._get(f"{_job_path(job_id)}/result")

    def download(self, job_id: str, route: str) -> bytes:
        return self._fetch(f"{_job_path(job_id)}/{route}").content

    def _get(self, path: str, **query: int) -> Json:
        body: Json = self._fetch(path, **query).json()
        return body

    def _fetch(self, path: str, **query: int) -> httpx.Response:
        try:
            response = self._client.get(path, params=query)
        except httpx.TransportError as error:
            raise UnreachableError from error
        if response.is_client_error:
            raise RefusedError(response.json()["detail"])
        if not response.is_success:
            raise RefusedError(f"the API answered with status {response.status_code}")
        return response


def _job_path(job_id: str) -> str:
    # The id comes from the address bar. Dots too are escaped, or ".." would leave /jobs.
    return "/jobs/" + quote(job_id, safe="").replace(".", "%2E")
