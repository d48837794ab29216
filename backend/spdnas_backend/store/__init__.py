"""What the API and the workers share: the configuration, the database, the files and the broker."""

from spdnas_backend.store.attempts import Attempt
from spdnas_backend.store.broker import RUN_JOBS_TASK, Broker, celery_app
from spdnas_backend.store.chores import repeating
from spdnas_backend.store.config import Config
from spdnas_backend.store.database import DATABASE_OUTAGES
from spdnas_backend.store.errors import ConflictError, NotFoundError, QueueFullError, ServiceError
from spdnas_backend.store.file_watch import FileWatch
from spdnas_backend.store.hangup import stop_on_hangup
from spdnas_backend.store.job_files import CHECKPOINT_FILE, LOG_FILE, OUTPUT_FILES
from spdnas_backend.store.jobs import Receipt
from spdnas_backend.store.logs import log_to_stderr
from spdnas_backend.store.models import ModelAddress
from spdnas_backend.store.paging import JobOrder
from spdnas_backend.store.store import Store
from spdnas_backend.store.sweeper import Sweeper
from spdnas_backend.store.tables import (
    DatasetRow,
    EventKind,
    JobKind,
    JobRow,
    JobState,
    TaskKind,
    TaskRow,
)
from spdnas_backend.store.tasks import API_STOPPED

__all__ = [
    "API_STOPPED",
    "CHECKPOINT_FILE",
    "DATABASE_OUTAGES",
    "LOG_FILE",
    "OUTPUT_FILES",
    "RUN_JOBS_TASK",
    "Attempt",
    "Broker",
    "Config",
    "ConflictError",
    "DatasetRow",
    "EventKind",
    "FileWatch",
    "JobKind",
    "JobOrder",
    "JobRow",
    "JobState",
    "ModelAddress",
    "NotFoundError",
    "QueueFullError",
    "Receipt",
    "ServiceError",
    "Store",
    "Sweeper",
    "TaskKind",
    "TaskRow",
    "celery_app",
    "log_to_stderr",
    "repeating",
    "stop_on_hangup",
]
