"""A real PostgreSQL and a real Redis, each on a free loopback port."""

import shutil
import socket
import subprocess

from support.availability import require
from support.postgres import Cluster, find_programs, free_port
from support.server import wait_for


class Postgres(Cluster):
    def __init__(self):
        programs = find_programs()
        require(programs, "PostgreSQL is not installed")
        super().__init__(programs)


class Redis:
    """Keeps nothing on disk, so a restart loses every message: the worst case for opdiff."""

    def __enter__(self):
        require(shutil.which("redis-server"), "Redis is not installed")
        self.port = free_port()
        self.url = f"redis://:secret@127.0.0.1:{self.port}/0"
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--requirepass", "secret"]
        self._process = subprocess.Popen(
            ["redis-server", *options, "--save", ""], stdout=subprocess.DEVNULL
        )

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(listening)

    def stop(self):
        self._process.kill()
        self._process.wait()
