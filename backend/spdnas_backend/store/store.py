"""A deployment's database and files behind one object."""

from sqlalchemy.orm import sessionmaker

from spdnas_backend.store.attempts import Attempts
from spdnas_backend.store.database import migrate, open_engine
from spdnas_backend.store.datasets import Datasets
from spdnas_backend.store.files import Files
from spdnas_backend.store.jobs import Jobs
from spdnas_backend.store.locations import Locations
from spdnas_backend.store.workers import Workers


class Store:
    """Safe to share between threads. Rows that it returns are snapshots."""

    def __init__(self, locations: Locations) -> None:
        self.engine = open_engine(locations.database_url)
        sessions = sessionmaker(self.engine, expire_on_commit=False)
        self.files = Files(locations.files)
        self.datasets = Datasets(sessions, self.files)
        self.jobs = Jobs(sessions, self.files)
        self.attempts = Attempts(sessions)
        self.workers = Workers(sessions)

    def migrate(self) -> None:
        migrate(self.engine)

    def close(self) -> None:
        self.engine.dispose()
