"""How far ahead a row lies, and what that does to the stack's weights."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.ensemble.levels import SCORES
from qgp.core.state import stored

_RANGE = np.abs(SCORES[:, None] - [-1.3, 1.3]).argmin(axis=0)  # widths are those of the middle 80%
# The lead's width over the others', in its usual such ratio. At the first, the others' errors hold little but
# the lead's own and more besides, so they get no weight. Above the second, the gap may be chance.
_NO_SAY, _FULL_SAY = 0.55, 0.9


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


@stored("handover")
@dataclass(frozen=True)
class Handover:
    """In the first steps, hands the weight to the candidates that follow a series' last rows: the lead.

    The stack's weights suit the typical horizon, and a backtest has too few first steps to stack them apart.

    leads: (candidates,). kept: the share of their weight that the others keep, at the `knots` of the horizon.
    """

    horizon: Horizon
    leads: Bools
    knots: Floats
    kept: Floats

    def weights(self, pooled: Floats, horizon: Floats) -> Floats:
        """(candidates, n), from the stack's weights (candidates,) and the rows' horizons (n,)."""
        others = np.outer(pooled * ~self.leads, np.interp(horizon, self.knots, self.kept))
        lead = pooled * self.leads
        return np.asarray(others + np.outer(lead / lead.sum(), 1 - others.sum(axis=0)))


def fit_handover(
    horizon: Horizon, ahead: Floats, candidates: list[Floats], pooled: Floats, leads: Bools
) -> Handover | None:
    """From the candidates' quantiles (m, levels) at rows that lie `ahead` (m,) of their origins."""
    if leads.all() or not leads.any():
        return None
    widths = np.array([np.diff(each[:, _RANGE])[:, 0] for each in candidates])
    lead, others = (np.average(widths[side], axis=0, weights=pooled[side]) for side in (leads, ~leads))
    has_width = (lead > 0) & (others > 0)
    if not has_width.any():
        return None
    ratio, place = lead[has_width] / others[has_width], horizon.of(ahead[has_width])
    doubling = np.round(place / np.log(2))
    bands = [doubling == each for each in np.unique(doubling)]
    knots = np.array([place[band].mean() for band in bands])
    relative = np.array([np.median(ratio[band]) for band in bands]) / np.median(ratio)
    kept = np.maximum.accumulate(np.interp(relative, [_NO_SAY, _FULL_SAY], [0, 1]))
    return Handover(horizon, leads, knots, kept) if kept[0] < 1 else None
