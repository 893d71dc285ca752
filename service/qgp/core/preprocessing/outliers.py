"""Keeping a few wild values, or heavy weights, from ruling a fit."""

import numpy as np

from qgp.core.data import Floats
from qgp.core.numerics.arrays import TINY

# A gap is a gulf if it is this many times the range of the bulk, and of the tail on its inner side.
_GULF_OVER_BULK = 100
_GULF_OVER_TAIL = 30
# Beyond a gulf lie at most this many values of a small sample, or this multiple of the trimmed share.
_CODED_VALUES = 4
_CODED_SHARE = 2.5
# The fences stand this many ranges outside the rest, and further where few rows show the range.
_MARGIN = 2
_MARGIN_ROWS = 50
_WINSORISED_SHARE = 0.02
_FARTHEST = 1e6  # units: beyond any real cell, and safe to square


def fences(values: Floats, share: float) -> tuple[float, float]:
    """Limits beyond which a value is wild: far outside the range of all but `share` at each end.

    A few more are set aside if a gulf parts them from the rest, as it does a code such as 999999.
    """
    count, ordered = len(values), np.sort(values)
    trimmed = max(1, int(share * count)) if count > _CODED_VALUES else 0
    most = max(min(_CODED_VALUES, count // 10), int(_CODED_SHARE * share * count), trimmed)
    low = ordered[max(trimmed, _beyond_gulf(ordered, most))]
    high = ordered[-1 - max(trimmed, _beyond_gulf(-ordered[::-1], most))]
    if low == high:
        low, high = ordered[0], ordered[-1]
    margin = (high - low) * (_MARGIN + _MARGIN_ROWS / count)
    return float(low - margin), float(high + margin)


def _beyond_gulf(ordered: Floats, most: int) -> int:
    """How many of the least values, at `most`, a gulf parts from the rest."""
    bulk = ordered[-1 - most] - ordered[most]
    gaps = np.diff(ordered[: most + 1])
    inner_tail = ordered[most] - ordered[1 : most + 1]
    is_gulf = (gaps > (_GULF_OVER_BULK * bulk or np.inf)) & (gaps > _GULF_OVER_TAIL * inner_tail)
    return int(np.flatnonzero(is_gulf).max(initial=-1) + 1)


def winsorised(t: Floats) -> Floats:
    """t, with its wild values moved to the fences."""
    return np.clip(t, *fences(t, _WINSORISED_SHARE))


def measured(cells: Floats, origin: Floats, unit: Floats) -> Floats:
    """(cells − origin) / unit, finite however wild a cell is. A missing one stays missing."""
    with np.errstate(over="ignore"):
        return np.asarray(np.clip((cells - origin) / unit, -_FARTHEST, _FARTHEST))


def truncated(weight: Floats) -> Floats:
    """Weights with mean 1 and none above √n, so that one row's error is not the whole shape."""
    ordered, count = np.sort(weight), len(weight)
    total_if_capped = np.cumsum(ordered) + ordered * np.arange(count)[::-1]
    last_uncapped = np.flatnonzero(ordered * count**0.5 <= total_if_capped)[-1]
    capped = count - 1 - last_uncapped
    cap = ordered[: last_uncapped + 1].sum() / max(count**0.5 - capped, TINY)
    weight = np.minimum(weight, cap)
    return np.asarray(weight / weight.mean())
