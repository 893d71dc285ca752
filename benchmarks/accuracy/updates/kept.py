"""A model with its lineage, as the service keeps them."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qgp.core.data import Floats
from qgp.core.fit import TAU
from qgp.core.scoring.scores import pinball_loss
from qgp.models import Model, TrainOptions, prepare
from qgp.models.packing import pack
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.outcomes import read_outcomes
from qgp.tables import from_python


@dataclass(frozen=True)
class Kept:
    """`seconds` is the CPU time from the table to the model, checks and encoding included."""

    model: Model
    lineage: Lineage
    seconds: float

    @classmethod
    def trained(cls, rows: pd.DataFrame, **options: Any) -> "Kept":
        table, start = from_python(rows), time.process_time()
        fitted = Lineage(prepare(table, None, TrainOptions(**options))).fitted()
        return cls(*fitted, time.process_time() - start)

    def updated(self, rows: pd.DataFrame) -> "Kept":
        table, start = from_python(rows), time.process_time()
        fitted = self.lineage.extended([read_outcomes(self.model, table, None, None)]).fitted()
        return Kept(*fitted, time.process_time() - start)

    @property
    def retuned(self) -> bool:
        return bool(self.model.diagnostics["update"]["retuned"])

    @property
    def stored_bytes(self) -> int:
        return len(pack(self.model.to_state())) + len(pack(self.lineage.to_state()))

    def quantiles(self, rows: pd.DataFrame, tau: Any = TAU) -> Floats:
        return self.model.quantiles(from_python(rows), tau).quantiles

    def loss(self, rows: pd.DataFrame) -> float:
        y = rows[self.model.target].to_numpy(float)
        return float(np.mean(pinball_loss(y[:, None], self.quantiles(rows), TAU)))
