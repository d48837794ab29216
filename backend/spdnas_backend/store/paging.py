"""One page of a table, and the ways to search and sort jobs."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from spdnas_backend.store.tables import DatasetRow, JobRow

Row = TypeVar("Row", DatasetRow, JobRow)
JobOrder = Literal["newest", "oldest", "name", "score"]

_SCORE = func.coalesce(*(JobRow.summary[key].as_float() for key in ("test_accuracy", "test_r2")))
ORDERS: dict[JobOrder, Sequence[ColumnElement[Any]]] = {
    "newest": [],
    "oldest": [JobRow.number.asc()],
    "name": [JobRow.name == "", func.lower(JobRow.name), func.lower(JobRow.dataset_name)],
    "score": [_SCORE.desc().nulls_last()],
}


def mentioning(word: str) -> ColumnElement[bool]:
    texts = JobRow.name, JobRow.note, JobRow.dataset_name, JobRow.slot["method"].as_string()
    found = (text.icontains(word, autoescape=True) for text in texts)
    return or_(JobRow.id.startswith(word, autoescape=True), *found)


def newest_first(
    session: Session,
    table: type[Row],
    *conditions: ColumnElement[bool],
    limit: int,
    offset: int,
    before: Sequence[ColumnElement[Any]] = (),
) -> tuple[list[Row], int]:
    """The rows of the page, and the number on all pages. Any order `before` comes first."""
    rows = select(table).where(*conditions).order_by(*before, table.number.desc())
    total = select(func.count()).select_from(table).where(*conditions)
    return list(session.scalars(rows.limit(limit).offset(offset))), session.scalars(total).one()
