import pytest

from support.server import Server


@pytest.fixture(scope="session")
def shared(new_database, tmp_path_factory):
    """One server per database for tests that only add to it."""
    data_dir = tmp_path_factory.mktemp("shared") / "data"
    with Server(data_dir, OPDIFF_DATABASE_URL=new_database(), OPDIFF_LOCAL_JOBS="2") as running:
        yield running


@pytest.fixture(scope="session")
def pair(shared, traces):
    return [shared.upload(path)["id"] for path in traces]
