"""Load what a first comparison needs, at a time when nobody waits for it."""

from opdiff.analysis.roofline.counting import counts_of
from opdiff.catalog.peaks import catalog, shipped_devices
from opdiff.compare.diff import DiffOptions
from opdiff.core.messages import icu
from opdiff.core.messages.registry import preload
from opdiff.service.compared import Compared

_AREAS = ("causes", "changes", "common", "roofline", "totals", "verdict", "waits")


def prepare_to_compare() -> None:
    preload(*_AREAS)
    shipped_devices()


def prepare_run(alone: Compared) -> None:
    """`alone` is a run against itself. Its digest keeps what each later comparison needs of it."""
    prepare_to_compare()
    for entry in preload(*_AREAS):
        icu.parse(entry.template("en"))
    alone.explain(DiffOptions())
    counts_of(alone.comparison.sides[0].digest, catalog())
