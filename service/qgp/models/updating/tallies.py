"""Coverage and loss of scored outcomes: from the rows, or from sums that add up across batches."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.fit import TAU
from qgp.core.scoring.censored import follow_up
from qgp.core.scoring.kaplan_meier import LevelCurve
from qgp.core.scoring.scores import pinball_loss
from qgp.models.updating.outcomes import Scored

TALLY_SIZE = 3 + 2 * len(TAU)
"""The rows, the open ones, their weight, and for each τ the weighted sums of coverage, then of loss.

A row is *open* if it is censored, or has a quantile that is never reached. Its scores depend on the others.
"""


@dataclass(frozen=True)
class Stint:
    """Outcomes that one model scored in a row, from the Unix time `since`."""

    model: str
    since: float
    tally: Floats

    @property
    def rows(self) -> int:
        return int(self.tally[0])

    @property
    def has_open_rows(self) -> bool:
        return bool(self.tally[1])


@dataclass(frozen=True)
class Recent:
    """The last outcomes as they arrived, each with its time and its place in `stints`, which cover all."""

    rows: Scored
    recorded_at: Floats
    stint: Ints
    stints: list[Stint]


def tally_of(rows: Scored) -> Floats:
    is_open = ~rows["seen"] | np.isinf(rows["quantiles"][:, -1])
    closed = rows[~is_open] if is_open.any() else rows
    y, quantiles, weight = closed["y"][:, None], closed["quantiles"], closed["weight"]
    sums = weight @ (y <= quantiles), weight @ pinball_loss(y, quantiles, TAU)
    return np.concatenate([[len(rows), is_open.sum(), weight.sum()], *sums])


def stored_tally(rows: Scored) -> bytes:
    return tally_of(rows).astype("<f8").tobytes()


def tallied_scores(tally: Floats) -> dict[str, Any]:
    """Null where there are no rows, or open ones."""
    if not tally[0] or tally[1]:
        return {"rows": int(tally[0]), "coverage": None, "pinball": None}
    coverage, pinball = (tally[3:] / tally[2]).reshape(2, -1).tolist()
    return {"rows": int(tally[0]), "coverage": coverage, "pinball": pinball}


def scores(rows: Scored, levels: Floats) -> dict[str, Any]:
    """As `evaluate` gives them, censored rows included. `levels` are F(y)."""
    y, quantiles, seen, weight = rows["y"][:, None], rows["quantiles"], rows["seen"], rows["weight"]
    covered, limit, reach = (y <= quantiles).astype(float), np.inf, {}
    stands_for: Floats = np.ones(len(rows))
    if not seen.all():
        curve = LevelCurve.fit(levels, seen, weight)
        limit, stands_for = follow_up(rows["y"], seen, weight)
        covered[~seen] = curve.chance_between(levels[~seen, None], rows["reached"][~seen].astype(float))
        reach = {"follow_up": limit if np.isfinite(limit) else None, "highest_tau": curve.highest_level}
    quantiles = np.where(quantiles == np.inf, y.max(), quantiles)
    loss = pinball_loss(np.minimum(y, limit), np.minimum(quantiles, limit), TAU)
    return {
        "rows": len(rows),
        "coverage": (weight @ covered / weight.sum()).tolist(),
        "pinball": ((weight * stands_for) @ loss / weight.sum()).tolist(),
        **reach,
    }
