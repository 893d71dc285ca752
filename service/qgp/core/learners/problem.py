"""What every learner is given."""

from dataclasses import dataclass

import numpy as np

from qgp.core.config import AutoConfig, KernelPrior
from qgp.core.data import Floats, Ints
from qgp.core.ensemble.stacking import Outcomes
from qgp.core.gp.priors import Hyperprior
from qgp.core.preprocessing.basis import Basis
from qgp.core.preprocessing.target import Target
from qgp.core.validation import Validation


@dataclass(frozen=True)
class Problem:
    """Encoded training rows x (n, d). They are shuffled, so that any first few are a random sample.

    basis, ties: as in `Hyperprior`.
    validations: one for each kind of row that the model must be honest about.
    storage: the bytes that a member may spend on storing rows.
    """

    x: Floats
    target: Target
    weight: Floats
    basis: Basis
    ties: Ints
    validations: tuple[Validation, ...]
    storage: float
    config: AutoConfig
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.x)

    def hyperprior(self, form: KernelPrior) -> Hyperprior:
        return Hyperprior(form, self.basis, self.ties)

    def scored_rows(self, validation: Validation) -> Ints:
        """The rows at which a learner gives its held-out quantiles."""
        return validation.rows[: self.config.scored_rows]

    def outcomes(self, validation: Validation, count: int | None = None) -> Outcomes:
        """At the first `count` of the validation's rows; by default, at the scored ones."""
        rows = validation.rows[: count or self.config.scored_rows]
        return Outcomes(self.target.dithered[rows], self.weight[rows], self.target.limits)
