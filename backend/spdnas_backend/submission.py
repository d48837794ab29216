"""From a request to the settings and the architecture that a job stores, checked."""

import hashlib
import json
from typing import Any

from pydantic import ValidationError

from spdcore.errors import SettingsError
from spdcore.spec import (
    ARCHITECTURE_FILE,
    PUBLISHED_ARCHITECTURES,
    Architecture,
    resolve_settings,
)
from spdnas_backend.problems import describe
from spdnas_backend.schemas import SearchRequest, TrainRequest
from spdnas_backend.store import DatasetRow, JobKind, JobRow, Receipt, Store


def submit(store: Store, request: SearchRequest, idempotency_key: str | None) -> JobRow:
    """The new job, or the one that the same request with the same key has made before."""
    kind = JobKind.TRAIN if isinstance(request, TrainRequest) else JobKind.SEARCH
    receipt = Receipt(idempotency_key, _digest(request)) if idempotency_key else None
    # Before any check, since what the request names may have been deleted in the meantime.
    if receipt and (earlier := store.jobs.with_receipt(receipt)):
        return earlier
    dataset = store.datasets.get(request.dataset_id)
    overrides, architecture = _overrides_of(request, dataset), None
    if isinstance(request, TrainRequest):
        given = _architecture_of(request, store)
        _check_fit(given, overrides)
        architecture = given.model_dump(mode="json")
    return store.jobs.add(kind, dataset, overrides, architecture, receipt)


def _digest(request: SearchRequest) -> str:
    given = request.model_dump(exclude_defaults=True)
    return hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()


def _overrides_of(request: SearchRequest, dataset: DatasetRow) -> dict[str, Any]:
    """The upload's data settings, amended by the request's settings."""
    overrides = _merged({"data": dataset.settings} if dataset.settings else {}, request.settings)
    shorthands = request.model_dump(include={"preset", "budget_seconds", "seed"}, exclude_none=True)
    for key, value in shorthands.items():
        if overrides.setdefault(key, value) != value:
            raise SettingsError(f"{key} and settings.{key} differ; give only one of them")
    resolve_settings(overrides)
    return overrides


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    for key in base.keys() & changes.keys():
        if isinstance(base[key], dict) and isinstance(changes[key], dict):
            merged[key] = _merged(base[key], changes[key])
    return merged


def _architecture_of(request: TrainRequest, store: Store) -> Architecture:
    if request.from_job is not None:
        key = store.job_files.output_key(request.from_job, ARCHITECTURE_FILE)
        return Architecture.model_validate_json(store.files.read(key))
    if isinstance(request.architecture, str):
        return _published(request.architecture)
    try:
        return Architecture.model_validate(request.architecture)
    except ValidationError as error:
        raise SettingsError(describe(error.errors(), within="architecture")) from None


def _check_fit(architecture: Architecture, overrides: dict[str, Any]) -> None:
    """Refuse now the `network` settings that the run would find to contradict the cells."""
    amended = _merged(architecture.model_dump(), {"network": overrides.get("network", {})})
    try:
        Architecture.model_validate(amended)
    except ValidationError as error:
        misfit = describe(error.errors(), within="architecture")
        raise SettingsError(f"settings.network does not fit the {misfit}") from None


def _published(name: str) -> Architecture:
    # Not spdcore's load_architecture, which would take the name for a path on the server.
    if name.lower() not in PUBLISHED_ARCHITECTURES:
        raise SettingsError(
            f"architecture: {name!r} is none of the published architectures "
            f"({', '.join(PUBLISHED_ARCHITECTURES)})"
        )
    return PUBLISHED_ARCHITECTURES[name.lower()]
