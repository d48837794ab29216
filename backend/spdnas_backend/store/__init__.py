"""What the API and the workers share: the database, the files and the broker."""

from spdnas_backend.store.attempts import Attempt
from spdnas_backend.store.broker import RUN_JOBS_TASK, Broker, celery_app
from spdnas_backend.store.chores import repeating
from spdnas_backend.store.errors import ConflictError, NotFoundError, ServiceError
from spdnas_backend.store.files import attempt_folder
from spdnas_backend.store.locations import Locations
from spdnas_backend.store.store import Store
from spdnas_backend.store.tables import DatasetRow, EventKind, JobKind, JobRow, JobState

__all__ = [
    "RUN_JOBS_TASK",
    "Attempt",
    "Broker",
    "ConflictError",
    "DatasetRow",
    "EventKind",
    "JobKind",
    "JobRow",
    "JobState",
    "Locations",
    "NotFoundError",
    "ServiceError",
    "Store",
    "attempt_folder",
    "celery_app",
    "repeating",
]
