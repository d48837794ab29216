"""Every refusal is `{"detail": "one line that names the cause"}`."""

import errno
import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from spdcore.data import AmbiguousDataError
from spdcore.errors import LimitError, SpdnasError
from spdcore.spec import explain_problems
from spdnas_backend.store import DATABASE_OUTAGES, ConflictError, NotFoundError, QueueFullError

_STATUS_OF: dict[type[Exception], int] = {NotFoundError: 404, ConflictError: 409, LimitError: 413}
_RETRY_SECONDS = 10

_log = logging.getLogger(__name__)


def problem(status: int, detail: str, **more: Any) -> Response:
    # ASCII escapes, because the text may quote input that is not valid Unicode.
    return Response(json.dumps({"detail": detail, **more}), status, media_type="application/json")


def problem_of(error: BaseException) -> dict[str, Any]:
    """The fields of a refusal. The text of an error that was not written for users is logged."""
    if isinstance(error, AmbiguousDataError):
        return {"detail": str(error), "setting": error.setting, "choices": list(error.choices)}
    if isinstance(error, SpdnasError):
        return {"detail": str(error)}
    _log.error("work on a model failed", exc_info=error)
    return {"detail": "the server failed at this; its log has the cause"}


def describe(errors: Sequence[Mapping[str, Any]], within: str | None = None) -> str:
    """Pydantic's errors as one line. Without `within`, locations start with FastAPI's `body`."""
    for error in errors:
        if error["type"] == "json_invalid":
            return f"the body is not valid JSON: {error['ctx']['error']}"
    return explain_problems(
        ((within, *error["loc"]) if within else error["loc"][1:] or error["loc"], error)
        for error in errors
    )


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(SpdnasError)
    async def _refused(_: Request, error: SpdnasError) -> Response:
        return problem(_STATUS_OF.get(type(error), 422), **problem_of(error))

    @app.exception_handler(ClientDisconnect)
    async def _left(_: Request, __: ClientDisconnect) -> Response:
        return problem(499, "the client has left")  # Only the metrics see it.

    @app.exception_handler(WebSocketRequestValidationError)
    async def _malformed_address(_: Request, error: WebSocketRequestValidationError) -> Response:
        return problem(422, describe(error.errors()))

    @app.exception_handler(RequestValidationError)
    async def _malformed(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return problem(422, "send the body as JSON, with Content-Type: application/json")
        return problem(422, describe(error.errors()))

    @app.exception_handler(QueueFullError)
    async def _queue_full(_: Request, error: QueueFullError) -> Response:
        return _try_later(429, str(error))

    @app.exception_handler(HTTPException)
    async def _refused_by_fastapi(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, OSError):  # An upload is spooled to disk as it is parsed.
            return await _storage_failed(request, error.__cause__)
        response = problem(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    app.exception_handler(OSError)(_storage_failed)
    for outage in DATABASE_OUTAGES:
        app.exception_handler(outage)(_database_failed)


async def _storage_failed(request: Request, error: OSError) -> Response:
    _log.error("%r: the file store failed: %r", request.url.path, error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return problem(507, "the server's bucket or disk is full, and nothing was stored")
    if isinstance(error, FileNotFoundError):
        return problem(410, "a file that this needs is no longer in the file store")
    return _try_later(503, "the file store does not answer; the server's log has the cause")


async def _database_failed(request: Request, error: Exception) -> Response:
    cause = getattr(error, "orig", error)
    _log.error("%r: the database failed: %r", request.url.path, cause)
    if "disk is full" in str(cause) or "No space left" in str(cause):
        return problem(507, "the database's disk is full, and nothing was stored")
    return _try_later(503, "the database does not answer; the server's log has the cause")


def _try_later(status: int, detail: str) -> Response:
    response = problem(status, detail)
    response.headers["Retry-After"] = str(_RETRY_SECONDS)
    return response
