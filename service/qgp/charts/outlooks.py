"""One series' past, and the moments beyond it at which to ask for quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.errors import InputError
from qgp.models import Model, future
from qgp.tables.limits import DEFAULT_LIMITS
from qgp.tables.notices import listed
from qgp.tables.table import Cell

_MOST_STEPS = 200  # more would blur a short season's peaks into a smear
_PAST_PER_STEP = 4  # which leaves the fan a fifth of the chart
_LEAST_PAST = 40  # steps, so that a short horizon still shows a season or two


@dataclass(frozen=True)
class Outlook:
    """past, end, ahead: clocks, of the rows `y`, of the last of them, and of the moments `cells`.

    series, held: the cells of the group columns, and typical ones of the other features.
    is_line: whether the past has one row per step, so that joining them makes sense.
    """

    past: Floats
    y: Floats
    end: float
    ahead: Floats
    cells: list[Cell]
    series: dict[str, Cell]
    held: dict[str, Cell]
    is_line: bool


def outlook(model: Model, group: Sequence[Cell] | None = None) -> Outlook:
    """Of this group, or else the first, as far ahead as the diagnostics' horizon."""
    encoder, history = model.encoder, model.history
    assert history is not None
    cells, codes = future.chosen_series(encoder, [list(group)] if group else None, DEFAULT_LIMITS)
    if codes[0] < 0:
        raise InputError(f"The model has no series {listed([str(cell) for cell in group or ()])}.")
    time, clock = (float(end[0]) for end in history.ends(codes[:1]))
    steps = min(model.diagnostics["horizon"], _MOST_STEPS)
    ahead = history.clocks_after(time, clock, steps)
    start = clock - (ahead[-1] - clock) * max(_PAST_PER_STEP, _LEAST_PAST / steps)
    shown = (history.series == codes[0]) & (history.clock >= start)
    others = [each for each in model.features if each.inputs and each.name not in cells]
    return Outlook(
        history.clock[shown],
        history.y[shown],
        clock,
        ahead,
        future.moment_cells(encoder, history, ahead, clock - time),
        {name: column[0] for name, column in cells.items()},
        {each.name: each.cell(each.typical) for each in others if each is not encoder.time},
        history.step is not None and shown.sum() > 1 and bool(np.diff(history.clock[shown]).all()),
    )
