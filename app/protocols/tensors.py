"""Tensors ↔ arrays, as JSON values and as the binary tensor extension's bytes."""

import math
import struct
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from app.schemas.protocols import Datatype, InputTensor
from core.errors import DataError, quote

Array: TypeAlias = NDArray[Any]

DTYPES: dict[Datatype, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    "UINT8": np.dtype("<u1"),
    "UINT16": np.dtype("<u2"),
    "UINT32": np.dtype("<u4"),
    "UINT64": np.dtype("<u8"),
    "INT8": np.dtype("<i1"),
    "INT16": np.dtype("<i2"),
    "INT32": np.dtype("<i4"),
    "INT64": np.dtype("<i8"),
    "FP16": np.dtype("<f2"),
    "FP32": np.dtype("<f4"),
    "FP64": np.dtype("<f8"),
    "BYTES": np.dtype(object),
}
_LENGTH = struct.Struct("<I")


def read_tensors(tensors: Iterable[InputTensor], binary: memoryview) -> dict[str, Array]:
    """Each tensor in its declared shape. JSON values and text stay Python objects, unchecked."""
    arrays: dict[str, Array] = {}
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if tensor.name in arrays:
            raise _bad(tensor, "is given twice; give it once")
        if (size is None) == (tensor.data is None):
            raise _bad(tensor, "needs either `data` or `parameters.binary_data_size`")
        if size is None:
            values = _from_json(tensor)
        elif size > len(binary):
            raise _bad(
                tensor,
                f"declares {size:,} bytes, but {len(binary):,} are left; "
                "check binary_data_size and Inference-Header-Content-Length",
            )
        else:
            values, binary = _from_bytes(tensor, binary[:size]), binary[size:]
        if values.size != math.prod(tensor.shape):
            raise _bad(tensor, f"has {values.size:,} values, which is not shape {tensor.shape}")
        if not values.size:
            raise _bad(tensor, "is empty; send at least one row")
        arrays[tensor.name] = values.reshape(tensor.shape)
    if len(binary):
        message = f"{len(binary):,} bytes follow the last tensor; check each binary_data_size"
        raise DataError("bad_tensor", message)
    return arrays


def text_to_bytes(text: str) -> bytes:
    """One element of a BYTES tensor."""
    encoded = text.encode()
    return _LENGTH.pack(len(encoded)) + encoded


def _from_json(tensor: InputTensor) -> Array:
    values = np.array(tensor.data, dtype=object)
    if values.ndim > 1 and list(values.shape) != tensor.shape:
        raise _bad(tensor, f"is nested as {list(values.shape)}, which is not shape {tensor.shape}")
    return values


def _from_bytes(tensor: InputTensor, raw: memoryview) -> Array:
    if tensor.datatype == "BYTES":
        return np.array(_texts(tensor, raw), dtype=object)
    dtype = DTYPES[tensor.datatype]
    if len(raw) % dtype.itemsize:
        raise _bad(tensor, f"has {len(raw):,} bytes, no whole number of {tensor.datatype} values")
    return np.frombuffer(raw, dtype)


def _texts(tensor: InputTensor, raw: memoryview) -> list[str]:
    texts: list[str] = []
    end = 0
    try:
        while end < len(raw):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(raw, end)[0]
            texts.append(str(raw[start:end], "utf-8"))
    except (struct.error, UnicodeDecodeError):
        end = -1
    if end != len(raw):
        raise _bad(tensor, "is not valid BYTES; each element is a 4-byte length, then UTF-8 text")
    return texts


def _bad(tensor: InputTensor, fault: str) -> DataError:
    return DataError("bad_tensor", f"input {quote(tensor.name)} {fault}")
