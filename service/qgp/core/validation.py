"""Validation: which training rows may inform which, when a model's errors are measured.

A model learns its spread from its held-out errors, so it is honest about the kind of row that was held out:
one like the training rows, or one of a new group.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Ints

FOLDS = 5
"""Each then trains on most of the rows, at a cost of few refits."""


class Fold(NamedTuple):
    """A learner that is fitted on the rows `training` may predict the rows `held`."""

    training: Ints
    held: Ints


@dataclass(frozen=True, eq=False)
class Validation:
    """Each of the first `held` rows is predicted from the rows of the other `groups` (n,).

    Any first few of those rows are a fair sample. Unless it is `by_group`, each row is a group of its own.
    """

    groups: Ints
    held: int
    by_group: bool = True

    @classmethod
    def leave_one_out(cls, count: int, held: int) -> "Validation":
        return cls(np.arange(count), held, by_group=False)

    @property
    def rows(self) -> Ints:
        return np.arange(min(self.held, len(self.groups)))

    @property
    def clusters(self) -> Ints | None:
        """Which of the held-out rows' errors go together, if any do."""
        return self.groups[self.rows] if self.by_group else None

    @cached_property
    def parts(self) -> Ints:
        """(n,), which of the `FOLDS` each row falls into."""
        return np.unique(self.groups, return_inverse=True)[1] % FOLDS

    def folds(self) -> Iterator[Fold]:
        """Folds that between them hold each of `rows` once, for a learner with no closed form."""
        of_held = self.parts[self.rows]
        for part in np.unique(of_held):
            yield Fold(np.flatnonzero(self.parts != part), np.flatnonzero(of_held == part))

    def among(self, kept: Bools | slice) -> "Validation":
        """The same on a table of only the `kept` rows."""
        return replace(self, groups=self.groups[kept])
