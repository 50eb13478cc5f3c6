"""Turn Python frames into the stack and the module path at any instant."""

import re
import sys
from functools import lru_cache

import numpy as np

from opdiff.core.columns import (
    NONE,
    Flags,
    Ints,
    distinct,
    full,
    ints,
    nearest_marked,
    pick,
    slices,
)
from opdiff.profile.model import Paths, Recording, Spans
from opdiff.profile.passes.nesting import Forest, distinct_paths, nest

_MODULE_PREFIX = "nn.Module: "
_INCIDENTAL = re.compile(r"\(\d+\)(?=: )| at 0x[0-9a-fA-F]+|^.*[/\\](?:site|dist)-packages[/\\]")
_PYTHON = re.compile(r"^(?:(?P<top>[^/\\:]+?)(?:\.py|[/\\].*\.py)|.+): (?P<name>\w+)$")
_LIBRARIES = sys.stdlib_module_names | {
    *("torch", "torch_npu", "torchvision", "torchaudio", "typing_extensions"),
    *("numpy", "scipy", "pandas", "skimage", "PIL"),
}
_COLLECTOR = ("<built-in function collect>", "Python GC")


@lru_cache(4096)
def stable_frame(name: str) -> str:
    """A frame without what differs between equal stacks: line, address, install folder."""
    return _INCIDENTAL.sub("", name)


def function_name(frame: str) -> str | None:
    """Such as `augment()`. None for a library's or a built-in function: its caller answers."""
    if frame in _COLLECTOR:  # its cost comes from the whole program, not from the caller
        return "gc.collect()"
    found = _PYTHON.match(frame)
    if (
        not found
        or found["top"] in _LIBRARIES
        or frame.startswith(("nn.Module", "<frozen", "<string"))
    ):
        return None
    return f"{found['name']}()"


class Frames:
    """Frames nest apart from ops, because they cross annotations. Only their changes are kept."""

    def __init__(self, recording: Recording, strings: list[str]) -> None:
        """Takes the frames out of `recording`, since they can be most of a trace."""
        forest = nest(recording.frames)
        names, recording.frames = recording.frames.name[forest.order], Spans.of()
        path, first = distinct_paths(names, forest.depth, forest.last)
        parents, names = pick(path, forest.parent[first]), names[first]
        texts = {name: strings[name] for name in distinct(names).tolist()}
        stable = {name: stable_frame(text) for name, text in texts.items()}
        is_module = np.isin(names, [n for n in texts if texts[n].startswith(_MODULE_PREFIX)])
        is_function = np.isin(names, [name for name in texts if function_name(stable[name])])
        self.modules = Paths()
        # One spare slot at the end answers for `NONE`.
        stack, stacks = [0] * (len(first) + 1), recording.stacks
        for row, (parent, name) in enumerate(zip(parents.tolist(), names.tolist(), strict=True)):
            # Most stacks are new, and indexing would call `__missing__` for each of those.
            stack[row] = stacks.setdefault((stack[parent], stable[name]), len(stacks))
        inside, module = np.append(nearest_marked(parents, is_module), NONE), full(len(stack), 0)
        for row in np.flatnonzero(is_module).tolist():
            name = texts[names[row]].removeprefix(_MODULE_PREFIX)
            module[row] = self.modules[module.item(inside[parents[row]]), name]
        self._stack, self._module = ints(stack), module[inside]
        self.module_calls = self._spans(forest, is_module[path], self._module, path)
        self.functions = self._spans(forest, is_function[path], self._stack, path)
        """The calls of the user's own functions; `name` is a stack."""
        self._paths = forest.changes
        for part in slices(len(self._paths)):
            self._paths.value[part] = pick(path, self._paths.value[part])

    def __len__(self) -> int:
        return len(self._paths) // 2

    def at(self, threads: Ints, times: Ints) -> tuple[Ints, Ints]:
        """The stack and the module path on each thread at each time; 0 where there is none."""
        path = self._paths.at(threads, times)
        return self._stack[path], self._module[path]

    @staticmethod
    def _spans(forest: Forest, wanted: Flags, name_of_path: Ints, path: Ints) -> Spans:
        rows = np.flatnonzero(wanted)
        return Spans(
            forest.thread[rows], forest.start[rows], forest.end[rows], name_of_path[path[rows]]
        )
