"""Parameters that several routes take."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Path, Query, Request

from spdnas_backend.reading import Reader
from spdnas_backend.schemas import ID_PATTERN
from spdnas_backend.store import Broker, Store

LARGEST_INTEGER = 2**31 - 1
"""What an integer column holds in every database."""


async def _store(request: Request) -> Store:
    store: Store = request.state.store
    return store


async def _broker(request: Request) -> Broker:
    broker: Broker = request.state.broker
    return broker


async def _reader(request: Request) -> AsyncIterator[Reader]:
    """Requests wait for their turn here, where they hold none of the handlers' threads."""
    readers: asyncio.Queue[Reader] = request.state.readers
    reader = await readers.get()
    try:
        yield reader
    finally:
        readers.put_nowait(reader)


TheReader = Annotated[Reader, Depends(_reader, scope="function")]
TheStore = Annotated[Store, Depends(_store)]
TheBroker = Annotated[Broker, Depends(_broker)]
Id = Annotated[str, Path(pattern=ID_PATTERN)]
Limit = Annotated[int, Query(ge=1, le=500, description="Most items on the page.")]
Offset = Annotated[int, Query(ge=0, le=LARGEST_INTEGER, description="Newer items to skip.")]
