"""Jobs as their owner handles them. What a worker does to them is in attempts.py."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, bindparam, delete, func, or_, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from spdcore.spec import PlannedRun, Study, resolve_settings, shared_settings
from spdnas_backend.store.database import Now, take_turn
from spdnas_backend.store.errors import ConflictError, NotFoundError, QueueFullError
from spdnas_backend.store.files import Files
from spdnas_backend.store.paging import ORDERS, JobOrder, mentioning, newest_first
from spdnas_backend.store.tables import (
    ACTIVE_STATES,
    AWAITS_WORKER,
    DatasetRow,
    EventKind,
    EventRow,
    JobKind,
    JobRow,
    JobState,
    Json,
    new_id,
)
from spdnas_backend.store.turns import in_turn

_RESUMABLE_STATES = (JobState.FAILED, JobState.CANCELLED)
_PLACES_SECONDS = 0.5
_BY_ID = select(JobRow).where(JobRow.id == bindparam("id"))
_WAITING = select(func.count()).where(AWAITS_WORKER)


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
        self.most_queued = most_queued
        self._places: tuple[float, dict[str, int]] = 0, {}

    def add(
        self,
        kind: JobKind,
        dataset: DatasetRow,
        settings: Json,
        architecture: Json | None = None,
        receipt: Receipt | None = None,
        **naming: str,
    ) -> JobRow:
        """Queue a job, unless one has this receipt already."""
        return self._queue(_new_row(kind, dataset, settings, architecture, **naming), [], receipt)

    def add_study(
        self,
        dataset: DatasetRow,
        study: Study,
        plan: Sequence[PlannedRun],
        receipt: Receipt | None,
        **naming: str,
    ) -> JobRow:
        """Queue a study with all of its runs, or nothing."""
        row = _new_row(JobKind.STUDY, dataset, study.settings, None, **naming)
        row.study, row.preset = study.model_dump(mode="json"), shared_settings(study).preset
        runs = []
        for slot, architecture, overrides in plan:
            given = architecture.model_dump(mode="json") if architecture else None
            run = _new_row(JobKind.TRAIN if given else JobKind.SEARCH, dataset, overrides, given)
            run.study_id, run.slot = row.id, slot.model_dump(exclude_none=True)
            runs.append(run)
        return self._queue(row, runs, receipt)

    def _queue(self, row: JobRow, runs: Sequence[JobRow], receipt: Receipt | None) -> JobRow:
        if receipt:
            row.idempotency_key, row.request_digest = receipt.key, receipt.digest
        dataset_id = str(row.dataset_id)
        try:
            with self._sessions.begin() as session:
                take_turn(session.connection())
                if receipt and (earlier := _with_receipt(session, receipt)):
                    return earlier
                session.add_all([row, *runs])
                self._check_queue(session)
        except IntegrityError:
            raise NotFoundError("data set", dataset_id) from None
        return row

    def with_receipt(self, receipt: Receipt) -> JobRow | None:
        with self._sessions() as session:
            return _with_receipt(session, receipt)

    def _check_queue(self, session: Session) -> None:
        if session.scalars(_WAITING).one() > self.most_queued:
            raise QueueFullError(
                f"the queue is full at {self.most_queued:,} jobs; try again later, "
                "or raise SPDNAS_MAX_QUEUED_JOBS"
            )

    def get(self, job_id: str) -> JobRow:
        with self._sessions() as session:
            row = session.scalar(_BY_ID, {"id": job_id})
        if row is None:
            raise NotFoundError("job", job_id)
        return row

    def page(
        self,
        *,
        limit: int,
        offset: int,
        words: str = "",
        order: JobOrder = "newest",
        study_runs: bool = True,
        **equal: str | None,
    ) -> tuple[list[JobRow], int]:
        """Of the jobs whose columns have the values in `equal`. None stands for any value."""
        conditions = [getattr(JobRow, name) == value for name, value in equal.items() if value]
        conditions += map(mentioning, words.split())
        if not study_runs:
            conditions.append(JobRow.study_id.is_(None))
        with self._sessions() as session:
            return newest_first(
                session, JobRow, *conditions, limit=limit, offset=offset, before=ORDERS[order]
            )

    def cancel(self, job_id: str) -> JobRow:
        """Takes effect at once. A worker learns of it when its next write is refused."""
        with self._sessions.begin() as session:
            take_turn(session.connection())
            session.execute(
                update(JobRow)
                .where(_with_its_runs(job_id), JobRow.state.in_(ACTIVE_STATES))
                .values(state=JobState.CANCELLED, lease_until=None, finished_at=Now())
            )
        row = self.get(job_id)
        if row.state is not JobState.CANCELLED:
            raise ConflictError(f"the job has already {row.state}")
        return row

    def finish(self, job_id: str) -> JobRow:
        """Ask for the best model so far. A job that has stopped is queued again for that."""
        row = self.get(job_id)
        if row.kind is JobKind.STUDY or row.study_id:
            raise ConflictError("a study's runs must have equal chances, so none finishes early")
        if row.preset != "auto" or row.settings.get("rival"):
            raise ConflictError("only a run of the auto preset has a best model so far")
        if row.state is JobState.SUCCEEDED:
            raise ConflictError("the job has already succeeded")
        if row.state in _RESUMABLE_STATES:
            return self.resume(job_id, is_finishing=True)
        return self.change(job_id, is_finishing=True)

    def change(self, job_id: str, **values: object) -> JobRow:
        if values:
            with self._sessions.begin() as session:
                session.execute(update(JobRow).where(JobRow.id == job_id).values(values))
        return self.get(job_id)

    def resume(self, job_id: str, is_finishing: bool = False) -> JobRow:
        """Queue a failed or cancelled job again, in its old place and with its checkpoint."""
        resumable = JobRow.state.in_(_RESUMABLE_STATES), JobRow.dataset_id.is_not(None)
        queue = update(JobRow).values(
            state=JobState.QUEUED, losses=0, error=None, finished_at=None, is_finishing=is_finishing
        )
        with self._sessions.begin() as session:
            take_turn(session.connection())
            again = queue.where(_with_its_runs(job_id), *resumable).returning(JobRow)
            if resumed := session.scalars(again).all():
                # A study is under way as long as any of its runs is.
                studies = JobRow.id.in_({row.study_id for row in resumed if row.study_id})
                session.execute(queue.where(studies, JobRow.state.not_in(ACTIVE_STATES)))
                self._check_queue(session)
                return session.scalars(select(JobRow).where(JobRow.id == job_id)).one()
        row = self.get(job_id)
        if row.dataset_id is None:
            raise ConflictError("the job cannot be resumed, as its data set was deleted")
        raise ConflictError(f"only a failed or cancelled job resumes; its state is {row.state}")

    def delete(self, job_id: str) -> None:
        if study_id := self.get(job_id).study_id:
            raise ConflictError(f"the job is a run of study {study_id}; delete the study")
        ended = delete(JobRow).where(JobRow.id == job_id, JobRow.state.not_in(ACTIVE_STATES))
        with self._sessions.begin() as session:
            take_turn(session.connection())
            ids = session.scalars(select(JobRow.id).where(_with_its_runs(job_id))).all()
            deleted = session.scalar(ended.returning(JobRow.id))
        if deleted is None:
            raise ConflictError(f"the job is {self.get(job_id).state}; cancel it first")
        for deleted_id in ids:
            self._files.remove_folder(job_folder(deleted_id))

    def waiting(self) -> int:
        with self._sessions() as session:
            return session.scalars(_WAITING).one()

    def queue_places(self, job_ids: Collection[str]) -> dict[str, int]:
        """From 1, by id. A study has the place of its next run.

        Many clients poll a long queue, so an answer that has these jobs serves for a moment.
        """
        until, places = self._places
        if time.monotonic() > until or not places.keys() >= set(job_ids):
            with self._sessions() as session:
                rows = list(enumerate(session.execute(in_turn()), start=1))
            places = {own: place for place, ids in reversed(rows) for own in ids if own}
            self._places = time.monotonic() + _PLACES_SECONDS, places
        return places

    def events_after(self, job_id: str, sequence: int) -> list[EventRow]:
        newer = select(EventRow).where(EventRow.job_id == job_id, EventRow.sequence > sequence)
        with self._sessions() as session:
            return list(session.scalars(newer.order_by(EventRow.sequence)))

    def records(
        self, job_id: str, kind: EventKind, last: int | None = None, after_epoch: int | None = None
    ) -> list[Json]:
        """The bodies of a job's events of one kind, oldest first."""
        self.get(job_id)
        bodies = select(EventRow.body).where(EventRow.job_id == job_id, EventRow.kind == kind)
        if after_epoch is not None:
            bodies = bodies.where(EventRow.body["epoch"].as_integer() > after_epoch)
        with self._sessions() as session:
            newest = session.scalars(bodies.order_by(EventRow.sequence.desc()).limit(last)).all()
        return list(reversed(newest))

    def census(self) -> Census:
        by_state = select(JobRow.state, func.count()).group_by(JobRow.state)
        restarts = select(func.sum(JobRow.attempt - 1)).where(JobRow.attempt > 1)
        age = select(Now() - func.min(JobRow.created_at)).where(AWAITS_WORKER)
        with self._sessions() as session:
            return Census(
                jobs={state: count for state, count in session.execute(by_state)},  # noqa: C416
                restarts=session.scalar(restarts) or 0,
                oldest_queued_seconds=session.scalar(age) or 0.0,
            )


def _new_row(
    kind: JobKind, dataset: DatasetRow, settings: Json, architecture: Json | None, **naming: str
) -> JobRow:
    resolved = resolve_settings(settings)
    return JobRow(
        id=new_id(),
        kind=kind,
        dataset_id=dataset.id,
        data_id=dataset.id,
        dataset_name=dataset.name,
        **naming,
        settings=settings,
        preset=resolved.preset,
        seed=resolved.seed,
        architecture=architecture,
    )


def _with_its_runs(job_id: str) -> ColumnElement[bool]:
    return or_(JobRow.id == job_id, JobRow.study_id == job_id)


def _with_receipt(session: Session, receipt: Receipt) -> JobRow | None:
    row = session.scalar(select(JobRow).where(JobRow.idempotency_key == receipt.key))
    if row is not None and row.request_digest != receipt.digest:
        raise ConflictError(f"this Idempotency-Key was used for another request, job {row.id}")
    return row
