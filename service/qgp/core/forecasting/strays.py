"""Values that y's support rules out, such as a negative count. A lone one is a typo, and changes nothing."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.series.fading import faded, with_latest

# A series' third stray within about 70 rows takes their fading count past 2, and is believed.
_LIFE, _MOST_TYPOS = 100.0, 2.0
_TYPO_SHARE = 0.01  # of a table's rows, at most. A short table cannot show that two strays are rare.


def with_support_for(rows: Dataset, forecaster: Forecaster, strays: Floats) -> tuple[Forecaster, Floats]:
    """With limits and a grid that take in these outcomes, typos aside. They are in order of series and time.

    strays: (series + 1,), each one's fading count of them. Also returns that, after the rows.
    """
    scaler, series = forecaster.scaler, rows.roles.groups(rows.x)
    seen = np.ones(len(rows.y), bool) if rows.seen is None else rows.seen
    is_stray = seen & ~scaler.supports(rows.y)
    counts = _counted(is_stray, series, strays)
    is_believed = seen & (~is_stray | (counts > _MOST_TYPOS))
    return replace(forecaster, scaler=scaler.after(rows.y[is_believed])), with_latest(strays, series, counts)


def without_typos(data: Dataset) -> Floats:
    """Training's y. If it is a count in all rows but for typos, those are moved to the nearest count."""
    y, series = data.y, data.roles.groups(data.x)
    is_stray = (y < 0) | (y % 1 != 0)
    if not 0 < is_stray.mean() <= _TYPO_SHARE:
        return y
    order = np.lexsort((data.x[:, data.roles.time], series))
    if _counted(is_stray[order], series[order], np.zeros(series.max() + 1)).max() > _MOST_TYPOS:
        return y
    mended = np.maximum(np.rint(y), y[~is_stray].min())
    return mended if np.ptp(mended) else y  # a fit needs a y that varies


def _counted(is_stray: Bools, series: Ints, before: Floats) -> Floats:
    """(n,), the fading count of each row's series, with that row."""
    return faded(np.full(len(series), np.exp(-1 / _LIFE)), 1.0 * is_stray, series, before)
