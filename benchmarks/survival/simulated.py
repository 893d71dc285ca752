"""Known distributions, with a third of the rows censored: the quantiles' error, and the scores' honesty."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from benchmarks.command import header, row
from qgp import QuantileGP
from qgp.core.data import Floats
from qgp.core.fit import TAU
from qgp.core.scores import pinball_loss

CENSORED = 1 / 3
_COLUMNS, _NEW_ROWS = 4, 4000
_COMPARED = slice(1, -1)  # of `TAU`: from 0.1 to 0.9


@dataclass(frozen=True)
class Case:
    """quantile: y's, from x (n, 4) in [0, 1] and levels (n or 1, k). limit: the same of what cuts y off."""

    quantile: Callable[[Floats, Floats], Floats]
    limit: Callable[[Floats, Floats], Floats]


def _normal(levels: Floats) -> Floats:
    return np.asarray(stats.norm.ppf(levels))


def _demand(x: Floats) -> Floats:
    return np.exp(1.5 + 2 * x[:, :1] + 0.5 * (x[:, 1:2] > 0.7))


CASES = {
    "log-normal, lost at random": Case(
        lambda x, u: np.exp(x[:, :1] + np.sin(5 * x[:, 1:2]) / 2 + 0.5 * _normal(u)),
        lambda _, u: -np.log1p(-u),
    ),
    "Weibull, staggered entry": Case(
        lambda x, u: np.exp(1.5 * x[:, :1] - x[:, 1:2]) * (-np.log1p(-u)) ** (1 / 1.5), lambda _, u: u
    ),
    "interaction and changing spread": Case(
        lambda x, u: 10 + 12 * (x[:, :1] - 0.5) * (x[:, 1:2] - 0.5) + (0.3 + x[:, 2:3]) * _normal(u),
        lambda _, u: 1 + 0.2 * _normal(u),
    ),
    "counts, cut off by the stock": Case(
        lambda x, u: stats.poisson.ppf(u, _demand(x)), lambda x, u: _demand(x) * (0.6 + u)
    ),
}


def trial(case: Case, rows: int, seed: int) -> Floats:
    """Three fits' errors; then the diagnostics' loss over the real one, and their worst miss of coverage."""
    rng = np.random.default_rng(seed)
    x, new = rng.random((rows, _COLUMNS)), rng.random((_NEW_ROWS, _COLUMNS))
    y, limit = case.quantile(x, rng.random((rows, 1)))[:, 0], case.limit(x, rng.random((rows, 1)))[:, 0]
    limit *= optimize.brentq(lambda scale: np.mean(y > scale * limit) - CENSORED, 1e-3, 1e3)
    limit = np.floor(limit) if (y == np.floor(y)).all() else limit
    cut = np.minimum(y, limit)
    fits = QuantileGP().fit(x, y), QuantileGP().fit(x, cut, event=y <= limit), QuantileGP().fit(x, cut)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        answers = [fit.predict(new, TAU) for fit in fits]
    errors = [np.abs(each - case.quantile(new, TAU[None]))[:, _COMPARED].mean() for each in answers]

    said, truth = fits[1].diagnostics_, case.quantile(new, rng.random((_NEW_ROWS, 1)))
    end = said["follow_up"] or np.inf
    real = pinball_loss(np.minimum(truth, end), np.minimum(answers[1], end), TAU).mean()
    miss = np.abs(said["coverage"] - np.mean(truth <= answers[1], axis=0)).max()
    return np.array([*errors, np.mean(said["pinball"]) / real, miss])


def page(sizes: Sequence[int], seeds: int) -> Iterator[str]:
    yield header("Case", "Rows", "With `event`", "Without", "Stated loss over real", "Coverage missed by")
    for name, case in CASES.items():
        for rows in sizes:
            whole, told, untold, loss, miss = np.mean(
                [trial(case, rows, seed) for seed in range(seeds)], axis=0
            )
            ratios = (f"{each:.2f}" for each in (told / whole, untold / whole, loss))
            yield row(name, f"{rows:,}", *ratios, f"{miss:.3f}")
