"""A deployment's configuration. Each field but `home` comes from the variable SPDNAS_<FIELD>."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL

from spdnas_backend.store.errors import ServiceError


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SPDNAS_", env_ignore_empty=True, allow_inf_nan=False
    )

    home: Path
    """Holds whichever of the next three are not given."""
    database_url: str = Field("", repr=False)
    broker_url: str = Field("", repr=False)
    files: str = ""
    """A folder, or s3://BUCKET/PREFIX."""

    token: str | None = Field(None, repr=False)
    allow_anonymous: bool = False
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    public_api_url: str | None = None

    lease_seconds: float = Field(30, ge=2)
    stall_seconds: float = Field(3600, gt=0)
    max_queued_jobs: int = Field(1000, ge=1)
    max_job_memory_bytes: int | None = Field(None, ge=1)

    @classmethod
    def load(cls, home: Path) -> Self:
        try:
            return cls(home=home)
        except ValidationError as error:
            problem = error.errors()[0]
            variable = f"SPDNAS_{problem['loc'][0]}".upper()
            message = problem["msg"].removeprefix("Value error, ")
            raise ServiceError(f"{variable}: {message}") from None

    @field_validator("token")
    @classmethod
    def _is_hard_to_guess(cls, token: str | None) -> str | None:
        if token and not (len(token) >= 16 and all("!" <= letter <= "~" for letter in token)):
            raise ValueError("give at least 16 ASCII characters, without spaces")
        return token

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_at_commas(cls, names: Any) -> Any:
        return names.lower().replace(",", " ").split() if isinstance(names, str) else names

    @model_validator(mode="after")
    def _default_to_home(self) -> Self:
        self.home = self.home.absolute()
        self.database_url = self.database_url or _sqlite_url(self.home / "spdnas.sqlite")
        # The broker polls under a write lock, so it has a file of its own.
        self.broker_url = self.broker_url or "sqla+" + _sqlite_url(self.home / "broker.sqlite")
        self.files = self.files or str(self.home / "files")
        return self


def _sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()
