"""Where a deployment keeps its state."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import URL


@dataclass(frozen=True)
class Locations:
    """All that the API and a worker need to find each other."""

    database_url: str
    broker_url: str
    files: Path

    @classmethod
    def in_home(cls, home: Path) -> Self:
        """Everything in one folder. The broker polls under a write lock, so it has its own file."""
        home = home.absolute()
        return cls(
            database_url=_sqlite_url(home / "spdnas.sqlite"),
            broker_url="sqla+" + _sqlite_url(home / "broker.sqlite"),
            files=home / "files",
        )


def _sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()
