"""Uploaded data sets: a row, and the file as it came."""

from pathlib import Path

from sqlalchemy import delete, select, update
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from spdnas_backend.store.errors import ConflictError, NotFoundError
from spdnas_backend.store.files import Files
from spdnas_backend.store.jobs import Receipt
from spdnas_backend.store.paging import newest_first
from spdnas_backend.store.tables import ACTIVE_STATES, DatasetRow, JobRow, Json, new_id


def dataset_folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


class Datasets:
    def __init__(self, sessions: sessionmaker[Session], files: Files) -> None:
        self._sessions = sessions
        self._files = files

    def add(
        self,
        source: Path,
        *,
        settings: Json,
        report: Json,
        name: str = "",
        task: str = "auto",
        receipt: Receipt | None = None,
    ) -> DatasetRow:
        """Take over the file at `source`, unless a data set has this receipt already.

        The row comes last, so it never lacks its file.
        """
        dataset_id = new_id()
        row = DatasetRow(
            id=dataset_id,
            name=name or source.name,
            file_key=f"{dataset_folder(dataset_id)}/{source.name}",
            size_bytes=source.stat().st_size,
            settings=settings,
            report=report,
            task=task,
        )
        if receipt:
            row.idempotency_key, row.request_digest = receipt.key, receipt.digest
        try:
            self._files.put(row.file_key, source)
            with self._sessions.begin() as session:
                session.add(row)
        except Exception as error:
            # A connection that broke during the commit leaves open whether the row was stored.
            if not (isinstance(error, DBAPIError) and error.connection_invalidated):
                self._files.remove_folder(dataset_folder(dataset_id))
            if isinstance(error, IntegrityError) and (earlier := self.with_receipt(receipt)):
                return earlier
            raise
        return row

    def with_receipt(self, receipt: Receipt | None) -> DatasetRow | None:
        if receipt is None:
            return None
        with self._sessions() as session:
            row = session.scalar(select(DatasetRow).filter_by(idempotency_key=receipt.key))
        if row is not None and row.request_digest != receipt.digest:
            raise ConflictError(
                f"this Idempotency-Key was used for another request, data set {row.id}"
            )
        return row

    def rename(self, dataset_id: str, name: str) -> DatasetRow:
        """Its jobs have a copy of the name, which outlasts it."""
        with self._sessions.begin() as session:
            session.execute(update(DatasetRow).filter_by(id=dataset_id).values(name=name))
            session.execute(
                update(JobRow).filter_by(dataset_id=dataset_id).values(dataset_name=name)
            )
        return self.get(dataset_id)

    def get(self, dataset_id: str) -> DatasetRow:
        with self._sessions() as session:
            row = session.scalar(select(DatasetRow).where(DatasetRow.id == dataset_id))
        if row is None:
            raise NotFoundError("data set", dataset_id)
        return row

    def replace_report(self, dataset_id: str, report: Json) -> None:
        with self._sessions.begin() as session:
            session.execute(
                update(DatasetRow).where(DatasetRow.id == dataset_id).values(report=report)
            )

    def page(self, *, limit: int, offset: int, id_start: str = "") -> tuple[list[DatasetRow], int]:
        matches = DatasetRow.id.startswith(id_start, autoescape=True)
        with self._sessions() as session:
            return newest_first(session, DatasetRow, matches, limit=limit, offset=offset)

    def delete(self, dataset_id: str) -> None:
        """Ended jobs let go of the data set; the foreign key of any other job holds on to it."""
        self.get(dataset_id)
        ended = JobRow.dataset_id == dataset_id, JobRow.state.not_in(ACTIVE_STATES)
        try:
            with self._sessions.begin() as session:
                session.execute(update(JobRow).where(*ended).values(dataset_id=None))
                session.execute(delete(DatasetRow).where(DatasetRow.id == dataset_id))
        except IntegrityError:
            raise ConflictError(
                "a queued or running job uses this data set; cancel the job or let it end"
            ) from None
        self._files.remove_folder(dataset_folder(dataset_id))
