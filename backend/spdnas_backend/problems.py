"""Every refusal is `{"detail": "one line that names the cause"}`."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from spdcore.data import AmbiguousDataError
from spdcore.errors import LimitError, SpdnasError
from spdnas_backend.store import ConflictError, NotFoundError

_STATUS_OF: dict[type[Exception], int] = {NotFoundError: 404, ConflictError: 409, LimitError: 413}


def problem(status: int, detail: str, **more: Any) -> Response:
    # ASCII escapes, because the text may quote input that is not valid Unicode.
    return Response(json.dumps({"detail": detail, **more}), status, media_type="application/json")


def describe(errors: Iterable[Mapping[str, Any]], within: str | None = None) -> str:
    """Pydantic's errors as one line. Without `within`, locations start with FastAPI's `body`."""
    lines = []
    for error in errors:
        if error["type"] == "json_invalid":
            return f"the body is not valid JSON: {error['ctx']['error']}"
        path = (within, *error["loc"]) if within else error["loc"][1:] or error["loc"]
        message = "unknown key" if error["type"] == "extra_forbidden" else error["msg"]
        lines.append(f"{'.'.join(map(str, path))}: {message.removeprefix('Value error, ')}")
    return "; ".join(lines)


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(SpdnasError)
    async def _refused(_: Request, error: SpdnasError) -> Response:
        return problem(_STATUS_OF.get(type(error), 422), str(error))

    @app.exception_handler(AmbiguousDataError)
    async def _ambiguous(_: Request, error: AmbiguousDataError) -> Response:
        return problem(422, str(error), setting=error.setting, choices=error.choices)

    @app.exception_handler(RequestValidationError)
    async def _malformed(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return problem(422, "send the body as JSON, with Content-Type: application/json")
        return problem(422, describe(error.errors()))
