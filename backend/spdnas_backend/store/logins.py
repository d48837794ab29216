"""The dashboard's logins. They are kept here, so that one that has ended stays so."""

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session, sessionmaker

from spdnas_backend.store.database import Now, take_turn
from spdnas_backend.store.errors import NotFoundError
from spdnas_backend.store.tables import LoginRow

_SECONDS = 30 * 86_400
_HAS_EXPIRED = LoginRow.expires_at < Now()


class Logins:
    def __init__(self, sessions: sessionmaker[Session]) -> None:
        self._sessions = sessions

    def begin(self, login_id: str) -> None:
        with self._sessions.begin() as session:
            take_turn(session.connection())
            session.execute(delete(LoginRow).where((LoginRow.id == login_id) | _HAS_EXPIRED))
            session.execute(insert(LoginRow).values(id=login_id, expires_at=Now() + _SECONDS))

    def check(self, login_id: str) -> None:
        """Raises unless it has begun, and has neither ended nor expired."""
        live = select(LoginRow.id).where(LoginRow.id == login_id, ~_HAS_EXPIRED)
        with self._sessions() as session:
            if session.scalar(live) is None:
                raise NotFoundError("login", login_id)

    def end(self, login_id: str) -> None:
        with self._sessions.begin() as session:
            session.execute(delete(LoginRow).where(LoginRow.id == login_id))
