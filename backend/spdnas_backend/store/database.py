"""The engine, the clock and the migrations: all that differs between SQLite and Postgres."""

from pathlib import Path
from typing import Any

from sqlalchemy import Double, Engine, create_engine, event
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from spdnas_backend.store.errors import ServiceError

_SQLITE_BUSY_SECONDS = 30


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


def open_engine(url: str) -> Engine:
    """In SQLite a transaction must write first: one that has read cannot wait for the lock."""
    engine = create_engine(url, pool_pre_ping=True)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
    return engine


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
        if engine.dialect.name == "sqlite":
            # The driver would run CREATE TABLE outside of any transaction.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ServiceError(
                f"the database was written by a newer version of spdnas ({error})"
            ) from None
