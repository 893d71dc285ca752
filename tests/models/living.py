"""Short ways to record, watch and update, with no server."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qgp.models import Model, TrainOptions, prepare
from qgp.models.storage.inspection import inspect
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.monitor import monitor
from qgp.models.updating.outcomes import read_outcomes
from qgp.models.updating.tallies import Recent, Stint, tally_of
from qgp.tables import from_python


class Living(NamedTuple):
    model: Model
    lineage: Lineage

    def outcomes(self, rows):
        return read_outcomes(self.model, from_python(rows), None, None)

    def watched(self, *batches, **fields):
        return report(self.model, np.concatenate([self.outcomes(rows).scored for rows in batches]), **fields)

    def extended(self, *batches):
        """Through its stored form, as in the service."""
        return Lineage.from_state(self.lineage.to_state()).extended([self.outcomes(rows) for rows in batches])

    def updated(self, *batches):
        return fitted(Lineage.from_state(self.extended(*batches).to_state()))

    @property
    def codes(self):
        return {warning["code"] for warning in self.model.warnings}


def report(model, *stints, **fields):
    """The monitor of scored rows. Each array is another model's, and the last is this one's."""
    stint = np.repeat(range(len(stints)), list(map(len, stints)))
    tallied = [Stint(str(place), 0.0, tally_of(rows)) for place, rows in enumerate(stints)]
    recent = Recent(np.concatenate(stints), np.zeros(len(stint)), stint, tallied)
    return monitor(model, tallied[-1].model, recent, **fields)


def fitted(lineage):
    """Every model and lineage of these tests must pass an import's checks."""
    kept = Living(*lineage.fitted())
    inspect(kept.model)
    inspect(kept.lineage)
    return kept


def trained(rows, **options):
    return fitted(Lineage(prepare(from_python(rows), None, TrainOptions(target="y", **options))))


def line(count, seed, shift=0.0, stretch=1.0):
    rng = np.random.default_rng(seed)
    x = rng.random(count)
    return pd.DataFrame({"x": x, "y": 4 * x + shift + stretch * rng.normal(size=count)})


def daily(count, first=0, shop="north", level=20.0, seed=0):
    day = (np.datetime64("2024-01-01") + first + np.arange(count)).astype(str)
    y = level + np.random.default_rng([seed, first]).normal(size=count)
    return pd.DataFrame({"day": day, "shop": shop, "y": y})


def censored(rows, seed):
    followed = 3 + 1.5 * np.random.default_rng([seed, 1]).normal(size=len(rows))
    return rows.assign(y=np.minimum(rows.y, followed), seen=rows.y <= followed)
