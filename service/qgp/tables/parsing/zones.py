"""The clock that a column's training rows kept, and how times on another clock are set to it."""

import numpy as np

from qgp.core.data import Bools, Floats

_WEEK = 7 * 86_400.0
_YEAR = 365.2425 * 86_400.0
_UTC_ENDINGS = ("z", "utc", "gmt", "+0", "+00", "+0000", "+00:00", "-0000", "-00:00")

Zone = tuple[tuple[float, ...], tuple[float, ...]]
"""The offsets in seconds that held one after another, and the instants that bound them: one more."""


def names_utc(text: str) -> bool:
    return text.lower().endswith(_UTC_ENDINGS)


def zone_of(instant: Floats, offset: Floats) -> Zone:
    """The zone of these times; empty if they come from several, as no clock changes so often."""
    order = np.argsort(instant)
    instant, offset = instant[order], offset[order]
    changes = np.flatnonzero(np.diff(offset))
    most_changes = 2 * (np.ptp(instant) // _YEAR + 1)  # into summer time and out of it
    if len(changes) > most_changes or np.ptp(offset) > 3600:
        return (), ()
    between = (instant[changes] + instant[changes + 1]) / 2
    offsets, bounds = offset[np.r_[0, changes + 1]], np.r_[instant[0], between, instant[-1]]
    return tuple(offsets.tolist()), tuple(bounds.tolist())


def on_trained_clock(zone: Zone, clock: Floats, offset: Floats, is_utc: Bools) -> tuple[Floats, Floats]:
    """The clocks and offsets of times, as training would have written them.

    UTC says nothing of the local clock, so it is converted to training's, and any clock to a training in
    UTC. A time with no offset is on training's clock already. Another place's local time stays as it is.
    """
    offsets = zone[0]
    if offsets == (0,):
        return clock - offset, np.zeros_like(offset)
    if not offsets or 0 in offsets:  # where an offset of 0 is local time, as in London's winter
        return clock, offset
    local = _offsets_at(zone, np.where(is_utc, clock, clock - offsets[-1]))
    return clock + local * is_utc, np.where(offset == 0, local, offset)


def _offsets_at(zone: Zone, instant: Floats) -> Floats:
    """Outside training's span, those of the same week in its nearest year, or else of its nearer end."""
    offsets, (first, *changes, last) = zone
    years = np.ceil((instant - last).clip(0) / _YEAR) - np.ceil((first - instant).clip(0) / _YEAR)
    same_week = instant - np.round(years * _YEAR / _WEEK) * _WEEK  # clocks change on a fixed weekday
    is_covered = (first - _WEEK <= same_week) & (same_week <= last + _WEEK)
    return np.array(offsets)[np.searchsorted(changes, np.where(is_covered, same_week, instant))]
