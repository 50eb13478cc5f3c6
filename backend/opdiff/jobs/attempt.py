"""Watch one attempt's child process, and pass on its progress and its end."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Protocol

from opdiff import units
from opdiff.jobs.task import Task

_HEARTBEAT_SECONDS = 2.0
_POLL_SECONDS = 0.2


class Board(Protocol):
    """Where an attempt reports. Each call answers false when the attempt no longer counts."""

    def heartbeat(
        self, job_id: int, attempt: int, progress: float, message: str, log: str
    ) -> bool: ...
    def succeed(self, job_id: int, attempt: int, result: dict[str, Any]) -> bool: ...
    def fail(self, job_id: int, attempt: int, error: str) -> bool: ...
    def crash(self, job_id: int, attempt: int, reason: str) -> bool: ...
    def release(self, job_id: int, attempt: int) -> bool: ...


class Child:
    """A process that can be started ahead of its task, so that its imports cost no waiting."""

    def __init__(self, *preloaded_kinds: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "opdiff.jobs.child", *preloaded_kinds],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,  # Ctrl-C is for the parent, which hands the job back
        )
        self._state: dict[str, Any] = {"progress": 0.0, "message": ""}
        self._log: list[str] = []
        self._readers = [
            threading.Thread(target=read, daemon=True)
            for read in (self._read_messages, self._read_log)
        ]
        for reader in self._readers:
            reader.start()

    def run(self, task: Task, timeout_s: float, board: Board, stopping: threading.Event) -> None:
        try:
            self._watch(task, timeout_s, board, stopping)
        finally:
            self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for reader in self._readers:
            reader.join(1)
        with suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)

    def _watch(self, task: Task, timeout_s: float, board: Board, stopping: threading.Event) -> None:
        attempt, started = (task.job_id, task.attempt), time.monotonic()
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # a child that has died is reported below
            self._process.stdin.write(json.dumps(asdict(task), default=str) + "\n")
            self._process.stdin.flush()
        reported, reported_at = dict(self._state), started
        while self._readers[0].is_alive():
            self._readers[0].join(_POLL_SECONDS)
            now = time.monotonic()
            if stopping.is_set():
                board.release(*attempt)
                return
            if now - started > timeout_s:
                board.fail(
                    *attempt,
                    (
                        "The job was stopped at its time limit of "
                        f"{units.duration(timeout_s * 1e6)}. Give it a longer one."
                    ),
                )
                return
            if self._log or self._state != reported or now - reported_at > _HEARTBEAT_SECONDS:
                reported, reported_at = dict(self._state), now
                if not self._beat(task, board):
                    return
        self._readers[1].join(1)
        if self._log:
            self._beat(task, board)
        if "result" in self._state:
            board.succeed(*attempt, self._state["result"])
        elif "error" in self._state:
            board.fail(*attempt, self._state["error"])
        else:
            board.crash(*attempt, self._state.get("crash") or _death(self._process.wait()))

    def _beat(self, task: Task, board: Board) -> bool:
        lines = [self._log.pop(0) for _ in range(len(self._log))]
        return board.heartbeat(
            task.job_id,
            task.attempt,
            self._state["progress"],
            self._state["message"],
            "".join(lines),
        )

    def _read_messages(self) -> None:
        for line in self._process.stdout or ():
            with suppress(ValueError):  # a killed child can leave half a line
                self._state = self._state | json.loads(line)

    def _read_log(self) -> None:
        for line in self._process.stderr or ():
            self._log.append(line)


def _death(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}."
    hint = ", as happens when the machine runs out of memory" if -status == signal.SIGKILL else ""
    return f"its process was killed by signal {-status} ({signal.strsignal(-status)}){hint}."
