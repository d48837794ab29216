"""A model's WebSocket, under /jobs/{id} and under /models/{id}."""

import json
import secrets
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect, status
from fastapi.concurrency import run_in_threadpool

from spdnas_backend import streaming
from spdnas_backend.problems import problem_of
from spdnas_backend.reading import Reader
from spdnas_backend.request_bodies import StreamOptions
from spdnas_backend.routes.parameters import TheModel, TheReaders, TheStore
from spdnas_backend.store import NotFoundError
from spdnas_backend.warm_models import run_on

router = APIRouter()


@router.websocket("/stream")
async def stream(
    socket: WebSocket,
    store: TheStore,
    readers: TheReaders,
    model: TheModel,
    options: Annotated[StreamOptions, Query()],
) -> None:
    """A greeting, then one reply to each chunk. What fails before the greeting is an HTTP error."""
    pool, stream_id = readers.streaming, secrets.token_hex(8)

    def reply_to(reader: Reader, chunk: str | bytes) -> str:
        store.models.key(model)  # A deleted model answers no more.
        return reader.run(streaming.reply_to, stream_id, chunk)

    async def converse(greeting: str) -> None:
        await socket.accept()
        await socket.send_text(greeting)
        while (message := await socket.receive())["type"] == "websocket.receive":
            chunk = message["bytes"] if message.get("text") is None else message["text"]
            try:
                async with pool.one() as reader:
                    reply = await run_in_threadpool(reply_to, reader, chunk)
            except Exception as error:
                await socket.send_text(json.dumps(problem_of(error)))
                is_gone = isinstance(error, NotFoundError)
                await socket.close(
                    status.WS_1001_GOING_AWAY if is_gone else status.WS_1011_INTERNAL_ERROR
                )
                return
            await socket.send_text(reply)

    async with pool.one() as reader:
        greeting = await run_in_threadpool(
            lambda: run_on(store, reader, model, streaming.open_stream, stream_id, options)
        )
    try:
        with suppress(WebSocketDisconnect, ConnectionError):
            await converse(greeting)
    finally:
        async with pool.one() as reader:
            await run_in_threadpool(reader.run, streaming.close_stream, stream_id)
