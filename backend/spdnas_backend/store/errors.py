"""The service's own errors. Like spdcore's, their messages are written for users."""

from spdcore.errors import SpdnasError


class ServiceError(SpdnasError):
    """The service cannot start or go on."""


class NotFoundError(SpdnasError):
    """Nothing of this kind has this id."""

    def __init__(self, what: str, missing_id: str) -> None:
        super().__init__(f"there is no {what} with the id {missing_id!r}")


class ConflictError(SpdnasError):
    """The request does not fit the state that a job or a data set is in."""


class QueueFullError(SpdnasError):
    """There are as many jobs, tasks or streams as the deployment allows."""
