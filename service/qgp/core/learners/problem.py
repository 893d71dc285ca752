"""What every learner is given."""

from dataclasses import dataclass, field

import numpy as np

from qgp.core.choices import Memory
from qgp.core.config import AutoConfig, KernelPrior
from qgp.core.data import Dataset, Floats, Ints
from qgp.core.ensemble.horizons import Horizon
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.priors import Hyperprior
from qgp.core.monitoring.regimes import recency
from qgp.core.preprocessing.basis import Basis
from qgp.core.preprocessing.target import Target
from qgp.core.validation import ByGroup, Forward, Sampled, Validation

_FLOAT32_BYTES = 4


@dataclass(frozen=True)
class Problem:
    """The rows as `data` has them, and encoded as x (n, d). Any first few of them are a fair sample.

    basis, ties: as in `Hyperprior`.
    validation: governs tuning, and the members for rows of its kind.
    forward: if the rows have a time; later rows then need members of their own.
    memory: what a learner found when it last had most of these rows. It may use that, or ignore it.
    """

    data: Dataset
    x: Floats
    target: Target
    basis: Basis
    ties: Ints
    validation: Sampled
    forward: Forward | None
    config: AutoConfig
    rng: np.random.Generator
    memory: Memory = field(default_factory=Memory)

    def __len__(self) -> int:
        return len(self.x)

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

    def hyperprior(self, form: KernelPrior) -> Hyperprior:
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
        if validation is not self.forward:  # whose own weights allow for eras
            weight *= recency(self.data, rows)
        clusters = None if clusters is None else clusters[first]
        return Outcomes(self.target.dithered[rows], weight, self.target.limits, clusters)
