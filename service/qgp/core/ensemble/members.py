"""What the ensemble is made of, and the ensemble itself."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions.copula import Copula
from qgp.core.preprocessing.basis import Rows
from qgp.core.state import stored


class Member(Protocol):
    """A fitted learner, and a stored part. It offers one or more candidates for a row's quantiles."""

    def __call__(self, rows: Rows) -> list[Floats]:
        """For each candidate, ordered quantiles (n, levels) of standardised y, at `levels.SCORES`."""
        ...

    def keeping(self, wanted: Bools) -> "Member":
        """With only the `wanted` candidates."""
        ...

    def copula(self, encoded: Floats, groups: Ints | None) -> Copula | None:
        """How these rows' errors go together, if it can tell. `groups` are labels, for rows of new groups."""
        ...

    def describe(self) -> dict[str, Any]:
        """JSON values for the diagnostics, with the learner's name as "learner"."""
        ...


@dataclass(frozen=True)
class Fitted:
    """A member, and its candidates' quantiles at the validation's scored rows, which they did not see."""

    member: Member
    quantiles: list[Floats]


@stored("ensemble")
@dataclass(frozen=True)
class Ensemble:
    """A weighted mean of the members' candidates, smoothed along τ by the matrix `smoother`.

    weights: for each member, the stacking weight of each of its candidates.
    """

    members: tuple[Member, ...]
    weights: tuple[Floats, ...]
    smoother: Floats

    def __call__(self, rows: Rows) -> Floats:
        """Ordered quantiles (n, levels)."""
        return self.blend([candidate for member in self.members for candidate in member(rows)])

    @property
    def heaviest_first(self) -> list[Member]:
        return [self.members[k] for k in np.argsort([-each.sum() for each in self.weights], kind="stable")]

    def blend(self, candidates: list[Floats]) -> Floats:
        """A mean of ordered quantiles is ordered; the running maximum only irons out rounding."""
        mean = np.einsum("c,cnl->nl", np.concatenate(self.weights), np.array(candidates))
        return np.asarray(np.maximum.accumulate(mean @ self.smoother, axis=1))
