"""A deployment's database and files behind one object."""

from sqlalchemy import select
from sqlalchemy.orm import sessionmaker

from spdnas_backend.store.attempts import Attempts
from spdnas_backend.store.config import Config
from spdnas_backend.store.database import Now, migrate, open_engine
from spdnas_backend.store.datasets import Datasets
from spdnas_backend.store.files import open_files
from spdnas_backend.store.job_files import JobFiles
from spdnas_backend.store.jobs import Jobs
from spdnas_backend.store.logins import Logins
from spdnas_backend.store.models import Models
from spdnas_backend.store.studies import Studies
from spdnas_backend.store.tasks import Tasks
from spdnas_backend.store.workers import Workers


class Store:
    """Safe to share between threads. Rows that it returns are snapshots."""

    def __init__(self, config: Config) -> None:
        self.engine = open_engine(config.database_url, config.lease_seconds)
        sessions = sessionmaker(self.engine, expire_on_commit=False)
        self.files = open_files(config.files)
        self.datasets = Datasets(sessions, self.files)
        self.jobs = Jobs(sessions, self.files, config.max_queued_jobs)
        self.job_files = JobFiles(self.jobs, self.files)
        self.models = Models(sessions, self.files, self.jobs, self.job_files)
        self.tasks = Tasks(sessions, config.lease_seconds)
        self.studies = Studies(sessions)
        self.attempts = Attempts(sessions, config.lease_seconds)
        self.workers = Workers(sessions)
        self.logins = Logins(sessions)

    def migrate(self) -> None:
        migrate(self.engine)

    def now(self) -> float:
        with self.engine.connect() as connection:
            return connection.execute(select(Now())).scalar_one()

    def close(self) -> None:
        self.engine.dispose()
