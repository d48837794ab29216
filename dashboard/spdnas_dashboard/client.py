"""The HTTP API, as far as the dashboard uses it."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

import httpx

Json = dict[str, Any]

MOST_LISTED, SHORT_ID = 200, 8
_SECONDS = 20.0
# Reading a file takes as long as it takes, but a server that is not there says so at once.
_UNHURRIED = httpx.Timeout(None, connect=_SECONDS)


class File(NamedTuple):
    name: str
    content: bytes
    settings: Json
    """The `data` settings to read it with."""

    def as_form(self) -> Json:
        return {"files": {"file": self[:2]}, "data": {"settings": json.dumps(self.settings)}}


class Source(NamedTuple):
    """What a data set is made of: files by name, or else the file of a stored data set."""

    files: Sequence[tuple[str, bytes]] = ()
    dataset_id: str | None = None

    def request(self, fields: Json) -> Json:
        """`fields` are the `settings`, the `task` and any `name`."""
        if self.dataset_id:
            return {"json": fields}
        form = fields | {"settings": json.dumps(fields["settings"])}
        return {"files": [("file", file) for file in self.files], "data": form}


class ModelRef(NamedTuple):
    """The model that a run returned, or one that was uploaded or adapted."""

    collection: Literal["jobs", "models"]
    id: str


class UnreachableError(Exception):
    """The API gave no answer, or has lost its database or its files."""


class RefusedError(Exception):
    """The API answered with an error. The message may quote a user's text."""

    def __init__(self, status: int, problem: Json) -> None:
        super().__init__(problem["detail"])
        self.status = status
        self.setting: str | None = problem.get("setting")
        self.choices: list[str] = problem.get("choices", [])


class Api:
    """One for all visitors. What it caches is shared, so callers must not change a reply."""

    def __init__(self, url: str, *, public_url: str, token: str | None) -> None:
        self.url, self.public_url, self.token = url, public_url, token
        headers = {b"Authorization": f"Bearer {token}".encode()} if token else {}
        self._client = httpx.Client(
            base_url=url, headers=headers, timeout=_SECONDS, trust_env=False
        )
        self._get_unchanging = lru_cache(maxsize=32)(self._get_unhurried)

    def health(self) -> Json:
        return self._get("/health")

    def login(self, method: Literal["PUT", "GET", "DELETE"], login_id: str) -> None:
        """Begins, checks or ends it."""
        self._send(method, _path("logins", login_id))

    def schemas(self) -> Json:
        schemas: Json = self._get("/openapi.json")["components"]["schemas"]
        return schemas

    def demos(self) -> list[Json]:
        return list(self._send("GET", "/demos").json())

    def add_demo(self, name: str, key: str) -> Json:
        return self._post(_path("demos", name), headers={"Idempotency-Key": key})

    def preview(self, source: Source, fields: Json, choice: Json) -> Json:
        path = _path("datasets", *filter(None, [source.dataset_id]), "preview")
        return self._post(path, params=choice, **source.request(fields))

    def add_dataset(self, source: Source, fields: Json, key: str) -> Json:
        path = _path("datasets", source.dataset_id, "cut") if source.dataset_id else "/datasets"
        return self._post(path, headers={"Idempotency-Key": key}, **source.request(fields))

    def rename_dataset(self, dataset_id: str, name: str) -> None:
        self._send("PATCH", _path("datasets", dataset_id), json={"name": name})

    def datasets(self, **query: Any) -> Json:
        return self._get("/datasets", **query)

    def dataset(self, dataset_id: str) -> Json:
        """By its id, or by the short one that the pages show."""
        if len(dataset_id) == SHORT_ID:
            found = self.datasets(id_start=dataset_id)["items"]
            dataset_id = found[0]["id"] if len(found) == 1 else dataset_id
        return self._get(_path("datasets", dataset_id))

    def overview(self, dataset_id: str) -> Json:
        return self._get_unchanging(_path("datasets", dataset_id, "overview"))

    def delete_dataset(self, dataset_id: str) -> None:
        self._send("DELETE", _path("datasets", dataset_id))

    def evaluation(self, job: Json) -> Json:
        """It reads every run's result, so that of an ended study is kept until it is resumed."""
        path = _path("jobs", job["id"], "evaluation")
        return self._get_unchanging(f"{path}?ended={quote(job['finished_at'])}")

    def evaluation_file(self, job_id: str, kind: str) -> bytes:
        path = _path("jobs", job_id, "evaluation")
        return self._send("GET", path, params={"format": kind}, timeout=_UNHURRIED).content

    def submit(self, kind: str, body: Json, key: str) -> Json:
        return self._post(_path("jobs", kind), json=body, headers={"Idempotency-Key": key})

    def rename(self, job_id: str, name: str, note: str) -> None:
        self._send("PATCH", _path("jobs", job_id), json={"name": name, "note": note})

    def jobs(self, **query: Any) -> Json:
        return self._get("/jobs", **query)

    def finished_runs(self, with_model: bool = False) -> list[Json]:
        """The newest searches and trainings that have a result."""
        jobs = self.jobs(state="succeeded", limit=MOST_LISTED)["items"]
        runs = [job for job in jobs if job["kind"] != "study"]
        return [job for job in runs if not (with_model and job["settings"].get("rival"))]

    def job(self, job_id: str) -> Json:
        """By its id, or by the short one that the pages show."""
        if len(job_id) == SHORT_ID:
            found = [
                job for job in self.jobs(search=job_id)["items"] if job["id"].startswith(job_id)
            ]
            job_id = found[0]["id"] if len(found) == 1 else job_id
        return self._get(_path("jobs", job_id))

    def job_if_stored(self, job_id: str) -> Json | None:
        try:
            return self.job(job_id)
        except RefusedError as error:
            if error.status != 404:
                raise
            return None

    def cancel(self, job_id: str) -> None:
        self._post(_path("jobs", job_id, "cancel"))

    def resume(self, job_id: str) -> None:
        self._post(_path("jobs", job_id, "resume"))

    def finish(self, job_id: str) -> None:
        self._post(_path("jobs", job_id, "finish"))

    def delete_job(self, job_id: str) -> None:
        self._send("DELETE", _path("jobs", job_id))

    def metrics(self, job_id: str) -> Json:
        return self._get(_path("jobs", job_id, "metrics"))

    def alphas(self, job_id: str, after: int | None = None) -> Json:
        return self._get(_path("jobs", job_id, "alphas"), after=after)

    def result(self, job_id: str) -> Json:
        return self._get_unchanging(_path("jobs", job_id, "result"))

    def graph(self, job_id: str, step: int | None, is_narrow: bool = False) -> str:
        """As SVG: the returned model, or the branches after a `step` of its growth."""
        query = {"narrow": is_narrow} | ({} if step is None else {"step": step})
        return self._send("GET", _path("jobs", job_id, "graph"), params=query).text

    def study(self, job_id: str) -> Json:
        """A study's result, which grows as its runs end."""
        return self._get(_path("jobs", job_id, "result"))

    def table(self, job_id: str, extension: str) -> bytes:
        path = _path("jobs", job_id, "table")
        return self._send("GET", path, params={"format": extension}).content

    def download(self, job_id: str, route: str) -> bytes:
        return self._send("GET", _path("jobs", job_id, route)).content

    def upload_model(self, file: File) -> Json:
        return self._post("/models", files={"file": file[:2]})

    def models(self, **query: Any) -> Json:
        return self._get("/models", **query)

    def model(self, model_id: str) -> Json:
        return self._get(_path("models", model_id))

    def delete_model(self, model_id: str) -> None:
        self._send("DELETE", _path("models", model_id))

    def model_file(self, model: ModelRef) -> bytes:
        return self._send("GET", _path(*model, "model")).content

    def onnx_file(self, model: ModelRef, steps: int | None) -> bytes:
        query = {"steps": steps} if steps else {}
        return self._send("GET", _path(*model, "onnx"), params=query, timeout=_UNHURRIED).content

    def predict(self, model: ModelRef, options: Json, file: File) -> Json:
        return self._post(_path(*model, "predict"), params=options, **file.as_form())

    def replay(self, model: ModelRef, options: Json, file: File) -> Json:
        return self._post(_path(*model, "replay"), params=options, **file.as_form())

    def adapt(self, model: ModelRef, labels: bool, file: File) -> Json:
        return self._post(_path(*model, "adapt"), params={"labels": labels}, **file.as_form())

    def adapted_models(self, model: ModelRef) -> list[Json]:
        return list(self._send("GET", _path(*model, "models")).json())

    def export(self, model: ModelRef, steps: int | None) -> Json:
        return self._post(_path(*model, "export"), params={"steps": steps} if steps else {})

    def last_task(self, model: ModelRef, kind: Literal["export", "explain"]) -> Json | None:
        query = {"kind": kind, "limit": 1}
        return next(iter(self._send("GET", _path(*model, "tasks"), params=query).json()), None)

    def cancel_task(self, task_id: str) -> None:
        self._post(_path("tasks", task_id, "cancel"))

    def explain(self, model: ModelRef, file: File | None) -> Json:
        """Starts a task, on the test part if there is no `file`."""
        form = file.as_form() if file else {}
        return self._post(_path(*model, "explain"), params={"wait": False}, **form)

    def explanation(self, model: ModelRef) -> Json | None:
        try:
            return self._get(_path(*model, "explanation"))
        except RefusedError as error:
            if error.status != 409:
                raise
            return None

    def _get(self, path: str, **query: Any) -> Json:
        given = {name: value for name, value in query.items() if value is not None}
        return dict(self._send("GET", path, params=given).json())

    def _get_unhurried(self, path: str) -> Json:
        return dict(self._send("GET", path, timeout=_UNHURRIED).json())

    def _post(self, path: str, **request: Any) -> Json:
        return dict(self._send("POST", path, timeout=_UNHURRIED, **request).json())

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            response = self._client.request(method, path, **request)
        except httpx.TransportError as error:
            raise UnreachableError(f"{self.url} gives no answer") from error
        if response.is_success:
            return response
        problem = {"detail": f"the API answered with status {response.status_code}"}
        if response.headers.get("content-type") == "application/json":
            problem |= response.json()
        if response.status_code in (502, 503, 504):
            raise UnreachableError(f"{self.url}: {problem['detail']}")
        raise RefusedError(response.status_code, problem)


def _path(*segments: str) -> str:
    # Ids come from the address bar. Dots too are escaped, or ".." would climb out of the route.
    return "".join("/" + quote(segment, safe="").replace(".", "%2E") for segment in segments)
