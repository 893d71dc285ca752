"""Whether endings have died out among the rows that were followed longest."""

import numpy as np
from scipy import special

from qgp.core.data import Bools, Floats

_SLOWED = 0.75  # of the usual rate of endings, which the late rate must be shown to be under
_FALSE_ALARMS = 0.02  # at each start that is tried, if the late rate is just that
_LEAST_OUTLASTING = 5  # rows; fewer may be slips, or cases that somebody forgot to close


def plateau_start(y: Floats, seen: Bools, weight: Floats) -> float | None:
    """A y past which the survival curve stays nearly level while rows are still followed, if there is one.

    Rates are per unit of log y. On that scale the hazard never falls for the log-normal, Weibull, gamma,
    log-logistic and Pareto families, however long their tails. It falls to 0 if a share never ends.
    """
    endings = np.sort(y[seen & (y > 0)])
    if y.min() < 0 or not len(endings):  # no duration is negative
        return None

    def within(start: float, end: float) -> tuple[float, float]:
        """The endings, and the log time for which rows were at risk."""
        ended, at_risk = seen & (y > start) & (y <= end), np.log(np.clip(y, start, end) / start)
        return float(weight @ ended), float(weight @ at_risk)

    # A few stragglers may end on the plateau: 0, 1, 3, 7 and so on, up to the root of all endings.
    for stragglers in (2**power - 1 for power in range(int(np.log2(len(endings)) / 2) + 1)):
        start = float(endings[-1 - stragglers])
        usual, usual_time = within(min(float(endings[len(endings) // 4]), start / 2), start)
        late, late_time = within(start, np.inf)
        if np.sum(~seen & (y > start)) < max(_LEAST_OUTLASTING, stragglers):
            continue
        late_share = _SLOWED * late_time / (_SLOWED * late_time + usual_time)
        if special.betainc(usual, late + 1, 1 - late_share) < _FALSE_ALARMS:  # the binomial's lower tail
            return start
    return None
