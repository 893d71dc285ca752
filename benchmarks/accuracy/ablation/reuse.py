"""Doing a costly step once, for all the fits that give it the same arguments."""

import hashlib
import pkgutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, is_dataclass
from typing import Any
from unittest.mock import patch

import numpy as np

_COSTLY = (
    "qgp.core.learners.warped_gp.pilot.tune",
    "qgp.core.learners.warped_gp.searching.tune",
    "qgp.core.learners.warped_gp.searching.search_metric",
    "qgp.core.learners.warped_gp.pilot.condition",
    "qgp.core.learners.warped_gp.plan.condition",
    "qgp.core.learners.hurdle.condition",
)


class Reuse:
    """Its `clock` is the CPU time that would have passed if nothing were reused."""

    def __init__(self) -> None:
        self._done: dict[tuple[str, bytes], tuple[Any, float]] = {}
        self._saved = 0.0

    def clock(self) -> float:
        return time.process_time() + self._saved

    @contextmanager
    def applied(self, unless_named: str = "") -> Iterator[None]:
        with ExitStack() as stack:
            for name in set(_COSTLY) - {unless_named}:
                stack.enter_context(patch(name, self._reusing(name, pkgutil.resolve_name(name))))
            yield

    def _reusing(self, name: str, step: Callable[..., Any]) -> Callable[..., Any]:
        def reused(*arguments: Any) -> Any:
            start = self.clock()
            key = name, hashlib.sha1(b"".join(_contents(arguments))).digest()
            if key not in self._done:
                began = self.clock()
                self._done[key] = step(*arguments), self.clock() - began
            result, seconds = self._done[key]
            self._saved += start + seconds - self.clock()
            return result

        return reused


def _contents(value: Any) -> Iterator[bytes]:
    """What a step's result depends on. Functions, such as the one that takes its progress, have no say."""
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, tuple | list):
        for item in value:
            yield from _contents(item)
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, np.random.Generator):
        yield repr(value.bit_generator.state).encode()
    elif not callable(value):
        yield repr(value).encode()
