"""The example that `opdiff serve --demo` loads: a small transformer, before and after a change."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opdiff.store.files import Upload
from opdiff.store.records import RunLabels
from opdiff.store.snapshots import SnapshotLabels
from opdiff.store.store import Store

_FOLDER = Path(__file__).resolve().parents[1] / "demo"
_PROJECT = "example"
_NOTES = {
    "before": "A small transformer, recorded on a CPU with torch.profiler.",
    "after": (
        "The same model with a wider feed-forward layer, slower data loading and gradient clipping."
    ),
}
_SIMULATED = "Simulated with opdiff's model of the allocator, not recorded on a device."


def load_demo(store: Store) -> list[int]:
    """The ids of the base and the candidate. What is already there is not added again."""
    ids: list[int] = []
    for name, notes in _NOTES.items():
        with _copy(store, f"{name}.json.gz") as upload:
            if (run_id := store.runs.with_file(upload.sha256)) is None:
                labels = RunLabels(
                    name=f"Example: {name}", project=_PROJECT, tags=["example"], notes=notes
                )
                run_id = store.runs.create(upload, labels).id
                if not ids:
                    store.projects.pin(_PROJECT, run_id)
        ids.append(run_id)
        with _copy(store, f"{name}.pickle.gz") as upload:
            if not store.snapshots.find(0, 1, file_hash=upload.sha256).total:
                store.snapshots.create(
                    upload,
                    SnapshotLabels(
                        name=f"Example: {name} (simulated)", notes=_SIMULATED, run_id=run_id
                    ),
                )
    return ids


@contextmanager
def _copy(store: Store, name: str) -> Iterator[Upload]:
    with store.files.scratch() as scratch:
        yield Upload.of(Path(shutil.copy(_FOLDER / name, scratch)), name)
