"""One page of a table, newest first."""

from typing import TypeVar

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from spdnas_backend.store.tables import DatasetRow, JobRow

Row = TypeVar("Row", DatasetRow, JobRow)


def newest_first(
    session: Session, table: type[Row], *conditions: ColumnElement[bool], limit: int, offset: int
) -> tuple[list[Row], int]:
    """The rows of the page, and the number of rows on all pages."""
    rows = select(table).where(*conditions).order_by(table.number.desc())
    total = select(func.count()).select_from(table).where(*conditions)
    return list(session.scalars(rows.limit(limit).offset(offset))), session.scalars(total).one()
