"""Small tools for working on columns."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import Field, dataclass, field, replace
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]
Indexes = Annotated[Ints, np.int32]
"""A table's column of row numbers or interned ids, held in 32 bits. Widen it to multiply it."""
Codes = Annotated[Ints, np.int8]
"""A table's column of flags or enum values, held in 8 bits."""
SLICE_ROWS = 1 << 17
_FEW = 16

NONE = -1
"""An absent index, id or size."""
NO_TIME = np.iinfo(np.int64).min
"""An absent time. Unlike `NONE`, it cannot be mistaken for an instant before the trace."""

K = TypeVar("K", bound=Hashable)


class Interner(dict[K, int], Generic[K]):
    """Numbers values in order of first use; iterating gives them back in that order."""

    def __init__(self, first: Iterable[K] = ()) -> None:
        super().__init__()
        for value in first:
            self[value]

    def __missing__(self, key: K) -> int:
        self[key] = index = len(self)
        return index

    def ids(self, values: Iterable[K]) -> Ints:
        return np.fromiter(map(self.__getitem__, values), np.int64)


@dataclass_transform(field_specifiers=(field,))
class Table:
    """Columns of one length. Each subclass is a dataclass."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _narrow = MappingProxyType[str, Any]({})

    def __init_subclass__(cls) -> None:
        # Generating methods and a docstring for each of dozens would slow every command's start.
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(init=False, repr=False, eq=False)(cls)
        hints = cls.__annotations__.items()
        narrow = {name: hint.__metadata__[0] for name, hint in hints if hint in (Indexes, Codes)}
        cls._narrow = MappingProxyType(cls._narrow | narrow)

    def __init__(self, *columns: Array, **named: Array) -> None:
        names = self.__dataclass_fields__
        named.update(zip(names, columns, strict=False))
        if named.keys() != names.keys() or len(columns) > len(names):
            raise TypeError(f"{type(self).__name__} has the columns {', '.join(names)}.")
        vars(self).update(named)
        for name in self._narrow:
            setattr(self, name, named[name])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.columns()})"

    def __setattr__(self, name: str, column: Array) -> None:
        dtype = self._narrow.get(name)
        self.__dict__[name] = column if dtype is None else column.astype(dtype, copy=False)

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.__dataclass_fields__))))

    def columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def take(self, rows: Array | slice) -> Self:
        return type(self)(**{name: getattr(self, name)[rows] for name in self.__dataclass_fields__})

    def widened(self) -> Self:
        """For a table of `Ints` that was made from narrow columns."""
        return replace(self, **{name: c.astype(np.int64) for name, c in self.columns().items()})

    def keep(self, rows: Array) -> None:
        """`take` in place, so that only one column is held twice at a time."""
        for name in self.__dataclass_fields__:
            setattr(self, name, getattr(self, name)[rows])

    @classmethod
    def of(cls, **given: Array) -> Self:
        """Build from some columns; the others take the `fill` in their metadata, else 0."""
        count = len(next(iter(given.values()))) if given else 0
        for name, column in cls.__dataclass_fields__.items():
            if name not in given:
                dtype = cls._narrow.get(name, np.int64)
                given[name] = np.full(count, column.metadata.get("fill", 0), dtype)
        return cls(**given)

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        if len(parts) <= 1:
            return parts[0] if parts else cls.of()
        names = cls.__dataclass_fields__
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})


def full(count: int, value: int) -> Ints:
    return np.full(count, value, np.int64)


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def slices(count: int) -> list[slice]:
    """Work done slice by slice has small temporaries, however long the trace. At least one."""
    return [slice(low, low + SLICE_ROWS) for low in range(0, count or 1, SLICE_ROWS)]


def pick(column: Array, index: Array, absent: int = NONE) -> Array:
    """`column[index]`, with `absent` where the index is `NONE`. Integers come in 64 bits."""
    if not isinstance(index, np.ndarray) or not 0 < 2 * index.size < len(column):
        return np.append(column, absent)[index]
    return np.where(index == NONE, np.int64(absent), column[index])


def distinct(values: Array) -> Array:
    """Sorted. `np.unique` imports `numpy.ma`, and is many times slower where most values differ."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered


def rows_in(rows: Ints, others: Ints | list[int], wanted: bool = True) -> Ints:
    """`np.intersect1d` of row numbers, or else `np.setdiff1d`, without their slow hashing."""
    counts = np.bincount(np.asarray(others, np.int64), minlength=rows.max(initial=0) + 1)
    return distinct(rows[(counts[rows] > 0) == wanted])


def among(values: Array, few: Sequence[int]) -> Flags:
    """`np.isin`, whose preparations take longer than comparing with a few values does."""
    if len(few) > _FEW:
        return np.isin(values, few)
    found = np.zeros(len(values), bool)
    for one in few:
        found |= values == int(one)
    return found


def find(keys: Array, wanted: Array) -> Ints:
    """The first position of each wanted value in `keys`, or `NONE`."""
    if len(keys) == 0:
        return full(len(wanted), NONE)
    order = np.argsort(keys, kind="stable")
    at = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[at] == wanted, at, NONE)


def find_rows(keys: tuple[Array, ...], wanted: tuple[Array, ...]) -> Ints:
    """`find` for keys made of several columns."""
    ids, _ = group(*(np.concatenate(pair) for pair in zip(keys, wanted, strict=True)))
    return find(ids[: len(keys[0])], ids[len(keys[0]) :])


def group(*keys: Array) -> tuple[Ints, Ints]:
    """Number the distinct rows of `keys` in key order: each row's group, each group's first row."""
    keys = _packed(keys)
    order = np.lexsort(keys[::-1])
    opens = np.zeros(len(order), bool)
    opens[:1] = True
    for key in keys:
        ordered = key[order]
        opens[1:] |= ordered[1:] != ordered[:-1]
    ids = np.empty(len(order), np.int64)
    ids[order] = np.cumsum(opens) - 1
    return ids, order[opens]


def _packed(keys: tuple[Array, ...]) -> tuple[Array, ...]:
    """One key in the same order, where they fit into it: one sort is quicker than several."""
    if not len(keys[0]) or any(key.dtype.kind not in "ib" for key in keys):
        return keys
    lows = [int(key.min()) for key in keys]
    sizes = [int(key.max()) - low + 1 for key, low in zip(keys, lows, strict=True)]
    if (size := math.prod(sizes)) >= 1 << 63:
        return keys
    packed = np.zeros(len(keys[0]), np.int64)
    for key, low, radix in zip(keys, lows, sizes, strict=True):
        packed *= radix
        packed += key.astype(np.int64, copy=False) - low
    return (packed.astype(np.uint16) if size <= 1 << 16 else packed,)  # which sorts by radix


def split_by(key: Array) -> Iterator[tuple[int, Ints]]:
    """Each distinct value of `key` with its rows, in their order."""
    order = np.argsort(key, kind="stable")
    ordered = key[order]
    parts = np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)
    yield from ((key[rows[0]].item(), rows) for rows in parts if len(rows))


def total(index: Array, values: Array, size: int) -> Array:
    """Sum `values` by `index`, exactly when they are integers."""
    sums = np.zeros(size, np.float64 if values.dtype.kind == "f" else np.int64)
    _update(np.add, sums, index, values)
    return sums


def _update(combine: np.ufunc, column: Array, index: Array, values: Array) -> None:
    """`combine.at`, which is 40 times slower for values of another type, or that were pickled."""
    combine.at(column, index, np.asarray(values, column.dtype))


def extremes(index: Array, low: Array, high: Array, size: int) -> tuple[Ints, Ints]:
    """The least of `low` and the greatest of `high` by `index`; `NONE` for an empty group."""
    least, greatest = full(size, np.iinfo(np.int64).max), full(size, NONE)
    _update(np.minimum, least, index, low)
    _update(np.maximum, greatest, index, high)
    return np.minimum(least, greatest), greatest


def expand(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """Spell out the ranges `first[i] .. first[i] + count[i]`: each member's `i`, and the member."""
    row = np.repeat(np.arange(len(count)), count)
    return row, first[row] + np.arange(len(row)) - (np.cumsum(count) - count)[row]


def nearest_marked(parent: Ints, marked: Flags) -> Ints:
    """For each tree node, itself or its nearest ancestor that is marked, else `NONE`."""
    at = np.append(np.where(marked, np.arange(len(parent)), parent), NONE)
    while not np.array_equal(further := at[at], at):  # pointer doubling: log(depth) rounds
        at = further
    return at[:-1]


def matching(pattern: re.Pattern[str], ids: Ints, strings: list[str]) -> Flags:
    """Which of the interned strings hold `pattern`. Each distinct one is searched once."""
    hits = np.zeros(len(strings), bool)
    hits[ids] = True
    used = np.flatnonzero(hits)
    hits[used] = list(map(bool, map(pattern.search, map(strings.__getitem__, used.tolist()))))
    return hits[ids]
