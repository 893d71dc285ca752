"""What every learner is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qgp.core.config import AutoConfig, KernelForm
from qgp.core.data import Dataset, Floats, Ints
from qgp.core.ensemble.horizons import Horizon
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.priors import Hyperprior
from qgp.core.monitoring.regimes import recency
from qgp.core.preprocessing.basis import Basis
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.preprocessing.target import Target
from qgp.core.run import Run
from qgp.core.validation import ByGroup, Forward, Sampled, Validation

_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class Problem:
    """The rows as `data` has them, and encoded as x (n, d). Any first few of them are a fair sample.

    basis, ties: as in `Hyperprior`.
    validation: governs tuning, and the members for rows of its kind.
    forward: if the rows have a time; later rows then need members of their own.
    places: (d,), where each column of x is among those that the plan was made for. Flags come and go.
    """

    data: Dataset
    x: Floats
    target: Target
    basis: Basis
    ties: Ints
    validation: Sampled
    forward: Forward | None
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

    @property
    def validations(self) -> list[Validation]:
        return [self.validation, self.forward] if self.forward else [self.validation]

    @property
    def horizon(self) -> Horizon | None:
        """How far a later row lies past these rows."""
        if self.forward is None or self.data.roles.time is None:
            return None
        moments = np.unique(self.forward.time)
        return Horizon(self.data.roles.time, float(moments[-1]), float(np.median(np.diff(moments))))

    def storable_rows(self, numbers_per_row: int) -> int:
        """How many rows a member may keep, in single precision."""
        numbers = self.config.storage_bytes / _FLOAT32_BYTES + self.data.x.size + len(self)
        return int(numbers / numbers_per_row)

    def hyperprior(self, name: KernelForm) -> Hyperprior:
        form = getattr(self.config, name)
        if isinstance(self.validation, ByGroup):
            form = form._replace(group_terms=self.config.group_terms)
        return Hyperprior(form, self.basis, self.ties)

    def scored_rows(self, validation: Validation) -> Ints:
        """The rows at which a learner gives its held-out quantiles."""
        return validation.rows[: self.config.scored_rows]

    def outcomes(self, validation: Validation, count: int | None = None) -> Outcomes:
        """At the first `count` of the validation's rows; by default, at the scored ones."""
        first = slice(count or self.config.scored_rows)
        rows, clusters = validation.rows[first], validation.clusters
        weight = self.weight[rows] * validation.weight[first]
        if not isinstance(validation, Forward):  # whose own weights allow for regimes
            weight *= recency(self.data, rows)
        clusters = None if clusters is None else clusters[first]
        return Outcomes(self.target.dithered[rows], weight, self.target.limits, clusters)
