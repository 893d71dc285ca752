"""One series' past, and the moments beyond it at which to ask for quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.errors import InputError
from qgp.models import Model
from qgp.models.answers import future
from qgp.models.description.history import History
from qgp.models.updating.growth import positions_of
from qgp.tables.limits import DEFAULT_LIMITS
from qgp.tables.notices import listed
from qgp.tables.parsing.dates import DAY
from qgp.tables.schema.features import Feature
from qgp.tables.table import Cell

_MOST_STEPS = 200  # more would blur a short season's peaks into a smear
_MOST_CHOICES = 1000
_PAST_PER_STEP = 4  # which leaves the fan a fifth of the chart
_LEAST_PAST = 40  # steps, so that a short horizon still shows a season or two


@dataclass(frozen=True)
class Outlook:
    """past, end, ahead: clocks, of the rows `y`, of the last of them, and of the moments `cells`.

    series, held: the cells of the group columns, and of the other features in the series' last row.
    typical: the other features' cells in the whole table, which stand in where that row is not known.
    is_line: whether the past has one row per step, so that joining them makes sense.
    """

    past: Floats
    y: Floats
    end: float
    ahead: Floats
    cells: list[Cell]
    series: dict[str, Cell]
    held: dict[str, Cell]
    typical: dict[str, Cell]
    is_line: bool

    def without_rows(self) -> "Outlook":
        return replace(self, past=np.empty(0), y=np.empty(0), held=self.typical)


@dataclass(frozen=True)
class SeriesHistory:
    """The last training rows (`x`, `y`) of one `series`, and the moments `ahead` of them.

    `choices` lists the first 1,000 series. `one_per_step` says whether no step has several rows.
    `latest` has, for each other feature, its value in the last row of each of `choices`, if that was kept.
    """

    series: list[Cell]
    x: list[Cell]
    y: list[float]
    ahead: list[Cell]
    one_per_step: bool
    choices: list[list[Cell]]
    latest: dict[str, list[Cell]]

    def without_rows(self) -> "SeriesHistory":
        return replace(self, x=[], y=[], latest={})


def series_history(model: Model, group: Sequence[Cell] | None, steps: int | None) -> SeriesHistory:
    """An outlook as cells."""
    seen = outlook(model, group, steps)
    past = future.moment_cells(model.encoder, _history(model), seen.past, 0)
    columns, codes = future.chosen_series(model.encoder, None, DEFAULT_LIMITS)
    choices = [list(cells) for cells in islice(zip(*columns.values(), strict=True), _MOST_CHOICES)]
    series, latest = list(seen.series.values()), _latest(model, codes[:_MOST_CHOICES])
    return SeriesHistory(series, past, seen.y.tolist(), seen.cells, seen.is_line, choices, latest)


def _others(model: Model) -> list[Feature]:
    """The features besides the time and the group."""
    return [each for each in model.features if each.inputs and each.name not in model.encoder.columns.names]


def _latest(model: Model, series: Ints) -> dict[str, list[Cell]]:
    """The other features' cells in the last row of each of these series."""
    if (last_x := _history(model).last_x) is None:
        return {}
    return {
        each.name: list(map(each.cell, positions_of(model.encoder, each, last_x[series])))
        for each in _others(model)
    }


def _history(model: Model) -> History:
    if model.history is None:
        raise InputError("Only a model that was trained with time has a history.", "no_time")
    return model.history


def outlook(model: Model, group: Sequence[Cell] | None = None, steps: int | None = None) -> Outlook:
    """Of this group, or else the first; by default as far ahead as the diagnostics' horizon."""
    encoder, history = model.encoder, _history(model)
    cells, codes = future.chosen_series(encoder, [list(group)] if group else None, DEFAULT_LIMITS)
    if codes[0] < 0:
        raise InputError(f"The model has no series {listed([str(cell) for cell in group or ()])}.")
    time, clock = (float(end[0]) for end in history.ends(codes[:1]))
    steps = steps or min(model.diagnostics["horizon"], _MOST_STEPS)
    ahead = history.clocks_after(time, clock, steps)
    if history.step is None and encoder.roles.clock is not None:
        ahead = _rounded(ahead, history)
    start = clock - (ahead[-1] - clock) * max(_PAST_PER_STEP, _LEAST_PAST / steps)
    shown = (history.series == codes[0]) & (history.clock >= start)
    typical = {each.name: each.cell(each.typical) for each in _others(model)}
    return Outlook(
        history.clock[shown],
        history.y[shown],
        clock,
        ahead,
        future.moment_cells(encoder, history, ahead, clock - time),
        {name: column[0] for name, column in cells.items()},
        typical | {name: own[0] for name, own in _latest(model, codes[:1]).items()},
        typical,
        history.step is not None and shown.sum() > 1 and bool(np.diff(history.clock[shown]).all()),
    )


def _rounded(clocks: Floats, history: History) -> Floats:
    """Irregular dates go on by their mean gap, whose odd seconds would mean nothing."""
    units = [1.0] * history.is_in_days + [60 / DAY, 1 / DAY]
    unit = next((each for each in units if each <= history.mean_gap), None)
    return clocks if unit is None else np.round(clocks / unit) * unit
