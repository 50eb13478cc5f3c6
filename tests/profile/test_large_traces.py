"""What is done for large traces alone, several cores and slices of rows, changes no result."""

import gzip
import random

import numpy as np
import pytest

import opdiff
from builders import kineto_text, simulate, transformer, write_ascend_text
from opdiff.core import columns
from opdiff.core.columns import Table
from opdiff.core.limits import LimitError, Limits
from opdiff.profile import budget, loading
from opdiff.profile.digest.building import build_digest
from opdiff.profile.loading import load_profile
from opdiff.profile.readers.chrome import blocks, json_events
from opdiff.profile.readers.chrome.sorting import EventSorter
from opdiff.profile.readers.source import ReadOptions
from support.traces import codes, span, trace_bytes

TWO_CORES = ReadOptions(cores=2)
DAMAGE = [b'"', b"\xff", b"}, {", b",", b"]", b"\0\0\0", b"NaN", b"\n"]


def plain(record):
    return {
        name: {key: np.nan_to_num(column).tolist() for key, column in value.columns().items()}
        if isinstance(value, Table)
        else value
        for name, value in vars(record).items()
    }


@pytest.fixture(scope="module")
def run():
    return simulate(transformer(layers=2), steps=3, jitter=0.05, rank=0)


@pytest.fixture
def shared(monkeypatch):
    """Cut small files into many pieces, and list those that another process sorted."""
    monkeypatch.setattr(loading, "PIECE_BYTES", 1000)
    monkeypatch.setattr(budget, "_BYTES_WORTH_A_CORE", 1)
    monkeypatch.setattr(json_events, "_BATCH_EVENTS", 1)
    pieces, add_piece = [], EventSorter.add_piece
    monkeypatch.setattr(
        EventSorter, "add_piece", lambda self, piece: (pieces.append(piece), add_piece(self, piece))
    )
    return pieces


@pytest.mark.parametrize("form", ["plain", "gzip", "utf-16", "utf-8-sig", "ascend"])
def test_two_cores_give_the_same_profile(run, shared, tmp_path, form):
    path, text = tmp_path / "trace.json", kineto_text(run)
    if form == "ascend":
        path = write_ascend_text(run, tmp_path)
    else:
        content = text.encode(form if form.startswith("utf") else "utf-8")
        path.write_bytes(gzip.compress(content) if form == "gzip" else content)
    alone = load_profile(path)
    assert not shared
    assert plain(load_profile(path, options=TWO_CORES)) == plain(alone)
    assert len(shared) > 10


@pytest.mark.parametrize("seed", range(8))
def test_damage_is_repaired_as_on_one_core(run, read, shared, seed):
    rng, content = random.Random(seed), bytearray(kineto_text(run).encode())
    for _ in range(6):
        at = rng.randrange(len(content) // 10, len(content))
        content[at : at + rng.choice([0, 1, 40])] = rng.choice(DAMAGE)
    content = bytes(content[: rng.choice([None, -5000])])
    alone = read(content)
    assert {"json_repaired", "events_lost"} & set(codes(alone))
    assert plain(read(content, options=TWO_CORES)) == plain(alone)
    assert len(shared) > 10


@pytest.mark.parametrize("seed", range(4))
def test_a_stranger_in_a_stretch_of_alike_events_keeps_its_place(read, monkeypatch, seed):
    rng, events = random.Random(seed), [span(f"op{n}", 10 * n, 5) for n in range(1500)]
    changes = [{"tid": 2}, {"tid": "1"}, {"tid": "main"}, {"tid": 1 << 63}, {"pid": 2}]
    changes += [{"cat": "user_annotation"}, {"cat": "python_function"}, {"ph": "i"}]
    for change in changes:
        rng.choice(events).update(change)
    for key in ("ph", "cat", "pid", "tid"):
        del rng.choice(events)[key]
    for event in events[1000:]:
        event["tid"] = 3
    monkeypatch.setattr(loading, "PIECE_BYTES", 2000)
    decoded, decode = [], blocks.BlockDecoder.decode
    monkeypatch.setattr(
        blocks.BlockDecoder, "decode", lambda *given: decoded.append(decode(*given)) or decoded[-1]
    )
    quick = read(events)
    assert {type(block) for block in decoded} == {list, blocks.Alike}
    monkeypatch.setattr(blocks, "decoder_if_alike", lambda _: None)
    assert plain(read(events)) == plain(quick)


def test_objects_inside_an_event_are_not_taken_for_events(read, shared):
    inner = [span("inner", 0, 5)] * 300
    events = [span(f"op{n}", 10 * n, 5, args={"x": inner * (n == 100)}) for n in range(900)]
    profile = read(events, options=TWO_CORES)
    assert (len(profile.ops), "inner" in profile.strings, codes(profile)) == (900, False, [])
    assert shared


def test_an_event_is_held_to_its_limit(read, shared):
    events = [span("x" * (2000 if n == 300 else 1), 10 * n, 5) for n in range(400)]
    with pytest.raises(LimitError, match="OPDIFF_MAX_EVENT_BYTES"):
        read(trace_bytes(events), options=TWO_CORES, limits=Limits(max_event_bytes=1000))


def test_a_file_read_in_place_is_held_to_its_limit(read, shared):
    content = trace_bytes([span("x", 10 * n, 5) for n in range(400)])
    with pytest.raises(LimitError, match="OPDIFF_MAX_UNPACKED_BYTES"):
        read(content, options=TWO_CORES, limits=Limits(max_unpacked_bytes=len(content) - 1))


def test_slices_of_rows_give_the_same_digest(corpus, monkeypatch):
    path = corpus / "kineto" / "bert-h100.json.gz"
    whole = load_profile(path)
    digest = build_digest(whole)
    monkeypatch.setattr(columns, "SLICE_ROWS", 97)
    sliced = load_profile(path)
    assert len(sliced.ops) > 4 * 97
    assert sliced.host_time.function.any()
    assert (plain(sliced), plain(build_digest(sliced))) == (plain(whole), plain(digest))


def test_rows_that_tie_keep_their_order_wherever_a_file_is_cut(corpus, monkeypatch):
    def shown():
        path = corpus / "kineto" / "dlrm-8-ranks.tar.gz"
        run = opdiff.load(path)
        return [list(run.table(name)["name"]) for name in ("operators", "kernels")]

    whole = shown()
    monkeypatch.setattr(loading, "PIECE_BYTES", 30_000)
    assert shown() == whole
