"""Encoding the columns for the learners, and how those of later rows line up with a plan's."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import UNSEEN, Dataset, Ints, StalePlanError
from qgp.core.gp.priors import pooled
from qgp.core.learners.problem import Problem
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.inputs import InputPlan, fit_inputs, search_inputs
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.core.validation import Validation

_TUNED_COLUMNS = 128  # any more share their kernel parameters, since a step takes the cube of their number
_NUMBER = "number"


@stored("column_plan")
@dataclass(frozen=True)
class ColumnPlan:
    """For each encoded column: its source in x, which flag it is, and its `ties` as in `Hyperprior`."""

    inputs: InputPlan
    sources: tuple[int, ...]
    flags: tuple[str, ...]
    ties: Ints

    def places(self, encoder: OneHotEncoder) -> Ints:
        """The place here of each of the encoder's columns. A new flag has that of the other levels."""
        known, columns = list(zip(self.sources, self.flags, strict=True)), _columns_of(encoder)
        if _kinds(known) != _kinds(columns):
            raise StalePlanError("the new rows change how its columns are encoded")
        place = {column: index for index, column in enumerate(known)}
        return np.array([place[each if each in place else (each[0], str(UNSEEN))] for each in columns])


def search_columns(data: Dataset, validation: Validation, run: Run) -> tuple[ColumnPlan, Problem]:
    run.progress(0, "encoding")
    features = data.ignoring([data.roles.clock])
    found = search_inputs(features)
    inputs, x = fit_inputs(features, found, validation.groups, run.config.column_segments)
    sources, flags = zip(*_columns_of(inputs.encoder), strict=True)
    ties = pooled(inputs.encoder.ties, x, data.y, _TUNED_COLUMNS)
    problem = Problem(data, inputs, x, ties, validation, np.arange(len(ties)), run, np.empty(0))
    return ColumnPlan(found, sources, flags, ties), problem


def fit_columns(data: Dataset, validation: Validation, plan: ColumnPlan, run: Run) -> Problem:
    run.progress(0, "encoding")
    features = data.ignoring([data.roles.clock])
    inputs, x = fit_inputs(features, plan.inputs, validation.groups, run.config.column_segments)
    places = plan.places(inputs.encoder)
    return Problem(data, inputs, x, plan.ties[places], validation, places, run, np.empty(0))


def _columns_of(encoder: OneHotEncoder) -> list[tuple[int, str]]:
    numbers = [(source, _NUMBER) for source in encoder.numbers.source.tolist()]
    flags = zip(encoder.flag_source.tolist(), map(str, encoder.flag_value.tolist()), strict=True)
    return [*numbers, *flags] or [(-1, _NUMBER)]  # the column of zeros that stands for none


def _kinds(columns: list[tuple[int, str]]) -> set[tuple[int, bool]]:
    return {(source, flag == _NUMBER) for source, flag in columns}
