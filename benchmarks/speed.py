"""Reading and comparing, against the time that `json.load` takes to parse the same files."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measuring import OPDIFF, Result, against, median_round, run, timed, yardstick
from benchmarks.serving import serving

PAIR = ("owlv2-h100", "owlv2-mi300")
_ROUNDS = 11


def pair(inputs: Inputs) -> Iterator[Result]:
    paths = list(map(inputs.unpacked, PAIR))
    yield from _against_parsing("`owlv2`", paths, inputs.folder, _ROUNDS, (0.4, 0.8, 0.04))


def realistic(inputs: Inputs) -> Iterator[Result]:
    """The targets are looser, since these files hold twice the events for their size."""
    for what, make in (("100 layers", inputs.deep_model), ("A long server", inputs.long_server)):
        yield from _against_parsing(what, [make(0), make(1)], inputs.folder, 3, (1, 1, 0.2))


def _against_parsing(
    what: str, paths: list[Path], folder: Path, rounds: int, targets: tuple[float, float, float]
) -> Iterator[Result]:
    """Each round measures the yardstick too, and has a new server, so that nothing is cached."""
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        times["parse"].append(yardstick(*paths))
        times["diff"].append(timed(lambda: run([*OPDIFF, "diff", *paths, "--json"])))
        with serving(folder) as server:
            uploads = []
            for path in paths:
                uploads.append(server.upload(path))
                server.rest()
            (base, first), (candidate, second) = uploads
            times["upload"].append(first + second)
            times["compare"].append(server.time_of(f"/compare/{base}/{candidate}"))
    works = {
        "diff": "cold `opdiff diff`",
        "upload": "upload to `ready` of both",
        "compare": "first comparison through the API",
    }
    for (key, work), target in zip(works.items(), targets, strict=True):
        at = median_round(times[key], times["parse"])
        yield against(f"{what}: {work}", times[key][at], times["parse"][at], target)
