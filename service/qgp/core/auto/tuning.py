"""The kernel's hyperparameters, at the mode of their posterior.

Steps use the average-information matrix of Gilmour, Thompson and Cullis (1995) as the Hessian. It
costs little beside the gradient, so each factorisation buys a Newton step.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from qgp.core.auto.families import Family
from qgp.core.auto.kernel import Rows, correlation_and_slope, squared_distances
from qgp.core.auto.numerics import cholesky, span
from qgp.core.auto.surface import exact
from qgp.core.data import Floats, Progress

_TOLERANCE = 0.15  # in log probability
_LONGEST_STEP = 2.5
_FOLDS, _FOLD_ROWS = 5, 600
_FEW_VALUES, _SIGNIFICANT = 12, 4.0  # ramps tell so few values apart; standard errors
STEPS = 25  # from the prior's mean


@dataclass(frozen=True)
class Tuned:
    """settled: how many parameters the data fixed, not the prior. They flatter leave-one-out errors."""

    parameters: Floats
    settled: float
    loss: float

    def overfits(self, rows: int) -> bool:
        """Whether there are so many parameters for the rows that only `cross_tune` can judge the errors."""
        return self.settled + len(self.parameters) / 20 > rows / 12


class Evidence:
    """The negative log posterior of a family's parameters, at one point, given targets t."""

    def __init__(self, family: Family, parameters: Floats, rows: Rows, t: Floats, relative: Floats) -> None:
        self.family, self.kernel = family, family.kernel(parameters)
        self.noise = self.kernel.noise * relative
        self.explicit = rows.explicit * np.sqrt(self.kernel.variances)
        self.scaled = [term.scaled(rows) for term in self.kernel.terms]
        self.parts = []
        matrix = self.explicit @ self.explicit.T
        for term, z in zip(self.kernel.terms, self.scaled, strict=True):
            value, slope = correlation_and_slope(term.profile, squared_distances(z, z))
            linalg.blas.daxpy(value.ravel(), matrix.ravel(), a=term.variance)
            self.parts.append((value, slope))
        matrix.flat[:: len(t) + 1] += self.noise + self.kernel.jitter
        self.factor = cholesky(matrix)
        self.alpha = linalg.cho_solve((self.factor, True), t, check_finite=False)
        self.pull = family.precision @ (parameters - family.mean)
        fit = t @ self.alpha + self.pull @ (parameters - family.mean)
        self.loss = float(fit / 2 + np.log(np.diag(self.factor)).sum())

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient of the loss, and the data's information matrix. Call it once: it works in place.

        For K' the derivative of K in a parameter, the gradient is (tr(K⁻¹K') − αᵀK'α) / 2,
        and the information is (K'α)ᵀ K⁻¹ (K'α) / 2.
        """
        family, alpha = self.family, self.alpha
        half = linalg.lapack.dpotri(self.factor, lower=True, overwrite_c=True)[0]
        inverse = half + half.T
        inverse.flat[:: len(alpha) + 1] /= 2
        owners, groups = np.eye(family.count + 1)[family.owner], np.eye(family.count)[family.group]
        explicit = self.explicit[:, 1:]
        traces = [np.diag(inverse) @ self.noise, np.einsum("ij,ij->j", inverse @ explicit, explicit) @ owners]
        moves = [self.noise * alpha, (explicit * (alpha @ explicit)) @ owners]
        a = alpha[:, None]
        for term, z, (value, slope) in zip(self.kernel.terms, self.scaled, self.parts, strict=True):
            np.fill_diagonal(slope, 0)
            spread = z * z * (slope @ a) - 2 * z * (slope @ (z * a)) + slope @ (z * z * a)
            slope *= inverse
            trace = 2 * np.einsum("ij,ij->j", z * slope.sum(axis=1)[:, None] - slope @ z, z)
            traces += [term.variance * np.vdot(inverse, value), -term.variance * trace @ groups]
            moves += [term.variance * (value @ alpha), -term.variance * spread @ groups]
        move = np.column_stack(moves)
        return (np.hstack(traces) - alpha @ move) / 2 + self.pull, move.T @ (inverse @ move) / 2


def tune(
    family: Family, x: Floats, t: Floats, relative: Floats, start: Floats, steps: int, progress: Progress
) -> Tuned:
    """Take at most `steps` damped Newton steps. `relative` (n,) multiplies the noise variance."""
    rows, parameters, damping = family.basis(x), start, 0.3
    here = Evidence(family, parameters, rows, t, relative)
    loss, (gradient, information) = here.loss, here.derivatives()
    for done in range(1, steps + 1):
        progress(done / (steps + 1), "")
        step = -np.linalg.solve(information + family.precision + damping * np.eye(len(start)), gradient)
        step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
        promised = -gradient @ step / 2
        if abs(promised) < _TOLERANCE:
            break
        try:
            here = Evidence(family, parameters + step, rows, t, relative)
            gain = loss - here.loss
        except linalg.LinAlgError:
            gain = 0.0
        if gain <= 0:
            damping = 6 * damping + 1
            continue
        parameters, loss = parameters + step, here.loss
        damping *= 0.4 if gain > promised / 2 else 3
        if done == steps or gain < _TOLERANCE:
            break
        gradient, information = here.derivatives()
    settled = np.trace(np.linalg.solve(information + family.precision, information))
    return Tuned(parameters, float(np.clip(settled, 0, len(t))), loss)


def grouping_column(x: Floats, residual: Floats) -> int | None:
    """The column, if any, whose equal values go with like residuals, as a code for a shop or a patient does.

    Tuning from smooth beginnings seldom finds the very short length that such a column needs.
    """
    order = np.argsort(x, axis=0, kind="stable")
    signs, tied = np.sign(residual)[order], np.diff(np.take_along_axis(x, order, 0), axis=0) == 0
    agreement = (signs[1:] * signs[:-1] * tied).sum(axis=0) / np.sqrt(tied.sum(axis=0) + 1)
    agreement[(~tied).sum(axis=0) < _FEW_VALUES] = 0
    return int(agreement.argmax()) if agreement.max() > _SIGNIFICANT else None


def cross_tune(
    family: Family, x: Floats, t: Floats, relative: Floats, weight: Floats, tuned: Tuned, progress: Progress
) -> tuple[Tuned, Floats]:
    """Tune afresh without each fold, for leave-one-out means that owe nothing to the row's own target.

    Returns those means after the average of all the tunings, which is steadier than any one of them.
    """
    fold, means, found = np.arange(len(t)) % _FOLDS, np.empty(len(t)), [tuned.parameters]
    for k in range(_FOLDS):
        rest, report = np.flatnonzero(fold != k)[:_FOLD_ROWS], span(progress, k / _FOLDS, (k + 1) / _FOLDS)
        found.append(tune(family, x[rest], t[rest], relative[rest], family.mean, STEPS, report).parameters)
        means[fold == k] = exact(family.kernel(found[-1]), x, t, relative / weight).mean[fold == k]
    return Tuned(np.mean(found, axis=0), 0.0, tuned.loss), means
