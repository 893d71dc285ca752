"""The projected process: all rows stream through a few inducing points.

It is a Bayesian linear regression whose features are the explicit basis functions and the kernel at
each inducing point. A fit takes O(nm²) time and O(m²) memory. Rows with one x, which make a *site*,
share that work.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Floats, Ints, Progress, silent
from qgp.core.gp.groups import whitened_chunks
from qgp.core.gp.influence import DIRECTIONS, Influence
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import LeftOut, Posterior
from qgp.core.numerics.arrays import blocks, by_first_rows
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
    first, _ = by_first_rows(row_keys(x[: _CANDIDATES_PER_POINT * count]))
    return x[first[:count]]


class _Block(NamedTuple):
    """Targets `t` at some `sites`, and their precision's `root`: (b,), or for groups as in `Whitened`."""

    sites: Ints
    root: Floats
    t: Floats


@dataclass(frozen=True)
class _Regression:
    """The rows as the regression sees them: `width` explicit features, then one for each of the `points`.

    first: each site's first row. site: (n,), each row's.
    kept: the kernel between the first sites and the points.
    """

    kernel: Kernel
    data: Observations
    points: Floats
    dtype: type[np.floating]
    first: Ints
    site: Ints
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

    @property
    def row_precision(self) -> Floats:
        return 1 / (self.kernel.noise * self.noise + self.kernel.jitter)

    @cached_property
    def _points(self) -> Rows:
        return self.kernel.basis(self.points)

    @cached_property
    def _against(self) -> Callable[[Rows], Floats]:
        return self.kernel.against(self._points, self.dtype)

    def keeping_first_sites(self) -> "_Regression":
        """With as many `kept` as memory allows. They are needed twice: to fit, and to be held out."""
        x = self.data.x[self.first[: int(_KEPT_BYTES / np.dtype(self.dtype).itemsize / len(self.points))]]
        kept, parts = np.empty((len(x), len(self.points)), self.dtype), list(blocks(len(x), _CACHE_BLOCK))
        found = each(lambda few: self._against(self.kernel.basis(x[few])), parts)
        for few, values in zip(parts, found, strict=True):
            kept[few] = values
        return replace(self, kept=kept)

    def features(self, sites: Ints, dtype: type[np.floating] = np.float64) -> Floats:
        expanded = self.kernel.basis(self.data.x[self.first[sites]])
        features = np.empty((len(sites), self.size), dtype)
        features[:, : self.width] = expanded.explicit
        for few in blocks(len(features), _CACHE_BLOCK):
            is_kept = sites[few].max() < len(self.kept)
            features[few, self.width :] = self.kept[sites[few]] if is_kept else self._against(expanded[few])
        return features

    def statistics_by_part(self, progress: Progress) -> list[tuple[Floats, Floats]]:
        """For each part, FᵀPF and FᵀPt, for the features F and noise precision P."""
        if (parts := self.data.parts) is None:
            by_part, count = [self._by_site()], len(self.first)
        else:
            by_part, count = [self._by_group(parts == part) for part in range(parts.max() + 1)], len(parts)
        statistics: list[tuple[Floats, Floats]] = []
        done = 0
        for its_blocks in by_part:
            gram, moment = np.zeros((self.size, self.size)), np.zeros(self.size)
            for own_gram, own_moment, size in each(self._statistics, its_blocks):
                gram += own_gram
                moment += own_moment
                done += size
                progress(done / count, "")
            statistics.append((gram, moment))
        return statistics

    def _by_site(self) -> Iterator[_Block]:
        """A site's rows act as one, with their mean t and the sum of their precisions."""
        precision, pull = (np.bincount(self.site, self.row_precision * each) for each in (1, self.data.t))
        for block in blocks(len(precision), _GRAM_BLOCK):
            sites = np.arange(block.start, block.stop)
            yield _Block(sites, np.sqrt(precision[sites]), pull[sites] / precision[sites])

    def _by_group(self, chosen: Bools) -> Iterator[_Block]:
        data = replace(self.data, noise=self.noise)
        for rows, root in whitened_chunks(self.kernel, data, np.flatnonzero(chosen)):
            yield _Block(self.site[rows], root, data.t[rows])

    def _statistics(self, block: _Block) -> tuple[Floats, Floats, int]:
        """Of a block's features and targets, scaled so that their noise is standard normal; and its size."""
        sites, root, t = block
        features = self.features(sites.ravel())
        if self.data.parts is None:
            features *= root[:, None]
            t = root * t
        else:
            features = (root @ features.reshape(*sites.shape, -1)).reshape(sites.size, -1)
            t = (root @ t[..., None]).ravel()
        return features.T @ features, t @ features, sites.size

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
        first, site = by_first_rows(row_keys(data.x))
        regression = _Regression(kernel, data, points, dtype, first, site, np.empty(0)).keeping_first_sites()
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
                features = self.regression.features(self.regression.site[held[block]])
                mean[held[block]] = features @ weights
                latent[held[block]] = squared_norms(root[:rank, :rank], features[:, :rank])
        return LeftOut(mean, latent + self.posterior.least_variance)

    def _leave_one_out(self, rows: Ints) -> LeftOut:
        """A row's error grows by one over one minus its leverage, as in any linear regression."""
        regression, rank, dtype = self.regression, self.posterior.rank, self.regression.dtype
        t, precision, site = regression.data.t[rows], regression.row_precision[rows], regression.site[rows]
        directions = np.random.default_rng(0).normal(size=(DIRECTIONS, regression.size)) / np.sqrt(DIRECTIONS)
        root, directions = self.root.astype(dtype), directions.astype(dtype)

        def at_sites(block: slice) -> Floats:
            features = regression.features(np.arange(block.start, block.stop), dtype)
            rooted = times_lower(root, features.T)
            squares = column_squares(rooted[:rank]), column_squares(rooted[rank:])
            return np.vstack([features @ self.weights, *squares, directions @ rooted])

        found = by_blocks(at_sites, (3 + DIRECTIONS, site.max() + 1), _BLOCK).T[site]
        (mean, leading, trailing), projected = found.T[:3], found[:, 3:]
        rest = np.maximum(1 - (leading + trailing) * precision, _LEAST_REST)
        error, latent = (t - mean) / rest, leading / np.maximum(1 - leading * precision, _LEAST_REST)
        influence = Influence(projected * (precision * error)[:, None], projected / rest[:, None])
        return LeftOut(t - error, latent + self.posterior.least_variance, influence)
