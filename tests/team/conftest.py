from pathlib import Path

import pytest

from support.team import Team

STAND_INS = Path(__file__).parents[1] / "stand_ins"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Two device workers without PyTorch, the database or the server's disk."""
    with Team(tmp_path_factory.mktemp("team")) as running:
        running.without_torch = {"PYTHONPATH": str(STAND_INS / "no_torch")}
        running.with_npus = {"PYTHONPATH": str(STAND_INS / "npu")}
        for name in ("one", "two"):
            running.start_worker(name, **running.without_torch)
        yield running
