"""Uploaded files, kept under their SHA-256 so that a later version can analyse them again."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Upload:
    """A complete file in the scratch folder."""

    path: Path
    name: str
    sha256: str

    @classmethod
    def of(cls, path: Path, name: str) -> "Upload":
        with path.open("rb") as file:
            return cls(path, name, hashlib.file_digest(file, "sha256").hexdigest())


class Files:
    def __init__(self, data_dir: Path) -> None:
        self._folder, self.scratch_root = data_dir / "files", data_dir / "scratch"
        for folder in (self._folder, self.scratch_root):
            folder.mkdir(parents=True, exist_ok=True)
        self.lock = threading.Lock()
        """Held while a file gains or loses a run, so that a shared file is not lost in between."""

    def path(self, sha256: str) -> Path:
        return self._folder / sha256

    def keep(self, upload: Upload) -> None:
        with upload.path.open("rb") as file:
            os.fsync(file.fileno())
        upload.path.replace(self.path(upload.sha256))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(
            dir=self.scratch_root, ignore_cleanup_errors=True
        ) as folder:
            yield Path(folder)

    def clear_scratch(self) -> None:
        """Remove what a killed server left behind."""
        for folder in self.scratch_root.iterdir():
            shutil.rmtree(folder, ignore_errors=True)
