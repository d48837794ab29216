"""The engine, the clock and the migrations: all that differs between SQLite and Postgres."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from spdnas_backend.store.errors import ServiceError

DATABASE_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""The database is down, full or overloaded, or has ended a stalled transaction."""

_POOL = {"pool_size": 12, "max_overflow": 0}
_SQLITE_BUSY_SECONDS = 30
_TURN_LOCK = int.from_bytes(b"spdnas")


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that all workers share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "CAST(EXTRACT(EPOCH FROM statement_timestamp()) AS DOUBLE PRECISION)"


def open_engine(url: str, lease_seconds: float) -> Engine:
    """In SQLite a transaction must write first: one that has read cannot wait for the lock."""
    if url.startswith("sqlite:"):
        engine = create_engine(url, **_POOL)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    try:
        return create_engine(
            _with_defaults(_with_psycopg(url), lease_seconds), pool_pre_ping=True, **_POOL
        )
    except ImportError:
        raise ServiceError(
            "Postgres needs the extra `postgres`: pip install '.[postgres]'"
        ) from None


def _with_defaults(url: URL, lease_seconds: float) -> URL:
    """The URL's own parameters win. Of two `-c` for one setting, the later does."""
    # A client that froze within a transaction must not keep its locks beyond its lease.
    ours = f"-c idle_in_transaction_session_timeout={round(lease_seconds * 1000)}"
    theirs = url.normalized_query.get("options", [os.environ.get("PGOPTIONS", "")])
    timeouts = {"connect_timeout": "5", "tcp_user_timeout": "10000"}
    return url.set(query={**timeouts, **url.query, "options": " ".join([ours, *theirs]).strip()})


def _with_psycopg(url: str) -> URL:
    if url.startswith(("postgres://", "postgresql://", "postgresql+psycopg://")):
        with suppress(ValueError):
            return make_url(url).set(drivername="postgresql+psycopg")
    raise ServiceError("SPDNAS_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME")


def take_turn(connection: Connection) -> None:
    """As a transaction's first step: wait until no other transaction that took a turn is open."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execute(select(func.pg_advisory_xact_lock(_TURN_LOCK)))


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.execute(f"PRAGMA busy_timeout = {_SQLITE_BUSY_SECONDS * 1000}")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def migrate(engine: Engine) -> None:
    """Bring the tables to this version's shape, all at once or not at all."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    with engine.begin() as connection:
        take_turn(connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ServiceError(
                f"the database was written by a newer version of spdnas ({error})"
            ) from None
