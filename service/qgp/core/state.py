"""Frozen dataclasses to and from plain dicts of arrays and JSON values.

Stored models hold these dicts and never the project's classes, so classes are free to move.
Field names are therefore part of the stored format.
"""

from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

State = dict[str, Any]
T = TypeVar("T")


def dump(instance: object) -> State:
    """The state of a dataclass whose fields are arrays, JSON values, dataclasses or tuples of those."""
    return cast(State, _plain(instance))


def load(kind: type[T], state: State) -> T:
    """The inverse of `dump`. A field that the state lacks takes its default."""
    return cast(T, _typed(kind, state))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _typed(kind: Any, value: Any) -> Any:
    """Unions may only be `X | None`, or be free of dataclasses; tuples are `tuple[X, ...]`."""
    if value is None:
        return None
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _typed(hints[name], item) for name, item in value.items()})
    origin, arguments = get_origin(kind), [item for item in get_args(kind) if item is not NoneType]
    if origin in (Union, UnionType) and len(arguments) == 1:
        return _typed(arguments[0], value)
    if origin in (tuple, list):
        return origin(_typed(arguments[0], item) for item in value)
    return value
