"""What opdiff does with a profile, and with the files that say how to read one."""

import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import TypeVar, get_args
from unittest.mock import patch

import msgspec

from benchmarks.fuzz import profile_seeds
from benchmarks.fuzz.execution import write_files
from benchmarks.fuzz.formats import Files
from opdiff.analysis.side import WHOLE_FILE, Side
from opdiff.analysis.summary import summarise
from opdiff.analysis.tables.registry import TABLES
from opdiff.catalog.peaks import VARIABLE
from opdiff.core.errors import InputError
from opdiff.core.limits import Limits
from opdiff.core.messages.as_json import to_json
from opdiff.optest.cases.from_profile import case_from_call
from opdiff.optest.cases.reading import cases_to_json
from opdiff.profile import loading
from opdiff.profile.digest.building import Grouping, build_digest
from opdiff.profile.digest.tables import Digest
from opdiff.profile.model import Profile
from opdiff.profile.readers.chrome import ahead
from opdiff.profile.timeline.blocks import column_edges
from opdiff.profile.timeline.stored import stored_in_memory
from opdiff.report.render import RunLabel
from opdiff.service import roofline
from opdiff.service.cluster import Cluster, ClusterChart, read_cluster, whole_jobs
from opdiff.service.compared import Compared, DiffChart, diff_options
from opdiff.service.name_map import parse_name_map
from opdiff.service.simulated import RankEvents, Simulated, outlook

T = TypeVar("T")
Seeds = Callable[[], list[Files]]
_GATED = diff_options("5%", "5%")
_STEPS = ("auto", "auto")
_PEAKS = "NVIDIA H100 80GB HBM3"


def _ask(*questions: Callable[[], object]) -> None:
    """One refusal does not keep the others from being asked. Each answer must be valid JSON."""
    for question in questions:
        with suppress(InputError):
            msgspec.json.encode(to_json(question()))


def _read(folder: Path) -> list[Profile]:
    limits = Limits.from_env()
    with loading.open_ranks(folder, limits) as sources:
        return [loading.read_rank(source, limits) for source in sources]


def _simulated(profile: Profile) -> Simulated:
    events = RankEvents.of(profile)
    events.digest = Digest.from_bytes(events.digest.to_bytes())
    return Simulated(events)


def _digest(run: Simulated) -> Digest:
    return run.graph.events.digest


@cache
def _sound_runs(seeds: Seeds) -> list[Simulated]:
    return [_simulated(_from_seed(lambda folder: _read(folder)[0], files)) for files in seeds()]


@cache
def _sound_jobs() -> list[Cluster]:
    return [_from_seed(_cluster, files) for files in profile_seeds.ranks()]


def _from_seed(read: Callable[[Path], T], files: Files) -> T:
    with tempfile.TemporaryDirectory() as folder:
        write_files(files, Path(folder))
        return read(Path(folder))


def _dice(digest: Digest) -> Random:
    """Asking everything would leave time for few inputs. One input always gets the same choice."""
    return Random(zlib.crc32(digest.to_bytes()))


def trace(seeds: Seeds, folder: Path) -> None:
    profile = _read(folder)[-1]
    run = _simulated(profile)
    digest = _digest(run)
    dice, names = _dice(digest), set(digest.strings)
    _ask(
        partial(summarise, digest),
        partial(_draw, profile),
        *(
            partial(_as_case, profile, *call)
            for call in set(zip(profile.ops.name, profile.ops.inputs, strict=True))
        ),
        lambda: roofline.of_run(Side(digest, WHOLE_FILE), _PEAKS, lambda: profile),
        lambda: run.predict({"*": 0.5}, {"*": 2}),
        lambda: run.predict({}, {}),
    )
    # Mostly the seed that it came from, since runs that share nothing are quickly told apart.
    sound = _sound_runs(seeds)
    nearest = sorted(sound, key=lambda other: len(names ^ set(_digest(other).strings)))
    pair = [dice.choice([*nearest[:2], nearest[0], dice.choice(sound)]), run]
    dice.shuffle(pair)
    _compare(pair[0], pair[1], dice)


def _as_case(profile: Profile, name: int, inputs: int) -> None:
    cases_to_json([case_from_call(profile.strings[name], profile.inputs[inputs], "op")])


def _draw(profile: Profile) -> None:
    drawing = stored_in_memory(profile, Grouping(profile).variants).drawing()
    edges = column_edges(0, drawing.layout.end, 16)
    for lane in range(len(drawing.layout.lanes)):
        drawing.blocks(lane, edges)
    drawing.memory(edges)


def _compare(
    base: Simulated, candidate: Simulated, dice: Random, names: dict[str, str] | None = None
) -> None:
    compared = Compared([[_digest(base)], [_digest(candidate)]], _STEPS, names)
    views: list[Callable[[], object]] = [
        partial(_table, compared, dice.choice(list(TABLES))),
        partial(compared.chart, dice.choice(get_args(DiffChart)), _GATED),
        lambda: roofline.chart_of_comparison(roofline.of_comparison(compared, (_PEAKS, None))),
        partial(_report, compared),
    ]
    advice_and_undone_causes = partial(outlook, compared, base, candidate)
    _ask(partial(compared.explain, _GATED), advice_and_undone_causes, dice.choice(views))


def _table(compared: Compared, name: str) -> None:
    compared.table(name)


def _report(compared: Compared) -> str:
    labels = [[RunLabel("base")], [RunLabel("candidate")]]
    return b"".join(compared.report(compared.explain(_GATED), "md", labels)).decode()


def pieces(folder: Path) -> None:
    """Read in small pieces, a file must give the same with and without reading ahead."""
    limits, found = Limits.from_env(), []
    with loading.open_ranks(folder, limits) as (source, *_):
        size = 200 + zlib.crc32(source.path.read_bytes()) % 2000
        for cores in (1, 2):
            with (
                patch.object(loading, "PIECE_BYTES", size),
                patch.object(loading, "cores_for", return_value=cores),
                # In this process, since the fuzzer would not see what a fork reaches.
                patch.object(ahead, "in_order", lambda work, items, _: (work(i) for i in items)),
            ):
                try:
                    found.append(
                        to_json(summarise(build_digest(loading.read_rank(source, limits))))
                    )
                except InputError as error:
                    found.append(str(error))
    if found[0] != found[1]:
        raise AssertionError(f"One core gives\n{found[0]}\nand two give\n{found[1]}")


def _cluster(folder: Path) -> Cluster:
    found = read_cluster(folder, "auto", False, None)
    found.digest_of = cache(found.digest_of)
    return found


def ranks(folder: Path) -> None:
    job = _cluster(folder)
    dice = Random(sum(_dice(job.digest_of(rank)).getrandbits(32) for rank in job.ranks))
    _ask(lambda: job.overview, partial(job.chart, dice.choice(get_args(ClusterChart))))
    sound = _sound_jobs()
    alike = min(sound, key=lambda other: abs(len(other.ranks) - len(job.ranks)))
    pair = [dice.choice([alike, dice.choice(sound)]), job]
    dice.shuffle(pair)
    scope, chosen = whole_jobs(*pair)
    digests = [[one.digest_of(rank)] for one, rank in zip(pair, chosen, strict=True)]
    compared = Compared(digests, _STEPS, scope=scope)
    _ask(
        partial(compared.explain, _GATED),
        partial(compared.chart, "bandwidth", _GATED),
        partial(_report, compared),
    )


def archive(folder: Path) -> None:
    msgspec.json.encode([profile.metadata for profile in _read(folder)])


def own_catalog(folder: Path) -> None:
    sound = _sound_runs(profile_seeds.models)
    with patch.dict(os.environ, {VARIABLE: str(next(folder.iterdir()))}):
        own = roofline.known_peaks()[0].name
        compared = Compared([[_digest(run)] for run in sound], _STEPS)
        found = roofline.of_comparison(compared, (None, own))
        fresh = Simulated(sound[0].graph.events)  # since a run keeps its last advice
        _ask(lambda: found, partial(roofline.chart_of_comparison, found), fresh.advice)


def name_map(folder: Path) -> None:
    text = next(folder.iterdir()).read_bytes()
    base, candidate = _sound_runs(profile_seeds.models)
    _compare(base, candidate, Random(text), parse_name_map(text))
