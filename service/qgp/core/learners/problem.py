"""What every learner is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qgp.core.config import AutoConfig, KernelForm
from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.priors import Hyperprior
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.basis import Rows
from qgp.core.preprocessing.inputs import Inputs
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.preprocessing.target import Target, fit_target
from qgp.core.run import Run
from qgp.core.validation import Validation

_STORAGE_BYTES = 8e6  # that a member may spend on training rows, beyond the table's size in single precision
_FLOAT32_BYTES = 4
_BLOCK = 512


@dataclass(frozen=True)
class Problem:
    """The rows of `data`, which `inputs` has encoded as x (n, d). Any first few of them are a fair sample.

    ties: as in `Hyperprior`.
    validation: which rows are held out together, in tuning and in all that learns from errors.
    places: (d,), where each column of x is among those that the plan was made for. Flags come and go.
    left_out: the y of the rows that this problem is `without`.
    """

    data: Dataset
    inputs: Inputs
    x: Floats
    ties: Ints
    validation: Validation
    places: Ints
    run: Run
    left_out: Floats

    def __len__(self) -> int:
        return len(self.x)

    @property
    def config(self) -> AutoConfig:
        return self.run.config

    @cached_property
    def target(self) -> Target:
        return fit_target(self.data.y, self.left_out, np.random.default_rng(0))

    @cached_property
    def keys(self) -> Ints:
        """By which a plan knows a row again."""
        return row_keys(np.c_[self.data.x, self.data.y])

    @property
    def weight(self) -> Floats:
        return self.data.weight

    def is_none_of(self, values: Floats) -> Bools:
        return ~np.isin(self.data.y, values)

    def without(self, values: Floats) -> "Problem":
        """The rows whose y is none of these."""
        if (kept := self.is_none_of(values)).all():
            return self
        data, validation = self.data.take(kept), self.validation.among(kept)
        return replace(self, data=data, x=self.x[kept], validation=validation, left_out=self.data.y[~kept])

    def held_out(self, predict: Callable[[Rows], Floats], own: Floats, unseen: Floats) -> Floats:
        """At the scored rows, for a part that was fitted `without` the values `unseen`.

        It has its `own` held-out answers at its rows. At any other row, its plain prediction is held out too.
        """
        is_own = self.is_none_of(unseen)[: self.config.scored_rows]
        answers, others = np.empty((len(is_own), *own.shape[1:])), np.flatnonzero(~is_own)
        answers[is_own] = own[: is_own.sum()]
        for block in blocks(len(others), _BLOCK):
            answers[others[block]] = predict(self.inputs.basis(self.x[others[block]]))
        return answers

    def storable_rows(self, numbers_per_row: int) -> int:
        """How many rows a member may keep, in single precision."""
        numbers = _STORAGE_BYTES / _FLOAT32_BYTES + self.data.x.size + len(self)
        return int(numbers / numbers_per_row)

    def hyperprior(self, name: KernelForm) -> Hyperprior:
        form = getattr(self.config, name)
        if self.validation.by_group:
            form = form._replace(group_terms=self.config.group_terms)
        return Hyperprior(form, self.inputs.basis, self.ties)

    def outcomes(self, count: int | None = None) -> Outcomes:
        """At the first `count` held-out rows; by default, at those that are scored."""
        rows = self.validation.rows[: count or self.config.scored_rows]
        clusters = None if self.validation.clusters is None else self.validation.clusters[rows]
        return Outcomes(self.target.dithered[rows], self.weight[rows], self.target.limits, clusters)
