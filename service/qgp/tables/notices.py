"""Warnings for the user, and the wording that they share with errors."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from qgp.core.data import Bools, Ints

_LISTED_ROWS = 100
_LISTED_NAMES = 12
_SHOWN_CHARACTERS = 60


class Notice(TypedDict):
    """A warning. Where it concerns some rows, it counts them and lists the first, counted from 0."""

    code: str
    message: str
    count: NotRequired[int]
    rows: NotRequired[list[int]]
    causes: NotRequired[list[str]]


def about_rows(code: str, message: str, concerned: Bools, numbering: Ints | None = None) -> Notice:
    """`numbering` gives each row's index in the request, where some were left out."""
    rows = np.flatnonzero(concerned) if numbering is None else numbering[concerned]
    return Notice(code=code, message=message, count=len(rows), rows=rows[:_LISTED_ROWS].tolist())


def so_many(concerned: Bools, verb: str) -> str:
    """The start of a sentence about these rows: "3 rows lie", or "1 row has"."""
    count = int(concerned.sum())
    singular = {"have": "has", "are": "is"}.get(verb, f"{verb}s")
    return f"{counted(count, 'row')} {singular if count == 1 else verb}"


def shown(value: object) -> str:
    """A user's value for a message: short, quoted if it is text, with control characters escaped."""
    if isinstance(value, int) and value.bit_length() > 4 * _SHOWN_CHARACTERS:
        return "a huge integer"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = repr(value[: _SHOWN_CHARACTERS + 1] if isinstance(value, str) else value)
    return text if len(text) <= _SHOWN_CHARACTERS + 2 else text[:_SHOWN_CHARACTERS] + "…"


def listed(names: Sequence[str], most: int = _LISTED_NAMES) -> str:
    more = len(names) - most
    return ", ".join(map(shown, names[:most])) + (f" and {more:,} more" if more > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
