"""Skew that changes with x, as that of body mass does with age.

A standardised error is Z + γ(x) · h(Z), where h is a smooth |Z| less its mean. So one tail grows as the other
shrinks, and the mean stays. The slope of h is under 1, so quantiles keep their order while |γ| is too.
"""

import numpy as np

from qgp.core.data import Floats
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.numerics.arrays import DEVIATIONS_PER_MEAN_SIZE, normal_scores, z_scores
from qgp.core.preprocessing.additive import Additive, Design

_MOST_SKEW = 0.6  # at which one tail is four times as long as the other
_UNIT = DEVIATIONS_PER_MEAN_SIZE  # Z's standard deviation, as the scale is the errors' mean size
_MEAN_HYPOT = 1.3545  # the mean of √(1 + u²), for a standard normal u
_FUNCTIONS = 48  # a row says little of the skew, so its effects are coarse
_SWEEPS = 6  # of the regression's priors
# The errors' correlation with their normal scores, wild rows aside. A bend would throw a far hump further.
_LEAST_LIKENESS, _WILD_SHARE = 0.9, 0.005
_LEAST_GAIN = 1.0  # in held-out log likelihood, which chance seldom reaches


def skewed(z: Floats, skew: Floats) -> Floats:
    skew = np.clip(skew, -_MOST_SKEW, _MOST_SKEW)
    return np.asarray(z + skew * (np.sqrt(z * z + _UNIT**2) - _MEAN_HYPOT * _UNIT))  # `hypot` is slow


def unskewed(errors: Floats, skew: Floats) -> Floats:
    """The inverse of `skewed`, which is the root of a quadratic."""
    skew = np.clip(skew, -_MOST_SKEW, _MOST_SKEW)
    shifted, shrink = errors + skew * _MEAN_HYPOT * _UNIT, 1 - skew**2
    return np.asarray((shifted - skew * np.hypot(shifted, _UNIT * np.sqrt(shrink))) / shrink)


def fit_skew(inputs: Floats, summaries: int, errors: Outcomes) -> tuple[Additive, Floats] | None:
    """The regression for γ and its held-out values, as `glm` gives them; None if the skew does not change.

    It is one step of Fisher's scoring from γ = 0, on the errors' normal scores, which no wild row can sway.
    So it only holds for errors that are much like those scores.
    """
    u = normal_scores(errors.y)
    tame = np.clip(errors.y, *np.quantile(errors.y, [_WILD_SHARE, 1 - _WILD_SHARE]))
    if np.mean(z_scores(tame) * z_scores(u)) < _LEAST_LIKENESS:
        return None
    slope = u * (np.hypot(u, 1) - _MEAN_HYPOT) - u / np.hypot(u, 1)  # of a row's log likelihood in γ
    weight = errors.weight / errors.design_effect(slope)
    precision, pull = weight * slope.var(), weight * slope
    design = Design(inputs, summaries, _FUNCTIONS)
    gram = design.gram(precision)
    for _ in range(_SWEEPS):
        solved = design.solve(gram, pull)
    held_out = design.held_out(solved, precision, pull, errors.folds())
    gain = pull @ held_out - precision @ held_out**2 / 2
    return (design.additive(solved.weights), held_out) if gain > _LEAST_GAIN else None
