"""Centile curves along one column: how often they turn, and their held-out loss, beside an LMS fit."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.preprocessing import SplineTransformer

from benchmarks.command import header, row
from benchmarks.datasets import Table
from benchmarks.protocol import Predict, Train, ours, splits
from benchmarks.suites.entry import FOLDS, Design, packaged
from qgp.core.data import Floats
from qgp.core.scoring.scores import pinball_loss

TAU = np.array([0.023, 0.5, 0.977])
_POINTS = 500  # at which a curve is drawn, evenly over the column's range
_FLAT = 1e-9  # of a curve's range; a smaller step is rounding
_POWERS = (0.25, 0.5, 0.75, 1.0)  # of age; a low one stretches infancy, where growth is fastest
_KNOTS = 21  # more than any curve needs, so that the penalty sets the smoothness
_PENALTIES = np.logspace(-4, 4, 17)  # over a coefficient's mean information: from all but none to a line
_SETTLED = 0.01  # a fall in BIC, over all three curves, that ends the fit


def lms(x: pd.DataFrame, y: Floats, tau: Floats) -> Predict:
    """Cole and Green (1992): (y / M)^L is normal, with a spread of S. It needs age ≥ 0 and y > 0.

    L, log M and log S are penalised cubic splines in a power of age. BIC picks the power and each penalty.
    """
    fits = []
    for power in _POWERS:
        splines = SplineTransformer(_KNOTS, extrapolation="linear").fit(x.to_numpy() ** power)
        bic, coefficients = _fit_curves(splines.transform(x.to_numpy() ** power), y)
        fits.append((bic, power, splines, coefficients))
    _, power, splines, coefficients = min(fits, key=lambda fit: fit[0])

    def predict(new: pd.DataFrame) -> Floats:
        log_m, log_s, skew = (coefficients @ splines.transform(new.to_numpy() ** power).T)[..., None]
        return np.asarray(np.exp(log_m) * special.inv_boxcox(np.exp(log_s) * special.ndtri(tau), skew))

    return predict


def _fit_curves(basis: Floats, y: Floats) -> tuple[float, Floats]:
    """BIC, and the coefficients of log M, log S and L.

    Each curve in turn tries a step of Fisher scoring under every penalty, and keeps what lowers BIC.
    """
    # B-splines sum to one, so these are constants. L starts beside 0, where its score is 0 / 0.
    coefficients = np.outer([np.log(y).mean(), np.log(np.log(y).std()), 0.01], np.ones(basis.shape[1]))
    freedom = np.ones(3)
    before, bic = np.inf, _deviance(y, coefficients @ basis.T) + np.log(len(y)) * freedom.sum()
    while before - bic > _SETTLED:
        before = bic
        for k in range(3):
            curves, others = coefficients @ basis.T, freedom.sum() - freedom[k]
            score, information = _derivatives(y, curves)[k]
            for spline, its_freedom in _splines(basis, curves[k] + score / information, information):
                curves[k] = basis @ spline
                tried = _deviance(y, curves) + np.log(len(y)) * (others + its_freedom)
                if tried < bic:
                    bic, coefficients[k], freedom[k] = tried, spline, its_freedom
    return bic, coefficients


def _deviance(y: Floats, curves: Floats) -> float:
    """Twice the negative log likelihood, but for a constant. It is infinite after a wild step."""
    log_m, log_s, skew = curves
    with np.errstate(over="ignore"):
        z = special.boxcox(y / np.exp(log_m), skew) / np.exp(log_s)
        return float(np.sum(z**2 + 2 * log_s - 2 * skew * (np.log(y) - log_m)))


def _derivatives(y: Floats, curves: Floats) -> list[tuple[Floats, Floats]]:
    """For each curve, every row's score and expected information."""
    log_m, log_s, skew = curves
    log_ratio, s = np.log(y) - log_m, np.exp(log_s)
    z = special.boxcox(np.exp(log_ratio), skew) / s
    excess = z**2 - 1
    return [
        (z / s + skew * excess, 1 / s**2 + 2 * skew**2),
        (excess, np.full(len(y), 2.0)),
        (z / skew * (z - log_ratio / s) - log_ratio * excess, 7 / 4 * s**2),
    ]


def _splines(basis: Floats, values: Floats, weights: Floats) -> Iterator[tuple[Floats, float]]:
    """The coefficients and degrees of freedom of a weighted fit, under each penalty on its bends."""
    gram, moments = (basis.T * weights) @ basis, (weights * values) @ basis
    bends = np.diff(np.eye(len(gram)), 2, axis=0)
    for penalty in _PENALTIES * gram.diagonal().mean():
        inverse = np.linalg.inv(gram + penalty * bends.T @ bends)
        yield inverse @ moments, np.trace(inverse @ gram)


def turns(curve: Floats) -> int:
    """How often it changes between rising and falling, flat steps aside."""
    steps = np.diff(curve)
    rising = steps[np.abs(steps) > _FLAT * np.ptp(curve)] > 0
    return int(np.sum(rising[1:] != rising[:-1]))


def simulated(median: Callable[[Floats], Floats], rows: int = 2000) -> pd.DataFrame:
    """Log-normal noise that grows with age, which is of LMS's own family."""
    rng = np.random.default_rng(0)
    age = rng.uniform(0, 20, rows)
    return pd.DataFrame({"age": age, "y": median(age) * rng.lognormal(0, 0.08 + 0.004 * age)})


# The first column is the age and the second is y. The hump's true centiles turn once, and the step's never.
TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "gagurine": partial(packaged, "MASS::GAGurine"),
    "hump": partial(simulated, lambda age: 10 + 4 * age * np.exp(-age / 8)),
    "step": partial(simulated, lambda age: 10 + 0.3 * age + 8 * (age > 7.4)),
}
MODELS: dict[str, Train] = {"auto": ours("auto"), "lms": lms}


def tables(folder: Path | None) -> dict[str, Callable[[], pd.DataFrame]]:
    """bmi is of Dutch boys (Fredriks et al., 2000; `gamlss.data::dbbmi`)."""
    return {"bmi": partial(pd.read_csv, folder / "bmi.csv"), **TABLES} if folder else TABLES


def page(folder: Path | None, names: Sequence[str], models: Sequence[str]) -> Iterator[str]:
    """Turns are of a fit to all rows. The loss is at the same three centiles, in deviations of y.

    Its excess over the last model's has the standard error of the rows' paired differences.
    """
    turned = (f"Turns at {level:.1%}" for level in TAU)
    yield header("Table", "Rows", "Model", *turned, "Held-out loss", f"Over {models[-1]}")
    for name in names:
        frame = tables(folder)[name]()
        table = Table(name, frame.iloc[:, :1], frame.iloc[:, 1].to_numpy(float), Design(folds=FOLDS))
        along = pd.DataFrame(np.linspace(table.x.min(), table.x.max(), _POINTS), columns=table.x.columns)
        scored = [_held_out_losses(MODELS[model], table) for model in models]
        for model, own in zip(models, scored, strict=True):
            curves = MODELS[model](table.x, table.y, TAU)(along).T
            excess = (own - scored[-1]) / scored[-1].mean()
            over = f"{excess.mean():+.1%} ± {stats.sem(excess):.1%}" if excess.any() else "–"
            yield row(name, f"{len(frame):,}", model, *map(turns, curves), f"{own.mean():.5f}", over)


def _held_out_losses(train: Train, table: Table) -> Floats:
    """Each row's."""
    folds = list(splits(table))
    answers = np.vstack([train(known.x, known.y, TAU)(test.x) for known, test in folds])
    y = np.concatenate([test.y for _, test in folds])
    return np.asarray(pinball_loss(y[:, None], answers, TAU).mean(axis=1) / y.std())
