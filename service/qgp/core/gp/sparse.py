"""The projected process: all rows stream through a few inducing points.

It is a Bayesian linear regression whose features are the explicit basis functions and the kernel at
each inducing point. A fit takes O(nm²) time and O(m²) memory.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import linalg

from qgp.core.data import Bools, Floats, Ints, Progress, silent
from qgp.core.gp.groups import whitened_chunks
from qgp.core.gp.influence import DIRECTIONS, Influence
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.numerics.arrays import blocks
from qgp.core.numerics.linalg import (
    cholesky_in_place,
    column_squares,
    mackay_update,
    pack_lower,
    ridge,
    solve,
    times_lower,
)
from qgp.core.numerics.parallel import by_blocks, each
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.validation import Forward, LeaveOneOut, Validation

_BLOCK = 1024
_GRAM_BLOCK = 2048  # adding up the blocks' Gram matrices then costs little beside making them
_CACHE_BLOCK = 64  # rows whose kernel values fit in the processor's cache
_CANDIDATES_PER_POINT = 8  # rows that are searched for distinct inducing points
_INDUCING_JITTER = 1e-8  # of the kernel's variance
_DIAGONAL_JITTER = 1e-12  # of the diagonal, whose rounding error grows with the rows
_LEAST_REST = 1e-6  # one minus a leverage
_EVIDENCE_STEPS = 6
_PRECISION_PRIOR = 0.5, 0.5  # half a weight of the size that tuning found


def inducing_points(x: Floats, count: int) -> Floats:
    """The first `count` distinct rows, which in shuffled rows are a random sample."""
    first = np.unique(row_keys(x[: _CANDIDATES_PER_POINT * count]), return_index=True)[1]
    return x[np.sort(first)[:count]]


class SparseGP:
    """Call `condition` before anything else. The variance uses the first `rank` features.

    influence: of the rows that `held_out` has left out one at a time.
    """

    posterior: Posterior
    influence: Influence

    def __init__(self, kernel: Kernel, data: Observations, points: Floats, rank: int) -> None:
        self._kernel, self._data, self._points = kernel, data, points
        self._width = len(kernel.explicit_variances)
        self._size = self._width + len(points)
        self._rank = min(rank, self._size)
        self._against = kernel.against(kernel.basis(points))
        self._row_precision = 1 / (kernel.noise * data.noise + kernel.jitter)

    def condition(self, explicit_family: Ints, progress: Progress = silent) -> "SparseGP":
        """The prior variance of each family of explicit functions is estimated again, now from every row."""
        kernel, width, x = self._kernel, self._width, self._data.x
        self._by_part = self._statistics_by_part(progress)
        gram, moment = self._total(np.ones(len(self._by_part), bool))
        precision = _explicit_precision(gram, moment, kernel.explicit_variances, explicit_family)
        self._precision = np.r_[precision, np.zeros(len(self._points))]
        self._weights, self._root = ridge(gram, moment, self._precision)
        self.posterior = Posterior(
            kernel,
            points=self._points,
            weights=self._weights[width:],
            slopes=self._weights[:width],
            rank=self._rank,
            root=pack_lower(self._root[: self._rank, : self._rank]),
            least_variance=kernel.least_variance,
            box=np.array([x.min(axis=0), x.max(axis=0)]),
        )
        return self

    def held_out(self, validation: Validation, progress: Progress = silent) -> Moments:
        if isinstance(validation, LeaveOneOut):
            mean, latent = self._leave_one_out(validation.rows, progress)
        else:
            mean, latent = self._by_folds(validation, progress)
        if isinstance(validation, Forward):
            return Moments.flat(mean)
        return Moments(mean, latent + self.posterior.least_variance)

    def _by_folds(self, validation: Validation, progress: Progress) -> tuple[Floats, Floats]:
        """A regression's statistics are sums over its rows, so each fold needs only another solve."""
        mean, latent = np.zeros((2, len(validation.rows)))
        folds = np.unique(validation.fold)
        for done, fold in enumerate(folds, 1):
            gram, moment = self._total(validation.informs[fold])
            factor = cholesky_in_place(gram + np.diag(self._precision))
            weights = linalg.cho_solve((factor, True), moment, check_finite=False)
            held = np.flatnonzero(validation.fold == fold)
            for block in blocks(len(held), _BLOCK):
                features = self._features(validation.rows[held[block]])
                mean[held[block]] = features @ weights
                if not isinstance(validation, Forward):
                    leading = slice(self._rank)
                    latent[held[block]] = column_squares(
                        solve(factor[leading, leading], features[:, leading].T)
                    )
            progress(done / len(folds), "")
        return mean, latent

    def _leave_one_out(self, rows: Ints, progress: Progress) -> tuple[Floats, Floats]:
        """A row's error grows by one over one minus its leverage, as in any linear regression."""
        directions = np.random.default_rng(0).normal(size=(DIRECTIONS, self._size)) / np.sqrt(DIRECTIONS)

        def of_block(block: slice) -> Floats:
            t, precision = self._data.t[rows[block]], self._row_precision[rows[block]]
            features = self._features(rows[block])
            error = t - features @ self._weights
            rooted = times_lower(self._root, features.T)
            leading = column_squares(rooted[: self._rank])
            whole = leading + column_squares(rooted[self._rank :])
            rest = np.maximum(1 - whole * precision, _LEAST_REST)
            latent = leading / np.maximum(1 - leading * precision, _LEAST_REST)
            return np.vstack([error / rest, latent, rest, directions @ rooted])

        found = by_blocks(of_block, (3 + DIRECTIONS, len(rows)), _BLOCK, progress)
        (error, latent, rest), projected = found[:3], found[3:]
        pull, reach = projected * self._row_precision[rows] * error, projected / rest
        self.influence = Influence(np.ascontiguousarray(pull.T), np.ascontiguousarray(reach.T))
        return self._data.t[rows] - error, latent

    def _features(self, rows: slice | Ints) -> Floats:
        expanded = self._kernel.basis(self._data.x[rows])
        features = np.empty((len(expanded.x), self._size))
        features[:, : self._width] = expanded.explicit
        for few in blocks(len(features), _CACHE_BLOCK):
            features[few, self._width :] = self._against(expanded[few])
        return features

    def _statistics_by_part(self, progress: Progress) -> list[tuple[Floats, Floats]]:
        """For each part, FᵀPF and FᵀPt, for the features F and noise precision P."""
        parts = np.zeros(len(self._data), int) if self._data.parts is None else self._data.parts
        statistics: list[tuple[Floats, Floats]] = []
        done = 0
        for part in range(parts.max() + 1):
            gram, moment = np.zeros((self._size, self._size)), np.zeros(self._size)
            for own_gram, own_moment, rows in each(
                self._statistics, self._blocks(np.flatnonzero(parts == part))
            ):
                gram += own_gram
                moment += own_moment
                done += rows
                progress(done / len(parts), "")
            statistics.append((gram, moment))
        return statistics

    def _blocks(self, rows: Ints) -> Iterator[tuple[Ints, Floats | None]]:
        """Blocks of these rows. Those of groups come as `whitened_chunks` gives them."""
        if self._data.groups is not None:
            return whitened_chunks(self._kernel, self._data, rows)
        return ((rows[block], None) for block in blocks(len(rows), _GRAM_BLOCK))

    def _statistics(self, block: tuple[Ints, Floats | None]) -> tuple[Floats, Floats, int]:
        """Of a block's features and targets, scaled so that their noise is standard normal; and its rows."""
        rows, inverse_factor = block
        features = self._features(rows.ravel())
        if inverse_factor is None:
            root = np.sqrt(self._row_precision[rows])
            features *= root[:, None]
            t = root * self._data.t[rows]
        else:
            features = (inverse_factor @ features.reshape(*rows.shape, -1)).reshape(rows.size, -1)
            t = (inverse_factor @ self._data.t[rows, None]).ravel()
        return features.T @ features, t @ features, rows.size

    def _total(self, used: Bools) -> tuple[Floats, Floats]:
        """The statistics of the `used` parts, with the prior precision of the inducing points' weights."""
        gram, moment = np.zeros((self._size, self._size)), np.zeros(self._size)
        for part_gram, part_moment in compress(self._by_part, used):
            gram += part_gram
            moment += part_moment
        gram[self._width :, self._width :] += self._inducing_covariance
        gram.flat[:: self._size + 1] *= 1 + _DIAGONAL_JITTER
        return gram, moment

    @cached_property
    def _inducing_covariance(self) -> Floats:
        jitter = _INDUCING_JITTER * self._kernel.variance * np.eye(len(self._points))
        return self._against(self._kernel.basis(self._points)) + jitter


def _explicit_precision(gram: Floats, moment: Floats, variances: Floats, explicit_family: Ints) -> Floats:
    """Re-estimate the explicit functions' priors. The inducing points are integrated out first, for speed."""
    width, deviation = len(variances), np.sqrt(variances)
    factor = cholesky_in_place(gram[width:, width:].copy())
    through = solve(factor, np.c_[gram[width:, :width], moment[width:]])
    reduced = np.c_[gram[:width, :width], moment[:width]] - through[:, :-1].T @ through
    reduced *= deviation[:, None]
    reduced_gram, reduced_moment = reduced[:, :-1] * deviation, reduced[:, -1]
    family = np.r_[0, 1 + explicit_family]
    precision = np.ones(family.max() + 1)
    for _ in range(_EVIDENCE_STEPS):
        fitted = ridge(reduced_gram, reduced_moment, precision[family])
        precision[1:] = mackay_update(fitted, precision, family, _PRECISION_PRIOR)[1:]
    return precision[family] / variances
