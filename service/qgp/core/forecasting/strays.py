"""Values that y's support rules out, such as a negative count. A lone one is a typo, and changes nothing."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.preprocessing import support
from qgp.core.series.fading import faded, with_latest

# A series' third stray within about 70 rows takes their fading count past 2, and is believed.
_LIFE, _MOST_TYPOS = 100.0, 2.0


def with_support_for(rows: Dataset, forecaster: Forecaster, strays: Floats) -> tuple[Forecaster, Floats]:
    """With limits and a grid that take in these outcomes, typos aside. They are in order of series and time.

    strays: (series + 1,), each one's fading count of them. Also returns that, after the rows.
    """
    scaler, series = forecaster.scaler, rows.roles.groups(rows.x)
    seen = np.ones(len(rows.y), bool) if rows.seen is None else rows.seen
    is_plausible = (forecaster.least_plausible <= rows.y) & (rows.y < 0)  # as a first frost is
    is_stray = seen & ~scaler.supports(rows.y) & ~is_plausible
    counts = _counted(is_stray, series, strays)
    is_believed = seen & (~is_stray | (counts > _MOST_TYPOS))
    return replace(forecaster, scaler=scaler.after(rows.y[is_believed])), with_latest(strays, series, counts)


def without_typos(data: Dataset) -> Dataset:
    """Rows with a time, as `support.without_typos` has them, unless some series keeps having such values."""
    if data.roles.time is None:
        return data
    mended, series = support.without_typos(data.y), data.roles.groups(data.x)
    order = np.lexsort((data.x[:, data.roles.time], series))
    counts = _counted((mended != data.y)[order], series[order], np.zeros(series.max() + 1))
    return data if counts.max() > _MOST_TYPOS else replace(data, y=mended)


def _counted(is_stray: Bools, series: Ints, before: Floats) -> Floats:
    """(n,), the fading count of each row's series, with that row."""
    return faded(np.full(len(series), np.exp(-1 / _LIFE)), 1.0 * is_stray, series, before)
