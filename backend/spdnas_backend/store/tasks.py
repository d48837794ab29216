"""The rows of tasks, through which any API can follow or cancel what one of them does.

The API that does a task renews its lease, and stops when the row is no longer active.
"""

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from spdnas_backend.store.database import Now, take_turn
from spdnas_backend.store.errors import ConflictError, NotFoundError, QueueFullError
from spdnas_backend.store.models import ModelAddress
from spdnas_backend.store.tables import ACTIVE_STATES, JobState, Json, TaskKind, TaskRow

API_STOPPED = {"detail": "the API stopped before this was done; ask for it again"}
_MOST_ACTIVE, _MOST_KEPT = 32, 50
_IS_ACTIVE = TaskRow.state.in_(ACTIVE_STATES)
_IS_LOST = _IS_ACTIVE & (TaskRow.lease_until < Now())


class Tasks:
    def __init__(self, sessions: sessionmaker[Session], lease_seconds: float) -> None:
        self._sessions = sessions
        self._lease_seconds = lease_seconds

    def add(self, model: ModelAddress, kind: TaskKind) -> TaskRow:
        """It also forgets the model's oldest tasks of this kind."""
        self._fail_lost()
        row = TaskRow(kind=kind, lease_until=Now() + self._lease_seconds)
        setattr(row, f"{model.kind}_id", model.id)
        ended = select(TaskRow.id).where(_of(model), TaskRow.kind == kind, ~_IS_ACTIVE)
        oldest = ended.order_by(TaskRow.number.desc()).offset(_MOST_KEPT)
        try:
            with self._sessions.begin() as session:
                take_turn(session.connection())
                if session.scalars(select(func.count()).where(_IS_ACTIVE)).one() >= _MOST_ACTIVE:
                    raise QueueFullError(
                        f"{_MOST_ACTIVE} tasks are under way; cancel one, or try again later"
                    )
                session.execute(delete(TaskRow).where(TaskRow.id.in_(oldest)))
                session.add(row)
        except IntegrityError:
            raise NotFoundError(*model) from None
        return self.get(row.id)

    def get(self, task_id: str) -> TaskRow:
        self._fail_lost()
        with self._sessions() as session:
            row = session.scalar(select(TaskRow).where(TaskRow.id == task_id))
        if row is None:
            raise NotFoundError("task", task_id)
        return row

    def of_model(self, model: ModelAddress, kind: TaskKind | None, limit: int) -> list[TaskRow]:
        """The newest first."""
        self._fail_lost()
        query = select(TaskRow).where(_of(model), TaskRow.kind.in_([kind] if kind else TaskKind))
        with self._sessions() as session:
            return list(session.scalars(query.order_by(TaskRow.number.desc()).limit(limit)))

    def begin(self, task_id: str) -> bool:
        return self._change(TaskRow.id == task_id, state=JobState.RUNNING)

    def renew(self, task_id: str) -> bool:
        """False once it has been cancelled, given up for lost, or deleted with its model."""
        return self._change(TaskRow.id == task_id, lease_until=Now() + self._lease_seconds)

    def succeed(self, task_id: str, result: Json) -> None:
        self._end(TaskRow.id == task_id, JobState.SUCCEEDED, result=result)

    def fail(self, task_id: str, problem: Json) -> None:
        self._end(TaskRow.id == task_id, JobState.FAILED, problem=problem)

    def cancel(self, task_id: str) -> TaskRow:
        self._end(TaskRow.id == task_id, JobState.CANCELLED)
        if (row := self.get(task_id)).state is not JobState.CANCELLED:
            raise ConflictError(f"the task has already {row.state}")
        return row

    def _fail_lost(self) -> None:
        with self._sessions() as session:  # It looks first, so that polling takes no write lock.
            is_any_lost = session.scalar(select(func.count()).where(_IS_LOST))
        if is_any_lost:
            self._end(_IS_LOST, JobState.FAILED, problem=API_STOPPED)

    def _end(self, which: ColumnElement[bool], state: JobState, **values: object) -> None:
        self._change(which, state=state, finished_at=Now(), **values)

    def _change(self, which: ColumnElement[bool], **values: object) -> bool:
        change = update(TaskRow).where(which, _IS_ACTIVE).values(values).returning(TaskRow.id)
        with self._sessions.begin() as session:
            return bool(session.scalars(change).all())


def _of(model: ModelAddress) -> ColumnElement[bool]:
    return (TaskRow.job_id if model.kind == "job" else TaskRow.model_id) == model.id
