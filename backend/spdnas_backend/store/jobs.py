"""Jobs as their owner handles them. What a worker does to them is in attempts.py."""

from dataclasses import dataclass

from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from spdcore.spec import resolve_settings
from spdnas_backend.store.database import Now, take_turn
from spdnas_backend.store.errors import ConflictError, NotFoundError, QueueFullError
from spdnas_backend.store.files import Files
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

_RESUMABLE_STATES = (JobState.FAILED, JobState.CANCELLED)


@dataclass(frozen=True)
class Receipt:
    """What tells a request that is sent again from a new one."""

    key: str
    digest: str


@dataclass(frozen=True)
class Census:
    jobs: dict[JobState, int]
    restarts: int
    oldest_queued_seconds: float


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


class Jobs:
    def __init__(self, sessions: sessionmaker[Session], files: Files, most_queued: int) -> None:
        self._sessions = sessions
        self._files = files
        self._most_queued = most_queued

    def add(
        self,
        kind: JobKind,
        dataset: DatasetRow,
        settings: Json,
        architecture: Json | None = None,
        receipt: Receipt | None = None,
    ) -> JobRow:
        """Queue a job, unless one has this receipt already."""
        resolved = resolve_settings(settings)
        row = JobRow(
            kind=kind,
            dataset_id=dataset.id,
            dataset_name=dataset.name,
            settings=settings,
            preset=resolved.preset,
            seed=resolved.seed,
            architecture=architecture,
            idempotency_key=receipt and receipt.key,
            request_digest=receipt and receipt.digest,
        )
        try:
            with self._sessions.begin() as session:
                take_turn(session.connection())
                if receipt and (earlier := _with_receipt(session, receipt)):
                    return earlier
                session.add(row)
                self._check_queue(session)
        except IntegrityError:
            raise NotFoundError("data set", dataset.id) from None
        return row

    def with_receipt(self, receipt: Receipt) -> JobRow | None:
        with self._sessions() as session:
            return _with_receipt(session, receipt)

    def _check_queue(self, session: Session) -> None:
        queued = select(func.count()).where(JobRow.state == JobState.QUEUED)
        if session.scalars(queued).one() > self._most_queued:
            raise QueueFullError(
                f"the queue is full with {self._most_queued:,} jobs; try again later, "
                "or raise SPDNAS_MAX_QUEUED_JOBS"
            )

    def get(self, job_id: str) -> JobRow:
        with self._sessions() as session:
            row = session.scalar(select(JobRow).where(JobRow.id == job_id))
        if row is None:
            raise NotFoundError("job", job_id)
        return row

    def page(
        self,
        *,
        limit: int,
        offset: int = 0,
        state: JobState | None = None,
        dataset_id: str | None = None,
    ) -> tuple[list[JobRow], int]:
        conditions = [JobRow.state == state] if state else []
        conditions += [JobRow.dataset_id == dataset_id] if dataset_id else []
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

    def resume(self, job_id: str) -> JobRow:
        """Queue a failed or cancelled job again, in its old place and with its checkpoint."""
        resumable = JobRow.state.in_(_RESUMABLE_STATES), JobRow.dataset_id.is_not(None)
        queue = (
            update(JobRow)
            .where(JobRow.id == job_id, *resumable)
            .values(state=JobState.QUEUED, losses=0, error=None, finished_at=None)
        )
        with self._sessions.begin() as session:
            take_turn(session.connection())
            if row := session.scalar(queue.returning(JobRow)):
                self._check_queue(session)
                return row
        if (state := self.get(job_id).state) in _RESUMABLE_STATES:
            raise ConflictError("the job cannot be resumed, as its data set was deleted")
        raise ConflictError(f"only a failed or cancelled job resumes; this job's state is {state}")

    def delete(self, job_id: str) -> None:
        ended = delete(JobRow).where(JobRow.id == job_id, JobRow.state.not_in(ACTIVE_STATES))
        with self._sessions.begin() as session:
            deleted = session.scalar(ended.returning(JobRow.id))
        if deleted is None:
            raise ConflictError(f"the job is {self.get(job_id).state}; cancel it first")
        self._files.remove_folder(job_folder(job_id))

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

    def census(self) -> Census:
        by_state = select(JobRow.state, func.count()).group_by(JobRow.state)
        restarts = select(func.sum(JobRow.attempt - 1)).where(JobRow.attempt > 1)
        age = select(Now() - func.min(JobRow.created_at)).where(JobRow.state == JobState.QUEUED)
        with self._sessions() as session:
            return Census(
                jobs={state: count for state, count in session.execute(by_state)},  # noqa: C416
                restarts=session.scalar(restarts) or 0,
                oldest_queued_seconds=session.scalar(age) or 0.0,
            )


def _with_receipt(session: Session, receipt: Receipt) -> JobRow | None:
    row = session.scalar(select(JobRow).where(JobRow.idempotency_key == receipt.key))
    if row is not None and row.request_digest != receipt.digest:
        raise ConflictError(f"this Idempotency-Key was used for another request, job {row.id}")
    return row
