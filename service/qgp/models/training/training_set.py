"""A training request once it is checked, as it waits for a worker."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.methods import MethodSettings
from qgp.core.scoring.censored import follow_up
from qgp.core.state import stored
from qgp.models.description import Description
from qgp.models.description.history import History
from qgp.tables.parsing.cells import spread
from qgp.tables.schema.encoder import Encoder

_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 100_000  # enough to plot
_LIGHTEST = 1e-9  # of the heaviest weight; a row below it has no say, and would only strain the solvers


@stored("training_set")
@dataclass(frozen=True)
class TrainingSet(Description):
    """A checked request in numbers alone: x (rows, d), y, weight and seen (rows,), as in `Dataset`.

    ids: (rows,), hashes of the rows' ids; 0 for a row with none.
    """

    x: Floats
    y: Floats
    weight: Floats
    seed: int
    settings: MethodSettings
    seen: Bools | None
    ids: Ints | None = None

    @property
    def data(self) -> Dataset:
        return Dataset(self.x, self.y, self.weight, self.encoder.levels, self.encoder.roles, self.seen)


def sample_rows(rows: int, features: int) -> Ints:
    """Those that a model keeps, to plot and to explain against."""
    return spread(np.arange(rows), min(_SAMPLE_ROWS, _SAMPLE_CELLS // features + 1))


def fields_of_rows(
    encoder: Encoder, x: Floats, y: Floats, weight: Floats, seen: Bools | None, sample_x: Floats
) -> dict[str, Any]:
    """The fields of a `TrainingSet` that follow from its rows, whether it is new or has grown.

    weight: as the user gave it. sample_x: the positions of the `sample_rows`.
    """
    relative = np.maximum(weight / weight.max(), _LIGHTEST)
    seen, sample = None if seen is None or seen.all() else seen, sample_rows(len(y), len(encoder.features))
    limit = np.inf if seen is None else follow_up(y, seen, relative)[0]
    return {
        "rows": len(y),
        "encoder": encoder,
        "x": x,
        "y": y,
        "weight": relative / relative.mean(),
        "weight_unit": float(weight.max() * relative.mean()),
        "seen": seen,
        "sample_x": sample_x,
        "sample_y": y[sample],
        "sample_seen": None if seen is None else seen[sample],
        "follow_up": limit if np.isfinite(limit) else None,
        "history": None if encoder.roles.time is None else History.of(x, y, encoder.roles),
    }
