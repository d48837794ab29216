"""Jobs as their owner handles them. What a worker does to them is in attempts.py."""

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from spdnas_backend.store.database import Now
from spdnas_backend.store.errors import ConflictError, NotFoundError
from spdnas_backend.store.files import Files, attempt_folder, job_folder
from spdnas_backend.store.paging import newest_first
from spdnas_backend.store.tables import (
    ACTIVE_STATES,
    DatasetRow,
    EventKind,
    EventRow,
    JobKind,
    JobRow,
    JobState,
    Json,
)


class Jobs:
    def __init__(self, sessions: sessionmaker[Session], files: Files) -> None:
        self._sessions = sessions
        self._files = files

    def add(
        self, kind: JobKind, dataset: DatasetRow, settings: Json, architecture: Json | None = None
    ) -> JobRow:
        row = JobRow(
            kind=kind,
            dataset_id=dataset.id,
            dataset_name=dataset.name,
            settings=settings,
            architecture=architecture,
        )
        try:
            with self._sessions.begin() as session:
                session.add(row)
        except IntegrityError:
            raise NotFoundError("data set", dataset.id) from None
        return row

    def get(self, job_id: str) -> JobRow:
        with self._sessions() as session:
            row = session.scalar(select(JobRow).where(JobRow.id == job_id))
        if row is None:
            raise NotFoundError("job", job_id)
        return row

    def page(
        self, *, limit: int, offset: int = 0, state: JobState | None = None
    ) -> tuple[list[JobRow], int]:
        conditions = [JobRow.state == state] if state else []
        with self._sessions() as session:
            return newest_first(session, JobRow, *conditions, limit=limit, offset=offset)

    def cancel(self, job_id: str) -> JobRow:
        """Takes effect at once. A worker learns of it when its next write is refused."""
        with self._sessions.begin() as session:
            session.execute(
                update(JobRow)
                .where(JobRow.id == job_id, JobRow.state.in_(ACTIVE_STATES))
                .values(state=JobState.CANCELLED, lease_until=None, finished_at=Now())
            )
        row = self.get(job_id)
        if row.state is not JobState.CANCELLED:
            raise ConflictError(f"the job has already {row.state}")
        return row

    def delete(self, job_id: str) -> None:
        ended = delete(JobRow).where(JobRow.id == job_id, JobRow.state.not_in(ACTIVE_STATES))
        with self._sessions.begin() as session:
            deleted = session.scalar(ended.returning(JobRow.id))
        if deleted is None:
            raise ConflictError(f"the job is {self.get(job_id).state}; cancel it first")
        self._files.remove(job_folder(job_id))

    def events_after(self, job_id: str, sequence: int) -> list[EventRow]:
        newer = select(EventRow).where(EventRow.job_id == job_id, EventRow.sequence > sequence)
        with self._sessions() as session:
            return list(session.scalars(newer.order_by(EventRow.sequence)))

    def records(self, job_id: str, kind: EventKind, last: int | None = None) -> list[Json]:
        """The bodies of a job's events of one kind, oldest first."""
        self.get(job_id)
        bodies = select(EventRow.body).where(EventRow.job_id == job_id, EventRow.kind == kind)
        with self._sessions() as session:
            newest = session.scalars(bodies.order_by(EventRow.sequence.desc()).limit(last)).all()
        return list(reversed(newest))

    def output_key(self, job_id: str, name: str) -> str:
        """Where one of a succeeded job's three files is kept."""
        row = self.get(job_id)
        if row.state is not JobState.SUCCEEDED:
            raise ConflictError(
                f"only a job that succeeded has {name}, and this job's state is {row.state}"
            )
        return f"{attempt_folder(row.id, row.attempt)}/{name}"
