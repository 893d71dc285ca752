"""Validation: which training rows may inform which, when a model's errors are measured.

A model learns its spread from its held-out errors, so it is honest about the kind of row that was held out:
one like the training rows, one of a new group, or a later one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from qgp.core.data import Bools, Floats, Ints

FOLDS = 5
"""Each then trains on most of the rows, at a cost of few refits."""

_PERIODS = 4 * FOLDS  # into which a backtest is cut; errors of different periods are nearly independent


class Fold(NamedTuple):
    """A learner that is fitted on the rows `training` may predict `Validation.rows[held]`."""

    training: Ints
    held: Ints


class Validation:
    """The rows fall into `parts`. Held-out row j belongs to `fold[j]`, which some of those parts may inform.

    rows: (m,), those that are held out, in an order that makes any first few a fair sample.
    parts: (n,). fold: (m,). informs: (folds, parts).
    clusters: (m,), which errors go together; None if they are independent.
    weight: (m,), how much each error says of those that the model will make.
    """

    name: ClassVar[str]

    @property
    def rows(self) -> Ints:
        raise NotImplementedError

    @property
    def parts(self) -> Ints:
        raise NotImplementedError

    @property
    def fold(self) -> Ints:
        return self.parts[self.rows]

    @property
    def informs(self) -> Bools:
        return ~np.eye(FOLDS, dtype=bool)

    @property
    def clusters(self) -> Ints | None:
        return None

    @property
    def weight(self) -> Floats:
        return np.ones(len(self.rows))

    def folds(self) -> Iterator[Fold]:
        """Folds that between them hold each of `rows` once, for a learner with no closed form."""
        parts, fold = self.parts, self.fold
        for each in np.unique(fold):
            yield Fold(np.flatnonzero(self.informs[each, parts]), np.flatnonzero(fold == each))


@dataclass(frozen=True, eq=False)
class LeaveOneOut(Validation):
    """Each of the first `held` of `count` rows is predicted from all the others."""

    name = "leave_one_out"

    count: int
    held: int

    @property
    def rows(self) -> Ints:
        return np.arange(min(self.held, self.count))

    @property
    def parts(self) -> Ints:
        return np.arange(self.count) % FOLDS

    def among(self, kept: Bools | slice) -> "LeaveOneOut":
        """The same on a table of only the `kept` rows."""
        return replace(self, count=len(self.parts[kept]))


@dataclass(frozen=True, eq=False)
class ByGroup(Validation):
    """Each of the first `held` rows is predicted from the rows of the other `groups` (n,)."""

    name = "by_group"

    groups: Ints
    held: int

    @property
    def rows(self) -> Ints:
        return np.arange(min(self.held, len(self.groups)))

    @cached_property
    def parts(self) -> Ints:
        return np.unique(self.groups, return_inverse=True)[1] % FOLDS

    @property
    def clusters(self) -> Ints:
        return self.groups[self.rows]

    def among(self, kept: Bools | slice) -> "ByGroup":
        return replace(self, groups=self.groups[kept])


@dataclass(frozen=True, eq=False)
class Forward(Validation):
    """Row `later[j]` is predicted from the rows with `time` (n,) up to `origin[j]`, so a row may recur.

    recency: (m,), with mean 1; recent errors say more of the next ones.
    """

    name = "forward"

    time: Floats
    later: Ints
    origin: Floats
    recency: Floats

    @property
    def rows(self) -> Ints:
        return self.later

    @cached_property
    def origins(self) -> Floats:
        return np.unique(self.origin)

    @cached_property
    def parts(self) -> Ints:
        return self.origins.searchsorted(self.time)

    @cached_property
    def fold(self) -> Ints:
        return self.origins.searchsorted(self.origin)

    @property
    def informs(self) -> Bools:
        return np.tri(len(self.origins), len(self.origins) + 1, dtype=bool)

    @cached_property
    def clusters(self) -> Ints:
        """Periods with about equally many moments, numbered so that each of `FOLDS` gets a run of them."""
        moments, moment = np.unique(self.time[self.later], return_inverse=True)
        period = moment * _PERIODS // len(moments)
        run, place = np.divmod(period, _PERIODS // FOLDS)
        return np.asarray(place * FOLDS + run)

    @property
    def weight(self) -> Floats:
        return self.recency

    @property
    def horizon(self) -> Floats:
        """How far each held-out row lies past its origin."""
        return self.time[self.later] - self.origin


Sampled = LeaveOneOut | ByGroup
"""The validations whose held-out rows are the first rows of the table."""
