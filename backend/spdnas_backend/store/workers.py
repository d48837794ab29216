"""Which workers are alive, for the health check."""

from sqlalchemy import delete, func, insert, or_, select
from sqlalchemy.orm import Session, sessionmaker

from spdnas_backend.store.database import Now
from spdnas_backend.store.tables import WorkerRow

_SILENT = WorkerRow.seen_at < Now() - 30


class Workers:
    def __init__(self, sessions: sessionmaker[Session]) -> None:
        self._sessions = sessions

    def check_in(self, name: str) -> None:
        with self._sessions.begin() as session:
            session.execute(delete(WorkerRow).where(or_(WorkerRow.name == name, _SILENT)))
            session.execute(insert(WorkerRow).values(name=name, seen_at=Now()))

    def check_out(self, name: str) -> None:
        with self._sessions.begin() as session:
            session.execute(delete(WorkerRow).where(WorkerRow.name == name))

    def count(self) -> int:
        with self._sessions() as session:
            return session.scalars(select(func.count(WorkerRow.name)).where(~_SILENT)).one()
