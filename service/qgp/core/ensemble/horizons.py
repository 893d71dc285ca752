"""How far ahead a row lies, for the parts of format 2 that answer later rows."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.state import stored


@stored("horizon")
@dataclass(frozen=True)
class Horizon:
    """How far past the `last` training moment rows are, by their time in `column`, on a log scale."""

    column: int
    last: float
    step: float

    def __call__(self, raw: Floats) -> Floats:
        return self.of(raw[:, self.column] - self.last)

    def of(self, ahead: Floats) -> Floats:
        return np.asarray(np.log(np.maximum(ahead / self.step, 1)))
