"""A state as bytes that hold no code, for what leaves the server or lies in its database.

The layout is `MAGIC`, the header's length in 8 bytes, the header, the arrays' bytes, and the SHA-256 of all
that. The header is JSON. It lists the `arrays` and the `objects`, of which the last is the state. A value of
an object is a JSON scalar, a list of values, `{"object": i}`, `{"array": i}` or `{"float": "inf"}`.
So no key of a user's can be mistaken for a reference, and a part that occurs twice is written once.
"""

import hashlib
import math
from typing import Any

import numpy as np
import orjson

from qgp.core.state import State
from qgp.errors import InputError

MAGIC = b"\x89QGP\r\n\x1a\n"  # as PNG's, it shows a transfer that took the file for text
_LENGTH_BYTES, DIGEST_BYTES = 8, 32
START_BYTES = len(MAGIC) + _LENGTH_BYTES

_TYPES = frozenset({"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"})
_MOST_DIMENSIONS = 4
_MOST_DEPTH = 40  # of objects and lists; a model has about 15
_MOST_VALUES_PER_BYTE = 4  # of the header, with shared objects counted at each use; a model has about 0.2


class ModelFileError(InputError):
    code = "invalid_model_file"


def pack(state: State) -> bytes:
    writer = _Writer()
    writer.value(state)
    arrays = [{"type": each.dtype.str, "shape": each.shape, "order": _order(each)} for each in writer.arrays]
    header = orjson.dumps({"arrays": arrays, "objects": writer.objects})
    pieces = [MAGIC, len(header).to_bytes(_LENGTH_BYTES, "little"), header]
    pieces += [each.tobytes(_order(each)) for each in writer.arrays]
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return b"".join([*pieces, digest.digest()])


def header_bytes(start: bytes) -> int:
    """The header's length, from the first `START_BYTES` of a file. Raises unless they are a qgp file's."""
    if not start.startswith(MAGIC):
        raise ModelFileError("This is not a file that qgp exported. Pickles and joblib files are never read.")
    return int.from_bytes(start[len(MAGIC) : START_BYTES], "little")


def unpack(content: bytes) -> State:
    """The inverse of `pack`. Whatever the bytes, it takes time and memory in proportion to them."""
    length, signed = header_bytes(content), memoryview(content)[:-DIGEST_BYTES]
    if hashlib.sha256(signed).digest() != content[-DIGEST_BYTES:]:
        raise ModelFileError("The model file is cut short or altered: its checksum does not match.")
    try:
        header = orjson.loads(signed[START_BYTES : START_BYTES + length])
        reader = _Reader(_arrays(header["arrays"], signed[START_BYTES + length :]), length)
        for fields in header["objects"]:
            reader.add(fields)
        return reader.objects[-1]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"The model file's header is malformed: {str(error)[:200]}.") from None


def _order(array: np.ndarray) -> Any:
    """It is kept, since a product's rounding depends on it."""
    return "F" if array.ndim > 1 and array.strides[0] < array.strides[-1] else "C"


class _Writer:
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.objects: list[State] = []
        self._references: dict[int, dict[str, int]] = {}

    def value(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if not isinstance(value, dict | np.ndarray):
            return value
        if id(value) not in self._references:
            self._references[id(value)] = self._add(value)
        return self._references[id(value)]

    def _add(self, value: State | np.ndarray) -> dict[str, int]:
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        self.objects.append({key: self.value(item) for key, item in value.items()})
        return {"object": len(self.objects) - 1}


def _arrays(described: list[State], content: memoryview) -> list[np.ndarray]:
    arrays, start = [], 0
    for each in described:
        shape = each["shape"]
        if each["type"] not in _TYPES:
            raise ValueError(f"an array has the type {each['type']!r}")
        if len(shape) > _MOST_DIMENSIONS or not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError(f"an array has the shape {shape}")
        # An empty array takes no bytes however many rows it claims, but whatever is made from it would.
        end = start + math.prod(shape) * np.dtype(each["type"]).itemsize
        if end > len(content) or max(shape, default=0) > len(content):
            raise ValueError("the arrays are larger than the file")
        flat = np.frombuffer(content[start:end], each["type"])
        arrays.append(flat.reshape(shape, order=each["order"]).copy(each["order"]))
        start = end
    if start != len(content):
        raise ValueError("the arrays are smaller than the file")
    return arrays


class _Reader:
    """An object can only refer to earlier ones, so there is no circle."""

    def __init__(self, arrays: list[np.ndarray], header_length: int) -> None:
        self.objects: list[State] = []
        self._arrays, self._most_values = arrays, _MOST_VALUES_PER_BYTE * header_length
        self._extents: list[tuple[int, int]] = []  # each object's values and depth, with all that it holds
        self._values = self._depth = 0

    def add(self, fields: State) -> None:
        self._values = self._depth = 0
        self.objects.append({key: self._value(item, 1) for key, item in fields.items()})
        self._extents.append((self._values, self._depth))

    def _value(self, value: Any, depth: int) -> Any:
        self._count(1, depth)
        if isinstance(value, list):
            return [self._value(item, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        match value:
            case {"array": int(index)} if index >= 0:
                return self._arrays[index]
            case {"object": int(index)} if index >= 0:
                values, below = self._extents[index]
                self._count(values, depth + below)
                return self.objects[index]
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
        raise ValueError("a reference is of no known kind")

    def _count(self, values: int, depth: int) -> None:
        self._values, self._depth = self._values + values, max(self._depth, depth)
        if self._values > self._most_values or self._depth > _MOST_DEPTH:
            raise ValueError("its objects are nested or repeated too often")
