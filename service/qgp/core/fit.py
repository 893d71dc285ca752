"""What every method returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions import ByRow, Distribution
from qgp.core.distributions.copula import Copula, CopulaByRow
from qgp.core.preprocessing.dependence import Dependence
from qgp.core.state import stored

TAU = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])
"""The levels of the diagnostics."""


class Predictor(Protocol):
    """A fitted model: a frozen dataclass, declared with `qgp.core.state.stored`."""

    def predict(self, x: Floats) -> Distribution:
        """p(y | x) in y's units, for rows (n, d) coded as in `Dataset`.

        Callers pass a few thousand rows at a time, which bounds memory.
        """
        ...

    def copula(self, x: Floats) -> Copula:
        """How the errors of these rows go together. It holds up to 300 numbers per row."""
        ...


@dataclass(frozen=True)
class Wrapper:
    """A base for one that changes another `predictor`'s distributions, but not how rows go together."""

    predictor: Predictor

    def copula(self, x: Floats) -> Copula:
        return self.predictor.copula(x)


Parts = list[tuple[Ints, Predictor, Floats]]
"""Some rows' places, their predictor, and the rows as it takes them."""


class Router(ABC):
    """A base for a predictor whose rows are each answered by the part for their kind."""

    @abstractmethod
    def _parts(self, x: Floats) -> Parts: ...

    def predict(self, x: Floats) -> Distribution:
        found = [(rows, part.predict(own)) for rows, part, own in self._parts(x)]
        return found[0][1] if len(found) == 1 else ByRow(found)

    def copula(self, x: Floats) -> Copula:
        return CopulaByRow([(rows, part.copula(own)) for rows, part, own in self._parts(x)])


def parted(x: Floats, special: list[tuple[Bools, Predictor]], usual: Predictor) -> Parts:
    """A row goes to the first of the `special` predictors that marks it, or else to the `usual` one."""
    parts: Parts = []
    left = np.ones(len(x), bool)
    for marked, predictor in [*special, (left, usual)]:
        if len(rows := np.flatnonzero(left & marked)):
            parts.append((rows, predictor, x[rows]))
            left[rows] = False
    return parts or [(np.arange(0), usual, x)]


@stored("known_or_new")
@dataclass(frozen=True)
class KnownOrNew(Router):
    """A row's code in the `group` column tells which model answers it."""

    group: int
    known: Predictor
    new: Predictor

    def _parts(self, x: Floats) -> Parts:
        return parted(x, [(x[:, self.group] < 0, self.new)], self.known)


class HeldSums(NamedTuple):
    """The share of so many `sums` that their 90% ranges `held`."""

    held: float
    sums: int


class Ahead(NamedTuple):
    """Each held-out row's `origin` and `steps` from there, (m,). The main scores are `pooled` so far.

    naive: (m, `TAU`), the quantiles of the seasonal naive forecast.
    totals: by the kind of sum; a column of the group goes by its place in x.
    """

    origin: Floats
    steps: Ints
    pooled: int
    naive: Floats
    totals: Mapping[str | int, HeldSums]

    def take(self, rows: Ints) -> "Ahead":
        return self._replace(origin=self.origin[rows], steps=self.steps[rows], naive=self.naive[rows])


class Order(NamedTuple):
    """What it took to put a model in order: a `cost` as a share of its loss, and `predictions` for each row.

    cost: None with an exposure, whose model is in order from the start, and has no free one beside it.
    contradicted: the columns along which the rows show the opposite of what the user said.
    """

    cost: float | None
    predictions: int
    contradicted: tuple[int, ...]


@dataclass(frozen=True)
class HeldOut:
    """The `distribution` of each of `rows` (m,) of the dataset, by a model that saw no copy of it.

    validation: the name of the way in which rows were held out.
    weight: (m,), how much each counts, beyond its row's own weight.
    baseline: (m, `TAU`), the quantiles of y among the rows that could inform each; by default, all others.
    """

    distribution: Distribution
    rows: Ints
    validation: str = "leave_one_out"
    weight: Floats | None = None
    baseline: Floats | None = None
    ahead: Ahead | None = None


@dataclass(frozen=True)
class Fit:
    """A predictor, and what diagnostics need to judge it.

    scored: rows of the kind that the model is meant for; a sample, on large tables.
    relevance: (d,), not negative and on any scale: how much each column moves the answers.
    hyperparameters: JSON values, to show to the user.
    others: rows of other kinds, by their name in the diagnostics.
    dependence: what was found among the rows, beyond what their roles said.
    """

    predictor: Predictor
    scored: HeldOut
    relevance: Floats
    hyperparameters: dict[str, Any]
    others: Mapping[str, HeldOut] = field(default_factory=dict)
    dependence: Dependence = field(default_factory=Dependence)
    order: Order | None = None

    def rescored(self, change: Callable[[HeldOut], HeldOut]) -> "Fit":
        """With a `change` to its held-out rows of every kind."""
        others = {name: change(each) for name, each in self.others.items()}
        return replace(self, scored=change(self.scored), others=others)
