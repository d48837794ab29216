"""What the supervisor and the trainer tell each other, as JSON."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from spdcore.spec import Architecture, Event


class Order(BaseModel):
    """The run to make: a search, unless there is an architecture."""

    data: Path
    settings: dict[str, Any]
    architecture: Architecture | None
    out: Path
    threads: int


class Failure(BaseModel):
    """The trainer's last message when the run raised an error."""

    model_config = ConfigDict(extra="forbid")

    error: str


Message = Event | Failure
MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)
