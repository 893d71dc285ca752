"""Frozen dataclasses to and from plain dicts of arrays and JSON values.

Stored models hold these dicts and never the project's classes. Each dict names its class by a tag, so
classes are free to move and to be renamed. A change of a tag, of a field or of what a field means needs a
migration in `qgp.models.migrations`.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np

from qgp.errors import ConflictError

State = dict[str, Any]
T = TypeVar("T")

TAG = "part"
PARTS: dict[str, type[Any]] = {}
"""Every class that can be stored, by its tag."""

TAGS: dict[type[Any], str] = {}


def stored(tag: str) -> Callable[[type[T]], type[T]]:
    """Declares a dataclass as a part of the stored format. Its fields hold all that its answers depend on.

    If it has sizes or indices that only some rows would reach, it checks them in a method `is_sound`. That is
    asked of a part that comes from outside, and must hold for every part that a fit can make.
    """

    def declare(kind: type[T]) -> type[T]:
        if PARTS.setdefault(tag, kind) is not kind:
            raise TypeError(f"{kind} and {PARTS[tag]} have the same tag, {tag!r}")
        TAGS[kind] = tag
        return kind

    return declare


def dump(part: object) -> State:
    """The state of a part whose fields are arrays, JSON values, parts or tuples of those.

    A part that occurs twice becomes one dict, which is stored and loaded once.
    """
    return cast(State, _plain(part, {}))


def load(kind: type[T], state: State) -> T:
    """The inverse of `dump`. A field that the state lacks takes its default."""
    return cast(T, _typed(kind, state, {}))


def unreadable(cause: str) -> ConflictError:
    return ConflictError(f"{cause} Upgrade qgp, or train the model again.", "model_unreadable")


def _plain(value: Any, seen: dict[int, State]) -> Any:
    if is_dataclass(value):
        if id(value) not in seen:
            items = {field.name: _plain(getattr(value, field.name), seen) for field in fields(value)}
            seen[id(value)] = {TAG: TAGS[type(value)], **items}
        return seen[id(value)]
    if isinstance(value, dict):
        return {key: _plain(item, seen) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item, seen) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _typed(kind: Any, value: Any, seen: dict[int, Any]) -> Any:
    """Unions may only be `X | None`, or be free of parts; tuples are `tuple[X, ...]`."""
    origin = get_origin(kind)
    arguments = [item for item in get_args(kind) if item is not NoneType]
    if value is None or origin is dict or is_typeddict(kind):
        return value
    if origin in (Union, UnionType) and len(arguments) == 1:
        return _typed(arguments[0], value, seen)
    if origin in (tuple, list):
        return origin(_typed(arguments[0], item, seen) for item in value)
    if not isinstance(value, dict):
        return value
    if id(value) not in seen:
        seen[id(value)] = _part(kind, value, seen)
    return seen[id(value)]


def _part(expected: Any, state: State, seen: dict[int, Any]) -> Any:
    items = dict(state)
    tag = items.pop(TAG, None)
    if tag not in PARTS:
        raise unreadable(f"The model has a part, {tag!r}, that this version of qgp does not know.")
    kind = PARTS[tag]
    if is_dataclass(expected) and not issubclass(kind, cast(type, expected)):
        raise unreadable(f"The model has the part {tag!r} where {TAGS[cast(type, expected)]!r} belongs.")
    hints, required = _fields(tag)
    for name in sorted(items.keys() - hints.keys()):
        raise unreadable(f"The model's part {tag!r} has a field, {name!r}, that this version does not know.")
    for name in sorted(required - items.keys()):
        raise unreadable(f"The model's part {tag!r} lacks the field {name!r}.")
    return kind(**{name: _typed(hints[name], item, seen) for name, item in items.items()})


@cache
def _fields(tag: str) -> tuple[dict[str, Any], set[str]]:
    """The type of each field, and the fields that have no default."""
    kind = PARTS[tag]
    hints = get_type_hints(kind)
    required = {each.name for each in fields(kind) if each.default is each.default_factory is MISSING}
    return {each.name: hints[each.name] for each in fields(kind)}, required
