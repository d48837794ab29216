"""Models, and the files that are made from them and kept beside them.

An uploaded or adapted model has a row. Its files lie in the folder of its job, with which they are
deleted, or else in a folder of their own.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from spdcore.spec import EXPLANATION_FILE, MODEL_FILE
from spdnas_backend.store.errors import NotFoundError
from spdnas_backend.store.files import Files
from spdnas_backend.store.job_files import JobFiles, later_key
from spdnas_backend.store.jobs import Jobs
from spdnas_backend.store.paging import newest_first
from spdnas_backend.store.tables import Json, ModelRow, new_id

_BY_ID = select(ModelRow).where(ModelRow.id == bindparam("id"))  # Built once: each answer asks.
_OTHER_EXPLANATION = "other-explanation.json"


class ModelAddress(NamedTuple):
    """The model that a job returned, or one that has a row."""

    kind: Literal["job", "model"]
    id: str


class Models:
    def __init__(
        self, sessions: sessionmaker[Session], files: Files, jobs: Jobs, job_files: JobFiles
    ) -> None:
        self._sessions = sessions
        self._files = files
        self._jobs = jobs
        self._job_files = job_files

    def add(
        self, source: Path, name: str, facts: Json, adapted_from: ModelAddress | None = None
    ) -> ModelRow:
        """Take over the file at `source`. The row comes last, so it never lacks its file.

        `facts` are its `adaptation` and its `summary`.
        """
        row = ModelRow(id=new_id(), name=name, **facts)
        match adapted_from:
            case ("job", job_id):
                row.job_id = job_id
            case ("model", model_id):
                row.job_id, row.adapted_from = self.get(model_id).job_id, model_id
        self._files.put(_prefix_of(row) + MODEL_FILE, source)
        try:
            with self._sessions.begin() as session:
                session.add(row)
        except IntegrityError:
            self._remove(_prefix_of(row))
            raise NotFoundError("job", str(row.job_id)) from None
        return row

    def get(self, model_id: str) -> ModelRow:
        with self._sessions() as session:
            row = session.scalar(_BY_ID, {"id": model_id})
        if row is None:
            raise NotFoundError("model", model_id)
        return row

    def page(self, *, limit: int, offset: int) -> tuple[list[ModelRow], int]:
        with self._sessions() as session:
            return newest_first(session, ModelRow, limit=limit, offset=offset)

    def adapted_from(self, model: ModelAddress) -> list[ModelRow]:
        """The newest first."""
        self._prefix(model)
        column = ModelRow.job_id if model.kind == "job" else ModelRow.adapted_from
        query = select(ModelRow).where(column == model.id).order_by(ModelRow.number.desc())
        with self._sessions() as session:
            return list(session.scalars(query))

    def delete(self, model_id: str) -> None:
        row = self.get(model_id)
        with self._sessions.begin() as session:
            session.execute(delete(ModelRow).where(ModelRow.id == model_id))
        self._remove(_prefix_of(row))

    def key(self, model: ModelAddress) -> str:
        """Of the model's file. No key is ever given to a second model."""
        if model.kind == "job":
            return self._job_files.output_key(model.id, MODEL_FILE)
        return self._prefix(model) + MODEL_FILE

    def keep(self, model: ModelAddress, name: str, source: Path) -> None:
        """Take over a file that was made from the model."""
        self._files.put((prefix := self._prefix(model)) + name, source)
        try:
            self._prefix(model)
        except NotFoundError:  # It has been deleted meanwhile.
            self._remove(prefix)
            raise

    def read_kept(self, model: ModelAddress, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._files.read(self._prefix(model) + name)
        return None

    def keep_explanation(self, model: ModelAddress, source: Path, *, is_of_test_part: bool) -> None:
        self.keep(model, EXPLANATION_FILE if is_of_test_part else _OTHER_EXPLANATION, source)

    def read_explanation(self, model: ModelAddress) -> bytes | None:
        """That of the test part, or else the latest of other data."""
        return self.read_kept(model, EXPLANATION_FILE) or self.read_kept(model, _OTHER_EXPLANATION)

    def _prefix(self, model: ModelAddress) -> str:
        """The start of the keys of its kept files. Raises `NotFoundError` for an unknown id."""
        if model.kind == "job":
            return later_key(self._jobs.get(model.id).id, "")
        return _prefix_of(self.get(model.id))

    def _remove(self, prefix: str) -> None:
        folder, _, stem = prefix.rpartition("/")
        if not stem:
            self._files.remove_folder(folder)
            return
        for key in self._files.keys(folder):
            if key.startswith(prefix):
                self._files.remove(key)


def _prefix_of(row: ModelRow) -> str:
    return later_key(row.job_id, f"{row.id}.") if row.job_id else f"models/{row.id}/"
