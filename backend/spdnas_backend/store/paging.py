"""One page of a table, and the ways to search and sort jobs."""

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeVar
from unicodedata import normalize

from sqlalchemy import ColumnElement, Text, case, cast, func, or_, select
from sqlalchemy.orm import Session

from spdnas_backend.store.tables import DatasetRow, JobKind, JobRow, ModelRow

Row = TypeVar("Row", DatasetRow, JobRow, ModelRow)
JobOrder = Literal["newest", "oldest", "name", "score"]

_SCORE = func.coalesce(*(JobRow.summary[key].as_float() for key in ("test_accuracy", "test_r2")))
ORDERS: dict[JobOrder, Sequence[ColumnElement[Any]]] = {
    "newest": [],
    "oldest": [JobRow.number.asc()],
    "name": [JobRow.name == "", func.lower(JobRow.name), func.lower(JobRow.dataset_name)],
    "score": [_SCORE.desc().nulls_last()],
}
_KIND = case(
    (JobRow.study["protocol"].as_string().is_not(None), "evaluation"),
    (JobRow.kind == JobKind.TRAIN, "training"),
    else_=cast(JobRow.kind, Text),
)
_STATE = case(
    (~JobRow.summary["complete"].as_boolean(), "incomplete"), else_=cast(JobRow.state, Text)
)
_METHOD = JobRow.slot["method"].as_string()
_SEARCHED = JobRow.name, JobRow.note, JobRow.dataset_name, _METHOD, _KIND, _STATE


def mentioning(word: str) -> ColumnElement[bool]:
    """Whether a job's id starts with `word`, or a text that lists show of it holds that."""
    pattern = "".join(map(_in_any_spelling, normalize("NFC", word)))
    found = (text.regexp_match(pattern) for text in _SEARCHED)
    return or_(JobRow.id.startswith(word, autoescape=True), *found)


def _in_any_spelling(letter: str) -> str:
    """In either case, with an accent joined or apart. A database's own `lower` may know only
    ASCII: SQLite's always, and that of Postgres in the C locale."""
    cases = letter, letter.lower(), letter.upper()
    spellings = {normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"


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
