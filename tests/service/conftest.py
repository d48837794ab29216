import pytest

from service.harness import covariances, npz, serving
from spdnas_backend.store import Config, Store


@pytest.fixture
def store(tmp_path):
    store = Store(Config(home=tmp_path))
    store.migrate()
    yield store
    store.close()


@pytest.fixture
def dataset(store, tmp_path):
    source = tmp_path / "data.npz"
    source.write_bytes(npz(**covariances()))
    return store.datasets.add(source, settings={}, report={})


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service for many tests. Its folder's name has characters that matter in a URL."""
    with serving(tmp_path_factory.mktemp("service") / "my #1 home?; 100%") as service:
        yield service
