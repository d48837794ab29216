"""The tables. Times are seconds since 1970 on the database's clock.

A change here needs a revision in migrations/versions; a test compares the two.
"""

import secrets
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    String,
    Text,
    and_,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from spdnas_backend.store.database import Now

Json = dict[str, Any]


class JobKind(StrEnum):
    SEARCH = "search"
    TRAIN = "train"
    STUDY = "study"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE_STATES = (JobState.QUEUED, JobState.RUNNING)


class EventKind(StrEnum):
    EPOCH = "epoch"
    ALPHAS = "alphas"
    VIEW_ALPHAS = "view_alphas"
    TRIAL = "trial"
    NOTICE = "notice"


class TaskKind(StrEnum):
    EXPLAIN = "explain"
    EXPORT = "export"


def new_id() -> str:
    return secrets.token_hex(8)


def _as_text(members: type[StrEnum]) -> Enum:
    # A plain text column, so that a new member needs no migration.
    return Enum(members, native_enum=False, length=16, values_callable=lambda _: list(members))


_ID = String(16)


class Base(DeclarativeBase):
    # Named constraints are the only ones that a later migration can alter in SQLite.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        float: Double,
        Json: JSON(none_as_null=True),
        JobKind: _as_text(JobKind),
        JobState: _as_text(JobState),
        EventKind: _as_text(EventKind),
        TaskKind: _as_text(TaskKind),
    }


class DatasetRow(Base):
    __tablename__ = "datasets"

    number: Mapped[int] = mapped_column(primary_key=True)
    """The order of arrival."""
    id: Mapped[str] = mapped_column(_ID, unique=True)
    name: Mapped[str]
    file_key: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    settings: Mapped[Json]
    """The overrides of the data settings that came with the upload."""
    report: Mapped[Json]
    created_at: Mapped[float] = mapped_column(default=Now())
    task: Mapped[str] = mapped_column(default="auto", server_default="auto")
    """The setting `task` that came with it."""
    idempotency_key: Mapped[str | None] = mapped_column(index=True, unique=True)
    request_digest: Mapped[str | None]


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_state", "state", "number"),)

    number: Mapped[int] = mapped_column(primary_key=True)
    """The order of arrival."""
    id: Mapped[str] = mapped_column(_ID, unique=True, default=new_id)
    kind: Mapped[JobKind]
    dataset_id: Mapped[str | None] = mapped_column(_ID, ForeignKey("datasets.id"), index=True)
    """Null once the data set is deleted, which only an ended job allows."""
    dataset_name: Mapped[str]
    data_id: Mapped[str | None] = mapped_column(_ID)
    """The data set's id for good. Null only where that was deleted before revision 0003."""
    name: Mapped[str] = mapped_column(default="", server_default="")
    note: Mapped[str] = mapped_column(default="", server_default="")
    settings: Mapped[Json]
    """The user's overrides, not the resolved settings: a run tells the two apart."""
    preset: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    architecture: Mapped[Json | None]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_digest: Mapped[str | None]

    study: Mapped[Json | None]
    """What a study was asked. No worker claims its row: its runs are jobs of their own."""
    study_id: Mapped[str | None] = mapped_column(
        _ID, ForeignKey("jobs.id", ondelete="CASCADE"), index=True
    )
    slot: Mapped[Json | None]
    """A run's method, seed and fold in its study."""

    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    attempt: Mapped[int] = mapped_column(default=0)
    """Raised by each claim. A worker's writes count only while it is the one that it claimed."""
    losses: Mapped[int] = mapped_column(default=0)
    """Attempts since the last checkpoint that ended with neither an outcome nor a hand-back."""
    checkpoint_attempt: Mapped[int | None]
    """The attempt whose checkpoint the next one goes on from."""
    is_finishing: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Its owner has asked for the best model so far."""
    worker: Mapped[str | None]
    lease_until: Mapped[float | None]
    last_event: Mapped[int] = mapped_column(default=0)

    progress: Mapped[Json | None]
    error: Mapped[str | None]
    summary: Mapped[Json | None]
    """The few figures of the result that lists show."""
    created_at: Mapped[float] = mapped_column(default=Now())
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]

    @property
    def protocol(self) -> str | None:
        return self.study.get("protocol") if self.study else None

    @property
    def method(self) -> str | None:
        return str(self.slot["method"]) if self.slot else None


AWAITS_WORKER = and_(JobRow.state == JobState.QUEUED, JobRow.kind != JobKind.STUDY)


class EventRow(Base):
    __tablename__ = "events"
    __table_args__ = (Index("ix_events_sequence", "job_id", "sequence"),)

    job_id: Mapped[str] = mapped_column(
        _ID, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
    )
    kind: Mapped[EventKind] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(String(64), primary_key=True)
    """Names the piece of work, so that doing it again replaces the row."""
    sequence: Mapped[int]
    """Rises within a job, over all its attempts."""
    body: Mapped[Json]


class ModelRow(Base):
    """A model that was uploaded or adapted. That of a job has no row."""

    __tablename__ = "models"

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(_ID, unique=True)
    job_id: Mapped[str | None] = mapped_column(
        _ID, ForeignKey("jobs.id", ondelete="CASCADE"), index=True
    )
    """Null for an upload, and for what is adapted from one."""
    adapted_from: Mapped[str | None] = mapped_column(_ID)
    """The id of another row, which may have been deleted since."""
    name: Mapped[str]
    """Of the uploaded file, or of the file that it was adapted to."""
    adaptation: Mapped[Json | None]
    summary: Mapped[Json | None]
    """Null for a model from before revision 0004."""
    created_at: Mapped[float] = mapped_column(default=Now())


class TaskRow(Base):
    """An explanation or an export that an API does while its client is away."""

    __tablename__ = "tasks"

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(_ID, unique=True, default=new_id)
    job_id: Mapped[str | None] = mapped_column(
        _ID, ForeignKey("jobs.id", ondelete="CASCADE"), index=True
    )
    model_id: Mapped[str | None] = mapped_column(
        _ID, ForeignKey("models.id", ondelete="CASCADE"), index=True
    )
    """One of these two names its model."""
    kind: Mapped[TaskKind]
    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    lease_until: Mapped[float]
    result: Mapped[Json | None]
    problem: Mapped[Json | None]
    created_at: Mapped[float] = mapped_column(default=Now())
    finished_at: Mapped[float | None]


class LoginRow(Base):
    """A browser that is signed in to the dashboard."""

    __tablename__ = "logins"

    id: Mapped[str] = mapped_column(String(64), primary_key=True)
    """A digest of its cookie and the token."""
    expires_at: Mapped[float]


class WorkerRow(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[float]
