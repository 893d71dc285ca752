"""What every learner is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qgp.core.config import AutoConfig, KernelForm
from qgp.core.data import Dataset, Floats, Ints
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.priors import Hyperprior
from qgp.core.monitoring.regimes import recency
from qgp.core.preprocessing.basis import Basis
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.preprocessing.target import Target
from qgp.core.run import Run
from qgp.core.validation import Validation

_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class Problem:
    """The rows as `data` has them, and encoded as x (n, d). Any first few of them are a fair sample.

    basis, ties: as in `Hyperprior`.
    validation: which rows are held out together, in tuning and in all that learns from errors.
    places: (d,), where each column of x is among those that the plan was made for. Flags come and go.
    """

    data: Dataset
    x: Floats
    target: Target
    basis: Basis
    ties: Ints
    validation: Validation
    places: Ints
    run: Run

    def __len__(self) -> int:
        return len(self.x)

    @property
    def config(self) -> AutoConfig:
        return self.run.config

    @cached_property
    def keys(self) -> Ints:
        """By which a plan knows a row again."""
        return row_keys(np.c_[self.data.x, self.data.y])

    @property
    def weight(self) -> Floats:
        return self.data.weight

    def storable_rows(self, numbers_per_row: int) -> int:
        """How many rows a member may keep, in single precision."""
        numbers = self.config.storage_bytes / _FLOAT32_BYTES + self.data.x.size + len(self)
        return int(numbers / numbers_per_row)

    def hyperprior(self, name: KernelForm) -> Hyperprior:
        form = getattr(self.config, name)
        if self.validation.by_group:
            form = form._replace(group_terms=self.config.group_terms)
        return Hyperprior(form, self.basis, self.ties)

    def outcomes(self, count: int | None = None) -> Outcomes:
        """At the first `count` held-out rows; by default, at those that are scored."""
        rows = self.validation.rows[: count or self.config.scored_rows]
        weight = self.weight[rows] * recency(self.data, rows)
        clusters = None if self.validation.clusters is None else self.validation.clusters[rows]
        return Outcomes(self.target.dithered[rows], weight, self.target.limits, clusters)
