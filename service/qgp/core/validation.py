"""Validation: which training rows may inform which, when a model's errors are measured.

A model learns its spread from its held-out errors, so it is honest about the kind of row that was held out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from qgp.core.data import Ints


class Fold(NamedTuple):
    """A learner that is fitted on the rows `training` may predict `Validation.rows[held]`."""

    training: Ints
    held: Ints


class Validation(Protocol):
    name: ClassVar[str]

    @property
    def rows(self) -> Ints:
        """The rows that are held out, in an order that makes any first few a fair sample."""
        ...

    def folds(self) -> Iterator[Fold]:
        """Folds that between them hold each of `rows` once, for a learner with no closed form."""
        ...

    def first(self, count: int) -> "Validation":
        """The same on a table of the first `count` rows alone."""
        ...


@dataclass(frozen=True)
class LeaveOneOut:
    """Each of the first `held` of `count` rows is predicted from all the others."""

    name: ClassVar[str] = "leave_one_out"
    FOLDS: ClassVar[int] = 5

    count: int
    held: int

    @property
    def rows(self) -> Ints:
        return np.arange(min(self.held, self.count))

    def folds(self) -> Iterator[Fold]:
        fold = np.arange(self.count) % self.FOLDS
        for each in range(self.FOLDS):
            yield Fold(np.flatnonzero(fold != each), np.flatnonzero(fold[self.rows] == each))

    def first(self, count: int) -> "LeaveOneOut":
        return LeaveOneOut(min(count, self.count), self.held)
