"""What every method returns."""

from dataclasses import dataclass
from typing import Any, Protocol

from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution


class Predictor(Protocol):
    """A fitted model: a frozen dataclass, declared with `qgp.core.state.stored`."""

    def predict(self, x: Floats) -> Distribution:
        """p(y | x) in y's units, for rows (n, d) coded as in `Dataset`.

        Callers pass a few thousand rows at a time, which bounds memory.
        """
        ...


@dataclass(frozen=True)
class Fit:
    """A predictor, and what diagnostics need to judge it.

    held_out: the distribution of each of `rows`, with that row and its copies left out.
    rows: indices into the dataset; a sample, on large tables.
    relevance: (d,), not negative and on any scale: how much each column moves the answers.
    hyperparameters: JSON values, to show to the user.
    """

    predictor: Predictor
    held_out: Distribution
    rows: Ints
    relevance: Floats
    hyperparameters: dict[str, Any]
