"""Jobs as workers handle them: a claim, then writes that count only while the claim stands."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_, case, delete, select, update
from sqlalchemy.orm import Session, sessionmaker

from spdcore.spec import AlphaRecord, EpochRecord, Event, Notice, Progress, Result
from spdnas_backend.store.database import Now
from spdnas_backend.store.tables import (
    DatasetRow,
    EventKind,
    EventRow,
    JobRow,
    JobState,
    Json,
)

LEASE_SECONDS = 30.0
MOST_LOSSES = 3


@dataclass(frozen=True)
class Attempt:
    """One worker's right to run a job, and what it needs for that."""

    job_id: str
    number: int
    data_key: str
    settings: Json
    architecture: Json | None


class Attempts:
    """Each write returns False, and changes nothing, once the job was cancelled or passed on."""

    def __init__(self, sessions: sessionmaker[Session]) -> None:
        self._sessions = sessions

    def claim(self, worker: str, lease_seconds: float = LEASE_SECONDS) -> Attempt | None:
        """Take the oldest queued job, if there is one. It starts from the beginning."""
        queued = JobRow.state == JobState.QUEUED
        oldest = select(JobRow.number).where(queued).order_by(JobRow.number).limit(1)
        oldest = oldest.with_for_update(skip_locked=True).correlate(None)
        take = (
            update(JobRow)
            .where(JobRow.number == oldest.scalar_subquery(), queued)
            .values(
                state=JobState.RUNNING,
                attempt=JobRow.attempt + 1,
                worker=worker,
                lease_until=Now() + lease_seconds,
                started_at=Now(),
            )
        )
        with self._sessions.begin() as session:
            job = session.scalar(take.returning(JobRow))
            if job is None:
                return None
            session.execute(delete(EventRow).where(EventRow.job_id == job.id))
            data_key = select(DatasetRow.file_key).where(DatasetRow.id == job.dataset_id)
            return Attempt(
                job_id=job.id,
                number=job.attempt,
                data_key=session.scalars(data_key).one(),
                settings=job.settings,
                architecture=job.architecture,
            )

    def report(self, attempt: Attempt, events: Sequence[Event] = ()) -> bool:
        """Renew the lease, and store what the run has reported since the last call."""
        records = [event for event in events if not isinstance(event, Progress)]
        progress = [event for event in events if isinstance(event, Progress)]
        renew = (
            update(JobRow)
            .where(_held_by(attempt))
            .values(lease_until=Now() + LEASE_SECONDS, last_event=JobRow.last_event + len(records))
        )
        if progress:
            renew = renew.values(progress=progress[-1].model_dump(mode="json"))
        with self._sessions.begin() as session:
            last_event = session.scalar(renew.returning(JobRow.last_event))
            if last_event is None:
                return False
            for sequence, record in enumerate(records, start=last_event - len(records) + 1):
                session.merge(_event_row(attempt.job_id, sequence, record))
        return True

    def succeed(self, attempt: Attempt, result: Result) -> bool:
        """Call this once the attempt's files are stored."""
        summary = {"test_accuracy": result.test.accuracy, "parameters": result.parameters}
        return self._release(attempt, state=JobState.SUCCEEDED, summary=summary, finished_at=Now())

    def fail(self, attempt: Attempt, error: str) -> bool:
        return self._release(attempt, state=JobState.FAILED, error=error, finished_at=Now())

    def hand_back(self, attempt: Attempt) -> bool:
        """Queue the job again, through no fault of its own."""
        return self._release(attempt, state=JobState.QUEUED, progress=None)

    def lose(self, attempt: Attempt, cause: str) -> bool:
        """Queue the job again after a crash, or fail it if that keeps happening."""
        return self._release(attempt, **_after_loss(cause))

    def lose_expired(self) -> list[str]:
        """Take the jobs from workers that stopped renewing their leases. Returns the jobs' ids."""
        expired = and_(JobRow.state == JobState.RUNNING, JobRow.lease_until < Now())
        return self._release_where(expired, _after_loss("its worker stopped answering"))

    def _release(self, attempt: Attempt, **values: Any) -> bool:
        return bool(self._release_where(_held_by(attempt), values))

    def _release_where(self, condition: ColumnElement[bool], values: dict[str, Any]) -> list[str]:
        release = update(JobRow).where(condition).values(lease_until=None, **values)
        with self._sessions.begin() as session:
            return list(session.scalars(release.returning(JobRow.id)))


def _held_by(attempt: Attempt) -> ColumnElement[bool]:
    return and_(
        JobRow.id == attempt.job_id,
        JobRow.attempt == attempt.number,
        JobRow.state == JobState.RUNNING,
    )


def _after_loss(cause: str) -> dict[str, Any]:
    is_last = JobRow.losses + 1 >= MOST_LOSSES
    error = f"the job was interrupted {MOST_LOSSES} times; the last time, {cause}"
    return {
        "losses": JobRow.losses + 1,
        "state": case((is_last, JobState.FAILED.value), else_=JobState.QUEUED.value),
        "error": case((is_last, error)),
        "finished_at": case((is_last, Now())),
        "progress": None,
    }


def _event_row(job_id: str, sequence: int, record: EpochRecord | AlphaRecord | Notice) -> EventRow:
    match record:
        case EpochRecord():
            kind, key = EventKind.EPOCH, f"{record.phase}/{record.epoch}"
        case AlphaRecord():
            kind, key = EventKind.ALPHAS, str(record.epoch)
        case Notice():
            kind, key = EventKind.NOTICE, hashlib.sha256(record.message.encode()).hexdigest()
    body = record.model_dump(mode="json")
    return EventRow(job_id=job_id, kind=kind, key=key, sequence=sequence, body=body)
