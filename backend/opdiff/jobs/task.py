"""What a job's function is given, in its child process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Report = Callable[[float, str], None]
"""Told the share that is done, and what is being done."""


@dataclass
class Task:
    job_id: int
    attempt: int
    kind: str
    inputs: dict[str, Any]
    run_id: int | None
    scratch: Path
    """Removed when the attempt ends, however it ends."""
    file: Path | None = None
    file_name: str = ""
    database_url: str | None = None
    devices: list[str] = field(default_factory=list)
    """Those that are this job's alone, such as `npu:3`."""

    @property
    def output(self) -> Path:
        """A file written here is stored with the job, before its result."""
        return self.scratch / "output"
