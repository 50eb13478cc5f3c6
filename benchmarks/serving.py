"""A real `opdiff serve` on loopback, with its default settings and an empty data directory."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.measuring import OPDIFF, timed

_POLL_SECONDS = (0.02, 0.25)
_QUIET_PERCENT = 15


@dataclass
class Server:
    api: httpx.Client
    pid: int
    data_dir: Path

    def get(self, path: str, **query: Any) -> Any:
        return self.api.get(path, params=query).raise_for_status().json()

    def time_of(self, path: str, **query: Any) -> float:
        return timed(lambda: self.api.get(path, params=query).raise_for_status())

    def upload(self, path: Path, **labels: str) -> tuple[int, float]:
        """The run, and the time from the upload's first byte until it is `ready`."""
        began = time.perf_counter()
        with path.open("rb") as file:
            run = (
                self.api.post("/runs", files={"file": file}, data=labels).raise_for_status().json()
            )
        while run["status"] != "ready":
            if run["status"] == "failed":
                raise SystemExit(f"{path.name} was not analysed: {run['error']}")
            shortest, longest = _POLL_SECONDS
            time.sleep(min(max((time.perf_counter() - began) / 50, shortest), longest))
            run = self.get(f"/runs/{run['id']}")
        return run["id"], time.perf_counter() - began

    def rest(self) -> None:
        """Wait until it has started the processes for its next jobs, and purged deleted rows."""
        root = psutil.Process(self.pid)
        while True:
            family = [root, *root.children(recursive=True)]
            try:
                for process in family:
                    process.cpu_percent()
                time.sleep(0.3)
                if sum(process.cpu_percent() for process in family) < _QUIET_PERCENT:
                    return
            except psutil.NoSuchProcess:
                continue


@contextmanager
def serving(folder: Path, database_url: str | None = None) -> Iterator[Server]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        data_dir, log = Path(scratch, "data"), Path(scratch, "log")
        command = [*OPDIFF, "serve", "--port", "0", "--data-dir", str(data_dir)]
        settings = os.environ | {"OPDIFF_DATABASE_URL": database_url or ""}
        with (
            log.open("w") as output,
            subprocess.Popen(command, stdout=output, stderr=output, env=settings) as process,
        ):
            try:
                while not (address := re.search(r"opdiff is at (http://\S+:\d+)", log.read_text())):
                    if process.poll() is not None:
                        raise SystemExit(f"The server did not start:\n{log.read_text()}")
                    time.sleep(0.05)
                with httpx.Client(
                    base_url=f"{address[1]}/api/v1", timeout=600, trust_env=False
                ) as api:
                    server = Server(api, process.pid, data_dir)
                    server.get("/health")
                    server.rest()
                    yield server
            finally:
                process.terminate()
