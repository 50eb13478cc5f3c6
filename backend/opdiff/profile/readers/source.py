"""The files of one rank."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from opdiff.core.errors import InputError
from opdiff.core.limits import LimitError, Limits
from opdiff.io.streams import Chunks
from opdiff.profile.metadata import Notice

TRACE, DATABASE, NSIGHT = "trace", "database", "nsight"


@dataclass(frozen=True)
class ReadOptions:
    """What the user adds to a recording."""

    step_marker: str | None = None
    """A pattern for the annotation that is the step."""
    ops_from: Path | None = None
    """An eager run of the same model, which lends its ops to replayed graphs."""
    cores: int = field(default=1, compare=False)
    """For one large file. More than one forks, which a user's own process may not survive."""


@dataclass
class CaptureSource:
    """A trace of graphs being captured, with what the engine lists about it."""

    source: "Source"
    size: int | None
    mode: str


@dataclass
class Source:
    name: PurePosixPath
    kind: str
    path: Path
    sidecars: dict[str, Path] = field(default_factory=dict)
    """Ascend's other files, under the names that the profiler gives them."""
    rank: int = 0
    rank_is_guess: bool = False
    """A lone file is not searched for its rank beforehand, so reading it may find another."""
    process: int | None = None
    """Which one to read, where the file merges several."""
    captures: list[CaptureSource] = field(default_factory=list)
    options: ReadOptions = field(default_factory=ReadOptions)
    warnings: list[Notice] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)


def first_chunk(path: Path, limits: Limits) -> bytes:
    with closing(iter(Chunks(path, limits))) as chunks:
        return next(chunks, b"")


def read_json(path: Path | None, limits: Limits) -> dict[str, Any] | None:
    """An absent file reads as empty, and a damaged one as `None`."""
    try:
        text = Chunks(path, limits).text() if path else "{}"
        return msgspec.json.decode(text, type=dict[str, Any])
    except LimitError:
        raise
    except (InputError, msgspec.MsgspecError, RecursionError):
        return None
