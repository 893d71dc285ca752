"""Ending long work early, once nobody waits for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

T = TypeVar("T")

_ITEMS = 2048  # between two looks, which is a few milliseconds of a Python loop

_stop: ContextVar[Event | None] = ContextVar("stop", default=None)


class StoppedError(Exception):
    """Nobody waits for this answer any more."""


@contextmanager
def stopped_by(event: Event) -> Iterator[None]:
    """Once the event is set, an answer computed in this block raises `StoppedError` at its next piece."""
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


def carry_on() -> None:
    """Raise `StoppedError` if nobody waits any more."""
    if (stop := _stop.get()) and stop.is_set():
        raise StoppedError


def stoppable(items: Sequence[T]) -> Iterator[T]:
    """The items, for a loop that may run for seconds."""
    for start in range(0, len(items), _ITEMS):
        carry_on()
        yield from items[start : start + _ITEMS]
