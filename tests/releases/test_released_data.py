"""What a release stored must open, whole, in every later one. Never regenerate an archive here.

Each holds two generated runs, a simulated snapshot, imported TTK results and a token.
"""

import zipfile
from pathlib import Path

import pytest

from support.server import Server, wait_for


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_data_directory_opens_whole(tmp_path, release):
    with zipfile.ZipFile(Path(__file__).with_name(f"{release}.zip")) as archive:
        archive.extractall(tmp_path / "data")
    with Server(tmp_path / "data") as server:
        gpu, npu = server.settled(1), server.settled(2)
        assert (gpu["tags"], gpu["git_commit"], gpu["notes"]) == (["old"], "abc123", "Größe")
        assert (gpu["is_baseline"], npu["detected"]["vendor"]) == (True, "ascend")
        assert server.get("/runs/1/summary")["op_count"] == 189
        assert server.get("/runs/2/kernels")["total"] >= 93
        assert server.get("/compare/baseline/2")["delta_us"] == pytest.approx(2129.592)
        assert len(server.api.get("/runs/1/file").content) == gpu["file_bytes"]
        wait_for(lambda: server.get("/snapshots", run_id=2)["items"][0]["status"] == "ready")
        (device,) = server.get("/snapshots/1/summary")["devices"]
        assert device["peak_allocated_bytes"] == 1_057_030_144
        assert server.get("/suites/1/cases/0")["result"]["status"] == "passed"
        assert [token["role"] for token in server.get("/tokens")["items"]] == ["write"]

        has_timelines = release != "0.1.0"
        assert server.api.get("/runs/2/timeline").status_code == (200 if has_timelines else 409)
        assert server.get("/runs/2")["status"] == "ready"
        wait_for(lambda: server.api.get("/runs/2/timeline").status_code == 200)
        assert server.get("/jobs", run_id=2)["total"] == (1 if has_timelines else 2)
        assert server.get("/runs/2/summary")["kernel_count"] == 93
