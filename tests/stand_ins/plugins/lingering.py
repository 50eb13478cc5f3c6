"""A golden that starts a process and hangs. Both process ids go to STAND_IN_PIDS."""

import os
import subprocess
from pathlib import Path

__golden__ = {"e2e": {"torch.deg2rad": "hang"}}


def hang(x):
    helper = subprocess.Popen(["sleep", "600"])
    Path(os.environ["STAND_IN_PIDS"]).write_text(f"{os.getpid()} {helper.pid}\n")
    helper.wait()
