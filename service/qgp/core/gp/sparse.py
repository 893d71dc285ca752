"""The projected process: all rows stream through a few inducing points.

It is a Bayesian linear regression whose features are the explicit basis functions and the kernel at
each inducing point. A fit takes O(nm²) time and O(m²) memory.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qgp.core.data import Floats, Ints, Progress, silent
from qgp.core.gp.groups import whitened_chunks
from qgp.core.gp.influence import DIRECTIONS, Influence
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import LeftOut, Posterior
from qgp.core.numerics.arrays import blocks
from qgp.core.numerics.linalg import (
    cholesky,
    column_squares,
    pack_lower,
    ridge,
    solve,
    squared_norms,
    times_lower,
)
from qgp.core.numerics.parallel import by_blocks, each
from qgp.core.preprocessing.basis import Rows
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.validation import Validation

_BLOCK = 1024
_GRAM_BLOCK = 2048  # adding up the blocks' Gram matrices then costs little beside making them
_CACHE_BLOCK = 64  # rows whose kernel values fit in the processor's cache
_KEPT_BYTES = 64e6  # of kernel values, which is small beside a process's other memory
_CANDIDATES_PER_POINT = 8  # rows that are searched for distinct inducing points
_DETAIL_ROWS = 200  # enough for a mean
_INDUCING_JITTER = 1e-8  # of the kernel's variance
_DIAGONAL_JITTER = 1e-12  # of the diagonal, whose rounding error grows with the rows
_LEAST_REST = 1e-6  # one minus a leverage


def inducing_points(x: Floats, count: int) -> Floats:
    """The first `count` distinct rows, which in shuffled rows are a random sample."""
    first = np.unique(row_keys(x[: _CANDIDATES_PER_POINT * count]), return_index=True)[1]
    return x[np.sort(first)[:count]]


@dataclass(frozen=True)
class _Regression:
    """The rows as the regression sees them: `width` explicit features, then one for each of the `points`.

    kept: the kernel between the first rows and the points.
    """

    kernel: Kernel
    data: Observations
    points: Floats
    dtype: type[np.floating]
    kept: Floats

    @property
    def width(self) -> int:
        return len(self.kernel.explicit_variances)

    @property
    def size(self) -> int:
        return self.width + len(self.points)

    @cached_property
    def noise(self) -> Floats:
        """Each row's, as in `Observations`, with the detail that lies between the inducing points.

        That is beyond the regression, which must not strain to fit it.
        """
        factor = cholesky(self._inducing_covariance + self.kernel.jitter * np.eye(len(self.points)))
        cross = self.kernel.against(self._points)(self.kernel.basis(self.data.x[:_DETAIL_ROWS]))
        detail = max(self.kernel.variance - column_squares(solve(factor, cross.T)).mean(), 0)
        return self.data.noise + detail / self.kernel.noise

    def row_precision(self, rows: Ints) -> Floats:
        return 1 / (self.kernel.noise * self.noise[rows] + self.kernel.jitter)

    @cached_property
    def _points(self) -> Rows:
        return self.kernel.basis(self.points)

    @cached_property
    def _against(self) -> Callable[[Rows], Floats]:
        return self.kernel.against(self._points, self.dtype)

    def keeping_first_rows(self) -> "_Regression":
        """With as many `kept` as memory allows. They are needed twice: to fit, and to be held out."""
        x = self.data.x[: int(_KEPT_BYTES / np.dtype(self.dtype).itemsize / len(self.points))]
        kept, parts = np.empty((len(x), len(self.points)), self.dtype), list(blocks(len(x), _CACHE_BLOCK))
        found = each(lambda few: self._against(self.kernel.basis(x[few])), parts)
        for few, values in zip(parts, found, strict=True):
            kept[few] = values
        return replace(self, kept=kept)

    def features(self, rows: Ints, dtype: type[np.floating] = np.float64) -> Floats:
        expanded = self.kernel.basis(self.data.x[rows])
        features = np.empty((len(rows), self.size), dtype)
        features[:, : self.width] = expanded.explicit
        for few in blocks(len(features), _CACHE_BLOCK):
            is_kept = rows[few].max() < len(self.kept)
            features[few, self.width :] = self.kept[rows[few]] if is_kept else self._against(expanded[few])
        return features

    def statistics_by_part(self, progress: Progress) -> list[tuple[Floats, Floats]]:
        """For each part, FᵀPF and FᵀPt, for the features F and noise precision P."""
        parts = np.zeros(len(self.data), int) if self.data.parts is None else self.data.parts
        statistics: list[tuple[Floats, Floats]] = []
        done = 0
        for part in range(parts.max() + 1):
            gram, moment = np.zeros((self.size, self.size)), np.zeros(self.size)
            for own_gram, own_moment, rows in each(
                self._statistics, self._blocks(np.flatnonzero(parts == part))
            ):
                gram += own_gram
                moment += own_moment
                done += rows
                progress(done / len(parts), "")
            statistics.append((gram, moment))
        return statistics

    def _blocks(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Blocks of these rows with their precisions' roots; for groups, as `whitened_chunks` gives them."""
        if self.data.groups is not None:
            return whitened_chunks(self.kernel, replace(self.data, noise=self.noise), rows)
        return (
            (rows[each], np.sqrt(self.row_precision(rows[each]))) for each in blocks(len(rows), _GRAM_BLOCK)
        )

    def _statistics(self, block: tuple[Ints, Floats]) -> tuple[Floats, Floats, int]:
        """Of a block's features and targets, scaled so that their noise is standard normal; and its rows."""
        rows, root = block
        features = self.features(rows.ravel())
        if self.data.groups is None:
            features *= root[:, None]
            t = root * self.data.t[rows]
        else:
            features = (root @ features.reshape(*rows.shape, -1)).reshape(rows.size, -1)
            t = (root @ self.data.t[rows, None]).ravel()
        return features.T @ features, t @ features, rows.size

    def total(self, statistics: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """The sum of some parts' statistics, with the prior precision of the inducing points' weights."""
        gram, moment = np.zeros((self.size, self.size)), np.zeros(self.size)
        for part_gram, part_moment in statistics:
            gram += part_gram
            moment += part_moment
        gram[self.width :, self.width :] += self._inducing_covariance
        gram.flat[:: self.size + 1] *= 1 + _DIAGONAL_JITTER
        return gram, moment

    @cached_property
    def _inducing_covariance(self) -> Floats:
        against = self.kernel.against(self._points)
        covariance = np.concatenate(
            [against(self._points[few]) for few in blocks(len(self.points), _CACHE_BLOCK)]
        )
        covariance.flat[:: len(covariance) + 1] += _INDUCING_JITTER * self.kernel.variance
        return covariance


@dataclass(frozen=True)
class SparseGP:
    """The regression's `weights`, their prior `precision`, and the `root` of their covariance."""

    regression: _Regression
    by_part: list[tuple[Floats, Floats]]
    precision: Floats
    weights: Floats
    root: Floats
    posterior: Posterior

    @classmethod
    def condition(
        cls,
        kernel: Kernel,
        data: Observations,
        points: Floats,
        rank: int,
        dtype: type[np.floating] = np.float64,
        progress: Progress = silent,
    ) -> "SparseGP":
        """The variance uses the first `rank` features. dtype: as in `Kernel.against`."""
        regression = _Regression(kernel, data, points, dtype, np.empty(0)).keeping_first_rows()
        by_part = regression.statistics_by_part(progress)
        gram, moment = regression.total(by_part)
        precision = np.r_[1 / kernel.explicit_variances, np.zeros(len(points))]
        weights, root = ridge(gram, moment, precision)
        posterior = Posterior(
            kernel,
            points=points,
            weights=weights[regression.width :],
            slopes=weights[: regression.width],
            rank=min(rank, regression.size),
            root=pack_lower(root[:rank, :rank]),
            least_variance=kernel.least_variance,
            box=np.array([data.x.min(axis=0), data.x.max(axis=0)]),
        )
        return cls(regression, by_part, precision, weights, root, posterior)

    def held_out(self, validation: Validation) -> LeftOut:
        if not validation.by_group:
            return self._leave_one_out(validation.rows)
        return self._by_folds(validation)

    def _by_folds(self, validation: Validation) -> LeftOut:
        """A regression's statistics are sums over its rows, so each fold needs only another solve."""
        mean, latent = np.zeros((2, len(validation.rows)))
        rank = self.posterior.rank
        for _, held in validation.folds():
            left_out = validation.parts[held[0]]
            others = [each for part, each in enumerate(self.by_part) if part != left_out]
            weights, root = ridge(*self.regression.total(others), self.precision)
            for block in blocks(len(held), _BLOCK):
                features = self.regression.features(held[block])
                mean[held[block]] = features @ weights
                latent[held[block]] = squared_norms(root[:rank, :rank], features[:, :rank])
        return LeftOut(mean, latent + self.posterior.least_variance)

    def _leave_one_out(self, rows: Ints) -> LeftOut:
        """A row's error grows by one over one minus its leverage, as in any linear regression."""
        regression, rank, dtype = self.regression, self.posterior.rank, self.regression.dtype
        t, precision = regression.data.t[rows], regression.row_precision(rows)
        directions = np.random.default_rng(0).normal(size=(DIRECTIONS, regression.size)) / np.sqrt(DIRECTIONS)
        root, directions = self.root.astype(dtype), directions.astype(dtype)

        def of_block(block: slice) -> Floats:
            features = regression.features(rows[block], dtype)
            error = t[block] - features @ self.weights
            rooted = times_lower(root, features.T)
            leading = column_squares(rooted[:rank])
            whole = leading + column_squares(rooted[rank:])
            rest = np.maximum(1 - whole * precision[block], _LEAST_REST)
            latent = leading / np.maximum(1 - leading * precision[block], _LEAST_REST)
            return np.vstack([error / rest, latent, rest, directions @ rooted])

        found = by_blocks(of_block, (3 + DIRECTIONS, len(rows)), _BLOCK)
        (error, latent, rest), projected = found[:3], found[3:]
        pull, reach = projected * precision * error, projected / rest
        influence = Influence(np.ascontiguousarray(pull.T), np.ascontiguousarray(reach.T))
        return LeftOut(t - error, latent + self.posterior.least_variance, influence)
