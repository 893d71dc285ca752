"""Finding the periods: the calendar's, and any other that stands out in the spectrum."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from qgp.core.data import Bools, Floats
from qgp.core.series import dates
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.timeline import Timeline

MOST_HARMONICS = 26
"""Of a period: every shape of a year of weeks, or of a day of half hours."""

_MOST_PERIODS = 4  # a day, a week, a year and one more; each pair of periods adds columns
_PERIOD_SEARCHES = 4  # peaks taken in turn. A season needs two if its first harmonic is not its strongest.
_LEAST_TICKS_FOR_SEARCH = 16  # a shorter spectrum has too few frequencies to tell a peak from its background
_PADDED = 8  # frequencies tried per one that the span resolves, which places a peak well enough
_MOST_TICKS = 2**15  # of the spectrum, which is of as many series as fill four times that
_TICKS_PER_ROW = 8  # at most, since events in bursts would leave nearly all empty
# In ticks. Numbered rows are most often quarters, days, months, hours or weeks.
_USUAL_PERIODS = (4, 7, 12, 24, 48, dates.YEAR / dates.WEEK, 96, 168, dates.YEAR)
_SAME_PEAK = 0.3  # two frequencies are one if they drift apart by fewer cycles than this over the span
_SHOULDER = 2.5  # a season that changes spreads its power so many cycles per span to each side of a harmonic
_LEAST_SUPPORT = 5.0  # the surprise that a period's other harmonics need before a peak is put down to it
_LEAST_CYCLES = 2.5  # fewer repeats of an unknown period cannot be told from wandering


def are_affordable(*harmonics: int) -> bool:
    """Each costs memory for every row that is answered, and none in a file. A fit uses a few dozen."""
    return all(each <= 1000 for each in harmonics)


def waves(clock: Floats, period: float, harmonics: int) -> Floats:
    """(n, 2 · harmonics): the cosine and sine of each harmonic in turn."""
    first = np.exp(2j * np.pi * (clock / period % 1))
    powers = np.cumprod(np.broadcast_to(first[:, None], (len(clock), harmonics)), axis=1)
    return np.ascontiguousarray(powers).view(float)


def harmonics_of(period: float, periods: tuple[float, ...], timeline: Timeline) -> int:
    """How many harmonics the rows can resolve, short of the first that is a shorter season's."""
    resolved = int(period / timeline.tick / 2 + 0.01) if timeline.regular else MOST_HARMONICS
    ratios = [period / other for other in periods if other < period]
    nested = [round(ratio) - 1 for ratio in ratios if abs(ratio - round(ratio)) < 1e-6]
    return max(1, min(MOST_HARMONICS, resolved, *nested))


def find_periods(panel: Panel, y: Floats, timeline: Timeline, chance: float = 0.01) -> tuple[float, ...]:
    """The periods in units of time, shortest first.

    chance: how often noise may pass for a season. A false one costs little, since its variance is tuned.
    """
    known = [p for p in _natural_periods(panel, timeline) if 1.9 * timeline.tick < p < timeline.span / 1.05]
    tick = max(timeline.tick, timeline.span / min(_MOST_TICKS, _TICKS_PER_ROW * len(panel)))
    rows = _on_ticks(panel, y, timeline.season_clock(panel), tick)
    if not rows.size or rows.shape[1] < _LEAST_TICKS_FOR_SEARCH:
        return tuple(known)

    usual = _USUAL_PERIODS if panel.clock is None and tick == timeline.tick and timeline.regular else ()
    found: list[float] = []
    for _ in range(_PERIOD_SEARCHES):
        in_ticks = [period / tick for period in known] + found
        spectrum = _Spectrum.of(rows, in_ticks)
        frequency = spectrum.strongest_peak(usual, chance)
        if frequency is None:
            break
        new = _period_of(frequency, spectrum, in_ticks, usual)
        found = [period for period in found if not _covers(new, period)] + [new]
    return tuple(sorted(known + [period * tick for period in found[: _MOST_PERIODS - len(known)]]))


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
    for code in np.argsort(-np.bincount(panel.series), kind="stable")[: min(4 * _MOST_TICKS // ticks, 50)]:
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


@dataclass(frozen=True)
class _Spectrum:
    """At each frequency, in cycles per tick: minus the log of the chance that noise gives as much power."""

    frequencies: Floats
    surprise: Floats
    ticks: int

    @classmethod
    def of(cls, rows: Floats, periods: list[float]) -> "_Spectrum":
        """Of what these periods leave. Near their harmonics nothing is a surprise."""
        ticks = rows.shape[1]
        size = 2 * fft.next_fast_len(_PADDED * ticks // 2)
        power = (np.abs(fft.rfft(_without(rows, periods), size)) ** 2).mean(axis=0)
        frequencies = fft.rfftfreq(size)
        excess = power / _background(power, frequencies, ticks) - 1
        # One series' power is exponential. A mean of several varies less, but no less than their common part.
        scatter = np.clip(np.quantile(excess, 0.8) / np.log2(0.5 / 0.2), 1 / np.sqrt(len(rows)), 1)
        surprise = np.maximum(np.log(2) * (1 + excess / scatter), 0)
        # The background is itself a guess, from few frequencies at the low end, so chance peaks are taller.
        surprise /= 1 + 2 / np.sqrt(np.maximum(frequencies * ticks, 16))
        return cls(
            frequencies, np.where(_near_harmonics(frequencies, periods, ticks), np.nan, surprise), ticks
        )

    def strongest_peak(self, usual: tuple[float, ...], chance: float) -> float | None:
        """The frequency that is least likely to be chance; None if all may be."""
        surprise = self.surprise
        needed = np.full(len(surprise), np.log(self.ticks / 2 / chance))
        for period in usual:
            needed[np.abs(self.frequencies - 1 / period) * self.ticks < _SAME_PEAK] = -np.log(chance)
        is_peak = (surprise >= np.r_[0, surprise[:-1]]) & (surprise >= np.r_[surprise[1:], 0])
        allowed = is_peak & (surprise > needed) & (self.frequencies * self.ticks >= _LEAST_CYCLES)
        return float(self.frequencies[allowed][np.argmax(surprise[allowed])]) if allowed.any() else None

    def has_harmonic(self, period: float, frequency: float, most: int) -> bool:
        """Whether the frequency is one of the first `most` harmonics of a period that repeats enough."""
        harmonic = round(frequency * period)
        drift = abs(frequency - harmonic / period) * self.ticks
        return 1 <= harmonic <= most and drift < _SAME_PEAK and period * _LEAST_CYCLES <= self.ticks

    def support(self, period: float, frequency: float) -> float:
        """How far a period's harmonics other than this frequency stand out, together."""
        harmonics = np.arange(1, int(period / 2) + 1)
        others = harmonics[harmonics != round(frequency * period)] / period
        surprise = self.surprise[np.round(others / self.frequencies[1]).astype(np.int64)]
        # Each must beat twice what noise gives on average, and no one peak can decide alone.
        return float(np.nansum(np.minimum(surprise, 2 * _LEAST_SUPPORT) - 2))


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
        width = max(min(_SHOULDER, cycles / 4), cycles / 25)
        near |= (harmonic >= 1) & (
            apart < np.where(harmonic <= MOST_HARMONICS, width, min(width, 2 * _SAME_PEAK))
        )
    return near


def _period_of(
    frequency: float, spectrum: _Spectrum, periods: list[float], usual: tuple[float, ...]
) -> float:
    """The period that a peak belongs to. A sharp season's strongest peak may be any of its harmonics."""
    whole = [
        p for p in range(2, 2 * MOST_HARMONICS + 1) if spectrum.has_harmonic(p, frequency, MOST_HARMONICS)
    ]
    best = max(whole, key=lambda period: spectrum.support(period, frequency), default=None)
    if best is not None and spectrum.support(best, frequency) > _LEAST_SUPPORT:
        return float(best)
    # Each choice is a period, and its highest harmonic that would not fit too easily by chance.
    choices = [(dates.WEEK * period, dates.WEEK + 1) for period in periods]
    choices += [(times * period, 1) for period in periods for times in range(2, dates.WEEK)]
    choices += [(period, highest) for highest in (1, 3) for period in usual]
    choices += [(round(1 / frequency), 1)]
    fitting = (period for period, highest in choices if spectrum.has_harmonic(period, frequency, highest))
    return float(next(fitting, 1 / frequency))


def _covers(period: float, shorter: float) -> bool:
    """Whether a period can stand for a shorter one, since its harmonics hold enough of that one's."""
    times = period / shorter
    return abs(times - round(times)) < 1e-6 and (period <= 2 * MOST_HARMONICS or times < 4)
