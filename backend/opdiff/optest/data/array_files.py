"""One array in TTK's `bin`, `npy` or `pt` form. Unusable content raises `ValueError`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, Optional

import numpy as np
from numpy.lib import format as npy

from opdiff.core.messages import Message
from opdiff.optest.cases.dtypes import FOUR_BIT, Array, dtype_name, numpy_dtype

Shape = tuple[int, ...]
ReadPt = Callable[[Path], tuple[Array, Shape, Optional[str]]]
"""A `pt` file's bytes and shape, and its dtype if it states one. Only PyTorch can read these."""
_MAX_RANK = 64
_MAX_HEADER_BYTES = 2048
"""Enough for any shape. NumPy can take seconds over a longer one that is damaged."""


def write_bin(path: Path, array: Array) -> None:
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    name = dtype_name(array.dtype)
    if name in FOUR_BIT:
        nibbles = np.pad(raw & 0xF, (0, raw.size % 2))
        raw = nibbles[0::2] | nibbles[1::2] << 4
    elif name == "uint1":
        raw = np.packbits(raw & 1, bitorder="little")
    raw.tofile(path)


def read_array(
    path: Path, dtype: str | None, shape: Shape | None, read_pt: ReadPt | None = None
) -> Array:
    """The file must hold this dtype and shape. `npy` and `pt` files know their own."""
    if path.suffix == ".npy":
        array = _as_dtype(_read_npy(path), dtype, shape)
    elif path.suffix == ".pt":
        array = _as_dtype(_read_pt(path, dtype, read_pt), dtype, shape)
    elif shape is None or dtype is None:
        raise ValueError(Message("case_data.no_shape_in_name"))
    else:
        _check_size(path.stat().st_size, dtype, shape)
        return _from_bytes(np.fromfile(path, np.uint8), dtype, shape)
    if shape is None or array.shape == shape:
        return array
    # TTK stores a scalar as one element.
    if array.ndim > 1 or len(shape) > 1 or array.size != math.prod(shape):
        raise ValueError(
            Message("case_data.wrong_shape", found=str(list(array.shape)), wanted=str(list(shape)))
        )
    return array.reshape(shape)


def _read_npy(path: Path) -> Array:
    with path.open("rb") as file:
        own_shape, by_column, held = _npy_header(file)
        # Checked first, so that a header cannot claim more memory or time than the file has.
        count, room = math.prod(own_shape), path.stat().st_size - file.tell()
        is_plain = held.itemsize and not held.hasobject and not held.names
        if not is_plain or not _is_shape(own_shape) or count * held.itemsize > room:
            raise ValueError(Message("case_data.damaged"))
        array = np.fromfile(file, held, count).reshape(own_shape, order="F" if by_column else "C")
    return np.asarray(array, order="C")


def _npy_header(file: IO[bytes]) -> tuple[Shape, bool, np.dtype[Any]]:
    """NumPy reads the header with Python's own parser, and lets its errors and warnings through."""
    is_first = npy.read_magic(file) == (1, 0)
    if int.from_bytes(file.read(2 if is_first else 4), "little") > _MAX_HEADER_BYTES:
        raise ValueError(Message("case_data.damaged"))
    file.seek(npy.MAGIC_LEN)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    except (SyntaxError, TokenError, RecursionError, MemoryError, IndexError) as error:
        raise ValueError(Message("case_data.damaged")) from error


def _read_pt(path: Path, dtype: str | None, read_pt: ReadPt | None) -> Array:
    if read_pt is None:
        raise ValueError(Message("case_data.pt_needs_torch"))
    data, shape, own_dtype = read_pt(path)
    dtype = own_dtype or dtype
    if dtype is None or not _is_shape(shape):
        raise ValueError(Message("case_data.damaged"))
    if data.size == math.prod(shape) * numpy_dtype(dtype).itemsize:
        return data.view(numpy_dtype(dtype)).reshape(shape)
    _check_size(data.size, dtype, tuple(shape))
    return _from_bytes(data, dtype, tuple(shape))


def _is_shape(sizes: object) -> bool:
    return (
        isinstance(sizes, (list, tuple))
        and len(sizes) <= _MAX_RANK
        and all(type(size) is int and 0 <= size < 1 << 63 for size in sizes)
    )


def _as_dtype(array: Array, dtype: str | None, shape: Shape | None) -> Array:
    if dtype is None:
        return array
    wanted = numpy_dtype(dtype)
    if array.dtype == wanted:
        return array
    if dtype_name(array.dtype).startswith("void") and array.itemsize == wanted.itemsize:
        return array.view(wanted)
    if dtype == "complex32" and array.dtype == np.float16 and array.shape[-1:] == (2,):
        return array.view(wanted).reshape(array.shape[:-1])
    if _bits(dtype) < 8 and array.dtype == np.uint8 and shape is not None:
        _check_size(array.size, dtype, shape)
        return _from_bytes(array.reshape(-1), dtype, shape)
    raise ValueError(Message("case_data.wrong_dtype", found=dtype_name(array.dtype), wanted=dtype))


def _bits(dtype: str) -> int:
    return 4 if dtype in FOUR_BIT else 1 if dtype == "uint1" else 8 * numpy_dtype(dtype).itemsize


def _check_size(size: int, dtype: str, shape: Shape) -> None:
    needed = (math.prod(shape) * _bits(dtype) + 7) // 8
    if size != needed:
        raise ValueError(
            Message(
                "case_data.wrong_size",
                size=size,
                dtype=dtype,
                shape=str(list(shape)),
                needed=needed,
            )
        )


def _from_bytes(raw: Array, dtype: str, shape: Shape) -> Array:
    if dtype in FOUR_BIT:
        raw = np.stack([raw & 0xF, raw >> 4], axis=1).reshape(-1)[: math.prod(shape)]
    elif dtype == "uint1":
        raw = np.unpackbits(raw, count=math.prod(shape), bitorder="little")
    return raw.view(numpy_dtype(dtype)).reshape(shape)
