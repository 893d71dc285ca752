"""The size and shape of one track's errors: learned from the backtest, and drawn toward what is expected.

The size is a state too. As in GARCH, a forecast's variance follows fading means of the latest shocks' size.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.ensemble.levels import LEVELS
from qgp.core.forecasting.backtest import Backtest
from qgp.core.numerics.arrays import TINY, labels_of
from qgp.core.series.filters import Filters, Outlook
from qgp.core.series.panel import NEW_SERIES
from qgp.core.series.seasons import waves
from qgp.core.series.track import LIVES, MEAN_ABSOLUTE, SIZE, VALUE
from qgp.core.state import stored

# The sizes that are mixed, by their place among `LIVES`: a series' own, and the means over all series.
_OWN, _POOLED = [1, 2, 3, 4, 5], [1, 4]
# Their shares are fixed, since a calm history must not unlearn that storms cluster.
_MIX = np.array([0.05, 0.4, 0.25, 0.1, 0.05, 0.05, 0.1])
_LEAST_SIZE = 0.15  # a series that has been flat may move again

# How far a covariate may change the log size before any error shows it: the first three, the
# volatility, another.
_MAIN_SPREAD, _SIZE_SPREAD, _MINOR_SPREAD = 0.25, 0.15, 0.08
_USUAL_WIDENING = 1.05  # real errors are a little larger than a model that was tuned on the same rows expects
_FEATURES, _HARMONICS = 12, 3  # the most telling features and each season's broad shape are covariates
_FARTHEST_COVARIATE = 2.5  # in deviations
_LARGEST_ERROR = 6.0  # in typical errors. A larger one counts as this in the size, and is left to the tails.
_SIZE_VARIANCE = 0.8  # of |Z| / E|Z|: 0.57 for a normal Z, and 1 for a Laplace one
_SCORING_STEPS = 8
_LASTING_BIAS = 0.1  # in deviations: about the most that skewed noise shifts the errors' mean

# Real errors have heavier tails than normal ones. This t is matched to the normal one deviation out.
_USUAL_SHAPE = special.stdtrit(7, LEVELS) / special.stdtrit(7, special.ndtr(1))
_SHAPE_TRUST = 60.0  # the errors that it counts as; fewer cannot be told from a t
_NEWCOMER_TRUST = 8.0  # the same for the series' levels, which are often far from a t


@stored("forecast_spread")
@dataclass(frozen=True)
class Spread:
    """quantile = mean + deviation · volatility · exp(covariates · `coefficients`) · `shape`.

    newcomer: the shape for a new series, which has no volatility and no covariates.
    farthest: the most steps ahead in the backtest. heights: (2,), the mean and deviation of `_heights` there.
    """

    coefficients: Floats
    shape: Floats
    newcomer: Floats
    farthest: float
    heights: Floats

    def quantiles(self, filters: Filters, outlook: Outlook, place: int) -> Floats:
        """(n, `LEVELS`) of standardised y, by the track in that `place`."""
        ahead, is_new = outlook.forecasts(place), outlook.panel.series[:, None] == NEW_SERIES
        log_volatility, covariates, _ = self.covariates(filters, outlook, place)
        factor = np.exp(log_volatility + (covariates * self.coefficients).sum(axis=1))
        errors = np.sqrt(ahead.variance)[:, None] * np.where(
            is_new, self.newcomer, factor[:, None] * self.shape
        )
        return filters.tracks[place].inverse(ahead.mean[:, None] + errors)

    def covariates(self, filters: Filters, outlook: Outlook, place: int) -> tuple[Floats, Floats, Floats]:
        """The log volatility (n,), the covariates (n, k), and their coefficients' prior deviations (k,)."""
        panel, ahead = outlook.panel, outlook.forecasts(place)
        sizes = np.c_[outlook.memory[:, place, SIZE, _OWN], outlook.pooled[:, place, SIZE, _POOLED]]
        sizes = _LEAST_SIZE + (1 - _LEAST_SIZE) * sizes
        # A short memory tells little of a far row.
        say = 1 / (1 + np.maximum(ahead.steps - 1, 0)[:, None] / LIVES[_OWN + _POOLED])
        log_volatility = np.log((say * sizes**2) @ _MIX / (say @ _MIX)) / 2

        built_up = 1 - np.sqrt(ahead.fresh / ahead.variance)
        distance = np.log1p(np.minimum(ahead.steps, self.farthest)) / np.log1p(self.farthest) - 0.5
        height = (_heights(filters, outlook, place) - self.heights[0]) / self.heights[1]
        levels = np.c_[height, panel.x[:, filters.effects.features[:_FEATURES]]]
        clock = filters.terms.timeline.season_clock(panel)
        seasons = [waves(clock, period, _HARMONICS) for period in filters.terms.periods]
        minor = np.hstack([levels.clip(-_FARTHEST_COVARIATE, _FARTHEST_COVARIATE), *seasons])

        groups = np.c_[np.ones(len(panel)), built_up, distance], log_volatility[:, None], minor
        prior = np.repeat([_MAIN_SPREAD, _SIZE_SPREAD, _MINOR_SPREAD], [group.shape[1] for group in groups])
        return log_volatility, np.hstack(groups), prior


def _heights(filters: Filters, outlook: Outlook, place: int) -> Floats:
    """How far each forecast is above its series' usual value, on a log scale of the series' steps."""
    above = outlook.forecasts(place).mean - outlook.memory[:, place, VALUE, -1]
    return np.asarray(np.arcsinh(above / filters.tracks[place].posterior.units[outlook.panel.series]))


def fit_spread(
    filters: Filters, outlook: Outlook, place: int, backtest: Backtest, y: Floats, levels: Floats
) -> Spread:
    """From the backtest's pairs. levels: (series,), standardised. A new series is drawn from the like."""
    track, ahead = filters.tracks[place], outlook.forecasts(place)
    # Only the fresh part of an error is not also its neighbours', and it recurs at each origin of its row.
    fresh, repeats = ahead.fresh / ahead.variance, np.bincount(backtest.rows)[backtest.rows]
    worth = backtest.weight * fresh / (1 + (repeats - 1) * np.sqrt(fresh))

    heights = _heights(filters, outlook, place)
    newcomer = _shape(levels, np.ones(len(levels)), _NEWCOMER_TRUST)
    moments = np.array([heights.mean(), heights.std() + TINY])
    spread = Spread(np.empty(0), _USUAL_SHAPE, newcomer, float(ahead.steps.max()), moments)
    log_volatility, covariates, prior = spread.covariates(filters, outlook, place)
    expected = np.log(_USUAL_WIDENING) * np.eye(len(prior))[0]

    errors: Floats = (track.values(y) - ahead.mean) / np.sqrt(ahead.variance) * np.exp(-log_volatility)
    coefficients = _fit_size(np.abs(errors), worth / _SIZE_VARIANCE, covariates, expected, prior)
    log_factor = covariates @ coefficients
    errors *= np.exp(-log_factor)
    errors = _at_latest_size(errors, log_volatility + log_factor, outlook.panel.series, backtest.origin)
    errors -= _chance_bias(errors, backtest)
    return replace(spread, coefficients=coefficients, shape=_shape(errors, worth, _SHAPE_TRUST))


def _fit_size(
    sizes: Floats, information: Floats, covariates: Floats, expected: Floats, prior: Floats
) -> Floats:
    """A ridge gamma regression by Fisher scoring. A step is held to a factor of e, since it may overshoot."""
    gram, found = (covariates.T * information) @ covariates + np.diag(prior**-2), expected.copy()
    for _ in range(_SCORING_STEPS):
        excess = np.minimum(sizes / MEAN_ABSOLUTE * np.exp(-covariates @ found), _LARGEST_ERROR) - 1
        slope = covariates.T @ (information * excess) - (found - expected) / prior**2
        found += np.clip(np.linalg.solve(gram, slope), -1, 1)
    return found


def _at_latest_size(errors: Floats, log_size: Floats, series: Ints, origin: Floats) -> Floats:
    """An error that ended a calm, as a launch does, was huge only beside that calm.

    Times a later size, it would dwarf all that was ever seen. So it is measured by its series' latest.
    """
    latest, order = np.zeros(series.max() + 1), np.argsort(origin, kind="stable")
    latest[series[order]] = log_size[order]
    bound = np.maximum(np.abs(errors) * np.exp(log_size - latest[series]), _LARGEST_ERROR)
    return np.asarray(np.clip(errors, -bound, bound))


def _chance_bias(errors: Floats, backtest: Backtest) -> float:
    """The part of the errors' mean that is unlikely to recur.

    A small bias that every origin shows comes of skewed noise, and stays. A large one comes of a turn in
    the trend, which the model has since seen.
    """
    origin = labels_of(backtest.origin)
    weights = np.bincount(origin, backtest.weight)
    means = np.bincount(origin, backtest.weight * errors.clip(-_LARGEST_ERROR, _LARGEST_ERROR)) / weights
    bias = np.average(means, weights=weights)
    scatter = np.average((means - bias) ** 2, weights=weights) + TINY
    return float(bias * scatter / (scatter + min(bias**2, _LASTING_BIAS**2)))


def _shape(errors: Floats, worth: Floats, trust: float) -> Floats:
    """The errors' quantiles, drawn toward the usual ones, whose median counts as `trust` more errors."""
    total, order = worth.sum() + TINY, np.argsort(errors)
    seen = np.interp(LEVELS, (np.cumsum(worth[order]) - worth[order] / 2) / total, errors[order])
    # Few errors lie beyond a far level, so they say less of it.
    evidence = total * np.sqrt(2 * np.minimum(LEVELS, 1 - LEVELS))
    return np.sort(_USUAL_SHAPE + (seen - _USUAL_SHAPE) * evidence / (evidence + trust))
