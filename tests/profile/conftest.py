import pytest

from builders import simulate, transformer
from opdiff.profile.loading import load_profile
from support.traces import trace_bytes


@pytest.fixture
def read(tmp_path):
    """Load a profile from bytes, or from a list of events."""

    def read(content, **options):
        path = tmp_path / "trace.json"
        path.write_bytes(trace_bytes(content) if isinstance(content, list) else content)
        return load_profile(path, **options)

    return read


@pytest.fixture(scope="session")
def training():
    return simulate(transformer(layers=1), steps=2, jitter=0.05, rank=0)
