"""Kineto's commonest events, each with only the fields that are read of its category.

They stand in for an `Event`, and cost half as much to build, to sort and to free.
"""

from functools import lru_cache, reduce
from operator import or_
from typing import Annotated, Any, Literal

import msgspec

from opdiff.io.timestamps import EXACT_FLOATS_BELOW, LARGEST
from opdiff.profile.readers.chrome.event import ARG_NAMES, Args, Event

_ExactTime = (
    Annotated[int, msgspec.Meta(ge=0, lt=LARGEST // 1000)]
    | Annotated[float, msgspec.Meta(ge=0, lt=EXACT_FLOATS_BELOW)]
)
"""Any other time makes its block full `Event`s, which keep the text."""
_SPAN = "name pid tid ts dur"
_COLLECTIVE = "collective elements_in elements_out group group_size dtype data_type count"
_OP = (
    "external scalars dtypes strides shapes sequence forward_thread old_shapes stack kernel_file "
    + _COLLECTIVE
)
_ALL = " ".join(Args.__struct_fields__)
_CATEGORIES: dict[str, tuple[str | None, str, str]] = {
    # The phase that it must have, its fields, and its arguments.
    "python_function": ("X", _SPAN, ""),
    "cpu_op user_annotation": ("X", _SPAN, _OP),
    "cuda_runtime cuda_driver": ("X", _SPAN, "external correlation kernel"),
    "kernel gpu_memcpy gpu_memset cuda_sync": ("X", _SPAN, _ALL),
    "cpu_instant_event": (
        "i",
        "name pid tid ts",
        "reserved allocated size address device_id device_type",
    ),
    "fwdbwd": (None, "id pid tid ts", ""),
    "ac2g": (None, "", ""),
    "gpu_user_annotation overhead": ("X", _SPAN, ""),
}


def _only(whole: type[msgspec.Struct], names: str) -> tuple[list[Any], dict[str, Any]]:
    """The named fields, and the others as constants."""
    defaults = dict(zip(whole.__struct_fields__, whole.__struct_defaults__, strict=True))
    kept = [(name, whole.__annotations__[name], defaults.pop(name)) for name in names.split()]
    return kept, defaults


def _slim(category: str, phase: str | None, names: str, arguments: str) -> type[msgspec.Struct]:
    fields, constants = _only(Event, names)
    fields = [("ts", _ExactTime) if field[0] == "ts" else field for field in fields]
    del constants["ph"]
    if arguments:
        kept, rest = _only(Args, arguments)
        args = msgspec.defstruct(
            "Args", kept, namespace=rest, rename=ARG_NAMES, gc=False, frozen=True
        )
        fields.append(("args", args, args()))
        del constants["args"]
    return msgspec.defstruct(
        category,
        [("ph", Literal[phase]) if phase else ("ph", str, ""), *fields],
        namespace=constants | {"cat": category},
        tag_field="cat",
        tag=category,
        kw_only=True,
        gc=False,
    )


_PHASES: dict[type, str | None] = {
    _slim(one, *read): read[0] for several, read in _CATEGORIES.items() for one in several.split()
}
SlimEvent: Any = reduce(or_, _PHASES)


def decoder_if_alike(events: list[Event]) -> msgspec.json.Decoder[Any] | None:
    """If all are of one category, phase and thread, a decoder of lists that takes no others."""
    if not events or not _PHASES.get(kind := type(events[0])):
        return None
    pid, tid = events[0].pid, events[0].tid
    if not all(type(one) is int and 0 <= one < 1 << 63 for one in (pid, tid)):  # else no `Literal`
        return None
    alike = all(type(one) is kind and one.pid == pid and one.tid == tid for one in events)
    return _on_thread(kind, pid, tid) if alike else None


@lru_cache(64)
def _on_thread(kind: Any, pid: int, tid: int) -> msgspec.json.Decoder[Any]:
    # The category becomes a field, since outside a union an event may lack its tag.
    fixed = [("cat", Literal[kind.cat]), ("pid", Literal[pid]), ("tid", Literal[tid])]
    placed: Any = msgspec.defstruct(kind.cat, fixed, bases=(kind,), tag=False, kw_only=True)
    return msgspec.json.Decoder(list[placed], strict=False)
