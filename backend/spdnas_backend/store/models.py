"""Adapted models: a row, and a file in the folder of their job, with which they are deleted."""

from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from spdcore.spec import MODEL_FILE
from spdnas_backend.store.errors import NotFoundError
from spdnas_backend.store.files import Files
from spdnas_backend.store.job_files import later_key
from spdnas_backend.store.tables import Json, ModelRow, new_id


class Models:
    def __init__(self, sessions: sessionmaker[Session], files: Files) -> None:
        self._sessions = sessions
        self._files = files

    def add(self, job_id: str, source: Path, *, name: str, adaptation: Json) -> ModelRow:
        """Take over the file at `source`. The row comes last, so it never lacks its file."""
        row = ModelRow(id=new_id(), job_id=job_id, name=name, adaptation=adaptation)
        self._files.put(key := self.key(row), source)
        try:
            with self._sessions.begin() as session:
                session.add(row)
        except IntegrityError:
            self._files.remove(key)
            raise NotFoundError("job", job_id) from None
        return row

    def key(self, row: ModelRow) -> str:
        return later_key(row.job_id, f"{row.id}.{MODEL_FILE}")

    def get(self, model_id: str) -> ModelRow:
        with self._sessions() as session:
            row = session.scalar(select(ModelRow).where(ModelRow.id == model_id))
        if row is None:
            raise NotFoundError("model", model_id)
        return row

    def of_job(self, job_id: str) -> list[ModelRow]:
        """The newest first."""
        query = select(ModelRow).where(ModelRow.job_id == job_id).order_by(ModelRow.number.desc())
        with self._sessions() as session:
            return list(session.scalars(query))

    def delete(self, model_id: str) -> None:
        row = self.get(model_id)
        with self._sessions.begin() as session:
            session.execute(delete(ModelRow).where(ModelRow.id == model_id))
        self._files.remove(self.key(row))
