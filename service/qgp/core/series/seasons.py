"""Finding the periods: the calendar's, and any other that stands out in the spectrum."""

import numpy as np
from scipy import fft

from qgp.core.data import Bools, Floats
from qgp.core.series import dates
from qgp.core.series.config import SeriesConfig
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.timeline import Timeline

PADDED = 8
"""Frequencies tried per one that the span resolves, which places a peak well enough to forecast with."""

MOST_TICKS = 2**15
"""The spectrum is of at most this many ticks, and of as many series as fill four times that."""

USUAL_PERIODS = (4, 7, 12, 24, 48, dates.YEAR / dates.WEEK, 96, 168, dates.YEAR)
"""In ticks. Numbered rows are most often quarters, days, months, hours or weeks."""

SAME_PEAK = 0.3
"""Two frequencies are taken for one if they drift apart by fewer cycles than this over the span."""

SHOULDER = 2.5
"""A season that changes spreads its power this many cycles per span to each side of a harmonic."""

LEAST_CYCLES = 2.5
"""Fewer repeats of an unknown period cannot be told from wandering."""


def waves(clock: Floats, period: float, harmonics: int) -> Floats:
    """(n, 2 · harmonics): the cosine and sine of each harmonic in turn."""
    first = np.exp(2j * np.pi * (clock / period % 1))
    powers = np.cumprod(np.broadcast_to(first[:, None], (len(clock), harmonics)), axis=1)
    return np.ascontiguousarray(powers).view(float)


def harmonics_of(period: float, periods: tuple[float, ...], timeline: Timeline, most: int) -> int:
    """How many harmonics the rows can resolve, short of the first that is a shorter season's."""
    resolved = int(period / timeline.tick / 2 + 0.01) if timeline.regular else most
    ratios = [period / other for other in periods if other < period]
    nested = [round(ratio) - 1 for ratio in ratios if abs(ratio - round(ratio)) < 1e-6]
    # Past a few dozen ticks a shorter season has a shape of its own, which harmonics near it modulate.
    return max(1, min(most, resolved, *nested))


def find_periods(panel: Panel, y: Floats, timeline: Timeline, config: SeriesConfig) -> tuple[float, ...]:
    """The periods in units of time, shortest first."""
    known = [p for p in _natural_periods(panel, timeline) if 1.9 * timeline.tick < p < timeline.span / 1.05]
    tick = max(timeline.tick, timeline.span / MOST_TICKS)
    rows = _on_ticks(panel, y, timeline.season_clock(panel), tick)
    periods = [period / tick for period in known]
    if rows.size and rows.shape[1] >= config.least_ticks_for_search:
        usual = USUAL_PERIODS if panel.clock is None and tick == timeline.tick and timeline.regular else ()
        for _ in range(config.period_searches):
            frequency = _strongest_peak(_without(rows, periods), periods, usual, config)
            if frequency is None:
                break
            periods = _joined(frequency, periods, len(known), usual, rows.shape[1], config)
    found = [period * tick for period in periods[len(known) :]]
    return tuple(sorted(known + found[: config.most_periods - len(known)]))


def _natural_periods(panel: Panel, timeline: Timeline) -> tuple[float, ...]:
    """Periods to try whatever the spectrum says. One that is absent gets no variance."""
    if panel.clock is not None:
        return (1.0, float(dates.WEEK), dates.YEAR)
    # Numbers such as 1990.25 count years or days in fractions.
    per_unit = 1 / timeline.tick
    return (1.0,) if timeline.regular and round(per_unit) in (4, 7, 12, 24, 48, 52, 96, 365) else ()


def _on_ticks(panel: Panel, y: Floats, clock: Floats, tick: float) -> Floats:
    """(series, ticks): the longest series, with gaps bridged and most of their memory taken out."""
    place = np.round((clock - clock.min()) / tick).astype(np.int64)
    ticks = int(place.max()) + 1
    rows = []
    for code in np.argsort(-np.bincount(panel.series), kind="stable")[: min(4 * MOST_TICKS // ticks, 50)]:
        own = slice(*np.searchsorted(panel.series, [code, code + 1]))
        counts = np.bincount(place[own], minlength=ticks)
        seen = np.flatnonzero(counts)
        if len(seen) < 4:
            continue
        means = sum_by(place[own], y[own], ticks)[seen] / counts[seen]
        means -= np.polynomial.Polynomial.fit(seen, means, 1)(seen)
        if means.std() <= 1e-9 * np.abs(y[own]).max():
            continue
        values = np.interp(np.arange(ticks), seen, means, left=0, right=0)
        memory = max(float(values[1:] @ values[:-1] / (values @ values)), 0.0)
        shocks = values[1:] - memory * values[:-1]
        # One wild value would raise the whole spectrum.
        limit = 4 * shocks.std()
        rows.append(np.clip(shocks - shocks.mean(), -limit, limit) / limit)
    return np.array(rows)


def _without(rows: Floats, periods: list[float]) -> Floats:
    """The rows less their fit by these periods, whose peaks would leak over the whole spectrum."""
    for period in periods:
        harmonics = min(int(period / 2 + 0.01), 12)
        if harmonics and period < rows.shape[1] / 2:
            basis = waves(np.arange(rows.shape[1], dtype=float), period, harmonics)
            gram = basis.T @ basis + 1e-6 * np.eye(basis.shape[1])
            rows = rows - np.linalg.solve(gram, (rows @ basis).T).T @ basis.T
    return rows


def _strongest_peak(
    rows: Floats, periods: list[float], usual: tuple[float, ...], config: SeriesConfig
) -> float | None:
    """The frequency, in cycles per tick, whose power is least likely to be chance; None if all may be."""
    ticks = rows.shape[1]
    size = 2 * fft.next_fast_len(PADDED * ticks // 2)
    power = (np.abs(fft.rfft(rows, size)) ** 2).mean(axis=0)
    frequencies = fft.rfftfreq(size)
    excess = power / _background(power, frequencies, ticks) - 1
    # One series' power is exponential. A mean of several varies less, but no less than their common part.
    observed = np.clip(np.quantile(excess, 0.8) / np.log2(2.5), 1 / np.sqrt(len(rows)), 1)
    surprise = np.log(2) * (1 + excess / observed)

    # The background is itself a guess, which makes chance peaks taller.
    margin = 1 + 2 / np.sqrt(np.maximum(frequencies * ticks, 16))
    needed = margin * np.log(ticks / 2 / config.false_period_chance)
    for period in usual:
        near = np.abs(frequencies - 1 / period) * ticks < SAME_PEAK
        needed[near] = -margin[near] * np.log(config.false_period_chance)
    is_peak = (power >= np.roll(power, 1)) & (power >= np.r_[power[1:], 0])
    allowed = is_peak & (surprise > needed) & (frequencies * ticks >= LEAST_CYCLES)
    allowed &= ~_near_harmonics(frequencies, periods, ticks)
    if not allowed.any():
        return None
    return float(frequencies[allowed][np.argmax(surprise[allowed])])


def _background(power: Floats, frequencies: Floats, ticks: int) -> Floats:
    """The running median of the power, in windows that widen with the frequency."""
    centres = np.geomspace(2 / ticks, 0.5, 24)
    reaches = np.maximum(0.6 * centres, np.minimum(10 / ticks, 1.5 * centres))
    starts, stops = np.searchsorted(frequencies, [centres - reaches, centres + reaches])
    medians = [np.median(power[start:stop:2]) for start, stop in zip(starts, stops, strict=True)]
    return np.exp(np.interp(frequencies, centres, np.log(np.array(medians) + 1e-12)))


def _near_harmonics(frequencies: Floats, periods: list[float], ticks: int) -> Bools:
    near = np.zeros(len(frequencies), bool)
    for period in periods:
        cycles = ticks / period
        harmonic = np.round(frequencies * period)
        apart = np.abs(frequencies * period - harmonic) * cycles
        # With many cycles a season has had time to change more, and its shoulders are wider.
        width = max(min(SHOULDER, cycles / 4), cycles / 25)
        near |= (harmonic >= 1) & (apart < np.where(harmonic <= 26, width, min(width, 2 * SAME_PEAK)))
    return near


def _joined(
    frequency: float,
    periods: list[float],
    fixed: int,
    usual: tuple[float, ...],
    ticks: int,
    config: SeriesConfig,
) -> list[float]:
    """The periods with one more that has this frequency as a harmonic. The first `fixed` must stay."""

    def fits(period: float, most: float) -> bool:
        harmonic = round(frequency * period)
        drift = abs(frequency - harmonic / period) * ticks
        return 1 <= harmonic <= most and drift < SAME_PEAK and period <= ticks / LEAST_CYCLES

    # High harmonics lie so close that one would fit by chance; only a week of days is expected to have them.
    multiples = sorted((times * period, times) for period in periods for times in range(2, 8))
    choices = [period for period, times in multiples if fits(period, 8 if times == 7 or period <= 24 else 1)]
    choices += [period for most in (1, 3) for period in usual if fits(period, most)]
    choices += [period for period in [float(round(1 / frequency))] if fits(period, 1)]
    new = choices[0] if choices else 1 / frequency

    def covered(period: float) -> bool:
        times = new / period
        return abs(times - round(times)) < 1e-6 and (new <= 2 * config.most_harmonics or times < 4)

    return periods[:fixed] + [period for period in periods[fixed:] if not covered(period)] + [new]
