"""What a search and a fit are given besides their rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from qgp.core.config import AutoConfig

T = TypeVar("T")


class Trials:
    """What a search built from parts of its plan in order to judge them.

    A fit to the same rows takes these in place of building them again. That changes only its time.
    """

    def __init__(self) -> None:
        self._built: dict[int, tuple[object, Any]] = {}  # holding the part keeps its id from being reused

    def keep(self, part: object, built: T) -> T:
        self._built[id(part)] = part, built
        return built

    def take(self, part: object, build: Callable[[], T]) -> T:
        return cast(T, self._built.pop(id(part))[1]) if id(part) in self._built else build()


@dataclass(frozen=True)
class Run:
    seed: int = 0
    config: AutoConfig = field(default_factory=AutoConfig)
    trials: Trials = field(default_factory=Trials)

    def rng(self, purpose: str = "") -> np.random.Generator:
        """A stream for each purpose, so that a step draws the same numbers whichever steps came before it."""
        return np.random.default_rng([self.seed, *purpose.encode()])
