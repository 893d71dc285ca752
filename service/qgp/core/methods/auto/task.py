"""Rows with the way in which they are held out, and what the learners and the hurdles are given of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Dataset
from qgp.core.learners.columns import ColumnPlan
from qgp.core.learners.hurdle import Events
from qgp.core.learners.problem import Problem
from qgp.core.preprocessing.inputs import Encoded, InputPlan, fit_inputs
from qgp.core.preprocessing.support import point_masses
from qgp.core.preprocessing.target import fit_target
from qgp.core.run import Run
from qgp.core.validation import Validation


@dataclass(frozen=True)
class Task:
    """Shuffled, distinct rows, under a `validation`."""

    data: Dataset
    validation: Validation

    @property
    def features(self) -> Dataset:
        return self.data.ignoring([self.data.roles.clock])

    def encoded(self, plan: InputPlan, config: AutoConfig) -> Encoded:
        """In target encoding, a row may use the y of no row that is held out with it."""
        return fit_inputs(self.features, plan, self.validation.groups, config.column_segments)

    def point_masses(self, config: AutoConfig) -> list[float]:
        """The values of y that get a hurdle, the lightest first."""
        masses = point_masses(self.data.y)
        if self.validation.by_group:
            groups_left = np.unique(self.validation.groups[~np.isin(self.data.y, masses)])
            if len(groups_left) < config.least_groups:
                return []
        return list(masses[::-1].tolist())

    def off(self, masses: list[float]) -> Bools:
        return ~np.isin(self.data.y, masses)

    def problem(self, encoded: Encoded, columns: ColumnPlan, masses: list[float], run: Run) -> Problem:
        """The learners get the rows that are on no point mass."""
        rest, places = self.off(masses), columns.places(encoded.inputs.encoder)
        return Problem(
            data=self.data.take(rest) if masses else self.data,
            x=encoded.x[rest] if masses else encoded.x,
            target=fit_target(self.data.y, rest, run.rng("dither")),
            basis=encoded.inputs.basis,
            ties=columns.ties[places],
            validation=self.validation.among(rest),
            places=places,
            run=run,
        )

    def events(self, encoded: Encoded, masses: list[float], config: AutoConfig) -> Iterator[Events]:
        """Each hurdle gets its own rows, and those that are on no heavier point mass."""
        for place, value in enumerate(masses):
            among = self.off(masses[place + 1 :])
            validation = replace(self.validation.among(among), held=config.scored_rows)
            is_value = (self.data.y[among] == value).astype(float)
            yield Events(value, encoded.x[among], is_value, self.data.weight[among], validation)
