"""The example that `opdiff serve --demo` loads: two real CPU recordings of a small transformer."""

import shutil
from pathlib import Path

from opdiff.store.files import Upload
from opdiff.store.records import RunLabels
from opdiff.store.store import Store

_FOLDER = Path(__file__).resolve().parents[1] / "demo"
_PROJECT = "example"
_NOTES = {
    "before": "A small transformer, recorded on a CPU with torch.profiler.",
    "after": (
        "The same model with a wider feed-forward layer, slower data loading and gradient clipping."
    ),
}


def load_demo(store: Store) -> list[int]:
    """The ids of the base and the candidate. Runs that are already there are not added again."""
    ids: list[int] = []
    for name, notes in _NOTES.items():
        with store.files.scratch() as scratch:
            upload = Upload.of(
                Path(shutil.copy(_FOLDER / f"{name}.json.gz", scratch)), f"{name}.json.gz"
            )
            labels = RunLabels(
                name=f"Example: {name}", project=_PROJECT, tags=["example"], notes=notes
            )
            if (run_id := store.runs.with_file(upload.sha256)) is None:
                run_id = store.runs.create(upload, labels).id
                if not ids:
                    store.projects.pin(_PROJECT, run_id)
            ids.append(run_id)
    return ids
