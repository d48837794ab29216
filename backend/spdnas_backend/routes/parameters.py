"""Parameters that several routes take."""

from collections.abc import AsyncIterator, Callable, Iterator
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import Depends, Header, Path, Query, Request
from fastapi.requests import HTTPConnection
from fastapi.routing import APIRoute

from spdnas_backend.reading import Reader, Readers
from spdnas_backend.request_bodies import ID_PATTERN
from spdnas_backend.store import Broker, ModelAddress, Store

LARGEST_INTEGER = 2**31 - 1
"""What an integer column holds in every database."""


async def _store(request: HTTPConnection) -> Store:
    store: Store = request.state.store
    return store


async def _broker(request: Request) -> Broker:
    broker: Broker = request.state.broker
    return broker


async def _readers(request: HTTPConnection) -> Readers:
    readers: Readers = request.state.readers
    return readers


TheStore = Annotated[Store, Depends(_store)]
TheBroker = Annotated[Broker, Depends(_broker)]
TheReaders = Annotated[Readers, Depends(_readers)]
Id = Annotated[str, Path(pattern=ID_PATTERN)]


async def _check_job_id(job_id: Id) -> None: ...


async def _check_model_id(model_id: Id) -> None: ...


MODEL_PREFIXES: dict[str, tuple[Callable[[str], object], Callable[[APIRoute], str]]] = {
    "/jobs/{job_id}": (_check_job_id, lambda route: route.name),
    "/models/{model_id}": (_check_model_id, lambda route: f"model_{route.name}"),
}
"""The routes for a model stand under both, with this check of the id and these operation ids."""


async def _model_address(request: HTTPConnection) -> ModelAddress:
    ids = request.path_params
    return (
        ModelAddress("job", ids["job_id"])
        if "job_id" in ids
        else ModelAddress("model", ids["model_id"])
    )


TheModel = Annotated[ModelAddress, Depends(_model_address)]


def _reader_for(size_of: Callable[..., object]) -> Any:
    async def take(
        request: Request, size: Annotated[int, Depends(size_of)]
    ) -> AsyncIterator[Reader]:
        async with request.state.readers.one_for(size) as reader:
            yield reader

    return Depends(take, scope="function")


async def _upload_size(request: Request) -> int:
    sizes = [getattr(file, "size", 0) for file in (await request.form()).getlist("file")]
    return sum(sizes) or int(request.headers.get("content-length", LARGEST_INTEGER))


def _stored_size(store: TheStore, dataset_id: Id) -> int:
    return store.datasets.get(dataset_id).size_bytes


def _scratch_folder() -> Iterator[str]:
    with TemporaryDirectory(prefix="spdnas-reply-") as folder:
        yield folder


UploadReader = Annotated[Reader, _reader_for(_upload_size)]
DatasetReader = Annotated[Reader, _reader_for(_stored_size)]
ReplyFolder = Annotated[str, Depends(_scratch_folder)]
"""It lasts until the reply has been sent."""
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern="^[ -~]{1,255}$",
        description="The same request with the same key returns what the first one has made.",
    ),
]
Limit = Annotated[int, Query(ge=1, le=500, description="Most items on the page.")]
Offset = Annotated[int, Query(ge=0, le=LARGEST_INTEGER, description="Newer items to skip.")]
