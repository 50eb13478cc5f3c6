import os

import pytest
from hypothesis import HealthCheck, settings

from support.availability import CORPUS, require
from support.server import Server

# Derandomised, so that a failure here is a failure everywhere.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A developer's own settings must not point the tests at real data.
for name in [name for name in os.environ if name.startswith("OPDIFF_")]:
    if name != "OPDIFF_REQUIRE_ALL_TESTS":
        del os.environ[name]


@pytest.fixture(scope="session")
def corpus():
    require(CORPUS.is_dir(), "../shared/corpus is absent")
    return CORPUS


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "data") as running:
        yield running
