"""What hooks see, and when."""

from importlib.resources import files
from pathlib import Path

import pytest
from snapshot_kit import BASE, cuda, event, freed, segment

from opdiff.memory.hooks import ReplayHooks
from opdiff.memory.policy import MIB
from opdiff.memory.replay import Replay

ONE_LIFE = [
    event("segment_alloc", 0, 2 * MIB),
    event("alloc", 0, 1000, stream=0, stack=["make"]),
    *freed(0, 1000),
    event("segment_free", 0, 2 * MIB),
]


class Log:
    """Notes every allocator hook, with the totals that it saw."""

    def __init__(self):
        self.calls = []

    def __getattr__(self, name):
        if "replay" not in name:
            raise AttributeError(name)

        def note(subject, state):
            totals = (state.allocated_bytes, state.active_bytes, state.reserved_bytes // MIB)
            self.calls.append((name.replace("replay_", ""), subject.size, *totals))
            return False

        return note


def test_allocator_hooks_surround_each_operation_and_cannot_stop_it(load):
    log = Log()
    assert Replay(load(cuda([], ONE_LIFE)), [log]).run()
    assert log.calls == [
        ("pre_map_or_alloc_segment", 2 * MIB, 0, 0, 0),
        ("post_map_or_alloc_segment", 2 * MIB, 0, 0, 2),
        ("pre_alloc_block", 1024, 0, 0, 2),
        ("post_alloc_block", 1024, 0, 1024, 2),
        ("pre_free_block", 1024, 1024, 1024, 2),
        ("post_free_block", 1024, 0, 0, 2),
        ("pre_unmap_or_free_segment", 2 * MIB, 0, 0, 2),
        ("post_unmap_or_free_segment", 2 * MIB, 0, 0, 0),
    ]


def test_undoing_a_single_step_free_inserts_an_allocated_block(load):
    log = Log()
    assert Replay(load(cuda([segment(0, 2 * MIB)], [event("free", 0, 512)])), [log]).run()
    assert log.calls[-1] == ("post_alloc_block", 512, 512, 512, 2)


def test_an_inserted_block_knows_its_segment_stack_and_birth(load):
    seen = []

    class Watcher(ReplayHooks):
        def pre_replay_alloc_block(self, block, state):
            assert state.segment_at(block.address) is block.segment
            seen.append((block.segment.active_bytes, block.address in state.blocks))

        def post_replay_alloc_block(self, block, state):
            seen.append((block.segment.active_bytes, block.address in state.blocks))
            seen.append((history.stacks[block.stack][0].name, block.born, block.requested))

    history = load(cuda([], ONE_LIFE))
    Replay(history, [Watcher()]).run()
    assert seen == [(0, False), (1024, True), ("make", 1, 1000)]


def test_segment_hooks_see_the_mapped_range_not_the_whole_segment(load):
    log = Log()
    final = [segment(0, 20 * MIB, is_expandable=True)]
    events = [event("segment_map", 20 * MIB, 40 * MIB), event("segment_unmap", 20 * MIB, 40 * MIB)]
    assert Replay(load(cuda(final, events)), [log]).run()
    assert [(size // MIB, reserved) for _, size, _, _, reserved in log.calls] == [
        (40, 20),
        (40, 60),
        (40, 60),
        (40, 20),
    ]


def test_event_hooks_see_the_state_after_and_then_before_the_event(load):
    seen = []

    class Watcher(ReplayHooks):
        def pre_undo_event(self, event, state):
            seen.append([event.position, event.action, event.address, state.allocated_bytes])

        def post_undo_event(self, event, state):
            seen[-1].append(state.allocated_bytes)

    assert Replay(load(cuda([], ONE_LIFE)), [Watcher()]).run() is True
    assert seen == [
        [4, "segment_free", BASE, 0, 0],
        [3, "free_completed", BASE, 0, 0],
        [2, "free_requested", BASE, 0, 1024],
        [1, "alloc", BASE, 1024, 0],
        [0, "segment_alloc", BASE, 0, 0],
    ]


@pytest.mark.parametrize(
    ("hook", "position", "allocated"), [("pre_undo_event", 1, 1024), ("post_undo_event", 0, 0)]
)
def test_either_event_hook_stops_the_replay_which_can_go_on(load, hook, position, allocated):
    stops = {1}

    def stop_once(self, event, state):
        return not (event.position in stops and stops.pop())

    stopper = type("Stopper", (ReplayHooks,), {hook: stop_once})()
    replay = Replay(load(cuda([], ONE_LIFE)), [stopper])
    assert replay.run() is False
    assert (replay.position, replay.state.allocated_bytes) == (position, allocated)
    assert replay.inconsistency is None
    assert replay.run()
    assert (replay.position, replay.state.segments) == (-1, [])


def test_several_hooks_all_run(load):
    logs = [Log(), Log()]
    Replay(load(cuda([], ONE_LIFE)), logs).run()
    assert logs[0].calls == logs[1].calls != []


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).resolve().parents[2] / "docs" / "memory.md").read_text()
    example = manual.split("## Python hooks")[1].split("```")[1].removeprefix("python")
    (tmp_path / "before.pickle").write_bytes(
        (files("opdiff") / "demo/before.pickle.gz").read_bytes()
    )
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example, names)
    assert names["replay"].state.allocated_bytes >= 500 * MIB
    assert "Frame(filename=" in capsys.readouterr().out
