from contextlib import closing

import pytest

from service.deployments import KINDS
from service.harness import covariances, npz
from service.servers import Postgres
from spdnas_backend.store import Config, Store


def pytest_collection_modifyitems(items):
    items[:] = [
        own
        for own in items
        if not own.get_closest_marker("on_one_database")
        or own.callspec.params["postgres"] == "sqlite"
    ]


@pytest.fixture(scope="session")
def postgres_server():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(scope="module", params=KINDS)
def postgres(request):
    """Runs a module's tests twice: with None, which stands for SQLite, and with a server."""
    return request.getfixturevalue("postgres_server") if request.param == "postgres" else None


@pytest.fixture
def config(postgres, tmp_path):
    url = postgres.new_database() if postgres else ""
    return Config(home=tmp_path, database_url=url, max_queued_jobs=25)


@pytest.fixture
def store(config):
    with closing(Store(config)) as store:
        store.migrate()
        yield store


@pytest.fixture
def dataset(store, tmp_path):
    source = tmp_path / "data.npz"
    source.write_bytes(npz(**covariances()))
    return store.datasets.add(source, settings={}, report={})
