"""The service's own errors. Like spdcore's, their messages are written for users."""

from spdcore.errors import SpdnasError


class ServiceError(SpdnasError):
    """The service cannot start or go on."""


class NotFoundError(SpdnasError):
    """No job or data set has this id."""

    def __init__(self, what: str, missing_id: str) -> None:
        super().__init__(f"there is no {what} with the id {missing_id!r}")


class ConflictError(SpdnasError):
    """The request does not fit the state that a job or a data set is in."""


class QueueFullError(SpdnasError):
    """As many jobs wait as the deployment allows."""
