"""Subjects that no exact key names: small clumps of like rows, whose residuals are alike too.

Two rows at a squared distance D are taken to share exp(−D) of a subject's level. Each column's weight in D
is fitted to the residuals of neighbours. A category counts by its codes, as if those were numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import TINY, blocks, have_length, normal_scores
from qgp.core.numerics.linalg import distance_factors
from qgp.core.preprocessing.encoding import NumberScaler
from qgp.core.state import stored

LEAST_SUBJECTS = 12
"""With fewer values, a column is a set of categories that new rows will share."""

_LEAST_ROWS = 100  # with fewer, the furthest of a row's neighbours are no longer near
_FIRST_PROBES, _PROBES = 300, 1000  # the rows whose neighbours get a first look, and that fit the weights
_NEIGHBOURS = 30
_BLOCK = 16  # probes whose distances are in memory at once
_NEAREST, _FURTHER = slice(2), slice(15, None)  # those likely to be of a row's own subject, and those not
# The least correlation with the nearest, and the most of that which the further may keep; a smooth effect
# that was missed keeps more. Each round of fitting the weights needs a stronger hint, and the last a proof.
_HINTS, _PROOF = ((0.1, 0.35), (0.25, 0.35), (0.35, 0.3)), (0.45, 0.2)
_CLUMPING = 1.5  # how many times more neighbours a row must have than where rows come one by one
_LEAST_CLUMPS = 60  # fewer may be stretches of one curve on which all the rows lie
_LEAST_WEIGHT = 0.05  # a lighter column hardly moves a distance
# A row is joined to so many neighbours, up to this D. A subject that is cut in two would leak its level.
_LINKS, _LINKED = 5, 6.0
_LARGEST_SUBJECT = 50  # rows; it stops chains of near subjects from becoming one
_KNOWN, _MISTAKEN = 1.5, 0.05  # the most D to a known subject, and the share of new ones that may be so near


@stored("near_subject")
@dataclass(frozen=True)
class NearSubject:
    """Rows whose `places` are at least `reach` from all those of the `known` (n, width) training rows."""

    places: NumberScaler
    known: Floats
    reach: float

    @classmethod
    def fit(cls, x: Floats, columns: tuple[int, ...], weights: tuple[float, ...]) -> "NearSubject":
        scaler = NumberScaler.fit(x, np.array(columns))
        places = replace(scaler, spread=scaler.spread / np.sqrt(np.interp(scaler.source, columns, weights)))
        known = places(x)
        by_chance = KDTree(known).query(_one_by_one(known)[:_PROBES])[0]
        return cls(places, known, min(float(np.quantile(by_chance, _MISTAKEN)), _KNOWN**0.5))

    def holds(self, x: Floats) -> Bools:
        return np.asarray(self._tree.query(self.places(x))[0] >= self.reach)

    def groups(self, x: Floats) -> Ints:
        """Links are taken from the shortest up, unless one would make a subject too large."""
        places, subjects = self.places(x), DisjointSet(range(len(x)))
        largest = min(_LARGEST_SUBJECT, len(self.known) // LEAST_SUBJECTS)
        distance, other = KDTree(places).query(places, _LINKS + 1, distance_upper_bound=_LINKED**0.5)
        row, rank = np.nonzero(np.isfinite(distance))
        order = np.argsort(distance[row, rank], kind="stable")
        for first, second in np.c_[row, other[row, rank]][order].tolist():
            if subjects.subset_size(first) + subjects.subset_size(second) <= largest:
                subjects.merge(first, second)
        return np.array([subjects[each] for each in range(len(x))], int)

    def is_sound(self) -> bool:
        return self.known.ndim == 2 and have_length(self.known.shape[1], self.places.source)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.known)


def subject_weights(x: Floats, residual: Floats) -> dict[int, float]:
    """The weight of each column that helps to tell subjects apart; empty if the shuffled rows have none."""
    scaler = NumberScaler.fit(x, np.arange(x.shape[1]))
    if len(x) < _LEAST_ROWS or len(scaler.source) < 2:
        return {}
    places = scaler(x)
    weights: Floats = np.ones(len(scaler.source))
    for hint in _HINTS:
        if not _are_alike(residual, _neighbours(places * np.sqrt(weights), _FIRST_PROBES), *hint):
            return {}
        weights = _fitted_weights(places, residual, weights)
    places *= np.sqrt(weights)
    real, apart = _crowding(places), _crowding(_one_by_one(places))
    is_clumped = max(_CLUMPING * apart, 1) <= real <= len(x) / _LEAST_CLUMPS
    if not is_clumped or not _are_alike(residual, _neighbours(places), *_PROOF):
        return {}
    helps = weights > _LEAST_WEIGHT
    return dict(zip(scaler.source[helps].tolist(), weights[helps].tolist(), strict=True))


def _squares_to_others(places: Floats, probes: int) -> Iterator[Floats]:
    """The D (block, n) of the first rows, each infinitely far from itself. A tree is slow in many columns."""
    left, right = distance_factors(places[:probes], places)
    for block in blocks(len(left), _BLOCK):
        squares = left[block] @ right.T
        np.fill_diagonal(squares[:, block], np.inf)
        yield squares


def _neighbours(places: Floats, probes: int = _PROBES) -> Ints:
    """(probes, `_NEIGHBOURS`): those of the first rows, the nearest first."""
    found = []
    for squares in _squares_to_others(places, probes):
        near = np.argpartition(squares, _NEIGHBOURS)[:, :_NEIGHBOURS]
        found.append(np.take_along_axis(near, np.take_along_axis(squares, near, 1).argsort(kind="stable"), 1))
    return np.concatenate(found)


def _crowding(places: Floats) -> float:
    """The neighbours that a typical row has, each counted by its nearness."""
    counts = [np.exp(-squares).sum(axis=1) for squares in _squares_to_others(places, _FIRST_PROBES)]
    return float(np.median(np.concatenate(counts)))


def _are_alike(residual: Floats, neighbours: Ints, least: float, kept: float) -> bool:
    products = residual[: len(neighbours), None] * residual[neighbours]
    nearest, further = products[:, _NEAREST].mean(), products[:, _FURTHER].mean()
    return bool(nearest > least and further < kept * nearest)


def _fitted_weights(places: Floats, residual: Floats, start: Floats) -> Floats:
    """Least squares of neighbours' products of residuals on share · exp(−D), with log weights near 0."""
    neighbours = _neighbours(places * np.sqrt(start))
    squares = ((places[: len(neighbours), None] - places[neighbours]) ** 2).reshape(-1, len(start))
    products = (residual[: len(neighbours), None] * residual[neighbours]).ravel()

    def loss(guess: Floats) -> tuple[float, Floats]:
        share, logs = guess[0], guess[1:]
        shared = np.exp(-squares @ np.exp(logs))
        error = share * shared - products
        slopes = logs - (share * error * shared) @ squares * np.exp(logs)
        return float(error @ error + logs @ logs) / 2, np.r_[error @ shared, slopes]

    guess, bounds = np.r_[0.5, np.log(start)], [(0, 1)] + [(-6, 8)] * len(start)
    found = optimize.minimize(loss, guess, jac=True, bounds=bounds, options={"maxiter": 25})
    return np.asarray(np.exp(found.x[1:]))


def _one_by_one(places: Floats) -> Floats:
    """Made-up rows with the values and rank correlations of these, but with no clumps."""
    scores = np.column_stack([normal_scores(column) for column in places.T])
    root = np.linalg.cholesky(scores.T @ scores / len(scores) + TINY**0.5 * np.eye(scores.shape[1]))
    drawn = np.random.default_rng(0).normal(size=scores.shape) @ root.T
    return np.take_along_axis(np.sort(places, axis=0), drawn.argsort(axis=0).argsort(axis=0), 0)
