"""What is checked before a process starts, so that a mistake gets one clear line."""

import errno
import fcntl
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from sqlalchemy.exc import DatabaseError

from spdcore.data import Limits
from spdnas_backend.store import Broker, Config, ServiceError, Store


def prepare(config: Config) -> None:
    """Create every table, the broker's too. Processes that did so at once would collide."""
    Limits.from_environment()
    with ExitStack() as stack:
        if config.broker_url.startswith("sqla+") or config.database_url.startswith("sqlite"):
            with _explained(f"cannot use {config.home} as the home folder"):
                config.home.mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context((config.home / ".lock").open("a")), fcntl.LOCK_EX)
        _create_all(config)


def _create_all(config: Config) -> None:
    with closing(Store(config)) as store:
        place = config.home if store.engine.dialect.name == "sqlite" else "SPDNAS_DATABASE_URL"
        with _explained(f"cannot open the database in {place}"):
            store.migrate()
        with _explained(f"cannot keep files in {config.files}"):
            store.files.prepare()
    # Redis may come later: jobs wait for it.
    with closing(Broker(config.broker_url)) as broker:
        if config.broker_url.startswith("sqla+") and broker.waiting() is None:
            raise ServiceError(f"cannot open broker.sqlite in {config.home}; it is safe to delete")


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ServiceError(f"{failure}: {error.strerror or error}") from None
    except DatabaseError as error:
        raise ServiceError(f"{failure}: {str(error.orig).splitlines()[0]}") from None


def check_access(config: Config, host: str) -> None:
    if not (config.token or config.allow_anonymous or _is_loopback(host)):
        raise ServiceError(
            f"other machines can reach {host!r}, so set SPDNAS_TOKEN to a secret, "
            "or SPDNAS_ALLOW_ANONYMOUS=1 if something else keeps strangers out"
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextmanager
def reserved_port(host: str, port: int, option: str = "--port") -> Iterator[int]:
    """The port, or a free one for 0, held until the block ends."""
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        causes = {errno.EADDRINUSE: "is taken", errno.EACCES: "is not open to this user"}
        if error.errno in causes:
            cause = causes[error.errno]
            raise ServiceError(f"port {port} {cause}; choose another with {option}") from None
        raise ServiceError(f"--host {host!r} is no IPv4 address of this machine") from None
    with listener:
        yield listener.getsockname()[1]
