"""The GP over the whole table, exact or through support points, with its leave-one-out predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from qgp.core.auto.kernel import Kernel, Rows
from qgp.core.auto.numerics import blocks, cholesky, invert_lower, squared_norms
from qgp.core.auto.ridge import posterior, reestimate
from qgp.core.data import Floats, Ints, Progress

_RANK = 900  # of the variance, which bounds a model's size and the cost of a prediction
_BLOCK = 1024


@dataclass(frozen=True)
class Surface:
    """mean(x) = k(x, points) · weights + explicit(x) · slopes.

    The variance uses only the first `rank` points or features, through the triangular matrix packed
    in `root`. It need not be exact, since the scale is regressed on it.

    box: None for an exact GP. A sparse one cannot tell by itself that a row is far from the data,
        so it keeps the least and greatest x (2, d).
    """

    kernel: Kernel
    points: Floats
    weights: Floats
    slopes: Floats
    rank: int
    root: Floats
    box: Floats | None

    @cached_property
    def _parts(self) -> tuple[Callable[[Rows], Floats], Floats, Floats]:
        points = self.kernel.basis(self.points)
        explicit = (points.explicit[: self.rank] * self.kernel.variances).T.copy()
        return self.kernel.against(points), explicit, linalg.lapack.dtpttr(self.rank, self.root, "L")[0]

    def __call__(self, rows: Rows) -> tuple[Floats, Floats]:
        """The mean, and the variance of a new observation."""
        kernel, (against, explicit, root) = self.kernel, self._parts
        cross = against(rows)
        mean = cross @ self.weights + rows.explicit @ self.slopes
        if self.box is None:
            explained = squared_norms(root, cross[:, : self.rank] + rows.explicit @ explicit)
            latent = np.maximum(kernel.variance + rows.explicit**2 @ kernel.variances - explained, 0)
        else:
            outside = (rows.x - np.clip(rows.x, *self.box)) * kernel.terms[0].rate
            latent = squared_norms(root, np.concatenate([rows.explicit, cross], axis=1)[:, : self.rank])
            latent -= kernel.terms[0].variance * np.expm1(-np.vecdot(outside, outside) / 3)
        return mean, latent + kernel.least_variance

    def mean(self, rows: Rows) -> Floats:
        """For callers that would waste the variance."""
        return np.asarray(self._parts[0](rows) @ self.weights + rows.explicit @ self.slopes)

    def at(self, x: Floats, progress: Progress) -> Floats:
        """The mean and variance (2, n) at any number of encoded rows."""
        found = np.empty((2, len(x)))
        for rows in blocks(len(x), 256):
            found[:, rows] = self(self.kernel.basis(x[rows]))
            progress(rows.stop / len(x), "")
        return found


@dataclass(frozen=True)
class Solved:
    """A surface, and its `mean` and `variance` at the first rows, each with that row left out."""

    surface: Surface
    mean: Floats
    variance: Floats


def blurred(mean: Floats, latent: Floats) -> Floats:
    """Leave-one-out means, made safe to regress on by noise that follows their `latent` variance.

    Where the mean is flat, a row's leave-one-out mean is high just when its own y is low, and a
    regression would learn that.
    """
    return mean + 0.4 * np.sqrt(np.maximum(latent, 0)) * np.random.default_rng(0).normal(size=len(mean))


def exact(kernel: Kernel, x: Floats, t: Floats, relative: Floats) -> Solved:
    """`relative` (n,) multiplies the noise variance."""
    rows = kernel.basis(x)
    explicit = rows.explicit * np.sqrt(kernel.variances)
    matrix = explicit @ explicit.T
    for part in blocks(len(t), 256):
        matrix[part, part.start :] += kernel.against(rows[part.start :])(rows[part])
    prior, noise = np.diag(matrix).copy(), kernel.noise * relative + kernel.jitter
    matrix.flat[:: len(t) + 1] += noise
    factor = cholesky(matrix)
    alpha = linalg.cho_solve((factor, True), t, check_finite=False)
    inverse = invert_lower(factor)
    root, later = inverse[:_RANK, :_RANK], factor[_RANK:, :_RANK]
    latent = np.r_[1 / _column_squares(root) - noise[:_RANK], prior[_RANK:] - _column_squares(later.T)]
    surface = Surface(
        kernel, x, alpha, alpha @ rows.explicit * kernel.variances, len(root), _pack(root), None
    )
    variance = np.maximum(latent, 0) + kernel.least_variance
    return Solved(surface, t - alpha / _column_squares(inverse), variance)


def sparse(
    kernel: Kernel,
    owner: Ints,
    points: Floats,
    x: Floats,
    t: Floats,
    relative: Floats,
    judged: int,
    progress: Progress,
) -> Solved:
    """The projected process on `points`, in blocks of rows. The first `judged` rows are left out in turn.

    The prior variance of each `owner` of explicit features is estimated again, now from every row.
    """
    width, size = len(kernel.variances), len(kernel.variances) + len(points)
    against, split = kernel.against(kernel.basis(points)), len(t) / (len(t) + judged)
    strength = 1 / (kernel.noise * relative + kernel.jitter)

    def features(part: slice) -> Floats:
        rows, block = kernel.basis(x[part]), np.empty((part.stop - part.start, size))
        block[:, :width] = rows.explicit
        for few in blocks(len(block), 32):  # small enough for the processor's cache
            block[few, width:] = against(rows[few])
        return block

    gram, moment = np.zeros((size, size), order="F"), np.zeros(size)
    for part in blocks(len(t), _BLOCK):
        block = features(part)
        moment += (strength[part] * t[part]) @ block
        block *= np.sqrt(strength[part])[:, None]
        gram = linalg.blas.dsyrk(1.0, block.T, 1.0, gram, overwrite_c=True)
        progress(split * part.stop / len(t), "")
    gram += np.triu(gram, 1).T
    gram[width:, width:] += against(kernel.basis(points)) + 1e-8 * kernel.variance * np.eye(len(points))
    gram.flat[:: size + 1] *= 1 + 1e-12
    precision = _explicit_precision(gram, moment, kernel.variances, owner)
    weights, root = posterior(gram, moment, np.r_[precision, np.zeros(len(points))])

    mean, variance = np.empty(judged), np.empty(judged)
    for part in blocks(judged, _BLOCK):
        block = features(part)
        error = t[part] - block @ weights
        rooted = linalg.blas.dtrmm(1.0, root, block.T, lower=True, overwrite_b=True)
        whole, leading = _column_squares(rooted), _column_squares(rooted[:_RANK])
        mean[part] = t[part] - error / np.maximum(1 - whole * strength[part], 1e-6)
        variance[part] = leading / np.maximum(1 - leading * strength[part], 1e-6)
        progress(split + (1 - split) * part.stop / judged, "")
    root, box = root[:_RANK, :_RANK], np.array([x.min(axis=0), x.max(axis=0)])
    surface = Surface(kernel, points, weights[width:], weights[:width], len(root), _pack(root), box)
    return Solved(surface, mean, variance + kernel.least_variance)


def _explicit_precision(gram: Floats, moment: Floats, variances: Floats, owner: Ints) -> Floats:
    """Re-estimate the explicit features' priors. The support points are integrated out first, for speed."""
    width, deviation = len(variances), np.sqrt(variances)
    factor = cholesky(gram[width:, width:].copy())
    through = linalg.solve_triangular(factor, np.c_[gram[width:, :width], moment[width:]], lower=True)
    reduced = (np.c_[gram[:width, :width], moment[:width]] - through[:, :-1].T @ through) * deviation[:, None]
    family, precision = np.r_[0, 1 + owner], np.ones(owner.max() + 2)
    for _ in range(6):
        weights, root = posterior(reduced[:, :-1] * deviation, reduced[:, -1], precision[family])
        precision[1:] = reestimate(weights, root, precision, family, 0.5, 0.5)[1:]
    return precision[family] / variances


def _column_squares(matrix: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))


def _pack(lower: Floats) -> Floats:
    return np.asarray(linalg.lapack.dtrttp(lower, "L")[0])
