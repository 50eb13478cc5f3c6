"""The names that a user's `--step-marker` means."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

import numpy as np

from opdiff.core.columns import Flags, distinct
from opdiff.core.errors import InputError
from opdiff.core.messages import Message
from opdiff.profile.model import OpKind, Ops
from opdiff.profile.passes.numbered_names import template
from opdiff.profile.passes.steps.roles import are_labels

_LISTED = 8
_SHOWN_LENGTH = 80


def chosen_by(pattern: str, ops: Ops, strings: list[str]) -> Flags:
    """The first reading that finds anything counts, and annotations come before ops."""
    is_annotation = ops.kind == OpKind.ANNOTATION
    for among in (is_annotation, ~is_annotation):
        names = distinct(ops.name[among]).tolist()
        for fits in _readings(pattern):
            if found := [name for name in names if fits(strings[name])]:
                chosen: Flags = among & np.isin(ops.name, found)
                return chosen
    time: dict[str, int] = {}
    annotations = ops.take(is_annotation if is_annotation.any() else are_labels(ops, strings))
    lengths = np.bincount(annotations.name, annotations.end - annotations.start)
    for name in distinct(annotations.name).tolist():
        loose = template(strings[name])[:_SHOWN_LENGTH]
        time[loose] = time.get(loose, 0) + lengths[name]
    shown = pattern[:_SHOWN_LENGTH]
    if not time:
        raise InputError(Message("markers.no_annotations", pattern=shown))
    longest = sorted(time, key=time.__getitem__, reverse=True)[:_LISTED]
    raise InputError(Message("markers.no_match", pattern=shown, names=longest))


def _readings(pattern: str) -> Iterator[Callable[[str], bool]]:
    """A name, with `#` for its numbers if need be; a glob; a regular expression."""
    yield lambda name: pattern in (name, template(name))
    yield lambda name: fnmatchcase(name, pattern)
    # This engine runs in linear time, so no pattern can stall a server.
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    with suppress(SchemaError):
        yield SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
