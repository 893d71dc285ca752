"""A kernel's parameters as one vector, and the log-normal hyperprior on it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg

from qgp.core.config import KernelPrior, TermPrior
from qgp.core.data import Floats, Ints
from qgp.core.gp.kernels import SOFTENING, Kernel, Term
from qgp.core.numerics.arrays import TINY, quantised, ranks_of, z_scores
from qgp.core.preprocessing.basis import Basis

# Log inverse lengths at which a term tells a column's neighbouring values apart, and ignores a column.
_SHARP, _BLUNT = 4.5, -2.0
_SCREENING_ROWS = 5000
_SHARE_VARIANCE = 0.1  # a column takes less than the whole of a less relevant one


@dataclass(frozen=True)
class Hyperprior:
    """`ties` says which of the per-column parameters each column of x uses; a category's flags share one.

    The parameters are logs: the noise variance, the slopes' variance, each column's additive variance,
    then for each term its variance and, unless it is a constant, each column's inverse length.
    Last come the shares, which are no logs, with which each term in turn mixes the `pairs` of columns.
    """

    form: KernelPrior
    basis: Basis
    ties: Ints
    mixed: tuple[int, ...] = ()

    @cached_property
    def pairs(self) -> Ints:
        """(2, p): each of the `mixed` columns, and a later one of which it takes a share."""
        return np.array(list(combinations(self.mixed, 2)), int).reshape(-1, 2).T

    @property
    def shares(self) -> int:
        return len(self.pairs.T) * len(self._terms)

    @cached_property
    def columns(self) -> int:
        return int(self.ties.max()) + 1

    @cached_property
    def mean(self) -> Floats:
        form, columns = self.form, self.columns
        split = np.log(columns) if form.split_by_column else 0.0
        parts: list[Any] = [
            [form.noise.mean, form.linear.mean - split],
            np.full(columns, form.additive.mean - split),
        ]
        for term in self._terms:
            parts.append([term.variance.mean])
            if term.inverse_length:
                parts.append(np.full(columns, term.inverse_length.mean - np.log(columns) / 2))
        return np.concatenate([*parts, np.zeros(self.shares)])

    @cached_property
    def precision(self) -> Floats:
        form = self.form
        alike = np.eye(self.columns) + 1  # lets the columns' parameters move together, or apart
        parts = [form.noise.variance, form.linear.variance, form.additive.variance * alike]
        for term in self._terms:
            parts.append(term.variance.variance)
            if term.inverse_length:
                parts.append(term.inverse_length.variance * alike)
        covariance = linalg.block_diag(*parts, *[_SHARE_VARIANCE] * self.shares)
        for first, second in combinations(map(self._lengths, range(len(form.terms))), 2):
            covariance[first, second] = covariance[second, first] = form.length_covariance * alike
        return np.asarray(linalg.inv(covariance))

    @cached_property
    def explicit_family(self) -> Ints:
        """For each explicit basis function after the constant, which parameter after the noise it uses."""
        return np.concatenate([np.zeros(len(self.ties), int), 1 + self.ties[self.basis.piecewise.column]])

    def kernel(self, parameters: Floats) -> Kernel:
        values = np.exp(parameters)
        terms = []
        for index, prior in enumerate(self._terms):
            place = self._lengths(index)
            variance = float(values[place.start - 1])
            inverse_lengths = values[place][self.ties] if prior.inverse_length else np.zeros(len(self.ties))
            softening = 0.0 if prior.correlation == "squared_exponential" else SOFTENING
            mixing = self._mixing(parameters, index) if self.mixed else None
            terms.append(
                Term(prior.correlation, variance, inverse_lengths, prior.on_ranks, softening, mixing)
            )
        explicit_variances = np.r_[1, values[1:][self.explicit_family]]
        shared, of_groups = terms[: len(self.form.terms)], terms[len(self.form.terms) :]
        return Kernel(self.basis, tuple(shared), explicit_variances, float(values[0]), tuple(of_groups))

    def sharpened(self, parameters: Floats, column: int) -> Floats:
        """`parameters`, with the last term as large as the noise, and telling one column's values apart."""
        lengths, changed = self._lengths(len(self.form.terms) - 1), parameters.copy()
        changed[lengths.start - 1] = parameters[0]
        changed[lengths] = np.where(np.arange(self.columns) == self.ties[column], _SHARP, _BLUNT)
        return changed

    def with_last_term(self, parameters: Floats) -> Floats:
        """From those of a form that lacks this one's last term. That term starts as large as the noise."""
        lengths = self._lengths(len(self.form.terms) - 1)
        return np.insert(parameters, lengths.start - 1, np.r_[parameters[0], self.mean[lengths]])

    def _mixing(self, parameters: Floats, term: int) -> Floats:
        mixing, (taking, giving) = np.eye(len(self.ties)), self.pairs
        mixing[giving, taking] = parameters[-self.shares :].reshape(len(self._terms), -1)[term]
        return mixing

    def _lengths(self, term: int) -> slice:
        """Where a term's inverse lengths are. Its variance comes just before."""
        sizes = [self.columns if each.inverse_length else 0 for each in self._terms]
        start = 2 + self.columns + sum(1 + size for size in sizes[:term]) + 1
        return slice(start, start + sizes[term])

    @property
    def _terms(self) -> tuple[TermPrior, ...]:
        return self.form.terms + self.form.group_terms


def pooled(ties: Ints, x: Floats, y: Floats, most: int) -> Ints:
    """`ties`, with at `most` that many values: the columns that say least of y on their own share one."""
    if ties.max() < most:
        return ties
    ranks = z_scores(ranks_of(y[:_SCREENING_ROWS]))
    centred = x[:_SCREENING_ROWS] - x[:_SCREENING_ROWS].mean(axis=0)
    lines_and_bends = np.c_[centred, np.abs(centred) - np.abs(centred).mean(axis=0)]
    explained = (ranks @ lines_and_bends) ** 2 / ((lines_and_bends**2).sum(axis=0) + TINY)
    by_tie = quantised(np.bincount(np.tile(ties, 2), explained).astype(float))
    place = np.argsort(np.argsort(-by_tie, kind="stable"))
    return np.minimum(place, most - 1)[ties]
