"""What a fit found by searching, kept so that a fit on more rows can skip those searches.

An update is an ordinary fit, made within `keeping(...)` of its parent's choices. Each search on its way asks
a `Memory` first. Choices only save time: a fit that recalls none is a fit from nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.state import stored

T = TypeVar("T")


@stored("choice")
@dataclass(frozen=True)
class Choice:
    """It is a tuple of `parts`, or else one `value`: a part, an array or JSON. `stage` is that of the fit."""

    stage: int
    key: str
    value: Any = None
    parts: tuple[Any, ...] = ()


@dataclass
class Memory:
    """The choices that were made `earlier` at one stage of a fit, and those `made` this time.

    columns: (d,), the place that each encoded column had earlier, or −1.
    """

    earlier: dict[str, Any] = field(default_factory=dict)
    made: dict[str, Any] = field(default_factory=dict)
    columns: Ints = field(default_factory=lambda: np.empty(0, int))
    is_lost: bool = False

    def once(self, key: str, search: Callable[[], T]) -> T:
        """The earlier result of a search, or else a new one."""
        self.made[key] = self.earlier[key] if key in self.earlier else search()
        return cast(T, self.made[key])

    def wants(self, member: str) -> bool:
        """Whether a member of this name is worth fitting: not if the earlier stack gave it no weight."""
        return "used" not in self.earlier or member in self.earlier["used"]

    def follow_columns(self, numbers: Ints, flag_source: Ints, flag_value: Floats) -> None:
        """The encoded columns: the sources in x of the numbers and of the flags, and each flag's value.

        Flags may come and go. If the sources have changed, no earlier choice fits, and all are forgotten.
        """
        self.made["sources"] = [numbers.tolist(), np.unique(flag_source).tolist()]
        if self.earlier and self.earlier["sources"] != self.made["sources"]:
            self.earlier, self.is_lost = {}, True
        flags = [f"{source}={value}" for source, value in zip(flag_source, flag_value, strict=True)]
        names = self.made["columns"] = [*map(str, numbers), *flags] or ["constant"]
        places = {name: place for place, name in enumerate(self.earlier.get("columns", ()))}
        self.columns = np.array([places.get(name, -1) for name in names])


class Choices:
    """Those of a whole fit, whose stages each open a memory in turn."""

    def __init__(self, earlier: tuple[Choice, ...] = ()) -> None:
        self._earlier, self._memories = earlier, list[Memory]()

    @property
    def made(self) -> tuple[Choice, ...]:
        return tuple(
            Choice(stage, key, parts=value) if isinstance(value, tuple) else Choice(stage, key, value)
            for stage, memory in enumerate(self._memories)
            for key, value in memory.made.items()
        )

    @property
    def were_lost(self) -> bool:
        """Whether a stage had to search afresh."""
        return any(memory.is_lost for memory in self._memories)

    def open(self, kind: str) -> Memory:
        own = [each for each in self._earlier if each.stage == len(self._memories)]
        earlier = {each.key: each.parts if each.value is None else each.value for each in own}
        fits = earlier.get("kind") == kind
        memory = Memory(earlier if fits else {}, {"kind": kind}, is_lost=bool(self._earlier) and not fits)
        self._memories.append(memory)
        return memory


_current: ContextVar[Choices | None] = ContextVar("choices", default=None)


@contextmanager
def keeping(choices: Choices) -> Iterator[None]:
    before = _current.set(choices)
    try:
        yield
    finally:
        _current.reset(before)


def open_memory(kind: str) -> Memory:
    """For the next stage of the fit that is under way. It recalls only a stage of the same `kind`."""
    return (_current.get() or Choices()).open(kind)
