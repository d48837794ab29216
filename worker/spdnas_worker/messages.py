"""What the supervisor and the trainer tell each other, beside the run's events."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Order:
    """The run to make: a search, unless there is an architecture."""

    data: Path
    settings: dict[str, Any]
    architecture: dict[str, Any] | None
    threads: int
    out: Path
    """The attempt's scratch folder."""
    checkpoint: Path
    log: Path


@dataclass(frozen=True)
class Failure:
    """The trainer's last message when the run raised an error."""

    error: str


ADVICE_ON_MEMORY = "try a smaller batch_size or network.reduced_size, or fewer samples"
