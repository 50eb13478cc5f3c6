import logging
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import opdiff
from builders import CAUSES, simulate, transformer, write_ascend_text
from support.services import free_port


@pytest.fixture
def client(shared):
    with opdiff.Client(shared.url) as connected:
        yield connected


def test_the_public_names_are_these():
    assert opdiff.__all__ == [
        "Client",
        "InputError",
        "Replay",
        "ReplayHooks",
        "ServerError",
        "load_snapshot",
        "upload_handler",
    ]
    assert all(callable(getattr(opdiff, name)) for name in opdiff.__all__)


def test_tables_come_as_data_frames(client, traces, tmp_path):
    base, candidate = (client.upload(path, project="client", tags=["a"])["id"] for path in traces)
    assert list(client.runs(project="client")["id"]) == [candidate, base]
    assert client.causes(base, candidate)["name"][0] == CAUSES["shapes"].name
    classes = client.table("classes", [base], candidate)
    assert classes["wall_us.delta"].sum() == pytest.approx(
        client.compare(base, candidate)["delta_us"]
    )
    assert client.table("operators", base)["calls"].max() > 1
    client.pin_baseline("client", base)
    client.report("baseline", candidate, tmp_path / "report.md")
    assert "slower per step" in (tmp_path / "report.md").read_text()
    assert len(client.trend("client")) == 2
    client.delete(base)
    with pytest.raises(opdiff.ServerError, match="no run") as refused:
        client.summary(base)
    assert refused.value.status == 404


def train(handler):
    import torch

    schedule = torch.profiler.schedule(wait=0, warmup=1, active=2, repeat=1)
    with torch.profiler.profile(schedule=schedule, on_trace_ready=handler) as profiler:
        for _ in range(3):
            torch.ones(8, 8) @ torch.ones(8, 8)
            profiler.step()


def test_the_handler_uploads_from_a_training_loop(client):
    train(opdiff.upload_handler(client.url, project="handler"))
    (run_id,) = client.runs(project="handler")["id"]
    assert client.wait(run_id)["detected"]["step_count"] == 2


def test_a_failed_upload_keeps_the_trace_and_the_training(caplog):
    with caplog.at_level(logging.WARNING, "opdiff"):
        train(opdiff.upload_handler(f"http://127.0.0.1:{free_port()}"))
    kept = caplog.records[-1].args[0]
    assert b"aten::mm" in kept.read_bytes()
    kept.unlink()


def test_the_handler_uploads_the_folder_that_torch_npu_writes(client, monkeypatch):
    def tensorboard_trace_handler(folder):
        return lambda _: write_ascend_text(simulate(transformer(layers=1)), Path(folder))

    stand_in = SimpleNamespace(tensorboard_trace_handler=tensorboard_trace_handler)
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(profiler=stand_in))
    profiler = type("profile", (), {"__module__": "torch_npu.profiler.profiler"})()
    opdiff.upload_handler(client.url, project="npu handler")(profiler)
    (run_id,) = client.runs(project="npu handler")["id"]
    assert client.wait(run_id)["detected"]["recorded"]["memory"]
