"""Known distributions, with a third of the rows censored: the quantiles' error, and the scores' honesty."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import optimize

from benchmarks.accuracy.survival.cases import CASES, Sample
from benchmarks.command import header, row
from qgp import QuantileGP
from qgp.core.data import Floats
from qgp.core.fit import TAU
from qgp.core.scoring.scores import pinball_loss

CENSORED = 1 / 3
_COMPARED = slice(1, -1)  # of `TAU`: from 0.1 to 0.9
_OUTCOMES = 40_000  # drawn for the new rows, to find the real loss and coverage


def limits(sample: Sample) -> Floats:
    """The values at which the rows are cut off, scaled so that a third of them are."""
    scale = optimize.brentq(lambda scale: np.mean(sample.y > scale * sample.limit) - CENSORED, 1e-3, 1e3)
    is_count = (sample.y == np.floor(sample.y)).all()
    return np.asarray(np.floor(scale * sample.limit) if is_count else scale * sample.limit)


def trial(case: str, rows: int, seed: int) -> Floats:
    """Three fits' errors; then the diagnostics' loss over the real one, and their worst miss of coverage."""
    rng = np.random.default_rng(seed)
    sample = CASES[case](rng, rows)
    x, new, cut = sample.x, sample.new, np.minimum(sample.y, limits(sample))
    whole = QuantileGP(**sample.roles).fit(x, sample.y)
    told = QuantileGP(**sample.roles).fit(x, cut, event=cut == sample.y)
    untold = QuantileGP(**sample.roles).fit(x, cut)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        answers = [fit.predict(new, TAU) for fit in (whole, told, untold)]
    errors = [np.abs(each - sample.quantile(new, TAU[None]))[:, _COMPARED].mean() for each in answers]

    truth = sample.quantile(new, rng.random((len(new), _OUTCOMES // len(new))))[..., None]
    said, quantiles = told.diagnostics_, answers[1][:, None]
    end = said["follow_up"] or np.inf
    real = pinball_loss(np.minimum(truth, end), np.minimum(quantiles, end), TAU).mean()
    miss = np.abs(said["coverage"] - np.mean(truth <= quantiles, axis=(0, 1))).max()
    return np.array([*errors, np.mean(said["pinball"]) / real, miss])


def page(cases: Sequence[str], sizes: Sequence[int], seeds: int) -> Iterator[str]:
    yield header("Case", "Rows", "With `event`", "Without", "Stated loss over real", "Coverage missed by")
    for case in cases:
        for rows in sizes:
            trials = [trial(case, rows, seed) for seed in range(seeds)]
            whole, told, untold, loss, miss = np.mean(trials, axis=0)
            ratios = (f"{each:.2f}" for each in (told / whole, untold / whole, loss))
            yield row(case, f"{rows:,}", *ratios, f"{miss:.3f}")
