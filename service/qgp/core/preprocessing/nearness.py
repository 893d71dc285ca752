"""Subjects that no exact key names: small clumps of like rows, whose residuals are alike too.

Two rows at a squared distance D are taken to share exp(−D) of a subject's level. Each column's weight in D
is fitted to the residuals of neighbours.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize
from scipy.spatial import KDTree

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.numerics.arrays import TINY, blocks, have_length, normal_scores
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.state import stored

LEAST_SUBJECTS = 12  # with fewer values, a column is a set of categories that new rows will share
_LEAST_ROWS = 100  # with fewer, the furthest of a row's neighbours are no longer near
_PROBES = 100, 400  # the fewest and the most rows whose neighbours get a first look
_PAIRS = 4_000_000  # the distances of that look, in all
_HELD_PAIRS = 500_000  # the distances in memory at once: 4 MB
_FITTED_PROBES = 1000  # those that fit the weights
_NEIGHBOURS = 30
_NEAREST, _FURTHER = slice(2), slice(15, None)  # those likely to be of a row's own subject, and those not
_HINT, _PROOF = 0.12, 0.45  # the correlation with the nearest, under equal weights and under fitted ones
_FALL = 0.2  # the most of that which the further may keep; a smooth effect that was missed keeps more
_CLUMPING = 1.5  # how many times more neighbours a row must have than where rows come one by one
_LEAST_CLUMPS = 60  # fewer may be stretches of one curve on which all the rows lie
_ROUNDS = 3  # of finding neighbours and fitting weights
_LEAST_WEIGHT = 0.05  # a lighter column hardly moves a distance
_LINKS, _LINKED = 5, 3.0  # a row is joined to so many neighbours, up to this D
_LARGEST_SUBJECT = 50  # rows; it stops chains of near subjects from becoming one
_KNOWN, _MISTAKEN = 1.5, 0.05  # the most D to a known subject, and the share of new ones that may be so near


@stored("near_subject")
@dataclass(frozen=True)
class NearSubject:
    """Rows that are at least `reach` from all the `known` (n, width) training rows.

    scale: (width,), for the encoded `columns`. largest: the most rows that are taken for one subject's.
    """

    columns: Ints
    encoder: OneHotEncoder
    scale: Floats
    known: Floats
    reach: float
    largest: int

    @classmethod
    def fit(cls, data: Dataset, columns: tuple[int, ...], weights: tuple[float, ...]) -> "NearSubject":
        x = data.x[:, columns]
        encoder = OneHotEncoder.fit(x, data.levels[list(columns)])
        scale = np.sqrt(weights)[_sources(encoder)]
        known = encoder(x) * scale
        by_chance = KDTree(known).query(encoder(_one_by_one(x)[:_FITTED_PROBES]) * scale)[0]
        reach = min(float(np.quantile(by_chance, _MISTAKEN)), _KNOWN**0.5)
        largest = min(_LARGEST_SUBJECT, len(x) // LEAST_SUBJECTS)
        return cls(np.array(columns), encoder, scale, known, reach, largest)

    def holds(self, x: Floats) -> Bools:
        return np.asarray(self._tree.query(self._places(x))[0] >= self.reach)

    def groups(self, x: Floats) -> Ints:
        """Links are taken from the shortest up, unless one would make a subject too large."""
        places = self._places(x)
        distance, other = KDTree(places).query(places, _LINKS + 1, distance_upper_bound=_LINKED**0.5)
        row, rank = np.nonzero(np.isfinite(distance))
        order = np.argsort(distance[row, rank], kind="stable")
        label, members = list(range(len(x))), [[each] for each in range(len(x))]
        for first, second in np.c_[row, other[row, rank]][order].tolist():
            kept, merged = label[first], label[second]
            if kept != merged and len(members[kept]) + len(members[merged]) <= self.largest:
                members[kept] += members[merged]
                for each in members[merged]:
                    label[each] = kept
        return np.array(label, int)

    def is_sound(self) -> bool:
        return self.known.ndim == 2 and have_length(self.known.shape[1], self.scale)

    def _places(self, x: Floats) -> Floats:
        return self.encoder(x.take(self.columns, axis=1)) * self.scale

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.known)


def subject_weights(x: Floats, encoder: OneHotEncoder, residual: Floats) -> dict[int, float]:
    """The weight of each column that helps to tell subjects apart; empty if the shuffled rows have none."""
    encoded, source = encoder(x), _sources(encoder)
    if len(x) < _LEAST_ROWS or len(np.unique(source)) < 2:
        return {}
    if not _are_alike(residual, _neighbours(encoded, _probes(len(x))), _HINT):
        return {}
    weights: Floats = np.ones(x.shape[1])
    neighbours = _neighbours(encoded, _FITTED_PROBES)
    for _ in range(_ROUNDS):
        squares = (encoded[: len(neighbours), None] - encoded[neighbours]) ** 2
        products = residual[: len(neighbours), None] * residual[neighbours]
        weights = _fitted_weights(squares @ np.eye(len(weights))[source], products, weights)
        neighbours = _neighbours(encoded * np.sqrt(weights[source]), _FITTED_PROBES)
    real, apart = (_crowding(encoder(each) * np.sqrt(weights[source])) for each in (x, _one_by_one(x)))
    is_clumped = max(_CLUMPING * apart, 1) <= real <= len(x) / _LEAST_CLUMPS
    if not is_clumped or not _are_alike(residual, neighbours, _PROOF):
        return {}
    return {
        each: float(weights[each]) for each in sorted(set(source.tolist())) if weights[each] > _LEAST_WEIGHT
    }


def _probes(rows: int) -> int:
    return int(np.clip(_PAIRS // rows, *_PROBES))


def _sources(encoder: OneHotEncoder) -> Ints:
    """The column behind each encoded one."""
    return np.asarray(np.r_[encoder.numbers.source, encoder.flag_source])


def _squared_distances(places: Floats, probes: slice) -> Floats:
    """(probes, n), where a row is infinitely far from itself."""
    sizes = np.sum(places**2, axis=1)
    squares = sizes[probes, None] + sizes - 2 * places[probes] @ places.T
    np.fill_diagonal(squares[:, probes], np.inf)
    return np.asarray(squares)


def _neighbours(places: Floats, probes: int) -> Ints:
    """(probes, `_NEIGHBOURS`): those of the first rows, the nearest first."""
    found = []
    for block in blocks(min(probes, len(places)), max(_HELD_PAIRS // len(places), 1)):
        squares = _squared_distances(places, block)
        near = np.argpartition(squares, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        found.append(np.take_along_axis(near, np.take_along_axis(squares, near, 1).argsort(kind="stable"), 1))
    return np.concatenate(found)


def _are_alike(residual: Floats, neighbours: Ints, least: float) -> bool:
    products = residual[: len(neighbours), None] * residual[neighbours]
    nearest, further = products[:, _NEAREST].mean(), products[:, _FURTHER].mean()
    return bool(nearest > least and further < _FALL * nearest)


def _fitted_weights(squares: Floats, products: Floats, start: Floats) -> Floats:
    """Least squares of the pairs' `products` on share · exp(−squares · weights), with log weights near 0."""
    squares, products = squares.reshape(-1, len(start)), products.ravel()

    def loss(guess: Floats) -> tuple[float, Floats]:
        share, logs = guess[0], guess[1:]
        shared = np.exp(-squares @ np.exp(logs))
        error = share * shared - products
        slopes = logs - (share * error * shared) @ squares * np.exp(logs)
        return float(error @ error + logs @ logs) / 2, np.r_[error @ shared, slopes]

    bounds = [(0, 1)] + [(-6, 8)] * len(start)
    found = optimize.minimize(
        loss, np.r_[0.5, np.log(start)], jac=True, bounds=bounds, options={"maxiter": 25}
    )
    return np.asarray(np.exp(found.x[1:]))


def _crowding(places: Floats) -> float:
    """The neighbours that a typical row has, each counted by its nearness."""
    squares = _squared_distances(places, slice(min(_probes(len(places)), len(places))))
    return float(np.median(np.exp(-squares).sum(axis=1)))


def _one_by_one(x: Floats) -> Floats:
    """Made-up rows with the values and rank correlations of these, but with no clumps."""
    scores = np.column_stack([normal_scores(np.nan_to_num(column, nan=np.inf)) for column in x.T])
    root = np.linalg.cholesky(scores.T @ scores / len(x) + TINY**0.5 * np.eye(x.shape[1]))
    drawn = np.random.default_rng(0).normal(size=x.shape) @ root.T
    return np.take_along_axis(np.sort(x, axis=0), drawn.argsort(axis=0).argsort(axis=0), 0)
