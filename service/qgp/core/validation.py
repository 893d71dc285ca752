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


class _InParts:
    """The rows fall into `FOLDS` `parts` (n,). The first `held` are held out, and any first few of those
    are a fair sample.
    """

    held: int

    @property
    def parts(self) -> Ints:
        raise NotImplementedError

    @property
    def rows(self) -> Ints:
        return np.arange(min(self.held, len(self.parts)))

    def folds(self) -> Iterator[Fold]:
        """Folds that between them hold each of `rows` once, for a learner with no closed form."""
        of_held = self.parts[self.rows]
        for part in np.unique(of_held):
            yield Fold(np.flatnonzero(self.parts != part), np.flatnonzero(of_held == part))


@dataclass(frozen=True, eq=False)
class LeaveOneOut(_InParts):
    """Each of the first `held` of `count` rows is predicted from all the others."""

    name = "leave_one_out"
    clusters = None  # its errors are independent

    count: int
    held: int

    @cached_property
    def parts(self) -> Ints:
        return np.arange(self.count) % FOLDS

    def among(self, kept: Bools | slice) -> "LeaveOneOut":
        """The same on a table of only the `kept` rows."""
        return replace(self, count=len(self.parts[kept]))


@dataclass(frozen=True, eq=False)
class ByGroup(_InParts):
    """Each of the first `held` rows is predicted from the rows of the other `groups` (n,)."""

    name = "by_group"

    groups: Ints
    held: int

    @cached_property
    def parts(self) -> Ints:
        return np.unique(self.groups, return_inverse=True)[1] % FOLDS

    @property
    def clusters(self) -> Ints:
        """Which of the held-out rows' errors go together."""
        return self.groups[self.rows]

    def among(self, kept: Bools | slice) -> "ByGroup":
        return replace(self, groups=self.groups[kept])


Validation = LeaveOneOut | ByGroup
