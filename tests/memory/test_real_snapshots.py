"""Snapshots recorded on CUDA and NPU devices."""

import json
import pickle
from dataclasses import asdict

import pytest
from snapshot_kit import check_invariants

from opdiff.memory.export import export_range
from opdiff.memory.hooks import ReplayHooks
from opdiff.memory.ledger import write_ledger
from opdiff.memory.model import Action
from opdiff.memory.replay import Replay
from opdiff.memory.stacks import flame, holders
from opdiff.memory.summary import summarise_replay
from opdiff.memory.what_if import WhatIfSettings, predict

PAIR = ("npu-empty-cache.pkl", "npu-empty-cache-expandable.pkl")
FILES = (
    "cuda-inference.pickle",
    "cuda-training.pickle",
    "npu-plain.pkl",
    "npu-expandable.pkl",
    *PAIR,
)
every_file = pytest.mark.parametrize("name", FILES)


def restricted(found, expected):
    if isinstance(expected, dict):
        return {key: restricted(found[key], value) for key, value in expected.items()}
    return found


@every_file
def test_the_figures_are_the_known_ones(corpus, real, name):
    known = json.loads((corpus / "expected.json").read_text())["snapshots"]
    (expected,) = known[f"snapshots/{name}"]["devices"]
    ledger = write_ledger(real(name))
    summary = summarise_replay(ledger)
    assert restricted(asdict(summary), expected) == expected
    assert (summary.vendor, summary.warnings) == (name.split("-")[0], [])
    peak = summary.peak_allocated_bytes
    assert sum(holder.bytes for holder in holders(ledger, ledger.peak)) == peak
    assert sum(child.bytes for child in flame(ledger, ledger.peak).children) == peak


@every_file
def test_the_invariants_hold_after_every_event(real, name):
    class Checker(ReplayHooks):
        checked = 0

        def post_undo_event(self, event, state):
            touched = (event.address, event.address + event.size)
            check_invariants(state, touched if event.position % 500 else None)
            self.checked += 1

    checker = Checker()
    assert Replay(real(name), [checker]).run()
    assert checker.checked == len(real(name).events)


@every_file
def test_an_export_from_the_middle_replays_alike(real, ledger_of, name):
    ledger = write_ledger(real(name))
    again = ledger_of(pickle.loads(export_range(ledger, 1000, 2999)))
    assert (again.warnings, again.rules) == ([], ledger.rules)
    for column, values in again.curves.columns().items():
        assert values.tolist() == getattr(ledger.curves, column)[1000:3001].tolist()


@every_file
def test_the_model_follows_the_recorded_reserved_curve(real, name):
    reserved = write_ledger(real(name)).curves.reserved
    result = predict(real(name), WhatIfSettings())
    assert (result.model_error_percent, result.delta_bytes) == (0, 0)
    assert result.peak_reserved_bytes == reserved.max()
    # The model grows at the request, one event after the recorded driver call.
    actions = real(name).events.action
    points = zip(result.curve_events, result.curve_reserved_bytes, strict=True)
    for moment, predicted in points:
        if actions[moment] <= Action.FREE:
            assert predicted == reserved[moment + 1]


@pytest.mark.parametrize(("name", "other"), [PAIR, PAIR[::-1]])
def test_each_mode_predicts_the_real_run_in_the_other(real, name, other):
    result = predict(real(name), WhatIfSettings(real(other).rules.expandable))
    measured = write_ledger(real(other)).curves.reserved
    assert result.peak_reserved_bytes == pytest.approx(measured.max(), rel=0.01)
    assert result.curve_reserved_bytes[-1] == pytest.approx(measured[-1], rel=0.01)
    assert result.unconfirmed == []
    assert result.environment.startswith("PYTORCH_NPU_ALLOC_CONF=expandable_segments:")
